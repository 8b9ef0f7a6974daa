// Package onos reads a network from ONOS's REST API, and presents each of its
// devices as a gNMI target.
package onos

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twinroute/twinroute/internal/inventory"
)

// Config says how to reach ONOS, and whether to write to it.
type Config struct {
	URL, Username, Password, CAFile, AppID string
	Steer                                  bool
	Timeout, PollInterval                  time.Duration
	Log                                    *slog.Logger
}

// Source is one ONOS cluster.
type Source struct{ config Config }

// Open checks a config. It opens no connection.
func Open(config Config) (*Source, error) { return &Source{config}, nil }

// Inventory asks ONOS for the network as it is now.
func (s *Source) Inventory(context.Context) (*inventory.Inventory, error) {
	return nil, errors.New("reading ONOS is not written yet")
}

// Close stops the bridges.
func (s *Source) Close() {}
