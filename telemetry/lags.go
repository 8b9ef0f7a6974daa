package telemetry

// withoutFalseLags forgets a counter's lag if more of its kind have none. A link that plans use in every other cycle
// looks just like a counter that is refreshed half as often, but a slow device is slow on most of its ports.
func (r readings) withoutFalseLags() readings {
	var lagging, prompt [counterKinds]int
	for i := range r {
		switch c := &r[i]; {
		case c.Lag > 0:
			lagging[c.id.kind]++
		case c.Pace > 0 && c.Changed == c.Time:
			prompt[c.id.kind]++
		}
	}
	for i := range r {
		if kind := r[i].id.kind; prompt[kind] > lagging[kind] {
			r[i].Lag = 0
		}
	}
	return r
}
