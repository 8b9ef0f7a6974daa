package trend

import (
	"math"
	"time"

	"gonum.org/v1/gonum/stat"
)

const mostDays = 400

// growth has the network's traffic over each whole day since it was first seen, up to about a year of them.
type growth struct {
	Days []dayTotal `json:"days"`
}

type dayTotal struct {
	Began time.Time `json:"began"`
	Sum   float64   `json:"sum"`
	Slots int       `json:"slots"`
}

func (g *growth) add(slot time.Time, traffic float64) {
	const oneDay = 24 * time.Hour
	if len(g.Days) == 0 {
		g.Days = []dayTotal{{Began: slot}}
	}
	last := g.Days[len(g.Days)-1]
	if since := slot.Sub(last.Began); since >= oneDay {
		g.Days = append(g.Days[max(0, len(g.Days)+1-mostDays):], dayTotal{Began: last.Began.Add(since.Truncate(oneDay))})
	}
	today := &g.Days[len(g.Days)-1]
	today.Sum += traffic
	today.Slots++
}

// daily returns the logarithm of the growth in a day. It is 0 unless the days lie clearly on a slope, as those around a weekend do not.
func (g *growth) daily() float64 {
	const leastDays, nearlyWhole, clearly = 3, 0.9, 5
	fullest := 0
	for _, d := range g.Days {
		fullest = max(fullest, d.Slots)
	}
	var days, logs []float64
	for _, d := range g.Days {
		if float64(d.Slots) >= nearlyWhole*float64(fullest) && d.Sum > 0 {
			days, logs = append(days, d.Began.Sub(g.Days[0].Began).Hours()/24), append(logs, math.Log(d.Sum/float64(d.Slots)))
		}
	}
	if len(days) < leastDays {
		return 0
	}
	// This is Student's t for the slope, squared. A perfect line gives infinity, and a flat one NaN.
	fit := min(1, math.Pow(stat.Correlation(days, logs, nil), 2))
	if !(fit*float64(len(days)-2)/(1-fit) > clearly*clearly) {
		return 0
	}
	_, slope := stat.LinearRegression(days, logs, nil, false)
	return slope
}
