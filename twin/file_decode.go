package twin

import (
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/format/document"
	"github.com/twinroute/twinroute/internal/format/textfile"
)

// decoder turns a network file's names into positions and fills in defaults.
// What a snapshot's values must satisfy is left to Validate, but for the limits
// that keep a wrong file from filling memory first.
type decoder struct {
	nodes   names[NodeID]
	classes names[ClassID]
	links   names[LinkID]
	time    time.Time
	version int
	// scenarios counts those of the file.
	scenarios int
	// placed has the nodes, for the delays that follow from their positions.
	placed []Node
}

func newDecoder() *decoder {
	return &decoder{nodes: newNames[NodeID]("node"), classes: newNames[ClassID]("class"), links: newNames[LinkID]("link")}
}

// names holds the names of one kind of thing, in the file's order.
type names[ID ~int32] struct {
	kind     string
	list     []string
	position map[string]ID
}

func newNames[ID ~int32](kind string) names[ID] {
	return names[ID]{kind: kind, position: make(map[string]ID)}
}

// define refuses a repeated name at once: a reference to the name that was
// meant would otherwise fail first, and point away from the cause.
func (n *names[ID]) define(entry document.Value, name string) string {
	if _, taken := n.position[name]; taken {
		entry.At("name").Failf("there is already a %s named %q", n.kind, name)
	}
	n.add(name)
	return name
}

func (n *names[ID]) add(name string) {
	n.position[name] = ID(len(n.list))
	n.list = append(n.list, name)
}

func (n *names[ID]) find(name string) (ID, error) {
	position, ok := n.position[name]
	if !ok {
		return 0, fmt.Errorf("no %s %.60q%s", n.kind, name, suggest.Hint(name, n.list))
	}
	return position, nil
}

// spellings say how the file writes each type of field.
func (d *decoder) spellings() []document.Spelling {
	return []document.Spelling{
		document.Spell(d.nodes.find),
		document.Spell(d.classes.find),
		document.Spell(d.links.find),
		document.Spell(parseQuantity[BitsPerSecond]),
		document.Spell(parseQuantity[Bytes]),
		document.Spell(parseQuantity[Seconds]),
		document.Spell(parsePrefix),
		document.Spell(func(text string) (time.Time, error) { return textfile.ParseTime(text, textfile.UnknownOrder) }),
		document.Spell(document.Choice(Satellite)),
		document.Spell(document.Choice(SplitNone)),
		document.Spell(document.Choice(LeastServed)),
		document.Spell(document.Choice(Modulated)),
		document.Spell(document.Choice(Listed)),
		document.Spell(document.Choice(Reno)),
		document.Spell(document.Whole[fileConnections](0, MaxConnections)),
		document.Spell(document.Whole[fileDSCP](0, maxDSCP)),
		document.Spell(document.Whole[fileMembers](1, maxMembers)),
		document.Spell(document.Whole[fileMetric](1, math.MaxUint32)),
		document.Spell(document.Whole[filePackets](1, maxQueuePackets)),
		document.Spell(document.Whole[fileWaypoints](0, MaxWaypoints)),
		document.Spell(document.Whole[fileWeight](1, math.MaxInt32)),
	}
}

func parseQuantity[T ~float64](text string) (T, error) {
	x, err := document.Number(text)
	return T(x), err
}

func parsePrefix(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("want a prefix such as 10.0.1.0/24, not %.60q", text)
	}
	return prefix, nil
}

func givenOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

// converted is nil for no entries.
func converted[Entry, T any](entries []Entry, convert func(Entry) T) []T {
	if len(entries) == 0 {
		return nil
	}
	all := make([]T, len(entries))
	for i, entry := range entries {
		all[i] = convert(entry)
	}
	return all
}

func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

func (d *decoder) snapshot(root document.Value) *Snapshot {
	d.version = checkVersion(root)
	var file networkFile
	root.Decode(&file)
	if !file.Version.Present() {
		root.Failf(`"version" is missing; add "version": %d`, fileVersion)
	}
	d.time = file.Time
	s := &Snapshot{Time: file.Time}
	s.Nodes = document.Each(file.Nodes, d.node)
	d.placed = s.Nodes
	s.Classes = document.Each(file.Classes, d.class)
	if s.Classes == nil {
		s.Classes = []Class{{Name: defaultClass}}
		d.classes.add(defaultClass)
	}
	s.Links = document.Each(file.Links, d.link)
	s.Scenarios = document.Each(file.Scenarios, decodeScenario)
	d.scenarios = len(s.Scenarios)
	s.Flows = document.Each(file.Flows, d.flow)
	s.Baseline = document.Each(file.Baseline, decodeRoute)
	s.Routes = document.Each(file.Routes, decodeRoute)
	s.Detours = document.Each(file.Detours, decodeDetour)
	return s
}

// checkVersion comes first, because a newer file may have keys that are unknown here.
func checkVersion(root document.Value) int {
	given := root.At("version")
	if !given.Present() && !root.At("nodes").Present() {
		root.Failf(`this is not a network file: it has no "version" and no "nodes"`)
	}
	version := document.Read(given, fileVersion, document.Whole(1, math.MaxInt32))
	if version > fileVersion {
		given.Failf("the file is of version %d, and this twinroute reads up to version %d; upgrade twinroute", version, fileVersion)
	}
	return version
}

// defaultsIn returns the delay and the queue that a version of the file gives a link which states none.
func defaultsIn(version int, nodes []Node, l *Link) (Seconds, Queue) {
	if version == 1 {
		return 0, Queue{SizePackets: DefaultQueuePackets, Weight: 1}
	}
	return DelayBetween(&nodes[l.From], &nodes[l.To]), DefaultQueue(l.Capacity)
}

func (d *decoder) node(at document.Value, e *nodeEntry) Node {
	if len(d.nodes.list) == maxNodes {
		at.Failf("there are more than the limit of %d nodes", maxNodes)
	}
	node := Node{Name: d.nodes.define(at, *e.Name), Kind: e.Kind, Split: e.Split, Prefixes: e.Prefixes, MaskDegrees: e.Mask}
	node.NoDetours = !givenOr(e.Detours, true)
	node.NoClassDetours = !givenOr(e.ClassDetours, true)
	node.NoRoutes = !givenOr(e.Routes, true)
	node.NoHairpin = !givenOr(e.Hairpin, true)
	node.LAN = e.LAN
	node.MaxWaypoints = int(e.MaxWaypoints)
	if e.Split == SplitNone && givenOr(e.Detours, false) {
		at.At("detours").Failf(`an unmanaged node ("split": "none") holds no detours`)
	}
	if (e.Latitude == nil) != (e.Longitude == nil) {
		at.Failf(`give both "lat" and "lon", or neither`)
	}
	if e.Latitude != nil || e.Altitude != nil {
		node.Position = &Position{Latitude: givenOr(e.Latitude, 0), Longitude: givenOr(e.Longitude, 0), AltitudeMeters: givenOr(e.Altitude, 0)}
	}
	if o := e.Orbit; o != nil {
		node.Orbit = &Orbit{
			Epoch:                *o.Epoch,
			InclinationDegrees:   *o.Inclination,
			AscendingNodeDegrees: *o.AscendingNode,
			PerigeeDegrees:       o.Perigee,
			MeanAnomalyDegrees:   *o.MeanAnomaly,
			Eccentricity:         o.Eccentricity,
			RevolutionsPerDay:    *o.RevolutionsPerDay,
			DragPerEarthRadius:   o.Drag,
		}
	}
	return node
}

func (d *decoder) class(at document.Value, e *classEntry) Class {
	if len(d.classes.list) == maxClasses {
		at.Failf("there are more than the limit of %d classes", maxClasses)
	}
	return Class{
		Name:     d.classes.define(at, *e.Name),
		DSCP:     converted(e.DSCP, func(dscp fileDSCP) uint8 { return uint8(dscp) }),
		MaxDelay: e.MaxDelay,
		MaxLoss:  e.MaxLoss,
	}
}

func (d *decoder) link(at document.Value, e *linkEntry) Link {
	if len(e.Queues) > maxQueues {
		at.At("queues").Failf("%d are more than the limit of %d", len(e.Queues), maxQueues)
	}
	link := Link{
		Name:         d.links.define(at, *e.Name),
		From:         *e.From,
		To:           *e.To,
		Capacity:     *e.Capacity,
		Members:      int(e.Members),
		Risks:        nilIfEmpty(e.Risks),
		Processing:   e.Processing,
		BurstBytes:   e.BurstBytes,
		Metric:       uint32(givenOr(e.Metric, 1)),
		Silent:       e.Silent,
		Scheduler:    e.Scheduler,
		RoundBytes:   e.RoundBytes,
		FixedWeights: e.FixedWeights,
		Windows:      converted(e.Windows, func(w windowEntry) Window { return Window(w) }),
	}
	link.Down = !givenOr(e.Up, d.time.IsZero() || link.ExistsAt(d.time))
	delay, queue := defaultsIn(d.version, d.placed, &link)
	link.Delay = givenOr(e.Delay, delay)
	link.Queues = converted(e.Queues, func(entry queueEntry) Queue { return decodeQueue(entry, queue) })
	if link.Queues == nil {
		link.Queues = []Queue{queue}
	}
	return link
}

func decodeQueue(e queueEntry, usual Queue) Queue {
	queue := Queue{
		Name:        e.Name,
		Classes:     e.Classes,
		SizePackets: int(e.SizePackets),
		SizeBytes:   givenOr(e.SizeBytes, 0),
		Weight:      givenOr(e.Weight, 1),
		Strict:      e.Strict,
		CoDelTarget: e.CoDelTarget,
		Occupancy:   e.Occupancy,
		Loss:        e.Loss,
	}
	if e.SizePackets == 0 && e.SizeBytes == nil {
		queue.SizePackets, queue.SizeBytes = usual.SizePackets, usual.SizeBytes
	}
	return queue
}

func decodeScenario(_ document.Value, e *scenarioEntry) Scenario {
	return Scenario{Weight: givenOr(e.Weight, 1), Lead: e.Lead}
}

func (d *decoder) flow(entry document.Value, e *flowEntry) Flow {
	if len(e.Factors) > 0 && d.scenarios == 0 {
		entry.At("factors").Failf(`there is one for each scenario, and the file has no "scenarios"`)
	}
	flow := Flow{
		From:              *e.From,
		To:                *e.To,
		Class:             givenOr(e.Class, ClassID(len(d.classes.list)-1)),
		Rate:              *e.Rate,
		RateDeviation:     e.RateDeviation,
		Factors:           converted(e.Factors, func(factor float64) float32 { return float32(factor) }),
		Estimated:         e.Estimated,
		Connections:       int(e.Connections),
		TransferBytes:     e.TransferBytes,
		CongestionControl: e.Control,
		Arrivals:          e.Arrivals,
		SizeList:          converted(e.SizeList, func(size sizeEntry) SizeShare { return SizeShare{Bytes: *size.Bytes, Share: *size.Share} }),
		On:                e.On,
		Off:               e.Off,
		Correlation:       e.Correlation,
		Variation:         e.Variation,
		Period:            e.Period,
		Paths:             converted(e.Paths, func(path pathEntry) Path { return Path{Share: givenOr(path.Share, 1), Links: path.Links} }),
		Exits:             nilIfEmpty(e.Exits),
	}
	if flow.SizeList != nil {
		flow.Sizes = Listed
	}
	flow.Sizes = givenOr(e.Sizes, flow.Sizes)
	flow.PacketBytes = givenOr(e.PacketBytes, flow.defaultPacketBytes())
	return flow
}

func (f *Flow) defaultPacketBytes() Bytes {
	switch f.Sizes {
	case IMIX:
		return IMIXPacketBytes
	case Listed:
		var mean Bytes
		for _, size := range f.SizeList {
			// The conversion forbids a fused multiply-add, so every CPU gets the same mean.
			mean += Bytes(float64(size.Bytes) * size.Share)
		}
		return mean
	default:
		return DefaultPacketBytes
	}
}

func decodeRoute(_ document.Value, e *routeEntry) Route {
	nextHop := func(hop nextHopEntry) NextHop { return NextHop{Link: *hop.Link, Weight: int32(givenOr(hop.Weight, 1))} }
	return Route{Node: *e.Node, To: *e.To, NextHops: converted(e.NextHops, nextHop)}
}

func decodeDetour(_ document.Value, e *detourEntry) Detour {
	path := func(path detourPathEntry) DetourPath {
		return DetourPath{Link: givenOr(path.Link, NoLink), Via: nilIfEmpty(path.Via), Weight: int32(givenOr(path.Weight, 1))}
	}
	return Detour{Node: *e.Node, To: *e.To, Class: givenOr(e.Class, AllClasses), Paths: converted(e.Paths, path)}
}
