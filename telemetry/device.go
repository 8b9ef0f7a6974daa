package telemetry

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/twin"
)

// device is the streams of one member. One path that a device lacks ends a whole stream, so each optional topic has its own.
type device struct {
	*fleet.Member
	main, rules, queues, probes, capacities, bundles, agent *stream
	adjacencies                                             []*stream
	// detours has the counters of the rules in heldDetours, which the main stream brings.
	detours *stream
	// forwarding belongs to the watcher. It is nil while the main stream is down.
	forwarding *fleet.Report
	// held and heldDetours are what it last showed of ours.
	held        []dialect.Route
	heldDetours atomic.Pointer[dialect.Detours]
	// caught is what each SR policy had counted at the last observation, by its rule's number.
	caught map[uint32]dialect.Matched
	// covering has the prefixes that the main stream's table keeps.
	covering *fleet.Covering
	// late says that it has missed an observation's deadline, and has been in none since.
	late bool
	news chan<- struct{}

	mu sync.Mutex
	// moved says that forwarding may have changed, and movedAt is the device's time then.
	moved   bool
	movedAt int64
}

func newDevice(f *fleet.Fleet, m *fleet.Member, config Config, news chan<- struct{}) *device {
	d := &device{Member: m, news: news}
	agreed := newAgreement()
	open := func(t topic) *stream { return newStream(m, t, agreed, config) }
	d.openMain(f, agreed, config)
	d.rules = open(topic{
		name: RulesTopic, sampled: m.Dialect.RulePaths(),
		counters: func(r readings, tree *datatree.Node) readings { return ruleReadings(r, m.Dialect.Rules(tree)) },
	})
	d.queues = open(topic{
		name: QueuesTopic, sampled: m.Dialect.QueuePaths(),
		counters: func(r readings, tree *datatree.Node) readings { return queueReadings(r, m.Dialect.Queues(tree)) },
	})
	d.probes = open(topic{
		name: ProbesTopic, sampled: []datatree.Path{dialect.ProbesPath},
		counters: func(r readings, tree *datatree.Node) readings { return probeReadings(r, dialect.Probes(tree)) },
	})
	d.capacities = open(topic{name: CapacitiesTopic, watched: m.Dialect.CapacityPaths(m.Interfaces()), counters: noCounters})
	d.bundles = open(topic{name: bundlesTopic, watched: m.Dialect.BundlePaths(aggregates(f, m)), counters: noCounters})
	d.agent = open(topic{name: agentTopic, watched: []datatree.Path{dialect.AgentPath}, moved: d.noteMoved, counters: noCounters})
	d.detours = open(topic{
		name: detoursTopic, sampled: ifDetours(m, m.Dialect.DetourCounterPaths()), growing: true,
		counters: func(r readings, tree *datatree.Node) readings {
			if m.Offer.Colored {
				// An SR policy catches only the routes that have its colour, so its rate is no measure of a flow.
				return r
			}
			return ruleReadings(r, countedRules(d.heldDetours.Load(), m.Dialect.DetourCounters(tree)))
		},
	})
	for _, paths := range m.Dialect.AdjacencyPaths() {
		d.adjacencies = append(d.adjacencies, open(topic{name: AdjacenciesTopic, watched: paths, moved: d.noteMoved, counters: noCounters}))
	}
	return d
}

// ifDetours returns some paths, unless the member can hold no detours.
func ifDetours(m *fleet.Member, paths []datatree.Path) []datatree.Path {
	// A vendor's device that has turned down detours for now may still hold some.
	if m.Offer.MaxRules == 0 && (!m.Offer.Detours || len(m.Edges) == 0) {
		return nil
	}
	return paths
}

func needsTable(f *fleet.Fleet, m *fleet.Member) bool {
	return f.Network.Nodes[m.ID].Split != twin.SplitNone
}

func (d *device) openMain(f *fleet.Fleet, agreed *agreement, config Config) {
	m := d.Member
	counted := slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Interfaces(), m.Edges))))
	d.covering = f.Covering()
	d.main = newStream(m, topic{
		name: PortsTopic, main: true, needsTable: needsTable(f, m), moved: d.noteMoved,
		rules:   onlyInterfaces(counted, packed(m.Dialect.TableRules(d.covering.Has))),
		watched: slices.Concat(m.Dialect.ForwardingPaths(m.Interfaces()), ifDetours(m, m.Dialect.DetourPaths())),
		table:   m.Dialect.TablePaths(), sampled: m.Dialect.PortPaths(counted),
		counters: func(r readings, tree *datatree.Node) readings { return portReadings(r, m.Dialect.Ports(tree)) },
	}, agreed, config)
}

func (d *device) noteMoved(stamp int64) {
	d.mu.Lock()
	d.moved, d.movedAt = true, max(d.movedAt, stamp)
	d.mu.Unlock()
	signal(d.news)
}

func (d *device) hasMoved() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.moved
}

func noCounters(r readings, _ *datatree.Node) readings { return r }

// packed keeps a table small. Each device has an entry for each node, so the tables are most of a large network's memory.
func packed(table datatree.Rules) datatree.Rules {
	table.Packed = append(slices.Clone(table.Filtered), "next-hop-group")
	table.Common = table.Filtered
	return table
}

// onlyInterfaces also drops interfaces that were not asked for. One that came and went with each sample would never have a rate.
func onlyInterfaces(names []string, rules datatree.Rules) datatree.Rules {
	keep := rules.Keep
	rules.Filtered = append(slices.Clone(rules.Filtered), "interface")
	rules.Keep = func(list string, key func(string) string) bool {
		if list == "interface" {
			return key("name") == "" || slices.Contains(names, key("name"))
		}
		return keep(list, key)
	}
	return rules
}

// streams starts with the main one.
func (d *device) streams() []*stream {
	return append([]*stream{d.main, d.rules, d.queues, d.probes, d.capacities, d.bundles, d.agent, d.detours}, d.adjacencies...)
}

// refresh reads forwarding again. sinceSample says that it changed after the sample that rates are measured from.
func (d *device) refresh() (differs, sinceSample bool) {
	d.mu.Lock()
	at := d.movedAt
	d.moved, d.movedAt = false, 0
	d.mu.Unlock()
	before := d.forwarding
	d.forwarding = nil
	var clock int64
	d.main.read(func(tree *datatree.Node) {
		d.forwarding, clock = &fleet.Report{Forwarding: d.Dialect.Forwarding(tree), Adjacencies: new(dialect.NewAdjacencies())}, d.main.span.clock()
		d.forwarding.Detours = d.Dialect.Detours(tree)
		d.forwarding.Truncated = d.main.full()
		if d.main.offer.table {
			d.forwarding.Table = d.readTable(tree, before)
		}
	})
	if d.forwarding == nil {
		return before != nil, false
	}
	d.held = d.forwarding.Ours
	d.heldDetours.Store(&d.forwarding.Detours)
	for _, s := range d.adjacencies {
		s.read(func(tree *datatree.Node) { d.Dialect.Adjacencies(tree, *d.forwarding.Adjacencies) })
	}
	d.agent.read(func(tree *datatree.Node) { d.forwarding.Sample = dialect.SampleOfTable(tree) })
	if before == nil {
		return true, false
	}
	for name := range before.Up {
		// Some devices delete an interface whose optic is pulled.
		if _, ok := d.forwarding.Up[name]; !ok {
			d.forwarding.Up[name] = false
		}
	}
	// A full table never rests, so a new sample of it is no reason to distrust the counters.
	resampled := *before
	resampled.Sample = d.forwarding.Sample
	moved := before.Table != d.forwarding.Table || !reflect.DeepEqual(&resampled, d.forwarding)
	return moved || !reflect.DeepEqual(before.Sample, d.forwarding.Sample), moved && at > clock
}

// readTable returns the very table of the report before, which may be nil, unless it has changed.
func (d *device) readTable(tree *datatree.Node, before *fleet.Report) fleet.Table {
	table := d.covering.Compact(d.Dialect.Table(tree))
	if before != nil {
		if last, ok := before.Table.(*fleet.CompactTable); ok && last.Equal(table) {
			return last
		}
	}
	return table
}

// report is what one device has counted.
type report struct {
	time  time.Time
	mixed bool
	rates rates
	// neverSent lists the interfaces whose count of octets sent stands at zero.
	neverSent []string
	// The rest comes from optional streams.
	rules, detourRules  []dialect.Rule
	queues              map[dialect.QueueID]dialect.Queue
	schedulers          map[string]dialect.Scheduler
	capacities, bundles map[string]twin.BitsPerSecond
	probes              []dialect.Probe
	probeWindow         time.Duration
	idlePolicies        []dialect.DetourRule
	warnings            []string
}

// take fails only if the main stream has no rates.
func (d *device) take() (r report, ok bool) {
	r.rates = make(rates, 8*len(d.Ports))
	from := func(s *stream, read func(*datatree.Node, measurement)) bool {
		return s.take(func(tree *datatree.Node, m measurement) {
			read(tree, m)
			maps.Copy(r.rates, m.rates)
			r.mixed = r.mixed || m.mixed
			if m.skipped != nil && len(r.warnings) == 0 {
				r.warnings = append(r.warnings, fmt.Sprintf("some telemetry of device %q was left out: %v", d.Node, m.skipped))
			}
		})
	}
	ok = from(d.main, func(tree *datatree.Node, m measurement) {
		r.time = m.end
		for name, port := range d.Dialect.Ports(tree) {
			if port.SentOctets.Value == 0 {
				r.neverSent = append(r.neverSent, name)
			}
		}
	})
	from(d.rules, func(tree *datatree.Node, _ measurement) {
		// A rule that does not count says nothing of its traffic.
		r.rules = slices.DeleteFunc(d.Dialect.Rules(tree), func(rule dialect.Rule) bool { return rule.Octets.Reports == 0 })
	})
	from(d.queues, func(tree *datatree.Node, _ measurement) {
		r.queues, r.schedulers = d.Dialect.Queues(tree), d.Dialect.Schedulers(tree)
	})
	from(d.probes, func(tree *datatree.Node, m measurement) { r.probes, r.probeWindow = dialect.Probes(tree), m.length })
	d.detours.take(func(tree *datatree.Node, m measurement) {
		// A rule for all classes catches less once a class has its own, so its rate across a change is of no use.
		if !m.mixed {
			maps.Copy(r.rates, m.rates)
			r.detourRules = countedRules(d.heldDetours.Load(), d.Dialect.DetourCounters(tree))
		}
	})
	r.idlePolicies = d.idlePolicies()
	d.capacities.read(func(tree *datatree.Node) { r.capacities = d.Dialect.Capacities(tree) })
	d.bundles.read(func(tree *datatree.Node) { r.bundles = d.Dialect.Capacities(tree) })
	return r, ok
}
