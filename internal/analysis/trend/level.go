package trend

import (
	"math"
	"slices"
)

// paces are how fast each of a flow's running means follows its rate. The first is the latest rate itself.
var paces = [...]float64{1, 0.5, 0.25, 0.08, 0.02}

// guesses has one figure for each way to guess a flow's next rate: each running mean, and then a line through the latest rates.
type guesses [len(paces) + 1]float64

const (
	byLine = len(paces)
	// missMemory is about how many cycles a guess is judged over, and stepMemory how many the size of a step is.
	missMemory, stepMemory = 60, 12
	// A rate that is so many mean steps, and this share, from what was expected has surged.
	surgeSteps, surgeShare = 4, 0.05
)

// level follows one flow's rate from cycle to cycle.
type level struct {
	Guesses guesses `json:"guesses"`
	// Slope is that of the line.
	Slope float64 `json:"slope"`
	// Misses has a fading sum of how far each guess was from the rate that came next.
	Misses guesses `json:"misses"`
	// Stride is a fading mean of the size of the rate's steps, and Highest a fading maximum of the rate.
	Stride  float64 `json:"stride"`
	Highest float64 `json:"highest"`
	// Surge is how far the latest rate was from what was expected, if it surged.
	Surge    float64 `json:"surge"`
	Expected float64 `json:"expected"`
	Cycles   int     `json:"cycles"`
}

// habits are what all the flows of a network teach together.
type habits struct {
	Misses guesses `json:"misses"`
	// Surges is a fading count of those that were followed up, and Lasted how much of them was left a cycle later.
	Surges float64 `json:"surges"`
	Lasted float64 `json:"lasted"`
}

func (h *habits) fade() {
	for i := range h.Misses {
		h.Misses[i] *= 1 - 1.0/missMemory
	}
}

// lasting is the share of a surge that is expected to last. Until one has been seen to pass, that is all of it.
func (h *habits) lasting() float64 { return (h.Lasted + 1) / (h.Surges + 1) }

func (h *habits) noteSurge(lasted float64) {
	const fading = 0.99
	h.Surges, h.Lasted = fading*h.Surges+1, fading*h.Lasted+lasted
}

// jumpTo forgets the level, and keeps how the flow varies.
func (l *level) jumpTo(rate float64) {
	for i := range l.Guesses {
		l.Guesses[i] = rate
	}
	l.Slope, l.Surge, l.Highest = 0, 0, max(l.Highest, rate)
}

func (l *level) follow(rate float64, h *habits) {
	const confirmed = 0.7
	l.Cycles++
	if l.Cycles == 1 {
		l.jumpTo(rate)
		return
	}
	last := l.Guesses[0]
	usual := surgeSteps*l.Stride + surgeShare*max(rate, last)
	l.Stride += (min(math.Abs(rate-last), usual) - l.Stride) / float64(min(l.Cycles-1, stepMemory))
	l.Highest = max(rate, l.Highest*(1-0.25/mostDepth))
	lasted, surged := 0.0, l.Surge != 0
	if surged {
		lasted = min(max(1+(rate-last)/l.Surge, 0), 1)
		h.noteSurge(lasted)
	}
	l.update(rate, h)
	l.Surge = 0
	switch {
	case lasted > confirmed:
		l.jumpTo(rate)
	case surged:
		// The end of a burst is no surge of its own. It always lasts, and would teach that bursts do.
	case math.Abs(rate-l.Expected) > usual && math.Abs(rate-last) > usual/2 && rate != l.Guesses[len(paces)-1]:
		l.Surge = rate - l.Expected
	}
}

func (l *level) update(rate float64, h *habits) {
	const linePace, slopePace, damping = 0.6, 0.2, 0.95
	for i, guess := range l.Guesses {
		miss := rate - guess
		l.Misses[i] += math.Abs(miss) - l.Misses[i]/missMemory
		h.Misses[i] += math.Abs(miss)
		if i == byLine {
			l.Slope = damping * (l.Slope + slopePace*miss)
			l.Guesses[i] = max(0, guess+linePace*miss+l.Slope)
		} else {
			l.Guesses[i] += max(paces[i], 1/float64(l.Cycles)) * miss
		}
	}
	// The sum above can be off by rounding.
	l.Guesses[0] = rate
}

// relative returns misses over the least of them, less 1.
func relative(misses guesses) guesses {
	least := slices.Min(misses[:])
	for i, miss := range misses {
		misses[i] = min((miss-least)/(least+1e-9), 2)
	}
	return misses
}

// expect blends the guesses by how well each has done, for this flow and for the whole network.
func (l *level) expect(network guesses, lasting float64) {
	const networkCycles, sharpness = 30, 20
	own := relative(l.Misses)
	trust := float64(min(l.Cycles, missMemory))
	trust /= trust + networkCycles
	latest := l.Guesses[0]
	var blend, total float64
	for i, guess := range l.Guesses {
		weight := math.Exp(-sharpness * (trust*own[i] + (1-trust)*network[i]))
		// Blending the differences keeps a steady rate exact.
		blend, total = blend+weight*(guess-latest), total+weight
	}
	blend /= total
	if l.Surge != 0 {
		blend *= 1 - lasting
	}
	l.Expected = max(0, latest+blend)
}

// deviation is the rate's standard deviation. For white noise, the mean step is 2/√π of that.
func (l *level) deviation() float64 { return l.Stride * math.Sqrt(math.Pi) / 2 }
