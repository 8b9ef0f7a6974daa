package journal

import (
	"strings"
	"time"
)

// Order says who gave an order, and when the controller took it up.
type Order struct {
	Verb string `json:"verb"`
	// By is empty if a program gave no name.
	By   string    `json:"by,omitzero"`
	Time time.Time `json:"time"`
}

// Who may be asked of nil.
func (o *Order) Who() string {
	if o == nil || o.By == "" {
		return "an operator"
	}
	return o.By
}

// UndoneBy is such as "rolled back by noc". It is empty unless an operator rejected the decision or rolled it back.
func (d *Decision) UndoneBy() string {
	if d.Outcome != Rejected && d.Outcome != RolledBack || !strings.HasPrefix(d.Note, "by ") {
		return ""
	}
	return strings.ReplaceAll(string(d.Outcome), "-", " ") + " " + d.Note
}

// Brake is the latest order that holds plans back: a pause, a withdrawal, or a rollback that paused.
type Brake struct {
	Decision DecisionID `json:"decision"`
	Order
}
