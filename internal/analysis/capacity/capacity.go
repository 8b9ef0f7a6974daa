// Package capacity says how much growth a network has left, and which upgrades keep every link under a target
// through any single failure. It answers twice, for the IGP alone and with steering. Only exact loads decide.
package capacity

import (
	"context"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// Steering says what "with steering" means. Its values are those of the JSON output.
type Steering string

// The meanings.
const (
	// Hold is one plan, made beforehand, that stays as it is through every failure.
	Hold Steering = "hold"
	// Replan is a new plan after each failure.
	Replan Steering = "replan"
)

// Meaning says it in whole sentences.
func (s Steering) Meaning() string {
	if s == Replan {
		return "With steering, the controller is running, and makes a new plan after each failure. Links may pass the target until that plan is in."
	}
	return "With steering, one resilient plan is installed beforehand. It holds through each failure, even with the controller dead."
}

// Goal is what a plan is asked for.
type Goal struct {
	// Resilient asks about the peak under the worst single failure, and not about the peak as things stand.
	Resilient bool
	// Target is the peak that is low enough. Zero seeks the least.
	Target float64
}

// Options say what to study.
type Options struct {
	// Target is the utilisation that no link may pass, over 0 and at most 1.
	Target   float64
	Steering Steering
	// Step is what an upgrade adds to a link that is no bundle. Zero chooses by the link's rate.
	Step twin.BitsPerSecond
	// MaxPlans bounds the plans that are tried. Zero chooses by the network's size.
	MaxPlans int
	// Plan is called one at a time, on networks with no steering.
	Plan func(context.Context, *twin.Snapshot, Goal) (*twin.Plan, error)

	// live leaves out the note about a flag, which a running controller does not have.
	live bool
}

// Validate says what is wrong with the options, whatever the network.
func (o *Options) Validate() error {
	switch {
	case !(o.Target >= 0.01 && o.Target <= 1):
		return fmt.Errorf("the target utilisation must be from 0.01 to 1, not %g", o.Target)
	case !(o.Step == 0 || o.Step >= 1e3 && o.Step <= 1e15):
		return fmt.Errorf("the step must be a rate such as 100G, not %g bit/s", float64(o.Step))
	case o.MaxPlans < 0:
		return fmt.Errorf("the most plans must not be negative, but is %d", o.MaxPlans)
	}
	return nil
}

// Study is the answer.
type Study struct {
	Target   float64  `json:"target_utilization"`
	Steering Steering `json:"steering"`
	Without  Advice   `json:"without_steering"`
	With     Advice   `json:"with_steering"`
	// Saved is how much less capacity is added with steering.
	Saved twin.BitsPerSecond `json:"saved_bps"`
	// Cuts lists the failures that leave more traffic with no path than now, worst first. No upgrade helps there.
	Cuts []Cut `json:"cuts"`
	// Plans counts those that were tried. Complete is false if the search ran out of them, so that steering may save more.
	Plans    int      `json:"plans"`
	Complete bool     `json:"complete"`
	Warnings []string `json:"warnings"`
}

// Advice is the answer for one way to run the network.
type Advice struct {
	// Intact and AnyFailure are about the network before any upgrade.
	Intact     Growth    `json:"nothing_failed"`
	AnyFailure Growth    `json:"any_failure"`
	Upgrades   []Upgrade `json:"upgrades"`
	// Added counts each connection once, by the direction that gains more.
	Added twin.BitsPerSecond `json:"added_bps"`
	// Upgraded is the worst case once the upgrades are made.
	Upgraded Peak `json:"upgraded"`
	// UntilReplanned is the same before the new plan is in. Only Replan has it.
	UntilReplanned *Peak `json:"until_replanned,omitzero"`
	// Network has the upgrades, and under Hold the plan that they rely on.
	Network *twin.Snapshot `json:"-"`
}

// Peak is the busiest link, and the failure that makes it so.
type Peak struct {
	Utilization float64 `json:"peak_utilization"`
	Link        string  `json:"busiest_link"`
	Failure     Cause   `json:"failure"`
}

// Growth is how far all traffic can grow alike. 0.25 is a quarter more, and -0.25 says that it would have to fall by a quarter.
type Growth struct {
	Peak
	// ToTarget and ToFull are nil where no link has a load.
	ToTarget *float64 `json:"growth_to_target"`
	ToFull   *float64 `json:"growth_to_full"`
}

func growthOf(p Peak, target float64) Growth {
	if p.Utilization == 0 {
		return Growth{Peak: p}
	}
	return Growth{Peak: p, ToTarget: new(target/p.Utilization - 1), ToFull: new(1/p.Utilization - 1)}
}

// Advise studies a network. Any steering that it has is left out, so that both answers start from the IGP.
func Advise(ctx context.Context, given *twin.Snapshot, o Options) (*Study, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if err := given.Validate(); err != nil {
		return nil, err
	}
	s := given.WithoutSteering()
	igp, err := newSurvey(ctx, s)
	if err != nil {
		return nil, err
	}
	search := newSearch(s, o, igp)
	plain := solution{steps: search.ladder.needed(igp, o.Target)}
	plain.network = search.ladder.apply(plain.steps)
	if err := plain.network.Validate(); err != nil {
		return nil, whatif.Refusal("the upgrades take the network past a limit: " + err.Error())
	}
	study := &Study{Target: o.Target, Steering: o.Steering, Cuts: igp.cuts()}
	study.Without, err = search.advice(ctx, plain, igp.intactPeak(), igp.worstPeak())
	if err != nil {
		return nil, err
	}
	study.With, err = search.steered(ctx, plain)
	if err != nil {
		return nil, err
	}
	study.Saved = study.Without.Added - study.With.Added
	study.Plans, study.Complete = search.plans, !search.exhausted
	study.Warnings = slices.Concat(study.notes(given, igp, o), report.Stranded(s))
	if study.Warnings == nil {
		study.Warnings = []string{}
	}
	return study, nil
}

func (st *Study) notes(given *twin.Snapshot, igp *survey, o Options) (notes []string) {
	if len(given.Detours)+len(given.Routes) > 0 {
		notes = append(notes, "the upgrades and the growth are worked out without the network's own "+
			report.Steering(len(given.Detours), len(given.Routes)))
	}
	if igp.reconverged {
		notes = append(notes, "the baseline does not follow the metrics everywhere; where a failure breaks it, it is taken to")
	}
	if !st.Complete && !o.live {
		notes = append(notes, fmt.Sprintf("the search stopped after %s; its upgrades are enough, but with a higher --max-plans steering may save more",
			report.Count(st.Plans, "plan")))
	}
	return notes
}
