package view

import "github.com/twinroute/twinroute/twin"

// pathsShown bounds a flow's paths, of which a grid has millions.
const pathsShown = 8

// Pair is the traffic from one node to another.
type Pair struct {
	Flows []Routed `json:"flows"`
}

// Routed is a flow with the ways that it takes.
type Routed struct {
	Flow
	// Probed is what test packets measured, if there are any.
	Probed *Fate `json:"probed,omitzero"`
	// Paths are the widest. Links has every link that carries some of the flow.
	Paths []Path  `json:"paths"`
	Links []Share `json:"links"`
	// Usual is nil unless a detour catches the flow. It has the widest paths that the flow would take without.
	Usual []Path `json:"usual_paths,omitempty"`
}

// Path is one way through.
type Path struct {
	Share float64  `json:"share"`
	Nodes []string `json:"nodes"`
	Links []string `json:"links"`
}

// Share is the part of a flow that takes a link.
type Share struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

// Pair describes the flows between two nodes, one for each class.
func (f *Frame) Pair(from, to string) (*Pair, error) {
	s := f.snapshot()
	var nodes [2]twin.NodeID
	for i, name := range []string{from, to} {
		var err error
		if nodes[i], err = nodeNamed(s, name); err != nil {
			return nil, err
		}
	}
	forecast, err := f.forecast()
	if err != nil {
		return nil, err
	}
	pair := &Pair{Flows: []Routed{}}
	for i, candidate := range s.Flows {
		if [2]twin.NodeID{candidate.From, candidate.To} != nodes {
			continue
		}
		routed := Routed{Flow: flow(s, i, forecast)}
		routed.Paths, routed.Links = ways(s, candidate)
		if s.Forwarding().DetourOf(&candidate) != nil {
			routed.Usual, _ = ways(s.WithDetours(nil), candidate)
		}
		for _, probe := range f.observation.Probes {
			if [2]twin.NodeID{probe.From, probe.To} == nodes && probe.Class == candidate.Class {
				routed.Probed = new(newFate(probe.Timed, probe.Delay, probe.Jitter, probe.Loss))
			}
		}
		pair.Flows = append(pair.Flows, routed)
	}
	return pair, nil
}

// ways follows one bit a second of a flow, alone in the network, so that loads are shares.
func ways(s *twin.Snapshot, flow twin.Flow) ([]Path, []Share) {
	alone := *s
	flow.Rate = 1
	alone.Flows = []twin.Flow{flow}
	forwarding, loads := alone.Forwarding(), alone.Loads()
	paths, shares := []Path{}, []Share{}
	for id := range twin.LinkID(len(s.Links)) {
		if share := loads.Link(id); share > 0 {
			shares = append(shares, Share{s.Links[id].Name, float64(share)})
		}
	}
	for _, way := range widest(forwarding, loads, &flow) {
		path := Path{Share: way.Share, Nodes: []string{s.Nodes[flow.From].Name}, Links: []string{}}
		if len(flow.Paths) == 0 && forwarding.DetourOf(&flow) == nil {
			// In the set a path also stands in for those that are left out.
			path.Share = exactShare(s, forwarding, flow.To, way.Links)
		}
		for _, id := range way.Links {
			path.Nodes, path.Links = append(path.Nodes, s.Nodes[s.Links[id].To].Name), append(path.Links, s.Links[id].Name)
		}
		paths = append(paths, path)
	}
	return paths, shares
}

// widest is for a flow that is alone in its network.
func widest(forwarding *twin.Forwarding, loads *twin.Loads, flow *twin.Flow) (paths []twin.Path) {
	if forwarding.DetourOf(flow) != nil {
		paths = forwarding.WidestPaths(forwarding.Ways(flow), pathsShown)
		return paths[:min(pathsShown, len(paths))]
	}
	var set twin.PathSet
	forwarding.Paths(&set, loads, pathsShown)
	for i := range set.Len() {
		_, path := set.At(i)
		paths = append(paths, path)
	}
	return paths
}

func exactShare(s *twin.Snapshot, forwarding *twin.Forwarding, to twin.NodeID, links []twin.LinkID) float64 {
	share := 1.0
	for _, id := range links {
		hops := forwarding.NextHops(s.Links[id].From, to)
		for _, hop := range hops {
			if hop.Link == id {
				share *= float64(hop.Weight) / float64(twin.TotalWeight(hops))
			}
		}
	}
	return share
}
