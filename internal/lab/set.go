package lab

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/datatree"
)

const onlySimulated = "the lab simulates changes only to static routes, to whether an interface is enabled, and to scheduler policies"

var errUnmanaged = errors.New("this node is unmanaged, and takes no static routes")

// set works on a copy of the configuration, so it is all or nothing.
func (d *device) set(_ context.Context, edits *gnmi.SetRequest) error {
	err := d.commit(edits)
	if log := d.lab.options.Log; err != nil {
		log.Warn("refused a Set", "node", d.name, "error", status.Convert(err).Message())
	} else {
		log.Info("accepted a Set", "node", d.name, "operations", len(edits.Delete)+len(edits.Replace)+len(edits.Update))
	}
	return err
}

func (d *device) commit(edits *gnmi.SetRequest) error {
	// Validation is slow, so it holds up only this device's other Sets.
	d.setting.Lock()
	defer d.setting.Unlock()
	d.lab.mu.Lock()
	d.lab.sets++
	faults, network := d.faults, d.lab.network
	d.lab.mu.Unlock()
	if faults.FailSets {
		return status.Error(codes.Aborted, "this lab device was told to fail every Set")
	}
	if err := d.spareFacts(edits); err != nil {
		return err
	}
	config, err := d.config.edited(edits, network)
	if err != nil {
		return err
	}

	d.lab.mu.Lock()
	defer d.lab.mu.Unlock()
	d.config, d.configured = config, d.lab.part(config.leaves())
	d.committed++
	if commit := d.committed; faults.ProgramDelay == 0 {
		d.program(config, commit)
	} else {
		time.AfterFunc(faults.ProgramDelay, func() {
			d.lab.mu.Lock()
			defer d.lab.mu.Unlock()
			if !d.lab.closed {
				d.program(config, commit)
				d.lab.converge(d)
			}
		})
	}
	d.lab.converge(d)
	return nil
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
