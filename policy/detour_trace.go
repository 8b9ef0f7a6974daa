package policy

import (
	"slices"

	"github.com/twinroute/twinroute/twin"
)

// tracer works out the links of courses. Several may run side by side, on different pairs.
type tracer struct {
	*detourProblem
	// spreader lends only its working memory.
	spreader *twin.Forwarding
	// shares is by link, and all zero between uses. found is what the trace has found so far.
	shares []float64
	found  []arc
}

func (d *detourProblem) newTracers() []tracer {
	tracers := make([]tracer, len(d.carriers))
	for i := range tracers {
		tracers[i] = tracer{detourProblem: d, spreader: new(twin.Forwarding), shares: make([]float64, len(d.head))}
	}
	return tracers
}

// trace returns the links of a course, and works them out when they are first needed.
func (d *detourProblem) trace(p *pair, c *course) []arc {
	if c.links == nil {
		d.tracers[0].follow(p, c)
	}
	return c.links
}

func (t *tracer) follow(p *pair, c *course) {
	if c.links != nil {
		return
	}
	way, _ := t.baseline.WayOf(&twin.Detour{Node: p.from, To: p.to}, c.DetourPath)
	way.Share = 1
	t.found = t.found[:0]
	t.spreader.Spread([]twin.Way{way}, func(l twin.LinkID, share float64) {
		if t.shares[l] == 0 && share > 0 {
			t.found = append(t.found, arc{link: l})
		}
		t.shares[l] += share
	})
	c.links = slices.Clone(t.found)
	for i := range c.links {
		a := &c.links[i]
		a.share = float32(t.shares[a.link])
		t.shares[a.link] = 0
		c.delay += a.share * t.propagation[a.link]
		if t.drained[a.link] {
			c.drained += a.share
		}
	}
}
