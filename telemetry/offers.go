package telemetry

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/internal/device/fleet"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// topic is what one stream is about.
type topic struct {
	name Topic
	// main marks the stream that a device cannot do without.
	main bool
	// needsTable says that nothing is steered while the table is refused.
	needsTable bool
	// watched and table are asked for on change where the device allows, and table may be refused.
	watched, table, sampled []datatree.Path
	rules                   datatree.Rules
	// counters picks out what must have a new sample for the stream to be fresh. It adds them to empty readings.
	counters func(readings, *datatree.Node) readings
	// growing says that counters come and go with our own changes, so that a new one is not waited for.
	growing bool
	// moved, if set, hears of what may be a change of forwarding, with its timestamp.
	moved func(stamp int64)
}

// pathPool lets devices share the paths that they have in common, which would take as much memory as their counters.
type pathPool map[string]datatree.Path

func (p pathPool) share(t *topic) {
	for _, paths := range []*[]datatree.Path{&t.watched, &t.table, &t.sampled} {
		*paths = slices.Clone(*paths)
		for i, path := range *paths {
			name := path.String()
			if p[name] == nil {
				p[name] = path
			}
			(*paths)[i] = p[name]
		}
	}
}

// offer is one way to ask for a topic.
type offer struct {
	encoding gnmi.Encoding
	// interval 0 leaves it to the device.
	interval                   time.Duration
	table                      bool
	sampleTable, sampleWatched bool
}

// offers lists the ways to ask, the best first.
func (t *topic) offers(encodings []gnmi.Encoding, interval time.Duration) []offer {
	shapes := []offer{{}}
	if len(t.watched) > 0 {
		shapes = append(shapes, offer{sampleWatched: true})
	}
	if len(t.table) > 0 {
		shapes = append([]offer{{table: true}, {table: true, sampleTable: true}, {table: true, sampleTable: true, sampleWatched: true}}, shapes...)
	}
	var offers []offer
	for _, o := range shapes {
		for _, o.interval = range slices.Compact([]time.Duration{interval, 0}) {
			for _, o.encoding = range encodings {
				offers = append(offers, o)
			}
		}
	}
	return offers
}

// request also returns the paths whose entries must age out, since a sample need not say what was deleted.
func (t *topic) request(prefix *gnmi.Path, o offer) (request *gnmi.SubscribeRequest, ageing []datatree.Path) {
	list := &gnmi.SubscriptionList{Prefix: prefix, Mode: gnmi.SubscriptionList_STREAM, Encoding: o.encoding}
	add := func(paths []datatree.Path, sample bool) {
		for _, path := range paths {
			subscription := &gnmi.Subscription{Path: path.Proto(), Mode: gnmi.SubscriptionMode_ON_CHANGE}
			if sample {
				subscription.Mode, subscription.SampleInterval, ageing = gnmi.SubscriptionMode_SAMPLE, uint64(o.interval), append(ageing, path)
			}
			list.Subscription = append(list.Subscription, subscription)
		}
	}
	add(t.watched, o.sampleWatched)
	if o.table {
		add(t.table, o.sampleTable)
	}
	add(t.sampled, true)
	return &gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: list}}, ageing
}

// agreement is the offer that a device's main stream settled on. The others start from it.
type agreement struct {
	reached chan struct{}
	mu      sync.Mutex
	offer   *offer
}

func newAgreement() *agreement { return &agreement{reached: make(chan struct{})} }

func (a *agreement) reach(o offer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.offer == nil {
		close(a.reached)
	}
	a.offer = &o
}

func (a *agreement) last() *offer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.offer
}

// offers waits, on an optional stream, until the main one has been accepted.
func (s *stream) offers(ctx context.Context) []offer {
	if s.main {
		return s.topic.offers(s.encodings(ctx), s.config.SampleInterval)
	}
	select {
	case <-ctx.Done():
		return nil
	case <-s.agreed.reached:
	}
	agreed := s.agreed.last()
	return s.topic.offers([]gnmi.Encoding{agreed.encoding}, agreed.interval)
}

// encodings puts the one that worked last first, and then those that the device lists. Its list may be wrong either way.
func (s *stream) encodings(ctx context.Context) []gnmi.Encoding {
	var preferred []gnmi.Encoding
	if agreed := s.agreed.last(); agreed != nil {
		preferred = append(preferred, agreed.encoding)
	} else if s.member.Dialect.Traits().NoGet {
		// Such a device lists the encodings of its configuration, and streams only this one.
		preferred = append(preferred, gnmi.Encoding_PROTO)
	} else {
		ctx, cancel := context.WithTimeout(ctx, s.syncTimeout())
		defer cancel()
		capabilities, _ := s.member.Subscriber().Capabilities(ctx, new(gnmi.CapabilityRequest))
		preferred = capabilities.GetSupportedEncodings()
	}
	var first, rest []gnmi.Encoding
	for _, encoding := range fleet.Encodings {
		if slices.Contains(preferred, encoding) {
			first = append(first, encoding)
		} else {
			rest = append(rest, encoding)
		}
	}
	return append(first, rest...)
}
