package dialect

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/goyang/pkg/yang"

	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/oc"
)

// SetWeights implements Dialect.
func (o OpenConfig) SetWeights(tree *datatree.Node, wanted map[string]Weights) (*gnmi.SetRequest, error) {
	request := &gnmi.SetRequest{Prefix: o.Prefix()}
	users, written := make(map[string]int), make(map[string]bool)
	for _, port := range qosPorts(tree) {
		policy := setting(binding(port), "name").Text()
		if weights, ok := wanted[interfaceOf(port)]; ok {
			var updates []*gnmi.Update
			var err error
			if policy, updates, err = o.rebind(tree, port, weights); err != nil {
				return nil, fmt.Errorf("interface %q: %w", interfaceOf(port), err)
			}
			request.Replace = append(request.Replace, updates...)
			if _, cloned := o.originalOf(port, policy); cloned {
				written[policy] = true
			}
		}
		users[policy]++
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if users[name] > 1 {
			return nil, fmt.Errorf("scheduler policy %q is for one port, but another is bound to it too", name)
		}
	}
	for _, policy := range tree.At("qos", "scheduler-policies").Entries("scheduler-policy") {
		if name := policy.Key("name"); strings.HasPrefix(name, o.clonePrefix()) && users[name] == 0 {
			request.Delete = append(request.Delete, policyPath(name).Proto())
		}
	}
	return request, nil
}

func policyPath(name string) datatree.Path {
	return policiesPath.Entry("scheduler-policy", "name", name)
}

// rebind returns the policy that gives a port some weights, and the updates that get it there.
func (o OpenConfig) rebind(tree, port *datatree.Node, weights Weights) (policy string, updates []*gnmi.Update, err error) {
	holds := func(name string) bool {
		have, _ := roundRobinWeights(policyNamed(tree, name), setting)
		return have.Include(weights)
	}
	bound := setting(binding(port), "name").Text()
	policy, _ = o.originalOf(port, bound)
	if original := policy; !holds(original) {
		if policy = o.cloneName(port, original); policy == bound && holds(bound) {
			return bound, nil, nil
		}
		update, err := clone(tree, original, policy, weights)
		if err != nil {
			return "", nil, err
		}
		updates = append(updates, update)
	}
	if policy == bound {
		return policy, updates, nil
	}
	path := qosPortPath(port.Key("interface-id")).To("output", "scheduler-policy")
	update, err := validated(path, &oc.Qos_Interface_Output_SchedulerPolicy{Name: &policy})
	return policy, append(updates, update), err
}

// clone copies a policy under another name, with some of its round-robin weights replaced.
func clone(tree *datatree.Node, original, name string, weights Weights) (*gnmi.Update, error) {
	body, err := cloneable(tree, original)
	if err != nil {
		return nil, err
	}
	policy := new(oc.Qos_SchedulerPolicy)
	if err := oc.Unmarshal(body, policy); err != nil {
		return nil, fmt.Errorf("scheduler policy %q is not valid OpenConfig: %w", original, err)
	}
	policy.Name = &name
	missing := maps.Clone(weights)
	for _, scheduler := range policy.Scheduler {
		for _, input := range scheduler.Input {
			if input.Queue == nil || scheduler.Priority == oc.Scheduler_Priority_STRICT {
				continue
			}
			if weight, ok := weights[*input.Queue]; ok {
				input.Weight = &weight
				delete(missing, *input.Queue)
			}
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("scheduler policy %q does not serve queue %q by weight", original, slices.Sorted(maps.Keys(missing))[0])
	}
	return validated(policyPath(name), policy)
}

// cloneable returns a policy's configuration as JSON, or why a copy with other weights would not be faithful.
func cloneable(tree *datatree.Node, name string) ([]byte, error) {
	policy := policyNamed(tree, name)
	if policy == nil {
		return nil, fmt.Errorf("the device has no scheduler policy %q", name)
	}
	if _, rounds := roundRobinWeights(policy, setting); rounds != 1 {
		return nil, fmt.Errorf("scheduler policy %q has %d weighted schedulers, not one", name, rounds)
	}
	body, err := configuration(policy, oc.SchemaTree["Qos_SchedulerPolicy"])
	if err != nil {
		return nil, fmt.Errorf("scheduler policy %q cannot be copied: %w", name, err)
	}
	return json.Marshal(body)
}

// configuration turns a subtree, less its state, into RFC 7951's JSON. It fails rather than drop a setting.
func configuration(node *datatree.Node, schema *yang.Entry) (map[string]any, error) {
	object := make(map[string]any)
	for _, child := range node.Children() {
		name := child.Name()
		switch entry := schema.Dir[name]; {
		case name == "state":
		case entry == nil:
			if schema.Name == "config" || holdsConfig(child) {
				return nil, fmt.Errorf("twinroute does not know its setting %q", name)
			}
		case entry.IsLeaf():
			object[name] = scalar(child, entry)
		default:
			member, err := configuration(child, entry)
			if err != nil {
				return nil, err
			}
			if entries, _ := object[name].([]any); entry.IsList() {
				object[name] = append(entries, member)
			} else if len(member) > 0 {
				object[name] = member
			}
		}
	}
	if schema.IsList() {
		config, _ := object["config"].(map[string]any)
		if object[schema.Key] = config[schema.Key]; object[schema.Key] == nil {
			return nil, errors.New("the device does not report its configuration")
		}
	}
	return object, nil
}

func holdsConfig(node *datatree.Node) bool {
	return node.Name() == "config" || slices.ContainsFunc(node.Children(), holdsConfig)
}

func scalar(leaf *datatree.Node, schema *yang.Entry) any {
	narrow := slices.Contains([]yang.TypeKind{yang.Yuint8, yang.Yuint16, yang.Yuint32}, schema.Type.Kind)
	if number, ok := leaf.Uint(); ok && narrow {
		return number
	}
	return leaf.Text()
}
