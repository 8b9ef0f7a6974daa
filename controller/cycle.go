package controller

import (
	"cmp"
	"context"
)

// cycle observes, decides, admits, executes and records.
func (c *Controller) cycle(ctx context.Context, t *turn) result {
	c.observe(ctx, t)
	err := c.act(ctx, t, c.decide(ctx, t, proposers...))
	if !t.sent && !t.drained {
		// A link ends on time, whatever else is the matter.
		err = cmp.Or(c.act(ctx, t, c.decide(ctx, t, (*Controller).proposeDrain)), err)
	}
	if t.Judged != nil && t.Judged.Outcome == RolledBack {
		err = cmp.Or(c.act(ctx, t, c.decide(ctx, t, (*Controller).proposeRetreat)), err)
	}
	return c.record(ctx, t, err)
}

// decide returns the first proposal that has something to say. What is found out on the way goes to the state.
func (c *Controller) decide(ctx context.Context, t *turn, proposers ...proposer) proposal {
	for _, propose := range proposers {
		p := propose(c, ctx, t)
		c.state.apply(p.findings...)
		t.take(p)
		if p.final() {
			return p
		}
	}
	return proposal{}
}

// act takes a proposal's action through the gate, and as far as that allows.
func (c *Controller) act(ctx context.Context, t *turn, p proposal) error {
	if p.action == nil {
		return p.err
	}
	verdict := c.admit(t, p.action)
	err := c.execute(ctx, t, p.action, verdict)
	// A brake holds even if nothing could be sent.
	c.noteBrake(p.action, t.Decision)
	return joined(p.err, err)
}
