package journal

import (
	"context"
	"slices"
	"time"
)

// State is what a controller knows that the devices cannot tell it.
type State struct {
	Version int        `json:"version"`
	LastID  DecisionID `json:"last_id"`
	Paused  bool       `json:"paused,omitzero"`
	// Withdrawn says why it has taken everything back, and is in a dry run until it is resumed.
	Withdrawn string `json:"withdrawn,omitzero"`
	// Brake is nil unless an operator's order is behind Paused or Withdrawn.
	Brake *Brake `json:"brake,omitzero"`

	// Sending has the decisions whose rollout has begun and has no outcome yet.
	Sending []DecisionID `json:"unsettled,omitzero"`
	// Unfinished is the plan, rollback or withdrawal that is taken further if its rollout is interrupted.
	Unfinished DecisionID `json:"applying,omitzero"`
	// Waiting awaits approval, and Verifying its measurement.
	Waiting   DecisionID `json:"waiting,omitzero"`
	Verifying DecisionID `json:"verifying,omitzero"`

	// Installed is what the devices held when they were last read. If Known, it is also what they should hold.
	Installed
	Known bool `json:"known,omitzero"`
	// Unproven says that the devices may be others of the same names, and have not been read yet.
	Unproven bool `json:"unproven,omitzero"`
	// Layers is absent only from a state that the first release wrote.
	Layers Layers `json:"layers"`

	// LateSets has the devices where a Set that was sent by LateSetsAt may still land.
	LateSets   []string  `json:"in_doubt,omitzero"`
	LateSetsAt time.Time `json:"doubted_at,omitzero"`
	// Rollbacks has the recent ones that verification made, and Changes the plans of the last hour.
	Rollbacks []time.Time `json:"rollbacks,omitzero"`
	Changes   []Tally     `json:"changes,omitzero"`
	// Receipts keep an order that is given again from being carried out again.
	Receipts Receipts `json:"receipts,omitzero"`

	Learned
}

// Tally is how many changes a plan made, and when.
type Tally struct {
	Time    time.Time `json:"time"`
	Changes int       `json:"changes"`
}

// NewState returns that of an empty journal.
func NewState() *State { return &State{Version: Version, Layers: Layers{}} }

func (s *State) version() int {
	if len(s.Detours) > 0 || slices.ContainsFunc(s.Layers.Edits(), func(edit Edit) bool { return edit.Detour }) {
		return detourVersion
	}
	return Version
}

// InForce returns each plan's edits that the devices hold. A plan with none is absent.
func (s *State) InForce() map[DecisionID][]Edit { return s.Layers.InForce(s.Installed) }

// Latest is the last plan that is in force, or 0.
func (s *State) Latest() DecisionID {
	inForce := s.InForce()
	for _, layer := range slices.Backward(s.Layers) {
		if inForce[layer.Plan] != nil {
			return layer.Plan
		}
	}
	return 0
}

// Names reports whether the state refers to a decision, which must then be kept.
func (s *State) Names(id DecisionID) bool {
	named := []DecisionID{s.LastID, s.Unfinished, s.Waiting, s.Verifying, s.Calibration}
	if s.Brake != nil {
		named = append(named, s.Brake.Decision)
	}
	return slices.Contains(named, id) || slices.Contains(s.Sending, id) ||
		slices.ContainsFunc(s.Layers, func(layer Layer) bool { return layer.Plan == id })
}

// MarkInForce sets the InForce and Undo of some decisions, any of which may be nil.
func (s *State) MarkInForce(decisions ...*Decision) {
	inForce := s.InForce()
	for _, d := range decisions {
		if d != nil {
			d.InForce = inForce[d.ID] != nil
			d.Undo = Reversed(inForce[d.ID])
		}
	}
}

// layersOfHistory works out the layers that the first release did not store, from its latest decisions.
func (j Journal) layersOfHistory(ctx context.Context, state *State) (Layers, error) {
	const lookBack = 1000
	decisions, err := j.list(ctx, lookBack)
	var layers Layers
	var unfinished *Decision
	for _, d := range decisions {
		switch {
		case d.Kind == KindPlan && d.ID == state.Unfinished:
			unfinished = d
		case d.Kind == KindWithdrawal:
			layers = nil
		case d.Kind == KindPlan && len(d.Waves) > 0:
			layers = layers.With(d.ID, d.Edits())
		case d.Kind == KindRollback && d.Outcome == Applied:
			layers = layers.Without(d.Of)
		}
	}
	layers = layers.Settled(state.Installed)
	if unfinished != nil {
		// The state does not say yet how far it got.
		layers = layers.With(unfinished.ID, unfinished.Edits())
	}
	return layers, err
}
