//go:build !linux

package agent

import (
	"context"
	"errors"
	"log/slog"
	"net"
)

// Run fails, because the agent drives Linux's kernel.
func Run(_ context.Context, _ Config, listener net.Listener, _ *slog.Logger) error {
	_ = listener.Close()
	return errors.New("the agent runs only on Linux")
}
