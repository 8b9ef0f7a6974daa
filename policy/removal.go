package policy

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// tidyLimits says how readily routes and detours are taken out where there is no target. A plan
// tidies more eagerly than a cycle with no plan does, so what a plan leaves in stays in.
type tidyLimits struct {
	// each and inAll are the most that the cost may rise, as shares of the threshold for a plan.
	// atOnce is the same for taking everything out together.
	each, inAll, atOnce float64
	// ofPeak is how near the peak a link that gains traffic may come.
	ofPeak float64
}

var (
	eagerly = tidyLimits{each: 0.01, inAll: 0.2, atOnce: 0.7, ofPeak: 0.9}
	warily  = tidyLimits{each: 0.001, inAll: 0.1, atOnce: 0.6, ofPeak: 0.7}
)

// What is installed goes once the links that it spares would stay under this share of the target, less so many
// standard deviations of their load. Relief begins above the target, so nothing flaps in between.
const releaseShare, releaseDeviations = 0.96, 3

// removal decides whether some steering is no longer needed.
type removal struct {
	*ledger
	tidyLimits
	threshold, costBefore, ceiling float64
	// noise is by link, as the baseline would have it.
	noise []float64
	// failureLoads and failureCostBefore are the failure ledger's before any removal, if there is one.
	failureLoads      []float64
	failureCostBefore float64
}

func newRemoval(b *ledger, threshold float64, limits tidyLimits) *removal {
	r := &removal{ledger: b, tidyLimits: limits, threshold: threshold, costBefore: b.meter.cost, ceiling: b.meter.cost + limits.inAll*threshold}
	if b.target() > 0 {
		r.noise = linkNoise(b.snapshot.WithoutSteering())
	}
	if b.failures != nil {
		r.failureLoads, r.failureCostBefore = slices.Clone(b.failures.loads), b.failures.cost
	}
	return r
}

// release is how full a removal may leave a link that it adds to.
func (r *removal) release(l twin.LinkID) float64 {
	if r.target() > 0 {
		// However noisy a link is, it must be let go at some load.
		return max(releaseShare*r.target()-releaseDeviations*r.noise[l], r.target()/2)
	}
	return r.ofPeak * r.softPeak()
}

// releaseInFailure is release for a link under any failure.
func (r *removal) releaseInFailure(l twin.LinkID) float64 {
	if r.target() > 0 {
		return r.release(l)
	}
	return r.ofPeak * r.failures.peak()
}

// costLimit is the most that the cost may become by one removal.
func (r *removal) costLimit() float64 {
	if r.target() > 0 {
		return infinity
	}
	return min(r.ceiling, r.meter.cost+r.each*r.threshold)
}

// allows judges the change that was last tried.
func (r *removal) allows(cost float64) bool {
	if r.failures != nil && r.failures.fillsAny(r.releaseInFailure) {
		return false
	}
	if r.scenarios != nil && r.target() > 0 && r.scenarios.fillsAny(r.ledger, releaseShare*r.target()) {
		return false
	}
	return !r.options.endingLoss && cost < infinity && cost <= r.costLimit() && !r.fillsAny(r.release)
}

// allowsAll judges taking everything out, by the loads before and after.
func (r *removal) allowsAll(before, after []float64) bool {
	if r.options.endingLoss {
		return false
	}
	if r.scenarios != nil && r.target() == 0 {
		return r.meter.cost <= r.costBefore+r.atOnce*r.threshold
	}
	if r.scenarios != nil && r.scenarios.quantile(r.scenarios.peaks(), 1-releasedRisk) > releaseShare*r.target() {
		return false
	}
	if r.target() == 0 {
		o := r.meter.outlook
		return o.costOf(after, peakNorm)+r.failureCost() <= o.costOf(before, peakNorm)+r.failureCostBefore+r.atOnce*r.threshold
	}
	if r.failures != nil && r.failures.filledAnySince(r.failureLoads, r.release) {
		return false
	}
	return !slices.ContainsFunc(r.live, func(l twin.LinkID) bool {
		return r.utilization(after, l) > max(r.utilization(before, l)+1e-6, r.release(l))
	})
}
