package server

import (
	"errors"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/goyang/pkg/yang"
	"github.com/openconfig/ygot/ygot"
	"github.com/openconfig/ygot/ytypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/modelcodec"
	"github.com/twinroute/twinroute/internal/gnmi/openconfig"
)

// Edit returns a changed copy of a configuration, and its leaves, if that is valid OpenConfig.
func Edit(config *openconfig.Device, edits *gnmi.SetRequest) (*openconfig.Device, []Container, error) {
	config, err := edited(config, edits)
	var settings []Container
	if err == nil {
		settings, err = RenderConfig(config)
	}
	if err != nil {
		return nil, nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return config, settings, nil
}

// EditRoutes is Edit, but quicker for a Set that stays within the network instances: the rest is neither copied nor checked again.
func EditRoutes(config *openconfig.Device, settings []Container, edits *gnmi.SetRequest) (*openconfig.Device, []Container, error) {
	outside := func(path []*gnmi.PathElem) bool { return len(path) < 2 || path[0].GetName() != "network-instances" }
	if slices.ContainsFunc(edits.Delete, func(p *gnmi.Path) bool { return outside(p.GetElem()) }) ||
		slices.ContainsFunc(slices.Concat(edits.Replace, edits.Update), func(u *gnmi.Update) bool { return outside(u.GetPath().GetElem()) }) {
		return Edit(config, edits)
	}
	part, changed, err := Edit(&openconfig.Device{NetworkInstance: config.NetworkInstance}, edits)
	if err != nil {
		return nil, nil, err
	}
	whole := *config
	whole.NetworkInstance = part.NetworkInstance
	return &whole, append(slices.DeleteFunc(slices.Clone(settings), func(c Container) bool { return !outside(c.Path) }), changed...), nil
}

func edited(config *openconfig.Device, edits *gnmi.SetRequest) (*openconfig.Device, error) {
	if slices.ContainsFunc(slices.Concat(edits.Replace, edits.Update), func(u *gnmi.Update) bool { return u.GetVal().GetValue() == nil }) {
		return nil, errors.New("an update has no value")
	}
	if quickly, ok := modelcodec.Edit(config, edits); ok {
		return quickly, nil
	}
	copied, err := ygot.DeepCopy(config)
	if err != nil {
		return nil, err
	}
	if err := ytypes.UnmarshalSetRequest(&ytypes.Schema{Root: copied, SchemaTree: openconfig.SchemaTree, Unmarshal: openconfig.Unmarshal}, edits); err != nil {
		return nil, err
	}
	config = copied.(*openconfig.Device)
	// Following leafrefs would double the time, and Port.Check follows the only ones that matter.
	return config, config.ΛValidate(&ytypes.LeafrefOptions{IgnoreMissingData: true})
}

// Within reports whether all the paths of a Set lie in some subtrees.
func Within(edits *gnmi.SetRequest, subtrees ...datatree.Path) bool {
	outside := func(path *gnmi.Path) bool {
		return !slices.ContainsFunc(subtrees, func(p datatree.Path) bool { return len(path.GetElem()) >= len(p) && matches(p, path.GetElem()) })
	}
	return !slices.ContainsFunc(edits.GetDelete(), outside) &&
		!slices.ContainsFunc(slices.Concat(edits.GetReplace(), edits.GetUpdate()), func(u *gnmi.Update) bool { return outside(u.GetPath()) })
}

// OnlyUnder refuses a change outside some subtrees, which a device would store and then ignore. why ends the error.
func OnlyUnder(before, after []Container, why string, subtrees ...datatree.Path) error {
	changed, gone := Difference(before, after)
	for _, p := range slices.Concat(changed, gone) {
		// A mirror of a config leaf is judged as that leaf. Any other state leaf is in no pattern.
		path := slices.Clone(p.Path)
		if parent := len(path) - 2; path[parent].GetName() == "state" {
			path[parent] = &gnmi.PathElem{Name: "config"}
		}
		under := func(pattern datatree.Path) bool { return len(path) >= len(pattern) && matches(pattern, path) }
		if !slices.ContainsFunc(subtrees, under) {
			return status.Errorf(codes.Unimplemented, "%s: %s", p.Path, why)
		}
	}
	return nil
}

// RenderConfig lists a configuration's leaves, with each config container repeated as state.
func RenderConfig(config *openconfig.Device) ([]Container, error) {
	var data []Container
	err := modelcodec.Walk(config, func(path datatree.Path, set []modelcodec.Leaf) {
		c, parent := Container{slices.Clone(path), make([]Leaf, len(set))}, schemaAt(path)
		for i, l := range set {
			c.Leaves[i] = typedLeaf(l, parent)
		}
		data = append(data, c)
		if last := len(path) - 1; path[last].GetName() == "config" {
			data = append(data, Container{slices.Concat(path[:last], stateElem), c.Leaves})
		}
	})
	return data, err
}

// typedLeaf takes from the schema of its container, which may be nil, how a leaf is written in JSON.
func typedLeaf(set modelcodec.Leaf, parent *yang.Entry) Leaf {
	l := Leaf{Name: set.Name, Value: set.Value}
	if parent == nil || parent.Dir[l.Name] == nil || parent.Dir[l.Name].Type == nil {
		return l
	}
	kind := parent.Dir[l.Name].Type.Kind
	l.wide = kind == yang.Yuint64 || l.Name == "wecmp-weight" && l.Value.GetStringVal() == ""
	if kind == yang.Yidentityref || l.Name == "identifier" {
		l.module = identityModule(l.Value.GetStringVal())
	}
	return l
}

func schemaAt(path datatree.Path) *yang.Entry {
	entry := openconfig.SchemaTree["Device"]
	for _, elem := range path {
		if entry = entry.Dir[elem.GetName()]; entry == nil {
			return nil
		}
	}
	return entry
}
