package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/twinroute/twinroute/twin"
)

// maxUnwritten bounds the decisions that wait for a store that fails.
const maxUnwritten = 1000

// Writer gathers what has changed, and writes it in one piece. What the store does not take waits for the next Flush.
// The zero value is ready.
type Writer struct {
	unwritten   []*unwritten
	network     *Network
	calibration []byte
	dropTraffic bool
	// state is as the store has it, or nil if that is not certain.
	state []byte
	// changes are those of the last large decision, which is written before it is sent and again after.
	changes packedChanges
}

type unwritten struct {
	decision *Decision
	snapshot *twin.Snapshot
	// whole is false if only its repeats have changed.
	whole bool
}

// Add has a decision written as it stands at the next Flush. The snapshot may be nil.
func (w *Writer) Add(d *Decision, s *twin.Snapshot) {
	u := w.find(d)
	u.whole = true
	if s != nil {
		u.snapshot = s
	}
}

// AddRepeat is Add for a decision of which only Repeats, Last and Note have changed.
func (w *Writer) AddRepeat(d *Decision) { w.find(d) }

// SetNetwork has the store remember its network.
func (w *Writer) SetNetwork(n Network) { w.network = &n }

// SetCalibration has the store keep the twin's calibration, in place of any other.
func (w *Writer) SetCalibration(encoded []byte) { w.calibration = encoded }

// DropTrafficHistory has the store forget what was learned of the traffic.
func (w *Writer) DropTrafficHistory() { w.dropTraffic = true }

func (w *Writer) find(d *Decision) *unwritten {
	if i := slices.IndexFunc(w.unwritten, func(u *unwritten) bool { return u.decision == d }); i >= 0 {
		return w.unwritten[i]
	}
	if len(w.unwritten) == maxUnwritten {
		w.unwritten = slices.Delete(w.unwritten, 0, 1)
	}
	u := &unwritten{decision: d}
	w.unwritten = append(w.unwritten, u)
	return u
}

// Unwritten lists the decisions that the store has yet to take, in the order that they came.
func (w *Writer) Unwritten() (decisions []*Decision) {
	for _, u := range w.unwritten {
		decisions = append(decisions, u.decision)
	}
	return decisions
}

// DropSnapshots has the decisions that wait written without theirs.
func (w *Writer) DropSnapshots() {
	for _, u := range w.unwritten {
		u.snapshot = nil
	}
}

// Flush writes the state, if it has changed, with all that has been added.
// A snapshot is only evidence, so one that the store will not take is left out, and its decision says so.
func (w *Writer) Flush(ctx context.Context, store Store, state *State) error {
	err := w.write(ctx, store, state)
	if err == nil {
		return nil
	}
	dropped := false
	for _, u := range w.unwritten {
		if u.snapshot != nil {
			u.snapshot = nil
			u.decision.Warnings = append(slices.Clip(u.decision.Warnings), "its snapshot was not stored: "+err.Error())
			dropped = true
		}
	}
	if dropped && ctx.Err() == nil {
		return w.write(ctx, store, state)
	}
	return err
}

func (w *Writer) write(ctx context.Context, store Store, state *State) error {
	b := batch{changes: &w.changes}
	for _, u := range w.unwritten {
		b.addDecision(u)
	}
	if w.network != nil {
		b.add(networkKey, encode(&b, w.network))
	}
	if w.calibration != nil {
		b.add(calibrationKey, w.calibration)
	}
	if w.dropTraffic {
		b.add(trafficKey, nil)
	}
	stored := *state
	stored.Version = state.version()
	text := encode(&b, &stored)
	if !bytes.Equal(text, w.state) {
		b.add(stateKey, compact(text))
	}
	if b.err != nil || len(b.entries) == 0 {
		return b.err
	}
	// A write that fails may land all the same.
	w.state = nil
	if err := store.Write(ctx, b.entries...); err != nil {
		return err
	}
	*w = Writer{state: text, changes: w.changes}
	return nil
}

// batch is the entries of one write, and any failure to encode them.
type batch struct {
	entries []Entry
	err     error
	changes *packedChanges
}

func (b *batch) add(key string, value []byte) { b.entries = append(b.entries, Entry{key, value}) }

func (b *batch) addDecision(u *unwritten) {
	d := u.decision
	var packing errgroup.Group
	var packed []byte
	if u.snapshot != nil {
		packing.Go(func() (err error) {
			packed, err = pack(u.snapshot)
			return err
		})
	}
	if u.whole {
		stored := *d
		stored.InForce, stored.Undo = false, nil
		b.add(decisionKey(d.ID), b.encodeDecision(stored))
	}
	if d.Repeats > 0 {
		b.add(repeatsKey(d.ID), encode(b, &repeats{d.Repeats, d.Last, d.Note}))
	}
	if u.snapshot != nil {
		b.err = errors.Join(b.err, packing.Wait())
		b.add(snapshotKey(d.ID), packed)
	}
}

func encode[T State | Decision | Network | repeats](b *batch, value *T) []byte {
	text, err := json.Marshal(value)
	b.err = errors.Join(b.err, err)
	return text
}

func pack(s *twin.Snapshot) ([]byte, error) {
	text, err := twin.Encode("snapshot.json", s)
	if err != nil {
		return nil, fmt.Errorf("encoding it: %w", err)
	}
	return gzipped(text), nil
}
