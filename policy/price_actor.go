package policy

import (
	"math"

	"github.com/twinroute/twinroute/internal/ml/nn"
	"github.com/twinroute/twinroute/twin"
)

// priceState is what the price actor sees: a row of features for each live link, and how those links meet.
type priceState struct {
	nn.Matrix
	*linkGraph
}

// linkGraph has the ends of each row's link. arriving and leaving take, for each node, the mean of its links by capacity.
type linkGraph struct {
	tails, heads      []twin.NodeID
	arriving, leaving nn.Pooling
}

func newLinkGraph(p *problem) *linkGraph {
	g := new(linkGraph)
	g.arriving.Reset(len(p.into))
	g.leaving.Reset(len(p.into))
	into, out := make([]float64, len(p.into)), make([]float64, len(p.into))
	for _, l := range p.live {
		into[p.head[l]] += 1 / p.perBit[l]
		out[p.tail[l]] += 1 / p.perBit[l]
	}
	for row, l := range p.live {
		tail, head := p.tail[l], p.head[l]
		g.tails, g.heads = append(g.tails, tail), append(g.heads, head)
		g.arriving.Connect(int32(head), int32(row), float32(1/p.perBit[l]/into[head]))
		g.leaving.Connect(int32(tail), int32(row), float32(1/p.perBit[l]/out[tail]))
	}
	return g
}

// priceShape is the layout of a price actor. Its second layer reads a link's own state, and a message from its neighbours.
type priceShape struct {
	layout nn.Layout
	layers [3]nn.Layer
}

func newPriceShape(features, message int) *priceShape {
	const afterActivation, quiet = 1.7, 0.05
	s := new(priceShape)
	s.layers = [...]nn.Layer{
		s.layout.Dense(features, nn.Width, 1.5), s.layout.Dense(nn.Width+message, nn.Width, afterActivation), s.layout.Dense(nn.Width, 1, quiet),
	}
	return s
}

var pricesShape = newPriceShape(priceFeatures, nn.Width)

// priceActor runs a price actor's parameters. It holds scratch memory, so it is not safe for concurrent use.
type priceActor struct {
	params                                       []float32
	own, arriving, leaving, message, second, out nn.Matrix
}

// act returns an action in [-1, 1] for each row. It is valid until the next call.
func (a *priceActor) act(state priceState) []float32 {
	layers := &pricesShape.layers
	nn.Hidden(&a.own, layers[0].In(a.params), state.Matrix)
	a.passMessages(state.linkGraph)
	nn.Hidden(&a.second, layers[1].In(a.params), a.own, a.message)
	nn.Linear(&a.out, layers[2].In(a.params), a.second)
	for i, x := range a.out.Data {
		a.out.Data[i] = x / float32(math.Sqrt(float64(1+x*x)))
	}
	return a.out.Data
}

// passMessages takes a quarter of each message from each kind of neighbour: the links before a link, those beside it
// at its tail, those after it, and those beside it at its head.
func (a *priceActor) passMessages(g *linkGraph) {
	type quarter = [nn.Width / 4]float32
	const size = len(quarter{})
	g.arriving.Apply(&a.arriving, a.own)
	g.leaving.Apply(&a.leaving, a.own)
	a.message.Resize(a.own.Rows, nn.Width)
	for row := range a.own.Rows {
		message, tail, head := a.message.Row(row), int(g.tails[row]), int(g.heads[row])
		*(*quarter)(message) = quarter(a.arriving.Row(tail))
		*(*quarter)(message[size:]) = quarter(a.leaving.Row(tail)[size:])
		*(*quarter)(message[2*size:]) = quarter(a.leaving.Row(head)[2*size:])
		*(*quarter)(message[3*size:]) = quarter(a.arriving.Row(head)[3*size:])
	}
}
