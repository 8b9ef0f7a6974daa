package discovery

import (
	"cmp"
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/discovery/inventory"
	"github.com/twinroute/twinroute/internal/gnmi/tlsfiles"
)

// accessOf lays the config's gnmi section over what a source says, and the device's own entry, if it has one, over both.
func accessOf(c *config.Config, a inventory.Access, device *config.Device) inventory.Access {
	layer := func(plaintext *bool, files tlsfiles.Files, username string, password config.Secret) {
		if plaintext != nil {
			a.Plaintext = *plaintext
		}
		a.CAFile = cmp.Or(files.CA, a.CAFile)
		if files != (tlsfiles.Files{}) {
			a.Plaintext = false
		}
		if files.Cert != "" {
			a.CertFile, a.KeyFile = files.Cert, files.Key
		}
		// A default password must not go out under someone's own name.
		if username != "" && username != a.Username {
			a.Username, a.Password = username, ""
		}
		a.Password = cmp.Or(string(password), a.Password)
	}
	if c.GNMI.Proxy != "" {
		// What a source knows of the way to the device says nothing of the way to the proxy.
		a = inventory.Access{Address: c.GNMI.Proxy, Dialect: a.Dialect, NetworkInstance: a.NetworkInstance, Optional: a.Optional, Bridge: a.Bridge}
	}
	var plaintext *bool
	if c.GNMI.Plaintext {
		plaintext = new(true)
	}
	layer(plaintext, tlsfiles.Files{CA: c.GNMI.CAFile, Cert: c.GNMI.CertFile, Key: c.GNMI.KeyFile}, c.GNMI.Username, c.GNMI.Password)
	if a.NetworkInstance == "" || c.GNMI.NetworkInstance != config.Default().GNMI.NetworkInstance {
		a.NetworkInstance = c.GNMI.NetworkInstance
	}
	if device != nil {
		layer(device.Plaintext, tlsfiles.Files{CA: device.CAFile, Cert: device.CertFile, Key: device.KeyFile}, device.Username, device.Password)
		a.Address, a.Target, a.ServerName = cmp.Or(device.Address, a.Address), cmp.Or(device.Target, a.Target), cmp.Or(device.ServerName, a.ServerName)
		a.NetworkInstance, a.Optional = cmp.Or(device.NetworkInstance, a.NetworkInstance), a.Optional && device.Address == ""
	}
	return a
}

// line is what makes two connections the same.
type line struct {
	address            string
	plaintext          bool
	files              tlsfiles.Files
	serverName         string
	username, password string
}

// dialer keeps one connection for each line, so that devices behind a proxy share theirs.
type dialer struct {
	timeout time.Duration
	// devices is how many the config lists, unless they share a proxy's connection.
	devices int
	mu      sync.Mutex
	conns   map[line]*connection
}

func newDialer(c *config.Config) *dialer {
	d := &dialer{timeout: c.GNMI.Timeout, conns: make(map[line]*connection)}
	if c.GNMI.Proxy == "" && c.Telemetry.Proxy == "" {
		d.devices = len(c.Devices)
	}
	return d
}

// dial opens no connection yet.
func (d *dialer) dial(a inventory.Access) (*connection, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := line{a.Address, a.Plaintext, tlsfiles.Files{CA: a.CAFile, Cert: a.CertFile, Key: a.KeyFile}, a.ServerName, a.Username, a.Password}
	if conn := d.conns[l]; conn != nil {
		return conn, nil
	}
	transport, err := l.transport()
	if err != nil {
		return nil, err
	}
	// gRPC's own ceiling would leave a rebooted device unheard for two minutes.
	retry := backoff.DefaultConfig
	retry.MaxDelay = 10 * time.Second
	conn := new(connection)
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(counting{transport, conn}),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: d.timeout}),
	}
	options = append(options, d.buffers()...)
	if l.username != "" {
		options = append(options, grpc.WithPerRPCCredentials(login{l}))
	}
	// Passthrough keeps a host that is named like a gRPC scheme, such as "unix", a host.
	conn.ClientConn, err = grpc.NewClient("passthrough:///"+l.address, options...)
	if err == nil {
		d.conns[l] = conn
	}
	return conn, err
}

// buffers bound what a large fleet may send ahead. All its tables come at once, and gRPC would hold them until they were read.
// All its samples come at once too, and each connection then has a buffer for reading and one for writing.
func (d *dialer) buffers() []grpc.DialOption {
	const many, inAll, least, streams, buffer = 256, 128 << 20, 64 << 10, 4, 4 << 10
	if d.devices <= many {
		return nil
	}
	window := int32(max(least, inAll/d.devices))
	return []grpc.DialOption{
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(streams * window),
		grpc.WithReadBufferSize(buffer), grpc.WithWriteBufferSize(buffer),
	}
}

func (d *dialer) close() {
	for _, conn := range d.conns {
		_ = conn.Close()
	}
}

// retryNow gives a device that has just come up the chance to be seen in this cycle.
func retryNow(ctx context.Context, conn *grpc.ClientConn) {
	if conn.GetState() == connectivity.TransientFailure {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		conn.ResetConnectBackoff()
		conn.WaitForStateChange(ctx, connectivity.TransientFailure)
	}
}

func (l line) transport() (credentials.TransportCredentials, error) {
	if l.plaintext {
		return insecure.NewCredentials(), nil
	}
	settings, err := l.files.Client()
	if err != nil {
		return nil, err
	}
	settings.ServerName = l.serverName
	return credentials.NewTLS(settings), nil
}

// login puts the username and password on every call, as gNMI specifies.
type login struct{ line }

func (l login) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"username": l.username, "password": l.password}, nil
}

func (l login) RequireTransportSecurity() bool { return !l.plaintext }
