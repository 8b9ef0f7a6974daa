package importer

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/twinroute/twinroute/twin"
)

const (
	// maxGravityNodes keeps the flows, which grow with its square, within what a network file may hold.
	maxGravityNodes = 1500
	// massSpread is the standard deviation of the logarithm of a node's random factor.
	massSpread = 0.5
)

// WithGravity returns the network with gravity traffic in place of its flows, scaled so that the busiest
// link's utilisation on the baseline is load. A node's mass is its links' capacity times a random factor.
func (im *Imported) WithGravity(load float64, seed uint64) (*twin.Snapshot, error) {
	s := *im.Network
	masses := make([]float64, len(s.Nodes))
	for _, link := range s.Links {
		if link.From != link.To && !link.Down && !im.transit[link.From] && s.Nodes[link.From].Kind != twin.Satellite {
			masses[link.From] += float64(link.Capacity)
		}
	}
	var ends []twin.NodeID
	random := rand.New(rand.NewPCG(seed, 0))
	for id := range masses {
		if masses[id] *= math.Exp(massSpread * random.NormFloat64()); masses[id] > 0 {
			ends = append(ends, twin.NodeID(id))
		}
	}
	if len(ends) > maxGravityNodes {
		return nil, fmt.Errorf("gravity traffic is limited to %d nodes, and the network has %d", maxGravityNodes, len(ends))
	}
	s.Flows, s.Scenarios = nil, nil
	for _, from := range ends {
		for _, to := range ends {
			if from != to {
				rate := twin.BitsPerSecond(masses[from] * masses[to])
				s.Flows = append(s.Flows, twin.Flow{From: from, To: to, Class: lastClass(&s), Rate: rate, PacketBytes: twin.DefaultPacketBytes})
			}
		}
	}
	forwarding := s.WithRoutes(nil).Forwarding()
	s.Flows = slices.DeleteFunc(slices.Clone(s.Flows), func(f twin.Flow) bool { return forwarding.Reach(f.From, f.To) == 0 })
	if len(s.Flows) == 0 {
		return nil, errors.New("no two nodes that send traffic are connected, so there can be no load")
	}
	peak, _ := s.WithoutSteering().Loads().Peak(&s)
	for i := range s.Flows {
		s.Flows[i].Rate *= twin.BitsPerSecond(load / peak)
	}
	return &s, s.Validate()
}
