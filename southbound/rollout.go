package southbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// Rollout is Set calls in a safe order. It holds for the state that the devices
// had when it was prepared, so send it at once or not at all. A writer sends one at a time.
type Rollout struct {
	// Waves go one after another, and the requests of a wave together.
	Waves [][]Request
	// Left says what a repair or a withdrawal has to leave undone, such as the devices that did not answer.
	Left []string
	// Links, if set, tells Send which links are down now, so that a failure does not leave it waiting for a timeout.
	Links func() []twin.Link
	// BeforeWave, if set, is called before any Set of each wave, counting from 1 and on through an undo.
	// An error stops the rollout where it is.
	BeforeWave func(ctx context.Context, wave int, requests []Request) error

	*reading
	writer     *Writer
	goals      []goal
	reversible bool
	// repair says that the rollout waits for no earlier Set. Any other has again, which prepares it afresh.
	repair bool
	again  func(context.Context) (*Rollout, error)
	// begun counts the waves that BeforeWave has been told of.
	begun int
}

// Routes counts the static routes that the rollout writes or removes.
func (r *Rollout) Routes() int {
	n := 0
	for _, request := range slices.Concat(r.Waves...) {
		n += len(request.routes)
	}
	return n
}

// Schedulers counts the ports whose queue weights the rollout sets or restores.
// A clone that it deletes counts too, if no port was bound to it.
func (r *Rollout) Schedulers() int {
	n := 0
	for _, request := range slices.Concat(r.Waves...) {
		if request.tuning != nil {
			n += max(len(request.tuning), len(request.Set.GetDelete()))
		}
	}
	return n
}

// errHeldBack marks a wave that BeforeWave refused.
var errHeldBack = errors.New("held back")

// Send sends each wave once the one before reads back as installed. If a device
// refuses a Set or does not install it, routes, detours and weights are put back as they
// were, except in a repair or a withdrawal. Wherever it stops, forwarding is safe.
//
// If an earlier Set may still land, Send first waits that out and works out its waves again, even if it had none. A repair does not wait.
//
// Once it has begun, it is bounded by the writer's timeouts and not by the context.
// If Links shows a failure, it stops with ErrLinkFailed as soon as no Set is on its way to a node that traffic can reach.
// It stops with ErrDeposed, and undoes nothing, if a device has a new master.
func (r *Rollout) Send(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := r.awaitEarlierSets(ctx); err != nil || r.repair && len(r.Waves) == 0 {
		return err
	}
	ctx, stop := r.untilFailure(context.WithoutCancel(ctx))
	defer stop()
	if err := r.settle(ctx); err != nil {
		return fmt.Errorf("%w; nothing was sent", cmp.Or(context.Cause(ctx), err))
	}
	err := r.sendWaves(ctx)
	if err == nil {
		if r.repair {
			// A rollback could bring a loop back. What fails here is tried again before the next rollout.
			_ = inParallel(r.fleet.Members, func(_ int, m *fleet.Member) error { return r.writer.confirmLeftover(ctx, m) })
		}
		return nil
	}
	// Going back while a Set may still land could make a loop. Standing still cannot.
	if !r.reversible || errors.Is(err, errUnanswered) || errors.Is(err, errHeldBack) || errors.Is(err, ErrDeposed) || ctx.Err() != nil {
		return fmt.Errorf("%w; the waves before it stay in force", err)
	}
	if undoErr := r.undo(ctx); undoErr != nil {
		return fmt.Errorf("%w; part of the plan stays in force, because going back failed too: %w", err, undoErr)
	}
	return fmt.Errorf("%w; the %s are as they were", err, r.subject())
}

// subject names what the rollout changes.
func (r *Rollout) subject() string {
	switch detours, weights := r.Detours() > 0, r.Schedulers() > 0; {
	case detours && weights:
		return "routes, detours and queue weights"
	case detours:
		return "routes and detours"
	case weights:
		return "routes and queue weights"
	}
	return "routes"
}

func (r *Rollout) awaitEarlierSets(ctx context.Context) error {
	if r.repair {
		return nil
	}
	// The rollout is rewritten meanwhile, so failures are judged against a copy.
	prepared := *r
	ctx, stop := prepared.untilFailure(ctx)
	defer stop()
	if err := r.awaitLateChanges(ctx); err != nil {
		return fmt.Errorf("%w; nothing was sent", cmp.Or(context.Cause(ctx), err))
	}
	if err := r.awaitBaseline(ctx); err != nil {
		return fmt.Errorf("%w; nothing was sent", cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// awaitBaseline lets a removed route leave its table. The waves were worked out with that route taken for the baseline.
func (r *Rollout) awaitBaseline(ctx context.Context) error {
	if !r.fading {
		return nil
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	return r.prepareAgain(ctx)
}

func (r *Rollout) sendWaves(ctx context.Context) error {
	for i, wave := range r.Waves {
		r.begun++
		if r.BeforeWave != nil {
			if err := r.BeforeWave(ctx, r.begun, wave); err != nil {
				return fmt.Errorf("wave %d of %d was %w: %w", i+1, len(r.Waves), errHeldBack, err)
			}
		}
		if err := r.sendWave(ctx, wave); err != nil {
			if !errors.Is(err, ErrDeposed) {
				err = cmp.Or(context.Cause(ctx), err)
			}
			return fmt.Errorf("wave %d of %d: %w", i+1, len(r.Waves), err)
		}
	}
	return nil
}

// outcome is what became of a request.
type outcome struct {
	answered time.Time
	// pending says that the device waits for a confirmation.
	pending bool
	err     error
}

func (r *Rollout) sendWave(ctx context.Context, wave []Request) error {
	outcomes, failures := make([]outcome, len(wave)), make([]error, len(wave))
	_ = inParallel(wave, func(j int, request Request) error {
		outcomes[j] = r.send(ctx, request)
		failures[j] = outcomes[j].err
		return nil
	})
	failure := worstFailure(failures)
	if errors.Is(failure, ErrDeposed) || failure != nil && ctx.Err() != nil {
		// The new master or the repair starts from what it reads, and deals with the commits.
		return failure
	}
	_ = inParallel(wave, func(j int, request Request) error {
		if outcomes[j].pending && failure == nil {
			failures[j] = r.confirmCommit(ctx, request)
		} else if outcomes[j].pending {
			r.cancelCommit(ctx, request.member, outcomes[j])
		}
		return nil
	})
	return worstFailure(failures)
}

func (r *Rollout) send(ctx context.Context, request Request) (o outcome) {
	if o.err = ctx.Err(); o.err != nil {
		return o
	}
	w, m := r.writer, request.member
	late := lateChange{request: &request}
	if r.repair {
		late.request = nil
		w.forgetRequests(m.Node)
	}
	call, stop := r.untilCutOff(context.WithoutCancel(ctx), m.ID)
	// Only a plan is worth taking back: a rollback of any other would restore what is known to be bad.
	if r.reversible {
		o.pending, o.err = w.commit(call, m, request.Set)
	} else {
		o.err = w.setPastOurCommit(call, m, request.Set)
	}
	stop()
	o.err = blameCutOff(call, o.err)
	o.answered = time.Now()
	switch {
	case errors.Is(o.err, errUnanswered):
		late.until = o.answered.Add(w.installTimeout())
		w.expect(m.Node, late)
	case o.err != nil:
	case request.tuning != nil:
		o.err = r.confirmTuning(ctx, m, request.tuning)
	case request.steering != nil:
		o.err = r.confirmDetours(ctx, m, request.steering)
	default:
		o.err = r.confirm(ctx, m, request.routes)
	}
	return o
}

// undo is a rollout like any other, from what is read back to what was read at first.
func (r *Rollout) undo(ctx context.Context) error {
	back, err := r.prepareUndo(ctx)
	if err != nil {
		return err
	}
	back.Links, back.BeforeWave, back.begun, back.again = r.Links, r.BeforeWave, r.begun, r.prepareUndo
	return back.Send(ctx)
}

func (r *Rollout) prepareUndo(ctx context.Context) (*Rollout, error) {
	goals := slices.Clone(r.goals)
	var destinations []twin.NodeID
	for i, g := range goals {
		goals[i].routes, destinations = r.state.Towards(g.to, g.prefix).Routes, append(destinations, g.to)
	}
	weights := make(map[twin.NodeID]tuning)
	for _, request := range r.Waves[len(r.Waves)-1] {
		weights[request.member.ID] = request.untuning
	}
	var changed []twin.NodeID
	for _, request := range slices.Concat(r.Waves...) {
		changed = append(changed, request.member.ID)
	}
	now, err := r.writer.readForPlan(ctx, r.fleet.Network, r.writer.scopeOf(destinations, changed, len(goals) > 0))
	if err != nil {
		return nil, err
	}
	for i, node := range now.unreachable {
		// The first state is known to be safe only with the devices that the rollout did without from the start.
		if !slices.Contains(r.unreachable, node) {
			return nil, now.failures[i]
		}
	}
	back, err := r.writer.schedule(now, goals, nil)
	if err != nil {
		return nil, err
	}
	if err := back.addDetourUndo(ctx, slices.Concat(r.Waves...)); err != nil {
		return nil, err
	}
	return back, back.addTunings(ctx, weights)
}
