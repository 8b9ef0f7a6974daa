package lab

import (
	"errors"
	"io"
	"math"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/datatree"
)

// session is one Subscribe call.
type session struct {
	device        *device
	stream        gnmi.GNMI_SubscribeServer
	list          *gnmi.SubscriptionList
	subscriptions []*subscription
}

type subscription struct {
	pattern datatree.Path
	// interval is 0 where every change is sent as it happens.
	interval time.Duration
	// onlyChanges holds back values that were sent before, until the heartbeat if there is one.
	onlyChanges bool
	heartbeat   time.Duration

	sent                []container
	sampled, sentInFull time.Time
}

// Subscribe implements gNMI. Intervals run on the lab's clock.
func (d *device) Subscribe(stream gnmi.GNMI_SubscribeServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	s := &session{device: d, stream: stream, list: request.GetSubscribe()}
	if err := s.parse(); err != nil {
		return err
	}
	now := d.latest.Load()
	if err := s.sync(now); err != nil {
		return err
	}
	switch s.list.GetMode() {
	case gnmi.SubscriptionList_ONCE:
		return nil
	case gnmi.SubscriptionList_POLL:
		return s.answerPolls()
	default:
		return s.follow(now)
	}
}

func (s *session) parse() error {
	if len(s.list.GetSubscription()) == 0 {
		return status.Error(codes.InvalidArgument, "the first request must list at least one subscription")
	}
	step := s.device.lab.options.Step
	for _, asked := range s.list.GetSubscription() {
		pattern, err := resolve(s.list.GetPrefix(), asked.GetPath())
		if err != nil {
			return err
		}
		sub := &subscription{pattern: pattern, onlyChanges: true, heartbeat: nanoseconds(asked.GetHeartbeatInterval())}
		if s.list.GetMode() == gnmi.SubscriptionList_STREAM && asked.GetMode() == gnmi.SubscriptionMode_SAMPLE {
			interval := nanoseconds(asked.GetSampleInterval())
			if interval > 0 && interval < step {
				return status.Errorf(codes.InvalidArgument, "sample interval %v: the shortest is %v", interval, step)
			}
			sub.interval, sub.onlyChanges = max(interval, step), asked.GetSuppressRedundant()
		}
		s.subscriptions = append(s.subscriptions, sub)
	}
	return checkEncoding(s.list.GetEncoding())
}

// encoding gives scalars in place of plain JSON, which is what a client that names no encoding asks for.
func (s *session) encoding() gnmi.Encoding {
	if s.list.GetEncoding() == gnmi.Encoding_JSON {
		return gnmi.Encoding_PROTO
	}
	return s.list.GetEncoding()
}

func nanoseconds(n uint64) time.Duration { return time.Duration(min(n, math.MaxInt64)) }

// sync sends everything, and then says so.
func (s *session) sync(now *view) error {
	for _, sub := range s.subscriptions {
		sub.sent, sub.sampled, sub.sentInFull = selectData(now.data(), sub.pattern), now.time, now.time
		if s.list.GetUpdatesOnly() {
			continue
		}
		if err := s.sendAll(now, sub.sent); err != nil {
			return err
		}
	}
	return s.stream.Send(&gnmi.SubscribeResponse{Response: &gnmi.SubscribeResponse_SyncResponse{SyncResponse: true}})
}

func (s *session) answerPolls() error {
	for {
		request, err := s.stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if request.GetPoll() == nil {
			return status.Error(codes.InvalidArgument, "only polls may follow a POLL subscription")
		}
		if err := s.sync(s.device.latest.Load()); err != nil {
			return err
		}
	}
}

// follow streams until the client leaves. A slow client skips views, never falls behind.
func (s *session) follow(now *view) error {
	for {
		select {
		case <-s.stream.Context().Done():
			return nil
		case <-now.replaced:
		}
		now = s.device.latest.Load()
		for _, sub := range s.subscriptions {
			if err := s.update(now, sub); err != nil {
				return err
			}
		}
	}
}

func (s *session) update(now *view, sub *subscription) error {
	// Steps in real time are uneven, so the nearest one counts.
	due := func(last time.Time, every time.Duration) bool {
		return now.time.Sub(last) >= every-s.device.lab.options.Step/2
	}
	if !due(sub.sampled, sub.interval) {
		return nil
	}
	before := sub.sent
	sub.sent, sub.sampled = selectData(now.data(), sub.pattern), now.time
	if !sub.onlyChanges {
		return s.sendAll(now, sub.sent)
	}
	if err := s.sendDifference(now, before, sub.sent); err != nil {
		return err
	}
	if sub.heartbeat > 0 && due(sub.sentInFull, sub.heartbeat) {
		sub.sentInFull = now.time
		return s.sendAll(now, sub.sent)
	}
	return nil
}

func (s *session) sendAll(now *view, data []container) error {
	for _, c := range data {
		notification := &gnmi.Notification{Timestamp: now.time.UnixNano(), Prefix: echo(s.list.GetPrefix(), c.path)}
		for _, l := range c.leaves {
			notification.Update = append(notification.Update, &gnmi.Update{Path: root.To(l.name).Proto(), Val: l.encode(s.encoding())})
		}
		if err := s.send(notification); err != nil {
			return err
		}
	}
	return nil
}

// sendDifference uses one notification, so that no client sees half a route.
func (s *session) sendDifference(now *view, before, after []container) error {
	changed, gone := difference(before, after)
	if len(changed)+len(gone) == 0 {
		return nil
	}
	notification := &gnmi.Notification{Timestamp: now.time.UnixNano(), Prefix: echo(s.list.GetPrefix(), nil)}
	for _, p := range gone {
		notification.Delete = append(notification.Delete, p.path.Proto())
	}
	for _, p := range changed {
		notification.Update = append(notification.Update, &gnmi.Update{Path: p.path.Proto(), Val: p.encode(s.encoding())})
	}
	return s.send(notification)
}

func (s *session) send(notification *gnmi.Notification) error {
	return s.stream.Send(&gnmi.SubscribeResponse{Response: &gnmi.SubscribeResponse_Update{Update: notification}})
}
