// Package journal is what a controller stores: its decisions with their snapshots, its state, and the network that they
// belong to. Everything is by name, so it outlasts a change of topology. It can be read without a controller.
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// The versions of the state and of each decision. Each is written with the lowest that can hold it.
const (
	Version = 1
	// detourVersion marks what has detours. The first release would take their changes for those of routes.
	detourVersion = 2
)

const (
	stateKey       = "state"
	networkKey     = "network"
	calibrationKey = "calibration"
	trafficKey     = "traffic"
	decisionPrefix = "decisions/"
)

func decisionKey(id DecisionID) string { return fmt.Sprintf("%s%020d", decisionPrefix, id) }
func snapshotKey(id DecisionID) string { return fmt.Sprintf("snapshots/%020d", id) }
func repeatsKey(id DecisionID) string  { return fmt.Sprintf("repeats/%020d", id) }

func keysOf(id DecisionID) []string {
	return []string{decisionKey(id), snapshotKey(id), repeatsKey(id)}
}

// repeats is kept apart from its decision, since it is written in every cycle and the decision may be large.
type repeats struct {
	Count int       `json:"count"`
	Last  time.Time `json:"last"`
	Note  string    `json:"note,omitzero"`
}

// Journal reads a store's history.
type Journal struct{ Store Store }

// ErrNoDecision says that the journal has no such entry.
var ErrNoDecision = errors.New("no such decision")

// read reports whether there is a value. One from a newer twinroute is refused before anything is made of it.
func read[T State | Decision | Network | repeats](ctx context.Context, store Store, key string, into *T) (bool, error) {
	data, err := store.Get(ctx, key)
	if err != nil || data == nil {
		return false, err
	}
	if data, err = expanded(data); err != nil {
		return false, fmt.Errorf("the journal's %s: %w: %w", key, ErrDamaged, err)
	}
	var header struct{ Version int }
	if json.Unmarshal(data, &header) == nil && header.Version > detourVersion {
		return false, fmt.Errorf("the journal's %s is of version %d, and this twinroute reads up to %d; use a newer twinroute",
			key, header.Version, detourVersion)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return false, fmt.Errorf("the journal's %s: %w: %w", key, ErrDamaged, err)
	}
	return true, nil
}

// State is empty for a new store.
func (j Journal) State(ctx context.Context) (*State, error) {
	state := &State{Version: Version}
	_, err := read(ctx, j.Store, stateKey, state)
	if err == nil && state.Layers == nil {
		state.Layers, err = j.layersOfHistory(ctx, state)
	}
	return state, err
}

// Calibration returns the stored form of the twin's latest, or nil.
func (j Journal) Calibration(ctx context.Context) ([]byte, error) {
	return j.Store.Get(ctx, calibrationKey)
}

// TrafficHistory returns the stored form of what has been learned of the traffic, or nil.
func (j Journal) TrafficHistory(ctx context.Context) ([]byte, error) {
	return j.Store.Get(ctx, trafficKey)
}

// SetTrafficHistory stores that, in place of any other.
func (j Journal) SetTrafficHistory(ctx context.Context, encoded []byte) error {
	return j.Store.Write(ctx, Entry{trafficKey, encoded})
}

// Decision reads one entry.
func (j Journal) Decision(ctx context.Context, id DecisionID) (*Decision, error) {
	d, err := j.stored(ctx, id)
	if err != nil {
		return nil, err
	}
	return d, j.markInForce(ctx, d)
}

// Decisions returns the latest entries, the oldest of them first. A limit of 0 is none.
func (j Journal) Decisions(ctx context.Context, limit int) ([]*Decision, error) {
	decisions, err := j.list(ctx, limit)
	if err != nil {
		return nil, err
	}
	return decisions, j.markInForce(ctx, decisions...)
}

func (j Journal) markInForce(ctx context.Context, decisions ...*Decision) error {
	state, err := j.State(ctx)
	if err == nil {
		state.MarkInForce(decisions...)
	}
	return err
}

func (j Journal) stored(ctx context.Context, id DecisionID) (*Decision, error) {
	d := new(Decision)
	found, err := read(ctx, j.Store, decisionKey(id), d)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("%w: %d", ErrNoDecision, id)
	}
	if d.Outcome != Proposed && d.Outcome != Refused {
		return d, nil
	}
	var later repeats
	found, err = read(ctx, j.Store, repeatsKey(id), &later)
	if found {
		d.Repeats, d.Last, d.Note = later.Count, later.Last, later.Note
	}
	return d, err
}

// list does not let one damaged entry hide the others.
func (j Journal) list(ctx context.Context, limit int) ([]*Decision, error) {
	ids, err := j.ids(ctx)
	if err != nil {
		return nil, err
	}
	if limit > 0 {
		ids = ids[max(0, len(ids)-limit):]
	}
	decisions := make([]*Decision, 0, len(ids))
	for _, id := range ids {
		switch d, err := j.stored(ctx, id); {
		case err == nil:
			decisions = append(decisions, d)
		case errors.Is(err, ErrDamaged):
			decisions = append(decisions, &Decision{Version: Version, ID: id, Kind: KindUnknown, Outcome: Damaged, Note: err.Error()})
		case !errors.Is(err, ErrNoDecision):
			return nil, err
		}
	}
	return decisions, nil
}

func (j Journal) ids(ctx context.Context) ([]DecisionID, error) {
	keys, err := j.Store.Keys(ctx, decisionPrefix)
	var ids []DecisionID
	for _, key := range keys {
		if id, err := strconv.ParseUint(strings.TrimPrefix(key, decisionPrefix), 10, 64); err == nil {
			ids = append(ids, DecisionID(id))
		}
	}
	return ids, err
}

// Snapshot returns the network that a decision was made for.
func (j Journal) Snapshot(ctx context.Context, id DecisionID) (*twin.Snapshot, error) {
	packed, err := j.Store.Get(ctx, snapshotKey(id))
	if err != nil {
		return nil, err
	}
	if packed == nil {
		return nil, fmt.Errorf("%w with a snapshot: %d", ErrNoDecision, id)
	}
	return twin.DecodeObserved(fmt.Sprintf("the snapshot of decision %d", id), packed)
}
