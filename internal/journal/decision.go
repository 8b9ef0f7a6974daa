package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/twinroute/twinroute/twin"
)

// DecisionID counts decisions from 1.
type DecisionID uint64

// Kind says what a decision is for.
type Kind string

// The kinds.
const (
	KindPlan   Kind = "plan"
	KindRepair Kind = "repair"
	KindDrain  Kind = "drain"
	// KindDrift puts back what a device has lost or gained.
	KindDrift    Kind = "drift"
	KindRollback Kind = "rollback"
	// KindRecovery finishes or undoes a plan that was interrupted.
	KindRecovery   Kind = "recovery"
	KindWithdrawal Kind = "withdrawal"
	KindPause      Kind = "pause"
	KindResume     Kind = "resume"
	// KindCalibration takes up fitted links or a fine-tuned model. It sends nothing.
	KindCalibration Kind = "calibration"
	// KindUnknown stands in a list for an entry that is Damaged.
	KindUnknown Kind = "unknown"
)

// Outcome says what became of a decision.
type Outcome string

// The outcomes.
const (
	// Proposed is a dry run's.
	Proposed Outcome = "proposed"
	Refused  Outcome = "refused"
	Waiting  Outcome = "waiting"
	Expired  Outcome = "expired"
	Rejected Outcome = "rejected"
	Applying Outcome = "applying"
	// Interrupted was being applied when the controller stopped, or was told to.
	Interrupted Outcome = "interrupted"
	Failed      Outcome = "failed"
	// Applied has been read back, and Verified then kept its promise. Missed did not, but did no harm.
	Applied    Outcome = "applied"
	Verified   Outcome = "verified"
	Missed     Outcome = "missed"
	RolledBack Outcome = "rolled-back"
	// Damaged is never stored. It stands in a list for an entry that cannot be read.
	Damaged Outcome = "damaged"
)

// Guard names a reason to refuse a decision.
type Guard string

// The guards.
const (
	GuardTelemetry    Guard = "telemetry"
	GuardTopology     Guard = "topology"
	GuardDisagreement Guard = "disagreement"
	GuardModelRange   Guard = "model-range"
	GuardRate         Guard = "changes-per-hour"
	GuardFreeze       Guard = "freeze"
	GuardCanary       Guard = "canary"
	GuardPaused       Guard = "paused"
	GuardWithdrawn    Guard = "withdrawn"
	GuardJournal      Guard = "journal"
	// GuardCheck is the last look at the devices before anything is sent.
	GuardCheck Guard = "check"
)

// Decision is one entry of the journal.
type Decision struct {
	Version int        `json:"version"`
	ID      DecisionID `json:"id"`
	Time    time.Time  `json:"time"`
	Kind    Kind       `json:"kind"`
	Outcome Outcome    `json:"outcome"`
	// Reason says what it is for, and Note why it came out as it did.
	Reason string `json:"reason,omitzero"`
	Note   string `json:"note,omitzero"`
	// Guard refused it, or in a dry run would have.
	Guard Guard `json:"guard,omitzero"`
	// Cause is why it missed its promise.
	Cause Cause `json:"cause,omitzero"`
	// Repeats counts the later cycles that came to the same, until Last.
	Repeats int       `json:"repeats,omitzero"`
	Last    time.Time `json:"last,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Sent is when its rollout began, which may be long after a plan was made.
	Sent time.Time `json:"sent,omitzero"`
	// Order is the one that made the decision, or that approved or rejected it. It is nil if the controller acted by itself.
	Order *Order `json:"order,omitzero"`
	// Of is the decision that a rollback or a recovery deals with.
	Of      DecisionID `json:"of,omitzero"`
	Changes []Change   `json:"changes,omitzero"`
	// ReplacesUnsafe marks a plan that takes out what a single failure would make loop. Only an operator rolls it back.
	ReplacesUnsafe bool `json:"replaces_unsafe,omitzero"`
	// Exposures and Warnings are the plan's: what to weigh before approving it.
	Exposures []Exposure `json:"exposures,omitempty"`
	Warnings  []string   `json:"warnings,omitempty"`
	// Waves has the devices of each wave, each written down before it was sent.
	Waves [][]string `json:"waves,omitzero"`

	Before         *Figures  `json:"before,omitzero"`
	After          *Figures  `json:"after,omitzero"`
	MeasuredBefore *Measured `json:"measured_before,omitzero"`
	MeasuredAfter  *Measured `json:"measured_after,omitzero"`
	// Room is the growth that After allows for, and EvenSplits the nodes that were taken to ignore weights.
	Room       *Room    `json:"room,omitzero"`
	EvenSplits []string `json:"even_splits,omitzero"`
	// Down lists the links that were down, and Unsteered the destinations that no plan could change.
	Down      []string `json:"down,omitzero"`
	Unsteered []string `json:"unsteered,omitzero"`
	// Unreachable lists the nodes whose devices did not answer.
	Unreachable []string `json:"unreachable,omitzero"`

	// InForce says that the devices still hold some of a plan's changes. Undo is all that its rollback would do.
	// Neither is stored with the decision: both follow from the state at the time of reading.
	InForce bool   `json:"in_force,omitzero"`
	Undo    []Edit `json:"undo,omitzero"`
}

// Began is when the decision's rollout began, or else when it was made.
func (d *Decision) Began() time.Time { return cmp.Or(d.Sent, d.Time) }

// SetChanges also raises the decision's version, if they need that.
func (d *Decision) SetChanges(changes []Change) {
	d.Changes = changes
	if slices.ContainsFunc(changes, func(c Change) bool { return c.Kind == DetourKind }) {
		d.Version = detourVersion
	}
}

// Edits returns the decision's changes without their figures and reasons.
func (d *Decision) Edits() []Edit {
	edits := make([]Edit, len(d.Changes))
	for i := range d.Changes {
		edits[i] = d.Changes[i].edit()
	}
	return edits
}

// Plan returns the changes that take a snapshot to where the decision leads. They carry no forecast and no reasons.
func (d *Decision) Plan(s *twin.Snapshot) (*twin.Plan, error) { return PlanFor(s, d.Edits()) }

// SameChanges reports whether two lists of changes lead to the same routes, detours and weights.
func SameChanges(a, b []Change) bool {
	return slices.EqualFunc(a, b, func(x, y Change) bool {
		p, q := x.edit(), y.edit()
		return p.Place == q.Place && p.To.Equal(q.To)
	})
}

// DownLinks names the links that are down.
func DownLinks(s *twin.Snapshot) (names []string) {
	for i := range s.Links {
		if s.Links[i].Down {
			names = append(names, s.Links[i].Name)
		}
	}
	return names
}
