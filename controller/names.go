package controller

import (
	"fmt"

	"github.com/twinroute/twinroute/twin"
)

// Route is one of our routes by name.
type Route struct {
	Node     string    `json:"node"`
	To       string    `json:"to"`
	NextHops []NextHop `json:"next_hops"`
}

// NextHop is a next hop by its link's name.
type NextHop struct {
	Link   string `json:"link"`
	Weight int32  `json:"weight"`
}

func namedRoutes(s *twin.Snapshot) (routes []Route) {
	for _, route := range s.Routes {
		named := Route{Node: s.Nodes[route.Node].Name, To: s.Nodes[route.To].Name}
		for _, hop := range route.NextHops {
			named.NextHops = append(named.NextHops, NextHop{s.Links[hop.Link].Name, hop.Weight})
		}
		routes = append(routes, named)
	}
	return routes
}

// names finds a snapshot's parts, which may have moved since they were written down.
type names struct {
	snapshot *twin.Snapshot
	nodes    map[string]twin.NodeID
	links    map[string]twin.LinkID
}

func namesOf(s *twin.Snapshot) names {
	n := names{s, make(map[string]twin.NodeID), make(map[string]twin.LinkID)}
	for id := range s.Nodes {
		n.nodes[s.Nodes[id].Name] = twin.NodeID(id)
	}
	for id := range s.Links {
		n.links[s.Links[id].Name] = twin.LinkID(id)
	}
	return n
}

func (n names) route(named Route) (twin.Route, error) {
	node, hasNode := n.nodes[named.Node]
	to, hasTo := n.nodes[named.To]
	if !hasNode || !hasTo {
		return twin.Route{}, fmt.Errorf("node %q or %q is gone", named.Node, named.To)
	}
	route := twin.Route{Node: node, To: to}
	for _, hop := range named.NextHops {
		link, ok := n.links[hop.Link]
		if !ok {
			return route, fmt.Errorf("link %q is gone", hop.Link)
		}
		route.NextHops = append(route.NextHops, twin.NextHop{Link: link, Weight: hop.Weight})
	}
	return route, nil
}

func (n names) weights(change Change, way direction) (twin.QueueChange, error) {
	id, ok := n.links[change.Link]
	if !ok || len(n.snapshot.Links[id].Queues) != len(change.Queues) {
		return twin.QueueChange{}, fmt.Errorf("link %q is gone, or has other queues", change.Link)
	}
	queues := twin.QueueChange{Link: id}
	for i, queue := range change.Queues {
		if way == backwards {
			queue.After = queue.Before
		}
		queues.Before, queues.After = append(queues.Before, n.snapshot.Links[id].Queues[i].Weight), append(queues.After, queue.After)
	}
	return queues, nil
}
