package telemetry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twinroute/twinroute/internal/base/parallel"
	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/twin"
)

// briefWait is how long a device is waited for if it is likely to be dead: its links are all down, or it was late last time.
const briefWait = 250 * time.Millisecond

var errNotAwaited = errors.New("it is not waited for")

// failures says why each of some nodes has no telemetry.
type failures map[twin.NodeID]error

func (f failures) nodes() []twin.NodeID { return slices.Sorted(maps.Keys(f)) }

func always(*stream) bool { return true }

func (c *Collector) allFresh() bool {
	return !slices.ContainsFunc(c.devices, func(d *device) bool { return !d.isReady((*stream).fresh) })
}

// isReady looks at every stream. An optional one that has failed does not count.
func (d *device) isReady(ready func(*stream) bool) bool {
	all := true
	for _, s := range d.streams() {
		ok, failure := s.check(ready)
		all = all && (ok || s != d.main && failure != nil)
	}
	return all
}

// await gives all streams one deadline. Only the main ones have to meet it. It stops early if judge refuses those that have failed already.
func (c *Collector) await(ctx context.Context, ready func(*stream) bool, judge func(failures) error) (failures, error) {
	failed := make(failures)
	starting := false
	for _, d := range c.devices {
		synced, err := d.main.check(always)
		if err != nil {
			failed[d.ID] = err
		}
		starting = starting || !synced && err == nil
	}
	// A device that has yet to be heard may show that the failed ones are cut off.
	if err := judge(failed); err != nil && !starting {
		return nil, err
	}
	clear(failed)
	wait := func(ctx context.Context, d *device) {
		if err := d.await(ctx, ready); err != nil {
			failed[d.ID] = err
		}
	}
	isolated := fleet.Isolated(c.Network().Links)
	if len(isolated) >= len(c.devices) {
		isolated = nil
	}
	// A counter that was reset starts again when it is looked at, so all are looked at before any is waited for.
	done := make([]bool, len(c.devices))
	parallel.Each(len(done), func(i int) { done[i] = c.devices[i].isReady(ready) && c.devices[i].Health.Err() == nil })
	var likelyDead []*device
	for i, d := range c.devices {
		if done[i] {
			continue
		}
		if d.late || slices.Contains(isolated, d.ID) {
			likelyDead = append(likelyDead, d)
		} else {
			wait(ctx, d)
		}
	}
	brief, cancel := context.WithTimeoutCause(ctx, briefWait, errNotAwaited)
	defer cancel()
	for _, d := range likelyDead {
		wait(brief, d)
	}
	return failed, judge(failed)
}

// await cuts the wait short if others have found the device unreachable, and its stream does not show otherwise.
func (d *device) await(ctx context.Context, ready func(*stream) bool) error {
	if failure := d.Health.Err(); failure != nil {
		due, synced := d.main.nextSampleDue()
		if !synced || fleet.IsWrongDevice(failure) {
			d.main.stopCall(failure)
			return failure
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, due)
		defer cancel()
	}
	if err := d.main.await(ctx, ready); err != nil {
		return err
	}
	for _, s := range d.streams()[1:] {
		// An observation says what is missing.
		_ = s.await(ctx, ready)
	}
	return nil
}

// noteLate remembers who missed an observation that went ahead, so that the next does not wait for them.
func (c *Collector) noteLate(failed failures) {
	for _, d := range c.devices {
		late := errors.Is(failed[d.ID], errNoSample)
		if late && !d.late && d.Health.Err() == nil {
			d.Health.Set(errNoSample)
		}
		if late && d.late {
			d.main.stopCallOlderThan(c.config.StaleAfter, errNoSample)
		}
		d.late = late || d.late && failed[d.ID] != nil
	}
}

// inUse leaves out the failed devices that no traffic can reach.
func (c *Collector) inUse(failed failures) failures {
	used := maps.Clone(failed)
	if len(failed) > 0 && len(failed) < len(c.devices) {
		for _, node := range fleet.CutOff(c.Network().Links, failed.nodes()) {
			delete(used, node)
		}
	}
	return used
}

// needAll is an error if any device that traffic can reach has failed.
func (c *Collector) needAll(failed failures) error {
	if used := c.inUse(failed); len(used) > 0 {
		return errors.New(c.describe(used))
	}
	return nil
}

// needHalf is an error if most have.
func (c *Collector) needHalf(failed failures) error {
	used := c.inUse(failed)
	if err := fleet.CheckQuorum(len(used), len(c.devices)-len(failed)+len(used)); err != nil {
		return fmt.Errorf("%s; %w", c.describe(used), err)
	}
	return nil
}

func (c *Collector) describe(failed failures) string {
	const named = 3
	var causes []string
	for _, d := range c.devices {
		if err := failed[d.ID]; err != nil && len(causes) < named {
			causes = append(causes, fmt.Sprintf("device %q: %v", d.Node, err))
		}
	}
	if len(failed) > named {
		causes = append(causes, fmt.Sprintf("and %d more", len(failed)-named))
	}
	return "no fresh telemetry from " + strings.Join(causes, "; ")
}
