package datatree

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"
)

// Apply makes a notification's deletes and then its updates. It fails only on
// JSON that does not parse.
func (n *Node) Apply(notification *gnmi.Notification) error {
	prefix := notification.GetPrefix().GetElem()
	if notification.GetAtomic() {
		n.remove(prefix)
	}
	for _, path := range notification.GetDelete() {
		n.remove(slices.Concat(prefix, path.GetElem()))
	}
	if len(notification.GetUpdate()) == 0 {
		return nil
	}
	base := n.descend(prefix)
	for _, update := range notification.GetUpdate() {
		node := base.descend(update.GetPath().GetElem())
		if err := node.store(update.GetVal(), notification.GetTimestamp()); err != nil {
			return fmt.Errorf("the value of %q is not JSON: %w", node.name, err)
		}
	}
	return nil
}

func (n *Node) descend(path []*gnmi.PathElem) *Node {
	for _, elem := range path {
		n = n.child(elem.GetName(), elem.GetKey())
	}
	return n
}

func (n *Node) store(value *gnmi.TypedValue, time int64) error {
	switch v := value.GetValue().(type) {
	case *gnmi.TypedValue_JsonIetfVal:
		return n.storeJSON(v.JsonIetfVal, time)
	case *gnmi.TypedValue_JsonVal:
		return n.storeJSON(v.JsonVal, time)
	case *gnmi.TypedValue_LeaflistVal:
		var values []string
		for _, element := range v.LeaflistVal.GetElement() {
			var leaf Node
			if err := leaf.store(element, time); err != nil {
				return err
			}
			values = append(values, leaf.values...)
		}
		n.set(values, time)
	case *gnmi.TypedValue_StringVal:
		n.set([]string{v.StringVal}, time)
	case *gnmi.TypedValue_AsciiVal:
		n.set([]string{v.AsciiVal}, time)
	case *gnmi.TypedValue_UintVal:
		n.set([]string{strconv.FormatUint(v.UintVal, 10)}, time)
	case *gnmi.TypedValue_IntVal:
		n.set([]string{strconv.FormatInt(v.IntVal, 10)}, time)
	case *gnmi.TypedValue_BoolVal:
		n.set([]string{strconv.FormatBool(v.BoolVal)}, time)
	case *gnmi.TypedValue_DoubleVal:
		n.set([]string{strconv.FormatFloat(v.DoubleVal, 'f', -1, 64)}, time)
	}
	return nil
}

func (n *Node) storeJSON(data []byte, time int64) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	n.merge(value, time)
	return nil
}

func (n *Node) merge(value any, time int64) {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			n.mergeMember(name, member, time)
		}
	case []any:
		var values []string
		for _, element := range v {
			if text, ok := scalarText(element); ok {
				values = append(values, text)
			}
		}
		n.set(values, time)
	default:
		if text, ok := scalarText(v); ok {
			n.set([]string{text}, time)
		}
	}
}

func (n *Node) mergeMember(name string, member any, time int64) {
	elements, _ := member.([]any)
	isList := false
	for _, element := range elements {
		if entry, ok := element.(map[string]any); ok {
			isList = true
			n.child(name, entryKeys(entry)).merge(entry, time)
		}
	}
	if !isList {
		n.child(name, nil).merge(member, time)
	}
}

// entryKeys relies on OpenConfig's style: the only leaves directly in a list entry are its keys.
func entryKeys(entry map[string]any) map[string]string {
	keys := make(map[string]string)
	for name, member := range entry {
		if text, ok := scalarText(member); ok {
			keys[Unqualified(name)] = text
		}
	}
	return keys
}

func scalarText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		return v.String(), true
	case bool:
		return strconv.FormatBool(v), true
	default:
		return "", false
	}
}
