package modelcodec

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"github.com/openconfig/ygot/ytypes"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	oc "github.com/twinroute/twinroute/internal/gnmi/openconfig"
)

var (
	lenient      = &ytypes.LeafrefOptions{IgnoreMissingData: true}
	instancePath = datatree.Path{}.To("network-instances").Entry("network-instance", "name", "default")
)

type modelled interface {
	ygot.GoStruct
	ΛValidate(...ygot.ValidationOption) error
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// mostly picks the first of some values, and now and then one of the others, which may not be valid.
func mostly[T any](dice *rand.Rand, values ...T) T {
	if dice.IntN(12) > 0 {
		return values[0]
	}
	return values[dice.IntN(len(values))]
}

func somePart(dice *rand.Rand) (datatree.Path, modelled) {
	name := fmt.Sprint("part", dice.IntN(3))
	if dice.IntN(2) == 0 {
		return instancePath.To("static", "next-hops").Entry("next-hop", "index", name), &oc.NetworkInstance_Static_NextHop{
			Index: new(mostly(dice, name, "other")), Recurse: new(dice.IntN(2) == 0), WecmpWeight: oc.UnionUint64(mostly[uint64](dice, 3, 0)),
			NextHop: oc.UnionString(mostly(dice, "10.0.0.1", "2001:db8::1", "fd00::1", "10.0.0.256", "7")),
		}
	}
	policy := &oc.NetworkInstance_PolicyForwarding_Policy{PolicyId: new(name), Type: mostly(dice, oc.Policy_Type_PBR_POLICY, 0, 99)}
	for range 1 + dice.IntN(2) {
		rule := policy.GetOrCreateRule(dice.Uint32N(20))
		rule.Description = new(mostly(dice, "plain", `"quoted"`, ""))
		rule.GetOrCreateIpv4().DestinationAddress = new(mostly(dice, "10.0.0.0/24", "10.0.0.0/33", "::/0"))
		rule.Ipv4.DscpSet = mostly(dice, []uint8{0, 46}, nil, []uint8{64}, []uint8{1, 1})
		rule.GetOrCreateSrte().SrteColor = new(dice.Uint32())
		list := rule.GetOrCreateAction().GetOrCreateSegmentList(dice.Uint64N(3))
		list.Weight = new(dice.Uint32N(64))
		list.GetOrCreateSid(0).Value = oc.UnionUint32(mostly[uint32](dice, 16001, 3, 1<<20))
		list.GetOrCreateSid(1).Value = oc.UnionString(mostly(dice, "2001:db8::5", "nowhere"))
	}
	return instancePath.To("policy-forwarding", "policies").Entry("policy", "policy-id", name), policy
}

func TestMarshalIsYgots(t *testing.T) {
	dice, taken := rand.New(rand.NewPCG(1, 1)), 0
	for range 200 {
		_, part := somePart(dice)
		text, ok := Marshal(part)
		if !ok {
			continue
		}
		taken++
		if err := part.ΛValidate(lenient); err != nil {
			t.Fatalf("%s is not valid: %v", text, err)
		}
		var got, want any
		wanted := must(ygot.Marshal7951(part, &ygot.RFC7951JSONConfig{AppendModuleName: true}))
		if json.Unmarshal(text, &got) != nil || json.Unmarshal(wanted, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s, want %s", text, wanted)
		}
	}
	if taken < 120 || taken == 200 {
		t.Errorf("%d of 200 were taken", taken)
	}
}

var token = regexp.MustCompile(`"[^"]*"|\d+|true|false`)

// damaged now and then swaps one name or value for another.
func damaged(dice *rand.Rand, text []byte) []byte {
	if dice.IntN(3) > 0 {
		return text
	}
	tokens := token.FindAllIndex(text, -1)
	at, other := tokens[dice.IntN(len(tokens))], tokens[dice.IntN(len(tokens))]
	others := []string{string(text[other[0]:other[1]]), `"1"`, `1`, `-1`, `1.5`, `4294967296`, `null`, `{}`, `[]`, `"state"`, `"x:config"`}
	return slices.Concat(text[:at[0]], []byte(others[dice.IntN(2)*dice.IntN(len(others))]), text[at[1]:])
}

func TestEditAndWalkAreYgots(t *testing.T) {
	dice, config, taken := rand.New(rand.NewPCG(2, 1)), new(oc.Device), 0
	instance := config.GetOrCreateNetworkInstance("default")
	instance.GetOrCreateProtocol(oc.PolicyTypes_INSTALL_PROTOCOL_TYPE_STATIC, "DEFAULT").GetOrCreateStatic("10.0.0.0/8")
	config.GetOrCreateInterface("eth1").Type = oc.IETFInterfaces_InterfaceType_ethernetCsmacd
	for range 120 {
		edits := new(gnmi.SetRequest)
		if gone, _ := somePart(dice); dice.IntN(2) == 0 {
			edits.Delete = append(edits.Delete, gone.Proto())
		}
		path, part := somePart(dice)
		text, err := ygot.Marshal7951(part, &ygot.RFC7951JSONConfig{AppendModuleName: true})
		if err == nil {
			value := &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: damaged(dice, text)}}
			edits.Replace = append(edits.Replace, &gnmi.Update{Path: path.Proto(), Val: value})
		}
		before := walked(t, config)
		got, ok := Edit(config, edits)
		if !maps.Equal(before, walked(t, config)) {
			t.Fatalf("%v altered the configuration before", edits)
		} else if !ok {
			continue
		}
		taken++
		want := must(ygot.DeepCopy(config)).(*oc.Device)
		err = ytypes.UnmarshalSetRequest(&ytypes.Schema{Root: want, SchemaTree: oc.SchemaTree, Unmarshal: oc.Unmarshal}, edits)
		if err != nil || want.ΛValidate(lenient) != nil {
			t.Fatalf("%v is not valid: %v, %v", edits, err, want.ΛValidate(lenient))
		}
		if config = got; !maps.Equal(walked(t, got), notified(want)) {
			t.Fatalf("after %v: %v, want %v", edits, walked(t, got), notified(want))
		}
	}
	if taken < 50 || taken == 120 {
		t.Errorf("%d of 120 were taken", taken)
	}
}

func walked(t *testing.T, config *oc.Device) map[string]string {
	all := make(map[string]string)
	err := Walk(config, func(path datatree.Path, leaves []Leaf) {
		for _, l := range leaves {
			all[path.To(l.Name).String()] = fmt.Sprint(l.Value.GetValue())
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func notified(config *oc.Device) map[string]string {
	all := make(map[string]string)
	for _, n := range must(ygot.TogNMINotifications(config, 0, ygot.GNMINotificationsConfig{UsePathElem: true})) {
		for _, u := range n.GetUpdate() {
			all[datatree.Path(slices.Concat(n.GetPrefix().GetElem(), u.GetPath().GetElem())).String()] = fmt.Sprint(u.GetVal().GetValue())
		}
	}
	return all
}
