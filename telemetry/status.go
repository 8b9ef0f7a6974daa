package telemetry

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Topic names something that a device may stream.
type Topic string

// The topics. Only the first is required.
const (
	PortsTopic       Topic = "ports and static routes"
	TableTopic       Topic = "forwarding table"
	RulesTopic       Topic = "flow counters"
	QueuesTopic      Topic = "queues"
	AdjacenciesTopic Topic = "routing adjacencies"
	ProbesTopic      Topic = "probes"
	CapacitiesTopic  Topic = "port rates"
	// detoursTopic is not among Topics, since a device has nothing to send until it has a detour.
	detoursTopic Topic = "detour counters"
	// bundlesTopic is not, since only a device with bundles has it.
	bundlesTopic Topic = "bundles"
	// agentTopic is not among them either, since only the agent has it.
	agentTopic Topic = "the agent's state"
)

// Topics lists them all.
func Topics() []Topic {
	return []Topic{PortsTopic, TableTopic, RulesTopic, QueuesTopic, AdjacenciesTopic, ProbesTopic, CapacitiesTopic}
}

// Status says what one device streams.
type Status struct {
	Node string
	// Err is why it streams nothing, or nil.
	Err error
	// Served has the topics that bring data.
	Served map[Topic]bool
	// Sampled says that link state comes only with each sample, and not when it changes.
	Sampled bool
	// MissingPrefixes are those that its routing daemon has and its kernel lacks.
	MissingPrefixes []netip.Prefix
}

// Status waits until each subscription has been answered, for at most StaleAfter. It may not run beside Observe.
func (c *Collector) Status(ctx context.Context) []Status {
	ctx, cancel := context.WithTimeout(ctx, c.config.StaleAfter)
	defer cancel()
	var all []Status
	for _, d := range c.devices {
		status := Status{Node: d.Node, Err: d.await(ctx, always), Served: make(map[Topic]bool)}
		if status.Err == nil && d.late {
			status.Err = errNoSample
		}
		for _, s := range d.streams() {
			if status.Err == nil && s.await(ctx, always) == nil {
				s.read(func(tree *datatree.Node) {
					status.Served[s.name] = cmp.Or(status.Served[s.name], len(tree.Children()) > 0)
					if s.main {
						status.Served[TableTopic], status.Sampled = s.offer.table, s.offer.sampleWatched
					}
				})
			}
		}
		d.agent.read(func(tree *datatree.Node) { status.MissingPrefixes = dialect.MissingPrefixes(tree) })
		all = append(all, status)
	}
	return all
}

// Intake is how much the subscriptions have brought.
type Intake struct {
	// Counters is how many are followed.
	Counters int
	// Samples sums how often each has been sent. A stream that breaks starts again from nothing.
	Samples uint64
}

// Intake counts the values that have reached the counters from which rates are measured, but for those of
// our detours, which come and go. It may run beside Observe.
func (c *Collector) Intake() (total Intake) {
	for _, d := range c.devices {
		for _, s := range d.streams() {
			if s.growing {
				continue
			}
			s.read(func(tree *datatree.Node) {
				for _, counter := range s.counters(nil, tree) {
					total.Counters, total.Samples = total.Counters+1, total.Samples+counter.Reports
				}
			})
		}
	}
	return total
}

// Messages counts what the open subscriptions have taken in. A simulation can tell by it that all it sent has arrived.
func (c *Collector) Messages() (total uint64) {
	for _, d := range c.devices {
		for _, s := range d.streams() {
			total += s.messages.Load()
		}
	}
	return total
}
