package controller_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/lab/labtest"
)

// dyingConn is a router that loses power just as it is called.
type dyingConn struct {
	grpc.ClientConnInterface
	die func()
}

func (c dyingConn) Invoke(ctx context.Context, _ string, _, _ any, _ ...grpc.CallOption) error {
	c.die()
	<-ctx.Done()
	return ctx.Err()
}

func TestACycleDoesNotWaitForANodeThatDiesUnderIt(t *testing.T) {
	network := labtest.Square()
	rig, c := start(t, network, controller.Auto)
	c.Southbound.Timeout, c.Southbound.Devices = time.Hour, slices.Clone(rig.Devices)
	c.Southbound.Devices[labtest.B].Conn = dyingConn{rig.Devices[labtest.B].Conn, func() {
		rig.SetLinksDown(true, labtest.Link(network, "A-B"), labtest.Link(network, "D-B"))
	}}
	rig.Step()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	cycle, err := c.Step(ctx)
	if err != nil || !cycle.Held || cycle.Plan.Changes() != 0 || rig.Sets() != 0 {
		t.Errorf("%+v: %v", cycle, err)
	}
	select {
	case <-c.Telemetry.Changed():
	default:
		t.Error("the next cycle would not start at once")
	}
}
