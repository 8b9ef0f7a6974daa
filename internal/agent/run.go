package agent

import (
	"context"
	"errors"
	"log/slog"
	"net"
)

// Run serves gNMI on a listener until the context ends.
func Run(_ context.Context, config Config, listener net.Listener, _ *slog.Logger) error {
	defer listener.Close()
	if err := config.check(); err != nil {
		return err
	}
	return errors.New("the agent does not serve yet")
}
