package twin

import "slices"

// LoadWithLoss is Load with the loss upstream taken off. through is the share of its traffic that each link passes on,
// for each class in turn. It leaves Unrouted with no meaning.
func (f *Forwarding) LoadWithLoss(into *Loads, through []float64) {
	into.Reset(f.snapshot)
	f.listLegs()
	t, surviving := &f.traffic, f.survivalOfLegs(through)
	legs, leg := slices.Clone(t.legs), 0
	f.EachDetoured(func(flow int, ways []Way) {
		class := t.demands[flow].class
		for _, way := range ways {
			rate := t.demands[flow].rate * way.Share
			if way.Link != NoLink {
				into.Classes(way.Link)[class] += BitsPerSecond(rate)
				rate *= through[int(way.Link)*into.classes+int(class)]
			}
			for range way.Legs {
				legs[leg].rate = rate
				rate *= surviving[leg]
				leg++
			}
		}
	})
	f.loadGraphs(into, legs, through)
	f.loadPinned(into, through)
}

// survivalOfLegs returns the share of each leg's traffic that gets to its end.
func (f *Forwarding) survivalOfLegs(through []float64) []float64 {
	t, classes := &f.traffic, len(f.snapshot.Classes)
	surviving, onward := make([]float64, len(t.legs)), make([]float64, len(f.graphs)*classes)
	for _, r := range f.listGraphs() {
		g := f.open(r, &f.opened)
		t.batch = followed{legs: r.legs}.demands(t.batch, nil, t.legs)
		for _, node := range f.walker.downstream(g, t.batch) {
			hops := g.nextHops(node)
			for class := range classes {
				sum := 0.0
				for _, hop := range hops {
					sum += float64(hop.Weight) * through[int(hop.Link)*classes+class] * onward[int(g.topology.head[hop.Link])*classes+class]
				}
				switch at := int(node)*classes + class; {
				case node == g.to:
					onward[at] = 1
				case g.reach(node) == 0:
					onward[at] = 0
				default:
					onward[at] = sum / float64(TotalWeight(hops))
				}
			}
		}
		for _, i := range r.legs {
			surviving[i] = onward[int(t.legs[i].from)*classes+int(t.legs[i].class)]
		}
	}
	return surviving
}
