package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"github.com/openconfig/ygot/ytypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/oc"
	"github.com/twinroute/twinroute/twin"
)

const maxWeight = 1 << 20

var (
	staticPath  = instancePath.To("protocols").Entry("protocol", "identifier", "STATIC")
	enabledPath = root.To("interfaces", "interface", "config", "enabled")
	policyPath  = root.To("qos", "scheduler-policies")
	bindingPath = root.To("qos", "interfaces", "interface", "output", "scheduler-policy")
)

// Set implements gNMI. It works on a copy of the configuration, so it is all or nothing.
func (d *device) Set(_ context.Context, request *gnmi.SetRequest) (*gnmi.SetResponse, error) {
	l := d.lab
	results, err := d.commit(request)
	if err != nil {
		l.options.Log.Warn("refused a Set", "node", d.name, "error", status.Convert(err).Message())
		return nil, err
	}
	l.options.Log.Info("accepted a Set", "node", d.name, "operations", len(results))
	return &gnmi.SetResponse{Prefix: request.GetPrefix(), Response: results, Timestamp: d.latest.Load().time.UnixNano()}, nil
}

func (d *device) commit(request *gnmi.SetRequest) ([]*gnmi.UpdateResult, error) {
	// Validation is slow, so it holds up only this device's other Sets.
	d.setting.Lock()
	defer d.setting.Unlock()
	d.lab.mu.Lock()
	d.lab.sets++
	faults, network := d.faults, d.lab.network
	d.lab.mu.Unlock()
	if faults.FailSets {
		return nil, status.Error(codes.Aborted, "this lab device was told to fail every Set")
	}
	edits, results, err := resolveEdits(request)
	if err != nil {
		return nil, err
	}
	config, settings, err := edited(d.config, edits)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if err := checkSimulated(d.settings, settings); err != nil {
		return nil, err
	}
	if err := d.checkSchedulers(config, network.Links); err != nil {
		return nil, err
	}
	if err := checkRoutes(config, network.Nodes[d.id].Split); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}

	d.lab.mu.Lock()
	defer d.lab.mu.Unlock()
	d.config, d.settings = config, settings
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
	return results, nil
}

// resolveEdits returns the request with whole paths, and the results that its success would have.
func resolveEdits(request *gnmi.SetRequest) (*gnmi.SetRequest, []*gnmi.UpdateResult, error) {
	if len(request.GetUnionReplace()) > 0 || len(request.GetExtension()) > 0 {
		return nil, nil, status.Error(codes.Unimplemented, "the lab takes no union_replace and no extensions")
	}
	var results []*gnmi.UpdateResult
	var failure error
	whole := func(path *gnmi.Path, op gnmi.UpdateResult_Operation) *gnmi.Path {
		resolved, err := resolve(request.GetPrefix(), path)
		if err == nil && isState(resolved) {
			err = status.Errorf(codes.InvalidArgument, "%s is read-only", resolved)
		}
		if failure == nil {
			failure = err
		}
		results = append(results, &gnmi.UpdateResult{Path: path, Op: op})
		return resolved.Proto()
	}
	edits := new(gnmi.SetRequest)
	for _, path := range request.GetDelete() {
		edits.Delete = append(edits.Delete, whole(path, gnmi.UpdateResult_DELETE))
	}
	for _, update := range request.GetReplace() {
		edits.Replace = append(edits.Replace, &gnmi.Update{Path: whole(update.GetPath(), gnmi.UpdateResult_REPLACE), Val: update.GetVal()})
	}
	for _, update := range request.GetUpdate() {
		edits.Update = append(edits.Update, &gnmi.Update{Path: whole(update.GetPath(), gnmi.UpdateResult_UPDATE), Val: update.GetVal()})
	}
	return edits, results, failure
}

// edited returns a changed copy of a configuration that is valid OpenConfig, and its leaves.
func edited(config *oc.Device, edits *gnmi.SetRequest) (*oc.Device, []container, error) {
	if slices.ContainsFunc(slices.Concat(edits.Replace, edits.Update), func(u *gnmi.Update) bool { return u.GetVal().GetValue() == nil }) {
		return nil, nil, errors.New("an update has no value")
	}
	copied, err := ygot.DeepCopy(config)
	if err != nil {
		return nil, nil, err
	}
	if err := ytypes.UnmarshalSetRequest(&ytypes.Schema{Root: copied, SchemaTree: oc.SchemaTree, Unmarshal: oc.Unmarshal}, edits); err != nil {
		return nil, nil, err
	}
	config = copied.(*oc.Device)
	// Following leafrefs would double the time, and checkSchedulers follows the only ones that matter.
	if err := config.ΛValidate(&ytypes.LeafrefOptions{IgnoreMissingData: true}); err != nil {
		return nil, nil, err
	}
	settings, err := renderConfig(config)
	return config, settings, err
}

// checkSimulated refuses a change that the lab would store and then ignore.
func checkSimulated(before, after []container) error {
	changed, gone := difference(before, after)
	for _, p := range slices.Concat(changed, gone) {
		// A mirror of a config leaf is judged as that leaf. Any other state leaf is in no pattern.
		path := slices.Clone(p.path)
		if parent := len(path) - 2; path[parent].GetName() == "state" {
			path[parent] = &gnmi.PathElem{Name: "config"}
		}
		under := func(pattern datatree.Path) bool { return len(path) >= len(pattern) && matches(pattern, path) }
		if !slices.ContainsFunc([]datatree.Path{staticPath, enabledPath, policyPath, bindingPath}, under) {
			return status.Errorf(codes.Unimplemented,
				"%s: the lab simulates changes only to static routes, to whether an interface is enabled, and to scheduler policies", p.path)
		}
	}
	return nil
}

// checkRoutes holds static routes to what the node can do.
func checkRoutes(config *oc.Device, split twin.Split) error {
	for _, protocol := range config.GetNetworkInstance(NetworkInstance).Protocol {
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
	if _, isAddress := hop.NextHop.(oc.UnionString); !isAddress || hop.InterfaceRef != nil || hop.Recurse != nil && *hop.Recurse {
		return errors.New("the lab takes only IP addresses that are not recursive, with no interface-ref")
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
