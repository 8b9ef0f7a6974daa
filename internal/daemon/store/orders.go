package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/twinroute/twinroute/internal/journal"
)

// orderLife is how long etcd keeps an order, and its answer. It is longer than the API waits for one.
const orderLife = 20 * time.Minute

// Order is an operator's order on its way from any replica to whichever leads.
type Order struct {
	Key  string             `json:"key"`
	Verb string             `json:"verb"`
	ID   journal.DecisionID `json:"id,omitzero"`
	// By names who gave it.
	By string `json:"by,omitzero"`
	// Expires is when it is too late for a leader to take it. Taken says that one has.
	Expires time.Time `json:"expires"`
	Taken   bool      `json:"taken,omitzero"`
	// Answer is nil until a leader has given one.
	Answer *Answer `json:"answer,omitzero"`

	// revision and lease are those of its key, when it was read.
	revision int64
	lease    clientv3.LeaseID
}

// Answer is what came of an order.
type Answer struct {
	Decision journal.DecisionID `json:"decision,omitzero"`
	Error    string             `json:"error,omitzero"`
	// Cause names the kind of error, if it is one that callers tell apart.
	Cause string `json:"cause,omitzero"`
}

func (e *Etcd) orderKey(key string) string  { return e.prefix + ordersPath + key }
func (e *Etcd) answerKey(key string) string { return e.prefix + answersPath + key }

func decodeOrder(kv *mvccpb.KeyValue) (*Order, error) {
	o := &Order{revision: kv.ModRevision, lease: clientv3.LeaseID(kv.Lease)}
	if err := json.Unmarshal(kv.Value, o); err != nil {
		return nil, fmt.Errorf("%s: %w: %w", kv.Key, ErrDamaged, err)
	}
	return o, nil
}

// Post leaves an order for the leader, unless one with its key is there already or has been answered.
func (e *Etcd) Post(ctx context.Context, o Order) error {
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	grant, err := e.grant(ctx, orderLife)
	if err != nil {
		return e.explain(err)
	}
	absent := func(key string) clientv3.Cmp { return clientv3.Compare(clientv3.CreateRevision(key), "=", 0) }
	_, err = e.commit(ctx, []clientv3.Cmp{absent(e.orderKey(o.Key)), absent(e.answerKey(o.Key))},
		[]clientv3.Op{clientv3.OpPut(e.orderKey(o.Key), string(text), clientv3.WithLease(grant.ID))})
	return e.explain(err)
}

// Order returns the one with a key, answered or not, or nil.
func (e *Etcd) Order(ctx context.Context, key string) (*Order, error) {
	// An order moves from the first of these to the second, so it cannot be missed.
	for _, place := range []string{e.orderKey(key), e.answerKey(key)} {
		found, err := e.read(ctx, place)
		if err != nil {
			return nil, e.explain(err)
		}
		if len(found.Kvs) > 0 {
			o, err := decodeOrder(found.Kvs[0])
			return o, e.explain(err)
		}
	}
	return nil, nil
}

// Orders lists those that have no answer, the oldest first. It passes over any that cannot be read, which then lapse.
func (e *Etcd) Orders(ctx context.Context) (orders []*Order, _ error) {
	reply, err := e.read(ctx, e.prefix+ordersPath, clientv3.WithPrefix(), oldestFirst)
	if err != nil {
		return nil, e.explain(err)
	}
	for _, kv := range reply.Kvs {
		if o, err := decodeOrder(kv); err == nil {
			orders = append(orders, o)
		}
	}
	return orders, nil
}

// WatchOrders signals when Orders may have changed.
func (e *Etcd) WatchOrders(ctx context.Context) (_ <-chan struct{}, stop func()) {
	return e.watch(ctx, e.prefix+ordersPath)
}

// WatchAnswer signals when an order may have been answered, and each second.
func (e *Etcd) WatchAnswer(ctx context.Context, key string) (_ <-chan struct{}, stop func()) {
	return e.watch(ctx, e.answerKey(key))
}

func (e *Etcd) unchanged(o *Order) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(e.orderKey(o.Key)), "=", o.revision)
}

// Drop removes an order, unless a leader has taken or answered it since it was read.
func (e *Etcd) Drop(ctx context.Context, o *Order) error {
	_, err := e.commit(ctx, []clientv3.Cmp{e.unchanged(o)}, []clientv3.Op{clientv3.OpDelete(e.orderKey(o.Key))})
	return e.explain(err)
}

// Take keeps an order's sender from dropping it. It reports false if the order has changed since it was read.
func (t *Term) Take(ctx context.Context, o *Order) (bool, error) {
	e, taken := t.etcd, *o
	taken.Taken = true
	text, err := json.Marshal(taken)
	if err != nil {
		return false, err
	}
	reply, err := e.commit(ctx, []clientv3.Cmp{t.fence.holds, e.unchanged(o)},
		[]clientv3.Op{clientv3.OpPut(e.orderKey(o.Key), string(text), clientv3.WithLease(o.lease))})
	return err == nil && reply.Succeeded, e.explain(err)
}

// Answer ends an order. Once the term is over it does nothing, and the order is the successor's.
func (t *Term) Answer(o *Order, answer Answer) error {
	e, answered := t.etcd, *o
	answered.Answer = &answer
	text, err := json.Marshal(answered)
	if err != nil {
		return err
	}
	same := clientv3.Compare(clientv3.LeaseValue(e.orderKey(o.Key)), "=", o.lease)
	_, err = e.commit(t.held, []clientv3.Cmp{t.fence.holds, same},
		[]clientv3.Op{clientv3.OpDelete(e.orderKey(o.Key)), clientv3.OpPut(e.answerKey(o.Key), string(text), clientv3.WithLease(o.lease))})
	return e.explain(err)
}
