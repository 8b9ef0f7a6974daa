package southbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/dialect"
	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/twin"
)

// Rollout is Set calls in a safe order. It holds for the state that the devices
// had when it was prepared, so send it at once or not at all.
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
	// begun counts the waves that BeforeWave has been told of.
	begun int
}

// Request is one Set call to one device.
type Request struct {
	Node string
	Set  *gnmi.SetRequest

	member *fleet.Member
	// A request has either routes or a tuning, and then the one that undoes it.
	routes           []dialect.Route
	tuning, untuning tuning
}

// Calls returns what the request becomes at a device that is reached through another system, such as ONOS, or else nil.
func (q *Request) Calls() []string {
	if bridge, ok := q.member.Conn.(interface {
		Explain(*gnmi.SetRequest) []string
	}); ok {
		return bridge.Explain(q.Set)
	}
	return nil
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

// errUnanswered marks a Set that may still land.
var errUnanswered = errors.New("no clear answer")

// errHeldBack marks a wave that BeforeWave refused.
var errHeldBack = errors.New("held back")

// Send sends each wave once the one before reads back as installed. If a device
// refuses a Set or does not install it, routes and weights are put back as they
// were, except in a repair or a withdrawal. Wherever it stops, forwarding is safe.
//
// Once it has begun, it is bounded by the writer's timeouts and not by the context.
// If Links shows a failure, it stops with ErrLinkFailed as soon as no Set is on its way to a node that traffic can reach.
func (r *Rollout) Send(ctx context.Context) error {
	if err := ctx.Err(); err != nil || len(r.Waves) == 0 {
		return err
	}
	ctx, stop := r.untilFailure(context.WithoutCancel(ctx))
	defer stop()
	if err := r.settle(ctx); err != nil {
		return fmt.Errorf("%w; nothing was sent", cmp.Or(context.Cause(ctx), err))
	}
	err := r.sendWaves(ctx)
	if err == nil {
		return nil
	}
	// Going back while a Set may still land could make a loop. Standing still cannot.
	if !r.reversible || errors.Is(err, errUnanswered) || errors.Is(err, errHeldBack) || errors.Is(err, ErrDeposed) || ctx.Err() != nil {
		return fmt.Errorf("%w; the waves before it stay in force", err)
	}
	if undoErr := r.undo(ctx); undoErr != nil {
		return fmt.Errorf("%w; part of the plan stays in force, because going back failed too: %w", err, undoErr)
	}
	if r.Schedulers() > 0 {
		return fmt.Errorf("%w; the routes and queue weights are as they were", err)
	}
	return fmt.Errorf("%w; the routes are as they were", err)
}

func (r *Rollout) sendWaves(ctx context.Context) error {
	for i, wave := range r.Waves {
		if r.begun++; r.BeforeWave != nil {
			if err := r.BeforeWave(ctx, r.begun, wave); err != nil {
				return fmt.Errorf("wave %d of %d was %w: %w", i+1, len(r.Waves), errHeldBack, err)
			}
		}
		failures := make([]error, len(wave))
		err := inParallel(wave, func(j int, request Request) error {
			failures[j] = r.send(ctx, request)
			return failures[j]
		})
		if j := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, errUnanswered) }); j >= 0 {
			err = failures[j]
		}
		if err != nil {
			return fmt.Errorf("wave %d of %d: %w", i+1, len(r.Waves), cmp.Or(context.Cause(ctx), err))
		}
	}
	return nil
}

func (r *Rollout) send(ctx context.Context, request Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	call, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.writer.timeout())
	defer cancel()
	call, stop := r.untilCutOff(call, request.member.ID)
	_, err := request.member.Client().Set(call, request.Set)
	stop()
	switch status.Code(err) {
	case codes.OK:
		if request.tuning != nil {
			return r.confirmTuning(ctx, request.member, request.tuning)
		}
		return r.confirm(ctx, request.member, request.routes)
	case codes.DeadlineExceeded, codes.Unavailable, codes.Canceled, codes.Unknown, codes.Internal:
		return fmt.Errorf("device %q gave %w to a Set: %w", request.Node, errUnanswered, fleet.Plain(err))
	default:
		return fmt.Errorf("device %q refused a Set: %w", request.Node, fleet.Plain(err))
	}
}

// undo is a rollout like any other, from what is read back to what was read at first.
func (r *Rollout) undo(ctx context.Context) error {
	goals := slices.Clone(r.goals)
	var destinations []twin.NodeID
	for i, g := range goals {
		goals[i].routes, destinations = r.state.Towards(g.to, g.prefix).Routes, append(destinations, g.to)
	}
	weights := make(map[twin.NodeID]tuning)
	for _, request := range r.Waves[len(r.Waves)-1] {
		weights[request.member.ID] = request.untuning
	}
	now, err := r.writer.readAll(ctx, r.fleet.Network, destinations)
	if err != nil {
		return err
	}
	back, err := r.writer.schedule(now, goals, nil)
	if err == nil {
		err = back.addTunings(ctx, weights)
	}
	if err != nil {
		return err
	}
	back.Links, back.BeforeWave, back.begun = r.Links, r.BeforeWave, r.begun
	return back.Send(ctx)
}
