package server

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/gnmi/value"
)

// Leaf is a named value.
type Leaf struct {
	Name  string
	Value *gnmi.TypedValue
	// JSON_IETF puts a wide number in quotes, and an identity's module before it.
	wide bool
	// empty marks a leaf of that type.
	empty  bool
	module string
	// changed, if it is set, is the leaf's timestamp in a subscription.
	changed int64
}

// ChangedAt stamps a leaf with its last change in place of the time of the sample.
func (l Leaf) ChangedAt(at time.Time) Leaf {
	l.changed = at.UnixNano()
	return l
}

// text is how a scalar stands in a key.
func (l Leaf) text() string {
	scalar, _ := value.ToScalar(l.Value)
	return fmt.Sprint(scalar)
}

// Text makes a string or an enumeration.
func Text(name, value string) Leaf {
	return Leaf{Name: name, Value: &gnmi.TypedValue{Value: &gnmi.TypedValue_StringVal{StringVal: value}}}
}

// Bool makes a boolean.
func Bool(name string, value bool) Leaf {
	return Leaf{Name: name, Value: &gnmi.TypedValue{Value: &gnmi.TypedValue_BoolVal{BoolVal: value}}}
}

const emptyJSON = "[null]"

// Empty makes a leaf of type empty.
func Empty(name string) Leaf {
	l := Bool(name, true)
	l.empty = true
	return l
}

// Number makes an integer of at most 32 bits.
func Number(name string, value uint64) Leaf {
	// Counters are made anew for each sample, so both parts take one allocation.
	both := &struct {
		typed  gnmi.TypedValue
		number gnmi.TypedValue_UintVal
	}{number: gnmi.TypedValue_UintVal{UintVal: value}}
	both.typed.Value = &both.number
	return Leaf{Name: name, Value: &both.typed}
}

// Numbers makes a leaf-list of small integers, such as DSCPs.
func Numbers(name string, values []uint8) Leaf {
	list := new(gnmi.ScalarArray)
	for _, value := range values {
		list.Element = append(list.Element, Number("", uint64(value)).Value)
	}
	return Leaf{Name: name, Value: &gnmi.TypedValue{Value: &gnmi.TypedValue_LeaflistVal{LeaflistVal: list}}}
}

// Texts makes a leaf-list of strings.
func Texts(name string, values ...string) Leaf {
	l := Numbers(name, nil)
	for _, value := range values {
		list := l.Value.GetLeaflistVal()
		list.Element = append(list.Element, Text("", value).Value)
	}
	return l
}

// WideNumber makes an integer of 64 bits.
func WideNumber(name string, value uint64) Leaf {
	l := Number(name, value)
	l.wide = true
	return l
}

// Counter is WideNumber for a count that was kept with fractions.
func Counter(name string, value float64) Leaf { return WideNumber(name, uint64(math.Round(value))) }

// Identity makes an identityref.
func Identity(name, value string) Leaf {
	l := Text(name, value)
	l.module = identityModule(value)
	return l
}

func identityModule(identity string) string {
	switch identity {
	case "ethernetCsmacd", "softwareLoopback", "other":
		return "iana-if-type"
	case "DEFAULT_INSTANCE":
		return "openconfig-network-instance-types"
	case "STATIC", "ISIS", "OSPF", "OSPF3", "BGP", "DIRECTLY_CONNECTED":
		return "openconfig-policy-types"
	case "DOWN", "ATTEMPT", "INIT", "TWO_WAY", "EXSTART", "EXCHANGE", "LOADING", "FULL":
		return "openconfig-ospf-types"
	}
	if strings.HasPrefix(identity, "SPEED_") {
		return "openconfig-if-ethernet"
	}
	return ""
}

// Status makes UP or DOWN.
func Status(name string, up bool) Leaf {
	if up {
		return Text(name, "UP")
	}
	return Text(name, "DOWN")
}

func (l Leaf) encode(encoding gnmi.Encoding) *gnmi.TypedValue {
	if encoding == gnmi.Encoding_PROTO {
		return l.Value
	}
	if encoding == gnmi.Encoding_JSON {
		return &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonVal{JsonVal: l.json(false)}}
	}
	return &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: l.json(true)}}
}

func (l Leaf) json(ietf bool) []byte { return l.appendJSON(make([]byte, 0, 24), ietf) }

func (l Leaf) appendJSON(text []byte, ietf bool) []byte {
	if ietf && l.empty {
		return append(text, emptyJSON...)
	}
	if ietf && l.wide {
		return append(strconv.AppendUint(append(text, '"'), l.Value.GetUintVal(), 10), '"')
	}
	if number, ok := l.Value.GetValue().(*gnmi.TypedValue_UintVal); ok {
		return strconv.AppendUint(text, number.UintVal, 10)
	}
	// Leaves hold only scalars and lists of them, so neither conversion fails.
	scalar, _ := value.ToScalar(l.Value)
	if ietf && l.module != "" {
		scalar = l.module + ":" + l.Value.GetStringVal()
	}
	data, _ := json.Marshal(scalar)
	return append(text, data...)
}
