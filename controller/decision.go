package controller

import (
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/report"
	"github.com/twinroute/twinroute/twin"
)

// DecisionID counts decisions from 1.
type DecisionID uint64

// Kind says what a decision is for.
type Kind string

// The kinds. Only a plan waits for approval or a guard.
const (
	KindPlan       Kind = "plan"
	KindRepair     Kind = "repair"
	KindDrain      Kind = "drain"
	KindDrift      Kind = "drift"
	KindRollback   Kind = "rollback"
	KindRecovery   Kind = "recovery"
	KindWithdrawal Kind = "withdrawal"
	KindPause      Kind = "pause"
	KindResume     Kind = "resume"
)

// Outcome says what became of a decision.
type Outcome string

// The outcomes.
const (
	// Proposed is a dry run's.
	Proposed Outcome = "proposed"
	Refused  Outcome = "refused"
	Waiting  Outcome = "waiting"
	Expired  Outcome = "expired"
	Rejected Outcome = "rejected"
	Applying Outcome = "applying"
	// Interrupted was being applied when the controller stopped. A recovery follows it.
	Interrupted Outcome = "interrupted"
	Failed      Outcome = "failed"
	// Applied has been read back, and Verified then did what was forecast, or no harm.
	Applied    Outcome = "applied"
	Verified   Outcome = "verified"
	RolledBack Outcome = "rolled-back"
)

// Change is one change by name, as plan --json gives it.
type Change = report.Change

// Figures are a forecast's summary.
type Figures = report.Summary

// Decision is one entry of the journal.
type Decision struct {
	Version int        `json:"version"`
	ID      DecisionID `json:"id"`
	Time    time.Time  `json:"time"`
	Kind    Kind       `json:"kind"`
	Outcome Outcome    `json:"outcome"`
	// Reason says what it is for, and Note why it came out as it did.
	Reason string `json:"reason,omitzero"`
	Note   string `json:"note,omitzero"`
	// Guard refused it, or in a dry run would have.
	Guard Guard `json:"guard,omitzero"`
	// Repeats counts the later cycles that came to the same, until Last.
	Repeats int       `json:"repeats,omitzero"`
	Last    time.Time `json:"last,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Of is the decision that a rollback or a recovery deals with.
	Of      DecisionID `json:"of,omitzero"`
	Changes []Change   `json:"changes,omitzero"`
	// Waves has the devices of each wave, each written down before it was sent.
	Waves [][]string `json:"waves,omitzero"`

	Before         *Figures  `json:"before,omitzero"`
	After          *Figures  `json:"after,omitzero"`
	MeasuredBefore *Measured `json:"measured_before,omitzero"`
	MeasuredAfter  *Measured `json:"measured_after,omitzero"`
	// Down lists the links that were down, and Unsteered the destinations that no plan could change.
	Down      []string `json:"down,omitzero"`
	Unsteered []string `json:"unsteered,omitzero"`
}

func downLinks(s *twin.Snapshot) (names []string) {
	for i := range s.Links {
		if s.Links[i].Down {
			names = append(names, s.Links[i].Name)
		}
	}
	return names
}

// direction says which side of some changes to go to.
type direction bool

const forwards, backwards direction = true, false

// toward returns the plan that takes a snapshot to one side of a decision's changes, wherever it stands now.
func (d *Decision) toward(s *twin.Snapshot, way direction) (*twin.Plan, error) {
	names, wanted := namesOf(s), new(twin.Plan)
	for _, change := range d.Changes {
		if change.Link != "" {
			queues, err := names.weights(change, way)
			if err != nil {
				return nil, err
			} else if !slices.Equal(queues.Before, queues.After) {
				wanted.Queues = append(wanted.Queues, queues)
			}
			continue
		}
		hops := change.After
		if way == backwards {
			hops = change.Before
		}
		named := Route{Node: change.Node, To: change.To}
		for _, hop := range hops {
			if !hop.Baseline {
				named.NextHops = append(named.NextHops, Hop{hop.Link, hop.Weight})
			}
		}
		route, err := names.route(named)
		if err != nil {
			return nil, err
		}
		wanted.Routes = append(wanted.Routes, twin.RouteChange{Node: route.Node, To: route.To, After: route.NextHops})
	}
	after := wanted.Apply(s)
	if err := after.Validate(); err != nil {
		return nil, err
	}
	wanted.Routes = twin.DiffRoutes(s.Routes, after.Routes)
	return wanted, twin.Check(after)
}

// Route is one of our routes by name.
type Route struct {
	Node     string `json:"node"`
	To       string `json:"to"`
	NextHops []Hop  `json:"next_hops"`
}

// Hop is a next hop by its link's name.
type Hop struct {
	Link   string `json:"link"`
	Weight int32  `json:"weight"`
}

func namedRoutes(s *twin.Snapshot) (routes []Route) {
	for _, route := range s.Routes {
		named := Route{Node: s.Nodes[route.Node].Name, To: s.Nodes[route.To].Name}
		for _, hop := range route.NextHops {
			named.NextHops = append(named.NextHops, Hop{s.Links[hop.Link].Name, hop.Weight})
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
