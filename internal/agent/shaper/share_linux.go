package shaper

import (
	"math"
	"slices"
)

const lowestPriority = MaxQueues - 1

// A share is a Service in HTB's terms.
type share struct {
	priority uint32
	quantum  uint32 // bytes in each round among the leaves of one priority
}

// shares gives the lightest queue of each priority one full frame a round. HTB
// sends a packet on every turn, so a smaller quantum would get more than its due.
func shares(services []Service, frameBytes uint32) []share {
	var ranks []int
	for _, service := range services {
		if service.Strict {
			ranks = append(ranks, service.Rank)
		}
	}
	slices.Sort(ranks)
	ranks = slices.Compact(ranks)

	result := make([]share, len(services))
	var weights [lowestPriority + 1][]float64
	for i, service := range services {
		priority := lowestPriority
		if service.Strict {
			priority = slices.Index(ranks, service.Rank)
		}
		result[i].priority = uint32(priority)
		weights[priority] = append(weights[priority], float64(max(service.Weight, 1)))
	}
	for i, service := range services {
		rivals := weights[result[i].priority]
		lightest := max(slices.Min(rivals), slices.Max(rivals)/MaxWeightRatio)
		frames := max(float64(max(service.Weight, 1))/lightest, 1)
		result[i].quantum = uint32(min(math.Round(frames*float64(frameBytes)), math.MaxInt32))
	}
	return result
}
