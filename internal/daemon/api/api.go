// Package api serves a controller's state and takes operators' orders over HTTP, and has the client that the commands use.
package api

import (
	"context"
	"errors"
	"net/netip"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/twin"
)

// Operator is all that an operator can ask of a controller, whether that is here, far away or stopped.
type Operator interface {
	Status(context.Context) (*Status, error)
	// History returns the latest decisions, the oldest of them first.
	History(ctx context.Context, limit int) ([]*controller.Decision, error)
	Decision(context.Context, controller.DecisionID) (*controller.Decision, error)
	Snapshot(context.Context, controller.DecisionID) (*twin.Snapshot, error)
	Replay(context.Context, controller.DecisionID) (*Replay, error)
	// Order may return a decision with its error, if something was tried.
	Order(context.Context, Order) (*controller.Decision, error)
}

// MaxHistory is the most decisions that one request may ask for.
const MaxHistory = 10_000

// ErrNotLeading marks an order to a controller that cannot take it, though another might.
var ErrNotLeading = errors.New("this controller is not in charge")

// Role is a controller's part among its replicas.
type Role string

// The roles. A controller with no replicas leads.
const (
	Leader   Role = "leader"
	Follower Role = "follower"
	Starting Role = "starting"
	// Stopped is for a status that was read from the store.
	Stopped Role = "stopped"
)

// Status is how a controller and its devices are.
type Status struct {
	Role Role `json:"role"`
	// Ready says that it has ended a cycle, or stands by and knows who leads.
	Ready bool `json:"ready"`
	// Replica and Leader are empty without replicas.
	Replica string `json:"replica,omitzero"`
	Leader  string `json:"leader,omitzero"`
	// Store says where the journal is.
	Store string `json:"store"`
	controller.Status
	Devices []Device `json:"devices,omitzero"`
	// ReloadError is why the last reload was refused. RestartNeeded has the keys that a reload could not change.
	ReloadError   string   `json:"reload_error,omitzero"`
	RestartNeeded []string `json:"restart_needed,omitzero"`
}

// Device says whether a device was streaming at the end of the last cycle.
type Device struct {
	Node  string `json:"node"`
	Up    bool   `json:"up"`
	Error string `json:"error,omitzero"`
	// MissingPrefixes are those that its routing daemon has and its kernel lacks.
	MissingPrefixes []netip.Prefix `json:"missing_prefixes,omitzero"`
	// FlowRecords is nil unless they are listened for, and the device has an edge port.
	FlowRecords *FlowRecords `json:"flow_records,omitzero"`
}

// FlowRecords says what a device has sent since this replica took charge.
type FlowRecords struct {
	// Arriving says that a datagram came in the last two minutes.
	Arriving bool `json:"arriving"`
	// Counted is the records of traffic that entered at an edge port, and Damaged the datagrams that could not be read.
	Counted uint64 `json:"counted"`
	Damaged uint64 `json:"damaged"`
}

// Replay is a past decision, and what today's models and settings make of its snapshot.
type Replay struct {
	Decision *controller.Decision `json:"decision"`
	// Same says that the changes are those that were recorded.
	Same    bool                `json:"same"`
	Reason  string              `json:"reason"`
	Changes []controller.Change `json:"changes"`
	Before  controller.Figures  `json:"before"`
	After   controller.Figures  `json:"after"`
}

// Verb is what an order asks for.
type Verb string

// The verbs.
const (
	Approve  Verb = "approve"
	Reject   Verb = "reject"
	Rollback Verb = "rollback"
	Withdraw Verb = "withdraw"
	Pause    Verb = "pause"
	Resume   Verb = "resume"
)

// Order is a verb, and the decision that it is about, if any. A rollback with none undoes the last plan.
// A resume may name the pause or the withdrawal that it ends.
type Order struct {
	Verb Verb
	ID   controller.DecisionID
	// Key, if set, makes it safe to give the order again, to any replica.
	Key string
	// By names who gives it. A server goes by the token, and so a Client does not send this.
	By string
}

// problem is the body of every answer that is not a success.
type problem struct {
	Error    string               `json:"error"`
	Decision *controller.Decision `json:"decision,omitzero"`
}

// History is a list of decisions, the oldest first.
type History struct {
	Decisions []*controller.Decision `json:"decisions"`
	// Changes counts each decision's changes, in a brief list, which leaves them out.
	Changes []int `json:"changes,omitzero"`
}
