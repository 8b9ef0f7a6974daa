package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/twin"
)

func delayOf(f journal.Fate) string {
	if f.Delay == nil {
		return "n/a"
	}
	return f.Delay.String()
}

// compareHarm puts first the flow whose loss rises most, to a tenth of a point, and then whose delay does.
func compareHarm(a, b journal.FlowEffect) int {
	loss := func(e journal.FlowEffect) float64 { return math.Round(1000 * (e.After.Loss - e.Before.Loss)) }
	delay := func(e journal.FlowEffect) twin.Seconds {
		if e.Before.Delay == nil || e.After.Delay == nil {
			return 0
		}
		return *e.After.Delay - *e.Before.Delay
	}
	return cmp.Or(cmp.Compare(loss(b), loss(a)), cmp.Compare(delay(b), delay(a)))
}

// reason pools the changes that relieve one link or set its weights.
type reason struct {
	link string
	journal.Why
}

func (r *reason) load() float64 { return cmp.Or(r.Relieves, new(journal.Relief)).Before }

// benefit says what is won on the link. It is empty for changes that have no link, or of which nothing else is said.
func (r *reason) benefit() string {
	switch relief := r.Relieves; {
	case r.link == "", relief == nil && len(r.Lose) == 0:
		return ""
	case relief == nil:
		return "the classes share it anew"
	case relief.After >= relief.Before:
		return "room for other traffic"
	case relief.After == 0:
		return "the link is emptied"
	case relief.Before > 1 && relief.After <= 1:
		return "the overload ends"
	case relief.Before > 1:
		return "the overload shrinks"
	}
	return "more headroom"
}

// relieved names a link, and the failure for which it is relieved if there is one.
func relieved(r *journal.Relief) string {
	if r.Failure == "" {
		return r.Link
	}
	return r.Link + " if " + r.Failure + " fails"
}

// poolReasons puts the busiest link first.
func poolReasons(changes []journal.Change) []*reason {
	var reasons []*reason
	byLink := make(map[string]*reason)
	for _, change := range changes {
		link := change.Link
		if change.Why.Relieves != nil {
			link = relieved(change.Why.Relieves)
		}
		r := byLink[link]
		if r == nil {
			r = &reason{link: link}
			byLink[link], reasons = r, append(reasons, r)
		}
		r.Relieves = cmp.Or(r.Relieves, change.Why.Relieves)
		r.Gain, r.Lose = append(r.Gain, change.Why.Gain...), append(r.Lose, change.Why.Lose...)
	}
	slices.SortStableFunc(reasons, func(a, b *reason) int { return cmp.Compare(b.load(), a.load()) })
	return reasons
}

// writeReasons gives each link once, with the flows that gain and lose most and have not been named yet.
func writeReasons(out *strings.Builder, changes []journal.Change, withClass bool) {
	g := grid{labels: 6}
	g.add("link", "utilisation", "flow", "", "delay", "loss")
	named := make(map[int]bool)
	reasons := poolReasons(changes)
	const fewLinks = 5
	each := 1
	if len(reasons) <= fewLinks {
		each = 2
	}
	for _, r := range reasons {
		link, load := cmp.Or(r.link, "-"), ""
		if r.Relieves != nil {
			load = percent(r.Relieves.Before) + " -> " + percent(r.Relieves.After)
		}
		list := func(verb string, flows []journal.FlowEffect) {
			shown := 0
			for _, e := range flows {
				if named[e.Flow] || shown == each {
					continue
				}
				flow := e.From + " to " + e.To
				if withClass {
					flow += ", " + e.Class
				}
				g.add(link, load, flow, verb, delayOf(e.Before)+" -> "+delayOf(e.After), percent(e.Before.Loss)+" -> "+percent(e.After.Loss))
				link, load, named[e.Flow], shown = "", "", true, shown+1
			}
		}
		slices.SortStableFunc(r.Lose, compareHarm)
		list("gains", r.Gain)
		// With no flow to show for it, the link's line would name only those that lose.
		if benefit := r.benefit(); link != "" && benefit != "" {
			g.add(link, load, benefit)
			link, load = "", ""
		}
		list("loses", r.Lose)
	}
	writeList(out, "Why: the links relieved or tuned, and the flows that gain and lose most", &g)
}
