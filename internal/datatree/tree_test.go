package datatree

import (
	"slices"
	"testing"

	"github.com/openconfig/gnmi/proto/gnmi"
)

var port = Path{}.To("interfaces").Entry("interface", "name", "a:1/1")

func ietf(body string) *gnmi.TypedValue {
	return &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: []byte(body)}}
}

func apply(t *testing.T, tree *Node, prefix, path Path, value *gnmi.TypedValue) {
	t.Helper()
	if err := tree.Apply(&gnmi.Notification{Timestamp: 7, Prefix: prefix.Proto(), Update: []*gnmi.Update{{Path: path.Proto(), Val: value}}}); err != nil {
		t.Fatal(err)
	}
}

func octets(tree *Node) *Node {
	return tree.At("interfaces").Entry("interface", "name", "a:1/1").At("state", "octets")
}

func TestEveryShapeOfACounterReadsTheSame(t *testing.T) {
	const big = 1<<64 - 1
	for name, c := range map[string]struct {
		prefix, path Path
		value        *gnmi.TypedValue
	}{
		"scalar":      {nil, port.To("state", "octets"), &gnmi.TypedValue{Value: &gnmi.TypedValue_UintVal{UintVal: big}}},
		"JSON string": {port, Path{}.To("state", "octets"), ietf(`"18446744073709551615"`)},
		"JSON number": {port.To("state", "octets"), nil, ietf(`18446744073709551615`)},
		"container":   {port, Path{}.To("m:state"), ietf(`{"m:octets":"18446744073709551615","vendor":{"x":[null]}}`)},
		"whole tree":  {nil, nil, ietf(`{"m:interfaces":{"interface":[{"name":"a:1/1","state":{"octets":18446744073709551615}}]}}`)},
	} {
		var tree Node
		apply(t, &tree, c.prefix, c.path, c.value)
		if got := octets(&tree).Counter(); got.Value != big || got.Time != 7 || got.Reports != 1 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAResetShowsAfterTheCounterHasCaughtUp(t *testing.T) {
	var tree Node
	for _, value := range []string{"100", "5", "200"} {
		apply(t, &tree, port.To("state", "octets"), nil, ietf(value))
	}
	if got := octets(&tree).Counter(); got.Resets != 1 || got.Value != 200 {
		t.Errorf("%+v", got)
	}
}

func TestLeafListsOfJSONValues(t *testing.T) {
	var tree Node
	list := &gnmi.ScalarArray{Element: []*gnmi.TypedValue{ietf("46"), ietf(`"48"`)}}
	apply(t, &tree, nil, Path{}.To("dscp-set"), &gnmi.TypedValue{Value: &gnmi.TypedValue_LeaflistVal{LeaflistVal: list}})
	if got := tree.At("dscp-set").Texts(); !slices.Equal(got, []string{"46", "48"}) {
		t.Error(got)
	}
}

func TestDeletesAndAtomicUpdatesRemoveSubtrees(t *testing.T) {
	for name, notification := range map[string]*gnmi.Notification{
		"leaf":     {Delete: []*gnmi.Path{port.To("state", "octets").Proto()}},
		"wildcard": {Delete: []*gnmi.Path{Path{}.To("interfaces").Entry("interface", "name", "*").Proto()}},
		"atomic":   {Prefix: port.Proto(), Atomic: true},
	} {
		var tree Node
		apply(t, &tree, port.To("state", "octets"), nil, ietf("1"))
		if err := tree.Apply(notification); err != nil || tree.At("interfaces") != nil {
			t.Errorf("%s: something is left, or %v", name, err)
		}
	}
}

func TestBrokenJSONIsAnError(t *testing.T) {
	var tree Node
	if tree.Apply(&gnmi.Notification{Update: []*gnmi.Update{{Path: port.Proto(), Val: ietf(`{"state":`)}}}) == nil {
		t.Error("no error")
	}
}
