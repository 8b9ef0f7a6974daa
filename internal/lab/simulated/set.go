package simulated

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/server"
)

const onlySimulated = "the lab simulates changes only to static routes, to whether an interface is enabled, to scheduler policies, " +
	"and to the forwarding policy of a node that takes detours"

var errUnmanaged = errors.New("this node is unmanaged, and takes no static routes")

// set works on a copy of the configuration, so it is all or nothing.
func (d *device) set(_ context.Context, edits *gnmi.SetRequest) error {
	if server.IsEmpty(edits) {
		return nil
	}
	d.lab.mu.Lock()
	config, network := d.config, d.lab.network
	d.lab.mu.Unlock()
	if err := d.spareFacts(edits); err != nil {
		return err
	}
	// Validation is slow, so it holds up only this device's other Sets.
	config, err := config.edited(edits, network)
	if err == nil {
		d.commit(config)
	}
	return err
}

func (d *device) checkpoint() func() error {
	d.lab.mu.Lock()
	defer d.lab.mu.Unlock()
	config := d.config
	return func() error {
		d.lab.options.Log.Warn("took back a commit that was not confirmed", "node", d.name)
		d.commit(config)
		return nil
	}
}

func (d *device) commit(config configuration) {
	d.lab.mu.Lock()
	defer d.lab.mu.Unlock()
	d.adopt(config, d.faults.ProgramDelay)
	d.lab.converge(d)
}

// adopt shows a configuration at once, and forwards by it after a delay. The caller holds the lab's lock, and converges.
func (d *device) adopt(config configuration, delay time.Duration) {
	d.config = config
	d.showConfig()
	d.committed++
	commit := d.committed
	if delay == 0 {
		d.program(config, commit)
		return
	}
	time.AfterFunc(delay, func() {
		d.lab.mu.Lock()
		defer d.lab.mu.Unlock()
		if !d.lab.closed {
			d.program(config, commit)
			d.lab.converge(d)
		}
	})
}

// spareFacts refuses to remove what is served apart from the configuration, and so would stay.
func (d *device) spareFacts(edits *gnmi.SetRequest) error {
	removed := slices.Clone(edits.Delete)
	for _, update := range edits.Replace {
		removed = append(removed, update.GetPath())
	}
	for _, path := range removed {
		if d.facts.Holds(path.GetElem()) {
			return status.Errorf(codes.Unimplemented, "%s: %s", datatree.Path(path.GetElem()), onlySimulated)
		}
	}
	return nil
}
