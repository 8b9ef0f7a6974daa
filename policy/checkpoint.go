package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/ml/modelfile"
)

var checkpointFormat = modelfile.Format{Kind: "policy-checkpoint", Version: 2}

// progress is how far a run has come.
type progress struct {
	Episodes [roles]int `json:"episodes"`
	Reports  []Report   `json:"reports"`
}

// recipe is what must not change when a run is resumed.
type recipe struct {
	Seed            uint64 `json:"seed"`
	StepsInRound    int    `json:"steps_in_round"`
	ValidationLinks int    `json:"validation_links"`
}

type checkpointHeader struct {
	Recipe   recipe   `json:"recipe"`
	Progress progress `json:"progress"`
}

func (t *trainer) recipe() recipe {
	r := recipe{Seed: t.Seed, StepsInRound: t.StepsInRound}
	for _, s := range t.Validation {
		r.ValidationLinks += len(s.Links)
	}
	return r
}

func (t *trainer) params() (params [roles][][]float32) {
	for r, l := range t.learners {
		params[r] = append([][]float32{t.best[r]}, l.Params()...)
	}
	return params
}

func (t *trainer) saveCheckpoint() error {
	if t.Checkpoint == "" {
		return nil
	}
	return modelfile.Write(t.Checkpoint, checkpointFormat, checkpointHeader{t.recipe(), t.progress}, flattened(t.params())...)
}

func (t *trainer) loadCheckpoint() error {
	data, err := modelfile.Read(t.Checkpoint)
	if err != nil {
		return err
	}
	var saved checkpointHeader
	err = decodeAnyVersion(data, checkpointFormat, &saved, t.params())
	switch {
	case err != nil:
	case saved.Recipe != t.recipe():
		err = fmt.Errorf("is of another run (%+v, against %+v now); resume with the same flags", saved.Recipe, t.recipe())
	case slices.ContainsFunc(saved.Progress.Reports, func(r Report) bool { return len(r.Actors) != int(roles) }):
		err = errors.New("has a bad header")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.Checkpoint, err)
	}
	t.progress = saved.Progress
	return nil
}
