package whatif

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/twinroute/twinroute/twin"
)

// ErrScenario is wrapped by every error that is the asker's fault.
var ErrScenario = errors.New("the question cannot be answered as it is put")

// scenarioError is an ErrScenario that says only its own cause.
type scenarioError string

func (e scenarioError) Error() string { return string(e) }
func (scenarioError) Unwrap() error   { return ErrScenario }

// Refusal returns an ErrScenario that says only its own cause.
func Refusal(cause string) error { return scenarioError(cause) }

func refuse(format string, args ...any) error { return scenarioError(fmt.Sprintf(format, args...)) }

// The limits of a scenario.
const (
	maxNames              = 1000
	leastScale, mostScale = 1e-3, 1e3
	leastRate, mostRate   = twin.BitsPerSecond(1), twin.BitsPerSecond(1e15)
)

// Scenario is what is supposed to happen, all at once. A link's name stands for both directions of its connection.
type Scenario struct {
	FailLinks, FailNodes, FailRisks []string
	// FailMembers names a bundle once for each member that it loses.
	FailMembers []string
	// What is drained is left to a plan. What is costed out, the IGP avoids by itself.
	DrainLinks, DrainNodes     []string
	CostOutLinks, CostOutNodes []string
	// Scale multiplies every flow's rate. Zero means 1.
	Scale      float64
	Capacities []Capacity
	Metrics    []Metric
	AddLinks   []NewLink
}

// Capacity is a link's new rate. The other direction gets it too, unless that is given its own.
type Capacity struct {
	Link string
	Rate twin.BitsPerSecond
}

// Metric is a link's new cost in the IGP. The other direction gets it too, unless that is given its own.
type Metric struct {
	Link   string
	Metric uint32
}

// NewLink is a new connection between two nodes. Its directions are named From-To and To-From, with a number if those are taken.
type NewLink struct {
	From, To string
	Rate     twin.BitsPerSecond
}

func (c Capacity) check() error {
	if !(c.Rate >= leastRate && c.Rate <= mostRate) {
		return refuse("capacity of %.80q: must be from %v to %v, not %g bit/s; to take a link out, fail it",
			c.Link, leastRate, mostRate, float64(c.Rate))
	}
	return nil
}

func (l NewLink) check() error {
	switch {
	case l.From == l.To:
		return refuse("a new link needs two different nodes, not %.80q twice", l.From)
	case !(l.Rate >= leastRate && l.Rate <= mostRate):
		return refuse("new link from %.80q to %.80q: the rate must be from %v to %v, not %g bit/s",
			l.From, l.To, leastRate, mostRate, float64(l.Rate))
	}
	return nil
}

// Names counts the links, nodes and risks that a scenario changes.
func (sc Scenario) Names() int {
	failed := len(sc.FailLinks) + len(sc.FailNodes) + len(sc.FailRisks) + len(sc.FailMembers)
	avoided := len(sc.DrainLinks) + len(sc.DrainNodes) + len(sc.CostOutLinks) + len(sc.CostOutNodes)
	return failed + avoided + len(sc.Capacities) + len(sc.Metrics) + len(sc.AddLinks)
}

// Validate says what is wrong with a scenario, whatever the network.
func (sc Scenario) Validate() error {
	if sc.Names() > maxNames {
		return refuse("%d links and nodes are more than the limit of %d in one question", sc.Names(), maxNames)
	}
	if sc.Scale != 0 && !(sc.Scale >= leastScale && sc.Scale <= mostScale) {
		return refuse("the scale must be from %g to %g, not %g", leastScale, mostScale, sc.Scale)
	}
	rates, metrics := make(map[string]twin.BitsPerSecond), make(map[string]uint32)
	var err error
	for _, c := range sc.Capacities {
		err = cmp.Or(err, c.check(), setOnce(rates, "capacity", c.Link, c.Rate))
	}
	for _, m := range sc.Metrics {
		err = cmp.Or(err, setOnce(metrics, "metric", m.Link, m.Metric))
	}
	for _, link := range sc.AddLinks {
		err = cmp.Or(err, link.check())
	}
	return err
}

func setOnce[T comparable](given map[string]T, what, link string, value T) error {
	if earlier, twice := given[link]; twice && earlier != value {
		return refuse("%s of %.80q: it is given as both %v and %v", what, link, earlier, value)
	}
	given[link] = value
	return nil
}

// Grow returns a network with the scenario's scale and capacities, and none of its other changes.
func (sc Scenario) Grow(s *twin.Snapshot) (*twin.Snapshot, error) {
	e, err := Scenario{Scale: sc.Scale, Capacities: sc.Capacities}.resolve(s)
	if err != nil {
		return nil, err
	}
	grown := e.awaitingFailure(s, e.apply(s))
	return grown, withinLimits(grown)
}
