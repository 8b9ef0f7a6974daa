package policy

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twinroute/twinroute/internal/training/synth"
	"github.com/twinroute/twinroute/twin"
)

// contender is a way to price links. A hand-set rule needs no features and no network, so it gets more steps in the same time.
type contender struct {
	name   string
	prices func(priceState) []float32
	isRule bool
}

// sharpeningRule is exponentialRule with the sharpness of Frank and Wolfe's method, which grows with the root of the step.
func sharpeningRule(first float64) func(priceState) []float32 {
	return priceRule(func(link []float32) float64 {
		step := 24/math.Exp(2*float64(link[priceShare])) - 3
		return 1 + first*math.Sqrt(step)*(float64(link[priceOfPeak])-1)/2/priceRange
	})
}

// withoutMessages is a price actor that hears nothing from its neighbours.
func withoutMessages(m *Model) func(priceState) []float32 {
	deaf := slices.Clone(m.actors[Balance])
	second := pricesShape.layers[1].In(deaf)
	clear(second.Slice(second.Cols, second.Cols).Data)
	return (&priceActor{params: deaf}).act
}

func contenders(t *testing.T) []contender {
	model := testModel(t)
	all := []contender{{name: "trained", prices: model.prices(Balance)}, {name: "untrained", prices: model.untrained().prices(Balance)}}
	if !*figures {
		return all
	}
	all = append(all, contender{name: "trained, with no messages", prices: withoutMessages(model)})
	if *besidePath != "" {
		all = append(all, contender{name: "beside", prices: must(Load(*besidePath)).prices(Balance)})
	}
	for _, sharpness := range []float64{5, 8, 12} {
		all = append(all, contender{fmt.Sprint("hand-set, sharpness ", sharpness), exponentialRule(sharpness), true})
	}
	return append(all, contender{"hand-set, sharpening", sharpeningRule(2), true})
}

// standing has a contender's peaks over the optimum, after one episode and as a whole search.
type standing struct {
	episode, whole []float64
	changes        int
	took           time.Duration
}

func (c contender) run(t *testing.T, cases []repetitaCase) (r standing) {
	planner := plannerWith(t, steering(SteerWaypoints))
	planner.actors.prices = c.prices
	for _, one := range cases {
		begin := func() *detourSearch {
			s := newDetourSearch(newDetourProblem(SteerWaypoints.Assumed(one.network), &planner.options, nil), planner.predictor)
			if c.isRule {
				s.steps = one.ruleSteps
			}
			return s
		}
		r.episode = append(r.episode, begin().explore(t.Context(), planner.actors, 0, false)/one.optimum)
		start, s := processorTime(t), begin()
		s.choose(t.Context(), planner.actors, planner.options.MinGain)
		r.took += processorTime(t) - start
		r.whole, r.changes = append(r.whole, s.peakOf(s.loads)/one.optimum), r.changes+len(s.changedSites())
		if *eachCase {
			t.Logf("%-26s (%d steps for a rule) %.4f, and as a plan %.4f", one.name, one.ruleSteps, r.episode[len(r.episode)-1], r.whole[len(r.whole)-1])
		}
	}
	return r
}

// stepsOfARule times the actor's own part of an episode, and returns how many steps a rule can take in the whole time.
func stepsOfARule(t *testing.T, network *twin.Snapshot) int {
	const episodes = 2
	planner := plannerWith(t, steering(SteerWaypoints))
	s := newDetourSearch(newDetourProblem(SteerWaypoints.Assumed(network), &planner.options, nil), planner.predictor)
	var pricing, moving []float64
	for range episodes {
		w, pricer := s.startEpisode(0, false)
		for drawn := []float64(nil); pricer.step < pricer.lastStep; pricer.step++ {
			began := time.Now()
			pricer.setPrices(planner.actors.prices(pricer.describe(w.linkLoads(), drawn)))
			priced := time.Now()
			drawn = w.move(pricer.prices, pricer.share())
			s.outlook.costOf(w.linkLoads(), peakNorm)
			pricing, moving = append(pricing, priced.Sub(began).Seconds()), append(moving, time.Since(priced).Seconds())
		}
	}
	return int(math.Round(float64(s.steps) * (1 + median(pricing)/median(moving))))
}

func compareActors(t *testing.T, cases []repetitaCase) {
	var trained standing
	for i := 0; *figures && i < len(cases); i++ {
		cases[i].ruleSteps = stepsOfARule(t, cases[i].network)
	}
	for _, c := range contenders(t) {
		r := c.run(t, cases)
		t.Logf("%-26s one episode: %s; as a plan: %s, %d changes, %.1f s",
			c.name, describeRatios(r.episode), describeRatios(r.whole), r.changes, r.took.Seconds())
		switch {
		case c.name == "trained":
			trained = r
		case c.name == "untrained" && sum(r.whole) <= sum(trained.whole):
			t.Error("training did not help")
		case c.isRule && (median(r.episode) <= median(trained.episode) || sum(r.episode) <= sum(trained.episode)):
			t.Errorf("in one episode, the actor does not beat the rule %q", c.name)
		}
	}
}

func TestActorsComparedOnRepetita(t *testing.T) {
	compareActors(t, repetitaCases(t, 0, quickOrFull(13, 1000)))
}

func TestActorsComparedInSpace(t *testing.T) {
	if !*figures {
		t.Skip("run with -figures")
	}
	_, cases := unseenConstellations(t)
	compareActors(t, cases)
}

// An action must follow from what a link's neighbours show, and from no link further away.
func TestMessagesReachOnlyNeighbours(t *testing.T) {
	s := searchOn(t, synth.Backbone(4003, 0, 30, 30))
	e := newEpisode(s.outlook, s.mix())
	act, state := testModel(t).untrained().prices(Balance), e.describe(e.linkLoads(), nil)
	before := slices.Clone(act(state))
	state.Row(0)[priceOfPeak] += 5
	far := 0
	for row, action := range act(state) {
		ends := []int32{int32(state.tails[row]), int32(state.heads[row])}
		meets := slices.Contains(ends, int32(state.tails[0])) || slices.Contains(ends, int32(state.heads[0]))
		if changed := action != before[row]; changed != meets {
			t.Errorf("row %d meets the changed link: %v; its action changes: %v", row, meets, changed)
		}
		if !meets {
			far++
		}
	}
	if far == 0 {
		t.Fatal("every link is a neighbour")
	}
}
