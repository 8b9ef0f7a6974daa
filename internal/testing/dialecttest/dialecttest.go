// Package dialecttest has the devices' data that the tests of the dialects share.
//
// The published YANG of OpenConfig and SR Linux 25.3.1 is read from ../shared/yang. The other vendors' models, with
// their deviations, and the captures are read from the folder that TWINROUTE_VENDOR_FILES names. Tests skip
// where these are absent. That folder holds these parts of GitHub repositories, each under OWNER/NAME:
//
//	aristanetworks/yang          EOS-4.28.0F, EOS-4.32.1F, EOS-4.32.2F, EOS-4.36.1F
//	Juniper/yang                 24.4/24.4R1
//	nokia/srlinux-yang-models    all, at v24.10.3
//	sonic-net/sonic-mgmt-common  models/yang
//	anton-tvrz/snapl             tests
//	aristanetworks/openmgmt      docs/examples/gnmi-clients/gnmic/outputs
//	influxdata/telegraf          plugins/inputs/gnmi/testcases
//	sonic-net/sonic-gnmi         testdata
package dialecttest

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/dialect/srlinux"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Settings are those of every device here.
var Settings = dialect.Settings{NetworkInstance: "default", TrafficPolicy: "p", RouteTag: 77, RoutePreference: 5}

// SRLinuxData is a router's data, written for these tests and held to the schema by one of them.
//
//go:embed srlinux.json
var SRLinuxData []byte

// ShapedPort has more in its policy than the lab's devices do.
const ShapedPort = `{"qos": {
	"interfaces": {"interface": [{"interface-id": "e1/1.0", "interface-ref": {"config": {"interface": "e1/1"}},
		"output": {"scheduler-policy": {"config": {"name": "core_1"}}}}]},
	"scheduler-policies": {"scheduler-policy": [{"name": "core_1", "config": {"name": "core_1"}, "vendor:stats": {"state": {"uses": 2}},
		"schedulers": {"scheduler": [
			{"sequence": 0, "config": {"sequence": 0, "priority": "STRICT", "type": "openconfig-qos-types:ONE_RATE_TWO_COLOR"},
			 "one-rate-two-color": {"config": {"cir": 5000000000, "cir-pct": 30, "queuing-behavior": "SHAPE"}},
			 "inputs": {"input": [{"id": "1", "config": {"id": "1", "queue": "ef", "weight": "7"}}]}},
			{"sequence": 1, "config": {"sequence": 1}, "inputs": {"input": [
				{"id": "2", "config": {"id": "2", "queue": "af", "weight": "3"}},
				{"id": "3", "config": {"id": "3", "queue": "be", "weight": "2"}}]}}]}}]}}}`

// TreeOf reads JSON into a tree.
func TreeOf(t *testing.T, body string) *datatree.Node {
	t.Helper()
	tree := new(datatree.Node)
	value := &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: []byte(body)}}
	if err := tree.Apply(&gnmi.Notification{Update: []*gnmi.Update{{Val: value}}}); err != nil {
		t.Fatal(err)
	}
	return tree
}

// RawUpdate puts JSON at a path.
func RawUpdate(path datatree.Path, body string) *gnmi.Update {
	return &gnmi.Update{Path: path.Proto(), Val: &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: []byte(body)}}}
}

// DescribeSet has a line for each operation of a request.
func DescribeSet(request *gnmi.SetRequest) (lines []string) {
	for _, path := range request.GetDelete() {
		lines = append(lines, "delete "+datatree.Path(path.GetElem()).String())
	}
	for _, update := range request.GetReplace() {
		lines = append(lines, fmt.Sprintf("replace %s %s", datatree.Path(update.GetPath().GetElem()), update.GetVal().GetJsonIetfVal()))
	}
	return lines
}

// answer gives one JSON value for each node that a path selects, and nothing else.
func answer(data any, found, wanted datatree.Path) (updates []*gnmi.Update) {
	if len(wanted) == 0 {
		body, _ := json.Marshal(data)
		return []*gnmi.Update{RawUpdate(found, string(body))}
	}
	members, _ := data.(map[string]any)
	for name, member := range members {
		if datatree.Unqualified(name) != wanted[0].GetName() {
			continue
		} else if len(wanted[0].GetKey()) == 0 {
			return answer(member, found.To(name), wanted[1:])
		}
		for _, entry := range member.([]any) {
			elem := &gnmi.PathElem{Name: name, Key: make(map[string]string)}
			for key := range wanted[0].GetKey() {
				elem.Key[key] = fmt.Sprint(entry.(map[string]any)[key])
			}
			if datatree.KeysMatch(wanted[0].GetKey(), elem.GetKey()) {
				updates = append(updates, answer(entry, append(slices.Clone(found), elem), wanted[1:])...)
			}
		}
	}
	return updates
}

// SRLinuxGetter answers from SRLinuxData, and counts its calls.
func SRLinuxGetter(calls *int) dialect.Getter {
	return func(_ context.Context, into *datatree.Node, paths []datatree.Path) error {
		*calls++
		into.NameKeys(srlinux.SRLinux{}.ListKeys())
		var data map[string]any
		if err := json.Unmarshal(SRLinuxData, &data); err != nil {
			return err
		}
		notification := new(gnmi.Notification)
		for _, path := range paths {
			notification.Update = append(notification.Update, answer(data, nil, path)...)
		}
		return into.Apply(notification)
	}
}

// SRLinuxTree has what some paths select of SRLinuxData.
func SRLinuxTree(t *testing.T, rules datatree.Rules, paths ...[]datatree.Path) *datatree.Node {
	t.Helper()
	tree := datatree.New(rules)
	if err := SRLinuxGetter(new(int))(t.Context(), tree, slices.Concat(paths...)); err != nil {
		t.Fatal(err)
	}
	return tree
}

// VendorFile returns the path of a vendor's model or capture, or skips the test. The package comment says where they come from.
func VendorFile(t *testing.T, path string) string {
	t.Helper()
	folder := os.Getenv("TWINROUTE_VENDOR_FILES")
	if folder == "" {
		t.Skip("TWINROUTE_VENDOR_FILES does not name a folder of the vendors' models and captures")
	}
	path = filepath.Join(folder, path)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("this vendor's file is not at hand: %v", err)
	}
	return path
}
