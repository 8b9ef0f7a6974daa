package policy

import (
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// risk is the weight of the scenarios in which some link is over the target.
func (b *scenarioLedger) risk() (risk float64) {
	for k, over := range b.cellsOver {
		if over > 0 {
			risk += b.weights[k]
		}
	}
	return risk
}

// score is the mean of what the ledger's would have for the peak and the target in each scenario.
func (b *scenarioLedger) score() float64 {
	if b.target() == 0 {
		return b.costs.peak * b.meanOf(b.softPeaks)
	}
	score := 0.0
	for k, peak := range b.peaks() {
		score += b.weights[k] * b.costs.peak * max(0, peak-b.target())
	}
	for cell, utilization := range b.cells {
		if b.isOver(utilization) {
			score += b.weights[cell%len(b.weights)] * (overWeight*(utilization-b.target()) + scenarioMiss)
		}
	}
	return score
}

// relief is how much the search has taken off the links over the target, in the mean, with something for each that now meets it.
func (b *scenarioLedger) relief() (relief float64) {
	harm := func(utilization float64) float64 {
		if !b.isOver(utilization) {
			return 0
		}
		return utilization - b.target() + scenarioMiss
	}
	for cell, utilization := range b.cells {
		relief += b.weights[cell%len(b.weights)] * (harm(b.installed[cell]) - harm(utilization))
	}
	return relief
}

// fillsAny says whether a staged change adds to a link, and leaves it fuller than a limit in more than the rarest scenarios.
func (b *scenarioLedger) fillsAny(staged *ledger, limit float64) bool {
	return slices.ContainsFunc(staged.change.links, func(l twin.LinkID) bool {
		added, over := staged.added(l), 0.0
		for k, utilization := range b.ofCells(b.cells, l) {
			if added > slight && utilization+added*b.factors[k] > limit {
				over += b.weights[k]
			}
		}
		return over > releasedRisk
	})
}

// purpose names the link that the search has done most for, if the traffic that is expected does not show why.
func (b *scenarioLedger) purpose(expected *twin.Forecast) string {
	const noticed = 0.05
	best, most := twin.NoLink, 0.0
	falls := make([]float64, len(b.weights))
	for _, l := range b.live {
		if fall := b.fallsOn(falls, l); fall > most {
			best, most = l, fall
		}
	}
	if best == twin.NoLink {
		return ""
	}
	b.fallsOn(falls, best)
	k, now := slices.Index(falls, slices.Max(falls)), expected.Links[best].Utilization
	feared := b.ofCells(b.installed, best)[k]
	if feared < now+noticed && b.isOver(now) {
		return ""
	}
	when := "as its traffic varies"
	if lead := b.snapshot.Scenarios[k].Lead; lead > 0 {
		when = fmt.Sprintf("in about %.0f minutes, as on other days", float64(lead)/time.Minute.Seconds())
	}
	return fmt.Sprintf("to relieve link %q, at %.0f%% of its capacity, which may reach %.0f%% %s", b.snapshot.Links[best].Name, 100*now, 100*feared, when)
}

// fallsOn works out, by scenario and with its weight, how much the square of a link's excess has fallen. It returns the sum.
func (b *scenarioLedger) fallsOn(falls []float64, l twin.LinkID) float64 {
	for k, utilization := range b.ofCells(b.cells, l) {
		before, after := max(0, b.ofCells(b.installed, l)[k]-b.target()), max(0, utilization-b.target())
		falls[k] = b.weights[k] * (before*before - after*after)
	}
	return sum(falls)
}
