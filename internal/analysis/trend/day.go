package trend

import (
	"slices"
	"time"
)

const (
	// A day has so many slots, counted from midnight UTC.
	slots    = 96
	slotTime = 24 * time.Hour / slots
	// dayMemory is about how many days a slot's usual rate covers.
	dayMemory = 4
	// mostProfiles bounds the flows that have a daily profile of their own. The others follow the network's.
	mostProfiles = 4096
)

// day is the daily cycle of the whole network.
type day struct {
	// Usual is the traffic in each slot, as a fading mean over the days. Seen counts those, and When is their mean time.
	Usual [slots]float64   `json:"usual"`
	Seen  [slots]int       `json:"seen"`
	When  [slots]time.Time `json:"when"`
	// Began is the start of the slot that is being summed.
	Began time.Time `json:"began"`
	Sum   float64   `json:"sum"`
	Count int       `json:"count"`
	// Faith pools that of all the profiles.
	Faith  faith  `json:"faith"`
	Growth growth `json:"growth"`
}

// profile is one flow's daily cycle.
type profile struct {
	Usual [slots]float32 `json:"usual"`
	Sum   float64        `json:"sum"`
	Faith faith          `json:"faith"`
	// Began is the first slot of a flow that sent nothing before. The days before that say nothing of it.
	Began time.Time `json:"began,omitzero"`
}

// daysAt counts the whole days from the profile's start to a time.
func (p *profile) daysAt(t time.Time) int { return max(0, int(t.Sub(p.Began)/(24*time.Hour))) }

// hasSeen reports whether a slot has passed since the profile began. current is the start of the one that is being summed.
func (p *profile) hasSeen(slot int, current time.Time) bool {
	age := current.Sub(p.Began)
	return age >= 24*time.Hour || time.Duration((slot+slots-slotOf(p.Began))%slots)*slotTime < age
}

// faith is a regression of what a flow's share of the traffic did, on what its profile said it would.
// A backup at the same hour every night comes true, and one burst does not.
type faith struct {
	Said     float64 `json:"said"`
	CameTrue float64 `json:"came_true"`
}

func (f *faith) add(said, did, fading float64) {
	f.Said, f.CameTrue = fading*f.Said+said*said, fading*f.CameTrue+said*did
}

// share is how much of what is said comes true. It leans on a prior as if that had said so much.
func (f faith) share(prior, weight float64) float64 {
	return min(max((f.CameTrue+prior*weight)/(f.Said+weight), 0), 1)
}

func slotOf(t time.Time) int { return int(t.Sub(t.Truncate(24*time.Hour)) / slotTime) }

func (d *day) observe(now time.Time, flows []*flow) {
	if began := now.Truncate(slotTime); !began.Equal(d.Began) {
		if d.Count > 0 {
			d.closeSlot(flows)
		}
		d.Began, d.Sum, d.Count = began, 0, 0
	}
	total, profiles := 0.0, 0
	for _, f := range flows {
		total += f.rate
		if f.Profile != nil {
			profiles++
		}
	}
	for _, f := range flows {
		if f.Profile == nil && f.rate > 0 && profiles < mostProfiles && (len(flows) <= mostProfiles || f.rate*mostProfiles > total) {
			f.Profile = d.newProfile(f, total)
			profiles++
		}
		if f.Profile != nil {
			f.Profile.Sum += f.rate
		}
	}
	d.Sum += total
	d.Count++
}

// newProfile knows no past of a flow that has just begun, and takes one that has grown to have followed the network.
func (d *day) newProfile(f *flow, total float64) *profile {
	if f.Cycles <= 1 || f.Idle > 0 {
		return &profile{Began: d.Began}
	}
	share := f.Guesses[len(paces)-1] / total
	p := &profile{Sum: share * d.Sum}
	for slot, usual := range d.Usual {
		p.Usual[slot] = float32(share * usual)
	}
	return p
}

func (d *day) closeSlot(flows []*flow) {
	const fading = 1 - 1.0/(dayMemory*slots)
	slot, mean, whole := slotOf(d.Began), d.Sum/float64(d.Count), sum(d.Usual[:])
	judged := d.Seen[slot] > 0 && d.Usual[slot] > 0 && mean > 0
	d.Seen[slot]++
	pace := 1 / float64(min(d.Seen[slot], dayMemory))
	d.Faith.add(0, 0, fading)
	for _, f := range flows {
		p := f.Profile
		if p == nil {
			continue
		}
		own := p.Sum / float64(d.Count)
		days := p.daysAt(d.Began)
		if judged && days > 0 {
			share := sum(p.Usual[:]) / whole
			said, did := float64(p.Usual[slot])/d.Usual[slot]-share, own/mean-share
			p.Faith.add(said, did, fading)
			d.Faith.add(said, did, 1)
		}
		p.Usual[slot] += float32(max(pace, 1/float64(days+1)) * (own - float64(p.Usual[slot])))
		p.Sum = 0
	}
	d.Usual[slot] += pace * (mean - d.Usual[slot])
	d.When[slot] = d.Began.Add(time.Duration((1 - pace) * float64(d.When[slot].Sub(d.Began))))
	d.Growth.add(d.Began, mean)
}

// known returns the slot that says what is usual at a time: its own, or one of the hour before, as in a table of hours.
func (d *day) known(t time.Time) (slot int, found bool) {
	for back := range int(time.Hour / slotTime) {
		slot = (slotOf(t) + slots - back) % slots
		if d.Seen[slot] > 0 {
			return slot, d.Usual[slot] > 0
		}
	}
	return 0, false
}

// trustIn is how much of a profile's own shape, beyond the network's, is expected to come true.
func (d *day) trustIn(p *profile) float64 {
	// After one day there is no telling. The weight is about what a slot says of a share that is off by a point.
	const untried, weight = 0.8, 1e-4
	return p.Faith.share(d.Faith.share(untried, weight), weight)
}

// carried returns what becomes of a flow's rate from one slot to another.
// total is the network's present traffic.
func (d *day) carried(f *flow, rate, total float64, from, to int) float64 {
	const beyondUsual, farBeyond = 1.2, 1.5
	ratio := d.Usual[to] / d.Usual[from]
	if total > farBeyond*d.Usual[from] {
		// The slot may have had an outage on an earlier day. The way back from that is no rise to expect today.
		ratio = min(ratio, max(1, beyondUsual*d.Usual[to]/total))
	}
	if f.Profile == nil || !f.Profile.hasSeen(from, d.Began) || !f.Profile.hasSeen(to, d.Began) {
		return rate * ratio
	}
	// A peak that has begun within this slot must not be added a second time.
	later := float64(f.Profile.Usual[to])
	own := later - ratio*float64(f.Profile.Usual[from])
	return max(0, min(rate*ratio+d.trustIn(f.Profile)*own, max(rate*ratio, beyondUsual*later)))
}

// usual returns a flow's rate in a slot, whatever it is doing now. share is its part of the network's present traffic.
func (d *day) usual(f *flow, share float64, slot int) float64 {
	if f.Profile == nil {
		return share * d.Usual[slot]
	}
	if !f.Profile.hasSeen(slot, d.Began) {
		return f.Expected
	}
	if f.Profile.daysAt(d.Began) < min(d.Seen[slot]-1, dayMemory) {
		// The network's shape is mostly of the days before this flow began.
		return float64(f.Profile.Usual[slot])
	}
	following := sum(f.Profile.Usual[:]) / sum(d.Usual[:]) * d.Usual[slot]
	return following + d.trustIn(f.Profile)*(float64(f.Profile.Usual[slot])-following)
}

func sum[T float32 | float64](values []T) (total float64) {
	for value := range slices.Values(values) {
		total += float64(value)
	}
	return total
}
