package predictor

// These tests follow the method in order: features, the three stages of a round, the readouts, the cost.

import (
	"math"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/twin"
)

func encoded(t *testing.T, s *twin.Snapshot) *input { return &taughtSet(t, s).examples[0].input }

func allNear(got, want []float32, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance })
}

func TestStep1FeaturesHaveNoUnits(t *testing.T) {
	slow, fast := encoded(t, awkward()), encoded(t, spedUp(awkward(), 1e6))
	for name, pair := range map[string][2]nn.Matrix{
		"path": {slow.path, fast.path}, "hop": {slow.hop, fast.hop}, "queue": {slow.queue, fast.queue}, "link": {slow.link, fast.link},
	} {
		if !allNear(pair[0].Data, pair[1].Data, 1e-4) {
			t.Errorf("the features of a %s change with the network's speed", name)
		}
	}
}

func TestStep1AFlowBurstsAsOneOnALinkThatItsPathsShare(t *testing.T) {
	whole := chain(2, 0.5)
	whole.Flows[0].Arrivals, whole.Flows[0].On, whole.Flows[0].Off = twin.OnOff, 0.01, 0.03
	split := cloned(whole)
	beside := split.Links[1]
	beside.Name = "beside"
	split.Links = append(split.Links, beside)
	want, in := encoded(t, whole).hop.Row(0)[hopOwnSteadyShare:], encoded(t, split)
	if len(in.paths) != 2 {
		t.Fatalf("the flow has %d paths", len(in.paths))
	}
	for row := range in.hop.Rows {
		hop := in.hop.Row(row)
		if isShared := hop[hopFirst] == 1; allNear(hop[hopOwnSteadyShare:], want, 1e-4) != isShared {
			t.Errorf("hop %d has %v, and the whole flow %v; they should be alike only on the first link", row, hop[hopOwnSteadyShare:], want)
		}
	}
}

func TestStep1NumbersAreZScoredAndHeldInRange(t *testing.T) {
	set := taughtSet(t, chain(1, 0.1), chain(1, 1), chain(1, 3))
	m := randomModel(set, true)
	// The logarithms of 1.1, 2 and 4 have a mean of 0.7249 and a deviation of 0.5275.
	for load, want := range map[float64]float32{0.1: -1.1935, 3: 1.2538, 50: 1.2538} {
		if got := batchOf(taughtSet(t, chain(1, load)), m).queue.Row(0)[queueLoad]; !near(got, want, 1e-3) {
			t.Errorf("a load of %g becomes %g, want %g", load, got, want)
		}
	}
}

func TestStep1CategoriesAreOneHot(t *testing.T) {
	s := chain(1, 0.5)
	s.Links[0].Scheduler, s.Flows[0].Arrivals = twin.DRR, twin.CBR
	in := encoded(t, s)
	if link, path := in.link.Row(0)[linkScheduler:], in.path.Row(0)[pathArrivals:firstPathFeatures]; !slices.Equal(link, []float32{0, 0, 0, 1, 0}) || !slices.Equal(path, []float32{0, 1, 0, 0, 0}) {
		t.Errorf("DRR is %v and CBR %v", link, path)
	}
}

// byHand is the network in plain arithmetic, one vector at a time.
type byHand struct{ params []float32 }

type vector = []float32

func (n byHand) product(layer nn.Layer, firstRow int, x vector) vector {
	weights := layer.In(n.params)
	y := make(vector, weights.Cols)
	for i := range x {
		accumulate(y, x[i], weights.Row(firstRow+i))
	}
	return y
}

func accumulate(sum vector, weight float32, x vector) vector {
	for i := range sum {
		sum[i] += weight * x[i]
	}
	return sum
}

func (n byHand) linear(layer nn.Layer, inputs ...vector) vector {
	return n.product(layer, 0, append(slices.Concat(inputs...), 1))
}

func activated(x vector) vector {
	for i, v := range x {
		x[i] = (v + float32(math.Hypot(float64(v), 1)) - 1) / 2
	}
	return x
}

func (n byHand) embed(embedding [2]nn.Layer, m nn.Matrix) []vector {
	return mapped(sequence(0, m.Rows), func(row int) vector {
		return activated(n.linear(embedding[1], activated(n.linear(embedding[0], m.Row(row)))))
	})
}

func (n byHand) gru(layer nn.Layer, state vector, inputs ...vector) vector {
	x, h := n.linear(layer, inputs...), n.product(layer, layer.In(n.params).Rows-width, state)
	gate := func(i int) float32 { return float32(1 / (1 + math.Exp(-float64(x[i]+h[i])))) }
	return mapped(sequence(0, width), func(i int) float32 {
		candidate := float32(math.Tanh(float64(x[2*width+i] + gate(i)*h[2*width+i])))
		return candidate + gate(width+i)*(state[i]-candidate)
	})
}

func attention(query vector, tokens ...vector) vector {
	mixed, total := make(vector, width), float32(0)
	for _, token := range tokens {
		score := 0.0
		for i, q := range query {
			score += float64(q*token[i]) / math.Sqrt(width)
		}
		total += float32(math.Exp(score))
		accumulate(mixed, float32(math.Exp(score)), token[width:])
	}
	return accumulate(make(vector, width), 1/total, mixed)
}

func pooled(p nn.Pooling, row int32, states []vector) vector {
	sum := make(vector, width)
	for i, to := range p.To {
		if to == row {
			accumulate(sum, p.Weights[i], states[p.From[i]])
		}
	}
	return sum
}

func TestStep2And3RoundsAndReadoutsAreAsDescribed(t *testing.T) {
	s := awkward()
	m := randomModel(taughtSet(t, s), true)
	p := New(m)
	must(p.Predict(s))
	in, n := &p.encoder.input, byHand{m.params}

	paths, queues, links := n.embed(layers.embedPath, in.path), n.embed(layers.embedQueue, in.queue), n.embed(layers.embedLink, in.link)
	messages := make([]vector, in.hop.Rows)
	for round := range rounds {
		// Queues and links to paths: each hop attends to its queue, its link and the links into its node.
		in.eachHop(func(hop, path int) {
			q := in.hopQueue[hop]
			l := in.queueLink[q]
			mixed := attention(paths[path], n.linear(layers.queueToken, queues[q]), n.linear(layers.linkToken, links[l]),
				n.linear(layers.nodeToken, pooled(in.neighbourhoods, in.linkTail[l], links)))
			paths[path] = n.gru(layers.pathCell, paths[path], mixed, in.hop.Row(hop))
			messages[hop] = paths[path]
		})
		for q := 0; q < len(queues) && round < rounds-1; q++ {
			// Paths to queues: the messages are summed.
			sum := make(vector, width)
			for hop, message := range messages {
				if int(in.hopQueue[hop]) == q {
					accumulate(sum, in.hopWeight[hop], message)
				}
			}
			queues[q] = n.gru(layers.queueCell, queues[q], sum)
			// Queues to links: a link's queues lie in their order.
			links[in.queueLink[q]] = n.gru(layers.linkCell, links[in.queueLink[q]], queues[q])
		}
	}

	want := mapped(sequence(0, len(paths)), func(path int) outcome { return outcome{delay: in.paths[path].propagation, survival: 1} })
	in.eachHop(func(hop, path int) {
		q := in.hopQueue[hop]
		var factors [heads]float32
		for h, r := range layers.readouts {
			ofQueue := n.linear(r.firstOfQueue, queues[q], links[in.queueLink[q]], pooled(in.whole, 0, links), in.queue.Row(int(q)))
			first := activated(accumulate(n.linear(r.firstOfHop, messages[hop], in.hop.Row(hop)), 1, ofQueue))
			factors[h] = float32(math.Exp(float64(logScale[h] * n.linear(r.last, activated(n.linear(r.second, first)))[0])))
		}
		want[path].extend(in.hopOutcome(hop, factors[waitHead], factors[jitterHead], factors[lossHead]))
	})
	for path, got := range p.inference.paths {
		if w := want[path]; !near(got.delay, w.delay, 1e-3) || !near(got.variance, w.variance, 1e-3) || !near(got.survival, w.survival, 1e-3) {
			t.Fatalf("path %d comes to %+v, and by hand to %+v", path, got, w)
		}
	}
}

func TestStep2MessagesWeighWhatTheirPathsLoad(t *testing.T) {
	s := chain(1, 0.1)
	s.Flows = append(s.Flows, chain(1, 0.3).Flows...)
	if got := encoded(t, s).hopWeight; !allNear(got, []float32{0.1, 0.3}, 1e-6) {
		t.Errorf("flows at loads of 0.1 and 0.3 weigh %v", got)
	}
}

// constant is a model whose readouts give these factors whatever the input.
func constant(t *testing.T, factors [heads]float64) *Predictor {
	m := randomModel(taughtSet(t, awkward()), true)
	clear(m.params)
	for h, r := range layers.readouts {
		r.last.In(m.params).Data[width] = float32(math.Log(factors[h])) / logScale[h]
	}
	return New(m)
}

func TestStep3DelayIsQueueingTransmissionAndPropagation(t *testing.T) {
	s := chain(2, 0.5)
	s.Links[0].Delay, s.Links[1].Delay = 0.010, 0.020
	// At half load, M/M/1 waits for one transmission time. The readout triples that.
	// At the second link, spacing takes a quarter of a percent off the wait.
	if got, want := must(constant(t, [heads]float64{3, 1, 1}).Predict(s)).Flows[0].Delay, twin.Seconds(2*(0.003+0.001)+0.030); !near(got, want, 3e-4) {
		t.Errorf("the delay is %v, want %v", got, want)
	}
}

func TestStep3JitterLeavesOutPropagationButNotTheSpreadOfPaths(t *testing.T) {
	s := chain(1, 0.5)
	s.Links[0].Delay = 0.1
	// M/M/1's deviation is its mean, 2 ms. The readout halves that.
	p := constant(t, [heads]float64{1, 0.5, 1})
	if got := must(p.Predict(s)).Flows[0].Jitter; !near(got, 0.001, 1e-3) {
		t.Errorf("one path has a jitter of %v", got)
	}
	s = chain(1, 1)
	s.Links = append(s.Links, s.Links[0])
	s.Links[1].Name, s.Links[1].Delay = "far", 0.004
	if got := must(p.Predict(s)).Flows[0]; !near(got.Delay, 0.004, 1e-3) || !near(got.Jitter, twin.Seconds(math.Hypot(0.001, 0.002)), 1e-3) {
		t.Errorf("two paths that are 4 ms apart give %+v", got)
	}
}

func TestStep3LossIsReadOutAsOdds(t *testing.T) {
	s := chain(1, 1)
	s.Links[0].Queues[0].SizePackets = 4
	// M/M/1/4 at full load drops one packet for every four that it takes. The readout doubles that.
	if got := must(constant(t, [heads]float64{1, 1, 2}).Predict(s)).Flows[0].Loss; !near(got, 1.0/3, 1e-3) {
		t.Errorf("the loss is %g", got)
	}
}

func TestStep4ErrorsAreRelative(t *testing.T) {
	for _, label := range []float32{1e-9, 1} {
		g := goal{value: label, weight: 1}
		mape, _ := MAPE.miss(g, 1.5*float64(label))
		mse, _ := MSE.miss(g, math.E*math.E*float64(label))
		if !near(mape, 0.5, 0.011) || !near(mse, 4, 1e-6) {
			t.Errorf("at %g, half too much has a MAPE of %g, and e² times an MSE of %g", label, mape, mse)
		}
	}
}

func TestStep4DoubtfulLabelsCountForLess(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		label Label
		want  [heads]float32
	}{
		"sound":           {Label{Delay: 1, Jitter: 1, Packets: 1000}, [heads]float32{1, jitterWeight, lossWeight}},
		"few delivered":   {Label{Delay: 1, Jitter: 1, Loss: 0.9, Packets: 1000}, [heads]float32{0.5, jitterWeight / 2, lossWeight}},
		"only delay":      {Label{Delay: 1, Jitter: twin.Seconds(nan), Loss: nan}, [heads]float32{1, 0, 0}},
		"at ceiling":      {Label{Delay: 19, Jitter: 1}, [heads]float32{0, 0, lossWeight}},
		"that, no jitter": {Label{Delay: 20, Jitter: twin.Seconds(nan)}, [heads]float32{0, 0, lossWeight}},
	} {
		got := targetOf(c.label, 0, 20)
		if weights := []float32{got[0].weight, got[1].weight, got[2].weight}; !allNear(weights, c.want[:], 1e-6) {
			t.Errorf("%s: the weights are %v, want %v", name, weights, c.want)
		}
	}
}
