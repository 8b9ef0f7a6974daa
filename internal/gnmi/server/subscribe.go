package server

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/base/reuse"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// session is one Subscribe call.
type session struct {
	server        *Server
	stream        *countedStream
	list          *gnmi.SubscriptionList
	subscriptions []*subscription
	writer        sampleWriter
}

type subscription struct {
	pattern datatree.Path
	// interval is 0 where every change is sent as it happens.
	interval time.Duration
	// onlyChanges holds back values that were sent before, until the heartbeat if there is one.
	onlyChanges bool
	heartbeat   time.Duration

	// selected has what the pattern selects from each of parts, but for routes.
	parts               []*Part
	selected            [][]Container
	sampled, sentInFull time.Time
	// repeats has the last sample of each of parts.
	repeats []repeat
}

// repeat is a part's sample. Settings are sampled as often as counters, so one that comes twice is kept encoded.
type repeat struct {
	part     *Part
	stamp    int64
	messages []*grpc.PreparedMsg
	// prefixes are by container, and outlast the part.
	prefixes []encodedPrefix
}

// look selects from a view. It returns what the parts that are gone held, what the new ones hold, and the oldest stamp of those that matter.
// Of routes, it returns only those that have changed since the last look.
func (s *subscription) look(now *view) (before, after []Container, stamp int64) {
	var space [12][]Container
	parts, selected := s.parts, append(space[:0], s.selected...)
	s.parts, s.selected, s.sampled, stamp = now.parts, reuse.Zeroed(s.selected, len(now.parts)), now.time, now.time.UnixNano()
	var routes []Container
	for i, part := range now.parts {
		if at := slices.Index(parts, part); at >= 0 {
			s.selected[i], selected[at] = selected[at], nil
			continue
		}
		s.selected[i] = part.selectData(s.pattern)
		var oldRoutes, newRoutes []Container
		if i < len(parts) && s.onlyChanges {
			oldRoutes, newRoutes = differing(parts[i].routeList(), part.routeList(), s.pattern)
			routes = append(routes, oldRoutes...)
			after = append(append(after, s.selected[i]...), newRoutes...)
		} else if s.onlyChanges && parts != nil {
			after = append(after, part.selection(s.pattern)...)
		}
		mattered := len(oldRoutes)+len(newRoutes)+len(s.selected[i]) > 0 || i < len(selected) && len(selected[i]) > 0
		if part != nil && mattered {
			stamp = min(stamp, now.stamp(part))
		}
	}
	if s.onlyChanges {
		before = append(slices.Concat(selected...), routes...)
	}
	return before, after, stamp
}

// Subscribe implements gNMI. Intervals run on the clock of what is published.
func (s *Server) Subscribe(stream gnmi.GNMI_SubscribeServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	call := &session{server: s, stream: &countedStream{GNMI_SubscribeServer: stream}, list: request.GetSubscribe()}
	if err := call.parse(); err != nil {
		return err
	}
	s.open.Store(call.stream, nil)
	defer s.open.Delete(call.stream)
	now := s.latest.Load()
	if err := call.sync(now); err != nil {
		return err
	}
	switch call.list.GetMode() {
	case gnmi.SubscriptionList_ONCE:
		return nil
	case gnmi.SubscriptionList_POLL:
		return call.answerPolls()
	default:
		return call.follow(now)
	}
}

func (s *session) parse() error {
	if len(s.list.GetSubscription()) == 0 {
		return status.Error(codes.InvalidArgument, "the first request must list at least one subscription")
	}
	step := s.server.Step
	for _, asked := range s.list.GetSubscription() {
		pattern, err := s.server.resolve(s.list.GetPrefix(), asked.GetPath())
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
	return s.server.checkEncoding(s.list.GetEncoding())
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
		sub.look(now)
		if s.list.GetUpdatesOnly() {
			sub.sentInFull = now.time
		} else if err := s.sendAll(now, sub); err != nil {
			return err
		}
		if sub.onlyChanges {
			// It is seldom sent in full again, and may be a whole forwarding table.
			sub.repeats = nil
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
		if err := s.sync(s.server.latest.Load()); err != nil {
			return err
		}
	}
}

// follow streams until the client leaves. A slow client skips views, never falls behind.
func (s *session) follow(now *view) error {
	for {
		s.stream.finished.Store(now)
		select {
		case <-s.stream.Context().Done():
			return nil
		case <-now.replaced:
		}
		now = s.server.latest.Load()
		if err := s.update(now); err != nil {
			return err
		}
	}
}

// update puts all changes in one notification, so that no client sees half a route, and the samples after it.
func (s *session) update(now *view) error {
	// Steps in real time are uneven, so the nearest one counts.
	due := func(last time.Time, every time.Duration) bool {
		return every == 0 || now.time.Sub(last) >= every-s.server.Step/2
	}
	changes := &gnmi.Notification{Timestamp: now.time.UnixNano(), Prefix: echo(s.list.GetPrefix(), nil)}
	var inFull []*subscription
	for _, sub := range s.subscriptions {
		if !due(sub.sampled, sub.interval) {
			continue
		}
		if before, after, stamp := sub.look(now); sub.onlyChanges {
			changes.Timestamp = min(changes.Timestamp, stamp)
			s.addDifference(changes, before, after, sub)
		}
		if !sub.onlyChanges || sub.heartbeat > 0 && due(sub.sentInFull, sub.heartbeat) {
			inFull = append(inFull, sub)
		}
	}
	if len(changes.Delete)+len(changes.Update) > 0 {
		if err := s.send(changes); err != nil {
			return err
		}
	}
	for _, sub := range inFull {
		if err := s.sendAll(now, sub); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) sendAll(now *view, sub *subscription) error {
	sub.sentInFull = now.time
	if len(sub.repeats) != len(sub.parts) {
		sub.repeats = make([]repeat, len(sub.parts))
	}
	for i, data := range sub.selected {
		if len(data) == 0 {
			sub.repeats[i] = repeat{}
		} else if err := s.sendPart(data, repeat{part: sub.parts[i], stamp: now.stamp(sub.parts[i])}, &sub.repeats[i]); err != nil {
			return err
		}
		var prefix encodedPrefix
		for c := range sub.parts[i].routeList().selection(sub.pattern) {
			if err := s.sendContainer(c, &prefix, now.stamp(sub.parts[i]), s.stream.SendMsg); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) sendPart(data []Container, sample repeat, last *repeat) error {
	send := s.stream.SendMsg
	if last.part != sample.part || last.stamp != sample.stamp {
		sample.prefixes = last.prefixes
		*last = sample
	} else {
		send = func(response any) error {
			message := new(grpc.PreparedMsg)
			last.messages = append(last.messages, message)
			return message.Encode(s.stream, response)
		}
	}
	if last.messages == nil {
		last.prefixes = reuse.Resized(last.prefixes, len(data))
		for i, c := range data {
			if err := s.sendContainer(c, &last.prefixes[i], sample.stamp, send); err != nil {
				return err
			}
		}
	}
	for _, message := range last.messages {
		if err := s.stream.SendMsg(message); err != nil {
			return err
		}
	}
	return nil
}

// sendContainer takes one notification, or more if its leaves have stamps of their own.
func (s *session) sendContainer(c Container, prefix *encodedPrefix, stamp int64, send func(any) error) error {
	if native := s.server.Native; native != nil {
		return send(response(&gnmi.Notification{Timestamp: stamp, Prefix: echo(s.list.GetPrefix(), nil), Update: native.updates([]Container{c}, len(c.Path))}))
	}
	if err := prefix.follow(s.list.GetPrefix(), c.Path); err != nil {
		return err
	}
	first := 0
	for i, l := range c.Leaves {
		if i+1 < len(c.Leaves) && c.Leaves[i+1].changed == l.changed {
			continue
		}
		message, err := s.writer.write(cmp.Or(l.changed, stamp), prefix, c.Leaves[first:i+1], s.encoding())
		if err == nil {
			err = send(message)
		}
		if first = i + 1; err != nil {
			return err
		}
	}
	return nil
}

func (s *session) addDifference(to *gnmi.Notification, before, after []Container, sub *subscription) {
	changed, gone := Difference(before, after)
	if s.server.Native != nil {
		s.server.Native.addDifference(to, changed, gone, sub)
		return
	}
	for _, p := range gone {
		to.Delete = append(to.Delete, p.Path.Proto())
	}
	for _, p := range changed {
		to.Update = append(to.Update, &gnmi.Update{Path: p.Path.Proto(), Val: p.encode(s.encoding())})
	}
}

func (s *session) send(notification *gnmi.Notification) error {
	return s.stream.Send(response(notification))
}

func response(notification *gnmi.Notification) *gnmi.SubscribeResponse {
	return &gnmi.SubscribeResponse{Response: &gnmi.SubscribeResponse_Update{Update: notification}}
}
