package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/oc"
	"github.com/twinroute/twinroute/internal/target"
	"github.com/twinroute/twinroute/twin"
)

const maxWeight = 1 << 20

var enabledPath = target.Root.To("interfaces", "interface", "config", "enabled")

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
	config, settings, err := target.Edit(d.config, edits)
	if err != nil {
		return err
	}
	const why = "the lab simulates changes only to static routes, to whether an interface is enabled, and to scheduler policies"
	if err := target.OnlyUnder(d.settings, settings, why, target.StaticPath, enabledPath, target.PoliciesPath, target.BindingPath); err != nil {
		return err
	}
	for _, p := range d.outgoing() {
		if err := p.qos(network.Links).Check(config); err != nil {
			return err
		}
	}
	if err := checkRoutes(config, network.Nodes[d.id].Split); err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}

	d.lab.mu.Lock()
	defer d.lab.mu.Unlock()
	d.config, d.settings, d.configured = config, settings, d.lab.part(settings)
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

// checkRoutes holds static routes to what the node can do.
func checkRoutes(config *oc.Device, split twin.Split) error {
	for _, protocol := range config.GetNetworkInstance(target.NetworkInstance).Protocol {
		for key, static := range protocol.Static {
			if split == twin.SplitNone {
				return errors.New("this node is unmanaged, and takes no static routes")
			}
			if prefix, err := netip.ParsePrefix(key); err != nil || prefix != prefix.Masked() {
				return fmt.Errorf("%q is not a prefix with its host bits clear", key)
			}
			for index, hop := range static.NextHop {
				if err := checkNextHop(hop, split); err != nil {
					return fmt.Errorf("route %s, next hop %q: %w", key, index, err)
				}
			}
		}
	}
	return nil
}

func checkNextHop(hop *oc.NetworkInstance_Protocol_Static_NextHop, split twin.Split) error {
	if _, isAddress := hop.NextHop.(oc.UnionString); !isAddress || hop.Recurse != nil && *hop.Recurse {
		return errors.New("the lab takes only IP addresses that are not recursive")
	}
	if hop.WecmpWeight == nil {
		return nil
	}
	if split == twin.SplitEven {
		return errors.New("this node splits evenly, and takes no wecmp-weight")
	}
	if weight, _ := hop.WecmpWeight.(oc.UnionUint64); weight < 1 || weight > maxWeight {
		return fmt.Errorf("wecmp-weight must be from 1 to %d", maxWeight)
	}
	return nil
}
