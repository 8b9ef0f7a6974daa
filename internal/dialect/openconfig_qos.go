package dialect

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/twinroute/twinroute/internal/datatree"
)

var policiesPath = root.To("qos", "scheduler-policies")

func qosPortPath(id string) datatree.Path {
	return root.To("qos", "interfaces").Entry("interface", "interface-id", id)
}

func qosPorts(tree *datatree.Node) []*datatree.Node {
	return tree.At("qos", "interfaces").Entries("interface")
}

func interfaceOf(port *datatree.Node) string {
	return cmp.Or(setting(port.At("interface-ref"), "interface").Text(), port.Key("interface-id"))
}

func binding(port *datatree.Node) *datatree.Node { return port.At("output", "scheduler-policy") }

func policyNamed(tree *datatree.Node, name string) *datatree.Node {
	return tree.At("qos", "scheduler-policies").Entry("scheduler-policy", "name", name)
}

// inForce is setting, but trusts what a device has applied over what it was told.
func inForce(parent *datatree.Node, leaf string) *datatree.Node {
	return cmp.Or(parent.At("state", leaf), parent.At("config", leaf))
}

// QueuePaths implements Dialect. Settings come first, so that they have arrived when the counters do.
func (OpenConfig) QueuePaths() []datatree.Path {
	port := qosPortPath("*")
	return []datatree.Path{
		policiesPath,
		port.To("interface-ref", "state"),
		port.To("output", "scheduler-policy", "state"),
		port.To("output", "queues").Entry("queue", "name", "*").To("state"),
	}
}

// Queues implements Dialect.
func (OpenConfig) Queues(tree *datatree.Node) map[QueueID]Queue {
	queues := make(map[QueueID]Queue)
	for _, port := range qosPorts(tree) {
		for _, entry := range port.At("output", "queues").Entries("queue") {
			queue := Queue{
				SentOctets: entry.At("state", "transmit-octets").Counter(), SentPackets: entry.At("state", "transmit-pkts").Counter(),
				DroppedOctets: entry.At("state", "dropped-octets").Counter(), DroppedPackets: entry.At("state", "dropped-pkts").Counter(),
			}
			if mean, ok := entry.At("state", "avg-queue-len").Uint(); ok {
				queue.MeanBytes = &mean
			}
			queues[QueueID{interfaceOf(port), entry.Key("name")}] = queue
		}
	}
	return queues
}

// SchedulerPaths implements Dialect.
func (OpenConfig) SchedulerPaths() []datatree.Path {
	return []datatree.Path{policiesPath, qosPortPath("*").To("interface-ref"), qosPortPath("*").To("output", "scheduler-policy")}
}

// Schedulers implements Dialect.
func (o OpenConfig) Schedulers(tree *datatree.Node) map[string]Scheduler {
	schedulers := make(map[string]Scheduler)
	for _, port := range qosPorts(tree) {
		bound := inForce(binding(port), "name").Text()
		original, cloned := o.originalOf(port, bound)
		_, soonCloned := o.originalOf(port, setting(binding(port), "name").Text())
		scheduler := Scheduler{Cloned: cloned || soonCloned, Orphaned: cloned && policyNamed(tree, original) == nil}
		scheduler.Weights, _ = roundRobinWeights(policyNamed(tree, bound), inForce)
		_, scheduler.Fixed = cloneable(tree, original)
		schedulers[interfaceOf(port)] = scheduler
	}
	return schedulers
}

// clonePrefix marks our scheduler policies, as the tag does our routes.
func (o OpenConfig) clonePrefix() string { return fmt.Sprintf("twinroute-%d_", o.RouteTag) }

// cloneName ends in the original's, so that the device alone says how to go back.
func (o OpenConfig) cloneName(port *datatree.Node, original string) string {
	return o.clonePrefix() + port.Key("interface-id") + "_" + original
}

func (o OpenConfig) originalOf(port *datatree.Node, policy string) (original string, cloned bool) {
	return strings.CutPrefix(policy, o.cloneName(port, ""))
}

// roundRobinWeights skips strict schedulers, under which a weight is a rank. It also counts the others.
func roundRobinWeights(policy *datatree.Node, read func(*datatree.Node, string) *datatree.Node) (weights Weights, rounds int) {
	weights = make(Weights)
	for _, scheduler := range policy.At("schedulers").Entries("scheduler") {
		if read(scheduler, "priority").Text() == "STRICT" {
			continue
		}
		rounds++
		for _, input := range scheduler.At("inputs").Entries("input") {
			weights[read(input, "queue").Text()], _ = read(input, "weight").Uint()
		}
	}
	return weights, rounds
}
