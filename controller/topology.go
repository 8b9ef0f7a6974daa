package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// Topology is the network and its devices as they were just found.
type Topology struct {
	// Changed says that Network and Devices take the place of those in use.
	Changed bool
	Network *twin.Snapshot
	Devices []telemetry.Device
	// Assumed says what had to be guessed or left out.
	Assumed []string
}

// discover keeps the topology that it has if there is no other to be had, or a failure cannot wait.
func (c *Controller) discover(ctx context.Context) {
	if c.Discover == nil {
		return
	}
	asking, stop := c.Telemetry.UntilChanged(ctx)
	defer stop()
	found, err := c.Discover(asking)
	if err != nil && errors.Is(context.Cause(asking), telemetry.ErrChanged) {
		return
	}
	if err == nil && found.Changed {
		err = c.adopt(ctx, found)
	}
	if c.undiscovered = nil; err != nil {
		c.undiscovered = fmt.Errorf("the topology could not be read: %w", err)
	} else {
		c.assumed = found.Assumed
	}
}

func (c *Controller) adopt(ctx context.Context, found *Topology) error {
	if c.leases != nil {
		c.leases.stop()
		defer func() { c.leases = c.renewLeases(ctx) }()
	}
	if err := c.Telemetry.Restart(found.Network, found.Devices); err != nil {
		return err
	}
	c.Southbound.Devices = found.Devices
	return nil
}

// renewal is the keeping alive of the devices' leases.
type renewal struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (c *Controller) renewLeases(ctx context.Context) *renewal {
	r, network := new(renewal), c.Telemetry.Network()
	ctx, r.cancel = context.WithCancel(ctx)
	// Devices that do not fit the network fail every cycle too, which says so.
	r.running.Go(func() { _ = c.Southbound.KeepAlive(ctx, network) })
	return r
}

func (r *renewal) stop() {
	r.cancel()
	r.running.Wait()
}
