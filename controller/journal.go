package controller

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/twin"
)

const (
	journalVersion = 1
	stateKey       = "state"
	decisionPrefix = "decisions/"
)

func decisionKey(id DecisionID) string { return fmt.Sprintf("%s%020d", decisionPrefix, id) }
func snapshotKey(id DecisionID) string { return fmt.Sprintf("snapshots/%020d", id) }

// State is what a controller knows that the devices cannot tell it.
type State struct {
	LastID DecisionID `json:"last_id"`
	Paused bool       `json:"paused,omitzero"`
	// Withdrawn says why it has taken everything back, and is in a dry run until it is resumed.
	Withdrawn string `json:"withdrawn,omitzero"`
	// Applying is being sent, Waiting awaits approval, and Verifying its measurement. Latest is the last plan that is in force.
	Applying  DecisionID `json:"applying,omitzero"`
	Waiting   DecisionID `json:"waiting,omitzero"`
	Verifying DecisionID `json:"verifying,omitzero"`
	Latest    DecisionID `json:"latest,omitzero"`
	// Routes, and Weights by link, are what the devices should hold, if Known.
	Known   bool                 `json:"known,omitzero"`
	Routes  []Route              `json:"routes,omitzero"`
	Weights map[string][]float64 `json:"weights,omitzero"`
	// Rollbacks has the recent ones that verification made.
	Rollbacks []time.Time `json:"rollbacks,omitzero"`
}

// storedState adds what only a successor needs.
type storedState struct {
	Version int `json:"version"`
	State
	// Unsettled has all that began to be sent and have no outcome yet. Only Applying is taken further after a crash.
	Unsettled []DecisionID `json:"unsettled,omitzero"`
	// InDoubt has the devices where a Set that was sent by DoubtedAt may still land.
	InDoubt   []string  `json:"in_doubt,omitzero"`
	DoubtedAt time.Time `json:"doubted_at,omitzero"`
	// Changes has the plans of the last hour.
	Changes []tally `json:"changes,omitzero"`
}

// tally is how many changes a plan made, and when.
type tally struct {
	Time    time.Time `json:"time"`
	Changes int       `json:"changes"`
}

// Journal reads a store's history.
type Journal struct{ Store Store }

// ErrNoDecision says that the journal has no such entry.
var ErrNoDecision = errors.New("no such decision")

// read reports whether there is a value. One from a newer twinroute is refused before anything is made of it.
func read[T storedState | Decision](ctx context.Context, store Store, key string, into *T) (bool, error) {
	data, err := store.Get(ctx, key)
	if err != nil || data == nil {
		return false, err
	}
	var header struct{ Version int }
	if json.Unmarshal(data, &header) == nil && header.Version > journalVersion {
		return false, fmt.Errorf("the journal's %s is of version %d, and this twinroute reads up to %d; use a newer twinroute", key, header.Version, journalVersion)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return false, fmt.Errorf("the journal's %s is damaged: %w", key, err)
	}
	return true, nil
}

// State is empty for a new store.
func (j Journal) State(ctx context.Context) (*State, error) {
	stored, err := j.storedState(ctx)
	return &stored.State, err
}

func (j Journal) storedState(ctx context.Context) (*storedState, error) {
	state := &storedState{Version: journalVersion}
	_, err := read(ctx, j.Store, stateKey, state)
	return state, err
}

// Decision reads one entry.
func (j Journal) Decision(ctx context.Context, id DecisionID) (*Decision, error) {
	d := new(Decision)
	if found, err := read(ctx, j.Store, decisionKey(id), d); err != nil {
		return nil, err
	} else if !found {
		return nil, fmt.Errorf("%w: %d", ErrNoDecision, id)
	}
	return d, nil
}

// Decisions returns the latest entries, the oldest of them first. A limit of 0 is none.
func (j Journal) Decisions(ctx context.Context, limit int) ([]*Decision, error) {
	keys, err := j.Store.Keys(ctx, decisionPrefix)
	if limit > 0 {
		keys = keys[max(0, len(keys)-limit):]
	}
	decisions := make([]*Decision, 0, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		d, found := new(Decision), false
		if found, err = read(ctx, j.Store, keys[i], d); found {
			decisions = append(decisions, d)
		}
	}
	return decisions, err
}

// Snapshot returns the network that a decision was made for.
func (j Journal) Snapshot(ctx context.Context, id DecisionID) (*twin.Snapshot, error) {
	name := fmt.Sprintf("the snapshot of decision %d", id)
	packed, err := j.Store.Get(ctx, snapshotKey(id))
	if err != nil {
		return nil, err
	} else if packed == nil {
		return nil, fmt.Errorf("%w with a snapshot: %d", ErrNoDecision, id)
	}
	return twin.DecodeObserved(name, packed)
}

func packSnapshot(s *twin.Snapshot) ([]byte, error) {
	text, err := twin.Encode("snapshot.json", s)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err = packer.Write(text)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}
