package journal

import "time"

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

// Brake is the latest order that holds plans back: a pause, a withdrawal, or a rollback that paused.
type Brake struct {
	Decision DecisionID `json:"decision"`
	Order
}
