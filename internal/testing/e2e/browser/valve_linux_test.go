package browser

import (
	"net"
	"sync"
	"testing"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

// valve holds back all that a lab's devices say while it is locked, so that a test need not race a delay.
type valve struct{ sync.RWMutex }

func (v *valve) listen(t *testing.T) net.Listener {
	return valvedListener{clitest.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t), v}
}

type valvedListener struct {
	net.Listener
	valve *valve
}

func (l valvedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return valvedConn{conn, l.valve}, nil
}

type valvedConn struct {
	net.Conn
	valve *valve
}

func (c valvedConn) Write(data []byte) (int, error) {
	c.valve.RLock()
	defer c.valve.RUnlock()
	return c.Conn.Write(data)
}
