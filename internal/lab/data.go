package lab

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/gnmi/value"
	"github.com/openconfig/goyang/pkg/yang"
	"github.com/openconfig/ygot/ygot"
	"google.golang.org/protobuf/proto"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/oc"
)

// container is some leaves under one path.
type container struct {
	path   datatree.Path
	leaves []leaf
}

type leaf struct {
	name  string
	value *gnmi.TypedValue
	// JSON_IETF puts a wide number in quotes, and an identity's module before it.
	wide   bool
	module string
}

func text(name, value string) leaf {
	return leaf{name: name, value: &gnmi.TypedValue{Value: &gnmi.TypedValue_StringVal{StringVal: value}}}
}

func number(name string, value uint64) leaf {
	return leaf{name: name, value: &gnmi.TypedValue{Value: &gnmi.TypedValue_UintVal{UintVal: value}}}
}

func wideNumber(name string, value uint64) leaf {
	l := number(name, value)
	l.wide = true
	return l
}

func counter(name string, value float64) leaf { return wideNumber(name, uint64(math.Round(value))) }

func identity(name, value string) leaf {
	l := text(name, value)
	l.module = identityModules[value]
	return l
}

// identityModules covers the identities that a lab device can hold.
var identityModules = map[string]string{
	"ethernetCsmacd":   "iana-if-type",
	"DEFAULT_INSTANCE": "openconfig-network-instance-types",
	"STATIC":           "openconfig-policy-types",
	"ISIS":             "openconfig-policy-types",
}

func (l leaf) encode(encoding gnmi.Encoding) *gnmi.TypedValue {
	if encoding == gnmi.Encoding_PROTO {
		return l.value
	}
	// Leaves hold only scalars and lists of them, so neither conversion fails.
	scalar, _ := value.ToScalar(l.value)
	if encoding == gnmi.Encoding_JSON {
		data, _ := json.Marshal(scalar)
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonVal{JsonVal: data}}
	}
	if l.wide {
		scalar = strconv.FormatUint(l.value.GetUintVal(), 10)
	} else if l.module != "" {
		scalar = l.module + ":" + l.value.GetStringVal()
	}
	data, _ := json.Marshal(scalar)
	return &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: data}}
}

// renderConfig lists a configuration's leaves, with each config container repeated as state.
func renderConfig(config *oc.Device) ([]container, error) {
	notifications, err := ygot.TogNMINotifications(config, 0, ygot.GNMINotificationsConfig{UsePathElem: true})
	if err != nil {
		return nil, err
	}
	byPath := make(map[string]container)
	for _, notification := range notifications {
		for _, update := range notification.GetUpdate() {
			path := datatree.Path(slices.Concat(notification.GetPrefix().GetElem(), update.GetPath().GetElem()))
			parent, l := path[:len(path)-1], leaf{name: path[len(path)-1].GetName(), value: update.GetVal()}
			if schema := schemaAt(path); schema != nil && schema.Type != nil {
				l.wide = schema.Type.Kind == yang.Yuint64 || l.name == "wecmp-weight"
				if schema.Type.Kind == yang.Yidentityref || l.name == "identifier" {
					l.module = identityModules[l.value.GetStringVal()]
				}
			}
			id := parent.String()
			byPath[id] = container{parent, append(byPath[id].leaves, l)}
		}
	}
	var data []container
	for _, id := range slices.Sorted(maps.Keys(byPath)) {
		c := byPath[id]
		data = append(data, c)
		if last := len(c.path) - 1; c.path[last].GetName() == "config" {
			data = append(data, container{c.path[:last].To("state"), c.leaves})
		}
	}
	return data, nil
}

func schemaAt(path datatree.Path) *yang.Entry {
	entry := oc.SchemaTree["Device"]
	for _, elem := range path {
		if entry = entry.Dir[elem.GetName()]; entry == nil {
			return nil
		}
	}
	return entry
}

// selectData returns what lies at or under a pattern.
func selectData(data []container, pattern datatree.Path) []container {
	var selected []container
	for _, c := range data {
		if len(pattern) > len(c.path)+1 || !matches(pattern, c.path) {
			continue
		}
		if len(pattern) > len(c.path) {
			name := pattern[len(c.path)].GetName()
			c.leaves = slices.DeleteFunc(slices.Clone(c.leaves), func(l leaf) bool { return name != "*" && l.name != name })
		}
		if len(c.leaves) > 0 {
			selected = append(selected, c)
		}
	}
	return selected
}

// matches compares a pattern and a path as far as both go.
func matches(pattern, path datatree.Path) bool {
	for i := range min(len(pattern), len(path)) {
		name := pattern[i].GetName()
		if name != "*" && name != path[i].GetName() || !datatree.KeysMatch(pattern[i].GetKey(), path[i].GetKey()) {
			return false
		}
	}
	return true
}

// placed is a leaf with its whole path.
type placed struct {
	path datatree.Path
	leaf
}

// difference returns the leaves that are new or have changed, and those that are gone.
func difference(before, after []container) (changed, gone []placed) {
	type key struct{ container, leaf string }
	old := make(map[key]*gnmi.TypedValue)
	for _, c := range before {
		id := c.path.String()
		for _, l := range c.leaves {
			old[key{id, l.name}] = l.value
		}
	}
	for _, c := range after {
		id := c.path.String()
		for _, l := range c.leaves {
			if was := old[key{id, l.name}]; was != l.value && !proto.Equal(was, l.value) {
				changed = append(changed, placed{c.path.To(l.name), l})
			}
			delete(old, key{id, l.name})
		}
	}
	if len(old) == 0 {
		return changed, nil
	}
	for _, c := range before {
		id := c.path.String()
		for _, l := range c.leaves {
			if old[key{id, l.name}] != nil {
				gone = append(gone, placed{c.path.To(l.name), l})
			}
		}
	}
	return changed, gone
}
