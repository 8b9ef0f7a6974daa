package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/base/sleep"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/journal"
)

// errNoTerm says that an order is for another leader, or for a later term.
var errNoTerm = fmt.Errorf("%w: it is starting, stopping or not elected", api.ErrNotLeading)

// Order implements api.Operator. A replica that does not lead, or that ceases to meanwhile, passes the order on.
func (s *Service) Order(ctx context.Context, order api.Order) (*controller.Decision, error) {
	if s.journal.etcd == nil {
		return s.obeyAlone(ctx, order)
	}
	order.Key = cmp.Or(order.Key, rand.Text())
	// The leader does not go through etcd, since a brake must hold even while that is slow or full.
	d, err := s.obey(ctx, order)
	if errors.Is(err, errNoTerm) {
		return s.passOn(ctx, order)
	}
	return d, err
}

// obeyAlone keeps a brake for a controller that is still starting, and may be about to send a plan. There is no other to pass it to.
func (s *Service) obeyAlone(ctx context.Context, order api.Order) (*controller.Decision, error) {
	const lookEvery = 10 * time.Millisecond
	deadline := time.Now().Add(s.orderPatience())
	for {
		var starting bool
		s.change(func() { starting = s.leading == nil })
		d, err := s.obey(ctx, order)
		keep := starting && errors.Is(err, errNoTerm) && controller.Verb(order.Verb).IsBrake() && time.Now().Before(deadline)
		if !keep || !sleep.For(ctx, lookEvery) {
			return d, err
		}
	}
}

// obey gives an order to this replica's controller.
func (s *Service) obey(ctx context.Context, order api.Order) (*controller.Decision, error) {
	var l *leadership
	s.change(func() { l = s.leading })
	if l == nil || !l.begin() {
		return nil, errNoTerm
	}
	defer l.orders.RUnlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	cycle, err := l.loop.Obey(ctx, controllerOrder(order))
	// Only the journal can tell a successor of the order. The key makes it safe to ask until that answers.
	for l.elected != nil && errors.Is(err, journal.ErrNoAnswer) && sleep.For(ctx, replicaPause/10) {
		cycle, err = l.loop.Obey(ctx, controllerOrder(order))
	}
	if err != nil && l.elected != nil {
		if causeOf(err) == "" {
			s.awaitHandover(ctx)
		}
		if l.over() {
			return nil, errNoTerm
		}
	}
	d := cycle.Decision
	if !cycle.Repeated {
		s.metrics.Decision(d)
	}
	if err != nil {
		s.options.Log.Warn("an operator's order failed", "order", order.Verb, "by", order.By, "id", order.ID, "error", err)
	} else if d != nil {
		s.options.Log.Info("an operator's order", "order", order.Verb, "id", d.ID, "outcome", d.Outcome, "by", order.By,
			"repeated", cycle.Repeated)
	}
	return d, err
}

// begin read-locks orders, unless the term is over.
func (l *leadership) begin() bool {
	if l.over() || !l.orders.TryRLock() {
		return false
	}
	if l.closed {
		l.orders.RUnlock()
		return false
	}
	return true
}

// close waits for the orders that have begun, and lets no other begin.
func (l *leadership) close() {
	l.orders.Lock()
	defer l.orders.Unlock()
	l.closed = true
}

// CarryOut gives an order to a controller.
func CarryOut(ctx context.Context, loop *controller.Controller, order api.Order) (*controller.Decision, error) {
	cycle, err := loop.Obey(ctx, controllerOrder(order))
	return cycle.Decision, err
}

func controllerOrder(order api.Order) controller.Order {
	return controller.Order{Verb: controller.Verb(order.Verb), ID: order.ID, Key: order.Key, By: order.By}
}
