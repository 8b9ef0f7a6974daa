package southbound

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twinroute/twinroute/internal/base/sleep"
	"github.com/twinroute/twinroute/twin"
)

// ErrLinkFailed says that a rollout stopped where it was, because the network is no longer the one that it was made for.
var ErrLinkFailed = errors.New("a link failed meanwhile")

// untilFailure ends a context once a link is down that was up when the rollout was made. A table may then never read back as wanted.
func (r *Rollout) untilFailure(ctx context.Context) (context.Context, context.CancelFunc) {
	named := sync.OnceValue(r.linksNamed)
	return r.until(ctx, func(links []twin.Link) bool {
		for id := range twin.LinkID(len(r.fleet.Network.Links)) {
			// In a constellation some link is always ending on time, and no rollout would ever be finished.
			if was := &r.fleet.Network.Links[id]; !was.Down && links[id].Down && (len(was.Windows) == 0 || named()[id]) {
				return true
			}
		}
		return false
	})
}

// linksNamed has the links that the rollout's routes, and the rules that it writes, leave by.
func (r *Rollout) linksNamed() map[twin.LinkID]bool {
	named := make(map[twin.LinkID]bool)
	for _, g := range r.goals {
		for _, route := range g.routes {
			for _, hop := range route.NextHops {
				named[hop.Link] = true
			}
		}
	}
	for _, request := range slices.Concat(r.Waves...) {
		if request.steering == nil {
			continue
		}
		written, _ := request.steering.changed()
		for _, rule := range written {
			detour, _ := r.fleet.DetourOf(request.member, rule)
			for _, path := range detour.Paths {
				named[path.Link] = true
			}
		}
	}
	return named
}

// untilCutOff ends a context once a node has lost its last link. Only then does it not matter whether a Set still lands there.
func (r *Rollout) untilCutOff(ctx context.Context, node twin.NodeID) (context.Context, context.CancelFunc) {
	// Every Set of a wave asks this again and again, so it looks only at the node's own links.
	incoming := sync.OnceValue(func() (ids []int) {
		for id := range r.fleet.Network.Links {
			if r.fleet.Network.Links[id].To == node {
				ids = append(ids, id)
			}
		}
		return ids
	})
	cutOff := func(links []twin.Link) bool {
		return !slices.ContainsFunc(incoming(), func(id int) bool { return !links[id].Down })
	}
	return r.until(ctx, func(links []twin.Link) bool { return cutOff(links) && !cutOff(r.fleet.Network.Links) })
}

// blameCutOff adds the cause to the error of a call that untilCutOff ended. The rollout's own watch may not have seen it yet.
func blameCutOff(call context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(call), ErrLinkFailed) {
		return fmt.Errorf("%w: %w", ErrLinkFailed, err)
	}
	return err
}

func (r *Rollout) until(ctx context.Context, happened func([]twin.Link) bool) (context.Context, context.CancelFunc) {
	const lookEvery = 100 * time.Millisecond
	if r.Links == nil {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for sleep.For(ctx, lookEvery) {
			if happened(r.Links()) {
				cancel(ErrLinkFailed)
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}
