package twin

import (
	"slices"
	"time"
)

func (v *validator) link(l *Link) {
	v.isNode("from", l.From)
	v.isNode("to", l.To)
	v.positive("capacity_bps", float64(l.Capacity))
	v.between("members", float64(l.Members), 0, maxMembers)
	each(v, "risks", l.Risks, v.risk)
	v.notNegative("delay_s", float64(l.Delay))
	v.notNegative("processing_s", float64(l.Processing))
	v.notNegative("burst_bytes", float64(l.BurstBytes))
	v.positive("metric", float64(l.Metric))
	v.exists("scheduler", "scheduler", int32(l.Scheduler), int(LeastServed)+1)
	v.notNegative("round_bytes", float64(l.RoundBytes))
	v.count("queues", len(l.Queues), maxQueues)
	if l.Scheduler == FIFO && len(l.Queues) > 1 {
		v.fail("queues", `%d queues need a scheduler to choose among them; add "scheduler": "sp", "wfq" or "drr" to the link`, len(l.Queues))
	}
	var queued [maxClasses]bool
	afterWeighted := false
	each(v, "queues", l.Queues, func(q *Queue) {
		v.queue(q, &queued)
		switch {
		case !l.Scheduler.Weighted():
		case !q.Strict:
			v.positive("weight", q.Weight)
			afterWeighted = true
		case afterWeighted:
			v.fail("strict", "strict queues must come before the weighted ones")
		}
	})
	var before *Window
	each(v, "windows", l.Windows, func(w *Window) {
		v.window(w, before)
		before = w
	})
}

func (v *validator) risk(name *string) {
	v.text("", *name)
	if *name == "" {
		v.fail("", "the name is empty")
	}
}

func (v *validator) window(w, before *Window) {
	const century = 100 * 366 * 24 * time.Hour
	switch open := w.Start.IsZero() || w.End.IsZero(); {
	case max(w.Start.UTC().Year(), w.End.UTC().Year()) > 9999 || min(w.Start.UTC().Year(), w.End.UTC().Year()) < 1:
		v.fail("", "the year must be from 1 to 9999")
	case !w.End.IsZero() && !w.End.After(w.Start):
		v.fail("end", "must be after the start")
	case before != nil && (before.End.IsZero() || !w.Start.After(before.End)):
		v.fail("start", "must be after the end of the window before; join windows that touch")
	case len(w.Delays) > 1 && (open || w.End.Sub(w.Start) > century):
		v.fail("delays_s", "several delays need a start and an end, at most a century apart")
	}
	// A constellation has millions of delays, so only a list with a fault is worth the calls.
	if slices.ContainsFunc(w.Delays, func(delay Seconds) bool { return !(delay >= 0 && delay <= mostQuantity) }) {
		each(v, "delays_s", w.Delays, func(delay *Seconds) { v.notNegative("", float64(*delay)) })
	}
}

func (v *validator) queue(q *Queue, queued *[maxClasses]bool) {
	v.text("name", q.Name)
	each(v, "classes", q.Classes, func(c *ClassID) {
		if !v.exists("", "class", int32(*c), len(v.Classes)) {
			return
		} else if queued[*c] {
			v.fail("", "class %q already has a queue on this link", v.Classes[*c].Name)
		}
		queued[*c] = true
	})
	switch {
	case q.SizePackets == 0:
		v.positive("size_bytes", float64(q.SizeBytes))
	case q.SizeBytes != 0:
		v.fail("size_bytes", `give "size_packets" or "size_bytes", not both`)
	default:
		v.between("size_packets", float64(q.SizePackets), 1, maxQueuePackets)
	}
	v.notNegative("weight", q.Weight)
	v.notNegative("codel_target_s", float64(q.CoDelTarget))
	if q.Occupancy != nil {
		v.notNegative("occupancy_bytes", float64(*q.Occupancy))
	}
	if q.Loss != nil && !(*q.Loss >= 0 && *q.Loss <= 1) {
		v.fail("loss", "must lie between 0 and 1, not %v", *q.Loss)
	}
}
