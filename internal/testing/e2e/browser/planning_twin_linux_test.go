package browser

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/trend"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/twin"
)

// ringFile is the ring A-B-D-C. B-D is overloaded by A's traffic and B's own. Both of A's links lie in one duct.
const ringFile = `version: 2
nodes: [{name: "A"}, {name: "B"}, {name: "C"}, {name: "D"}]
links:
  - {name: "A-B", from: "A", to: "B", capacity_bps: 1e9, members: 2, risks: [duct]}
  - {name: "B-A", from: "B", to: "A", capacity_bps: 1e9, members: 2, risks: [duct]}
  - {name: "A-C", from: "A", to: "C", capacity_bps: 1e9, metric: 2, risks: [duct]}
  - {name: "C-A", from: "C", to: "A", capacity_bps: 1e9, metric: 2, risks: [duct]}
  - {name: "B-D", from: "B", to: "D", capacity_bps: 1e9}
  - {name: "D-B", from: "D", to: "B", capacity_bps: 1e9}
  - {name: "C-D", from: "C", to: "D", capacity_bps: 1e9}
  - {name: "D-C", from: "D", to: "C", capacity_bps: 1e9}
flows:
  - {from: "A", to: "D", rate_bps: 6.5e8}
  - {from: "B", to: "D", rate_bps: 5.5e8}
  - {from: "C", to: "D", rate_bps: 1e8}
`

// ringTime is when the ring is seen. Its traffic is halved from midnight until six, in UTC.
var ringTime = time.Date(2026, 3, 4, 12, 15, 0, 0, time.UTC)

// ring returns the network of ringFile, with each old text replaced by a new one.
func ring(t *testing.T, oldAndNew ...string) *twin.Snapshot {
	s := clitest.Must(twin.Decode("ring.yaml", []byte(strings.NewReplacer(oldAndNew...).Replace(ringFile))))(t)
	s.Time = ringTime
	return s
}

// stillTwin is the real API, models and memory of traffic over a twin that changes only when it is told, so that figures are exact.
type stillTwin struct {
	api.Operator
	board *view.Board
	link  string
	// approved counts the plans that its journal says are in force, of one detour each.
	approved atomic.Int32
	// slow holds up the questions about a time to come while it is locked.
	slow sync.Mutex
}

func (st *stillTwin) Status(context.Context) (*api.Status, error) {
	return &api.Status{Role: api.Leader, Status: controller.Status{Mode: "approve", Detours: int(st.approved.Load())}}, nil
}

func (st *stillTwin) History(context.Context, int) (plans []*controller.Decision, _ error) {
	for id := range controller.DecisionID(st.approved.Load()) {
		plans = append(plans, &controller.Decision{ID: id + 1, Kind: controller.KindPlan, Outcome: controller.Applied, InForce: true})
	}
	return plans, nil
}

func (st *stillTwin) show(s *twin.Snapshot) { st.board.Show(cycleOf(s), nil) }

func serveRing(t *testing.T) *stillTwin {
	s, memory := ring(t), new(trend.Memory)
	for at := ringTime.Add(-72 * time.Hour); !at.After(ringTime); at = at.Add(15 * time.Minute) {
		past := *s
		past.Time, past.Flows = at, slices.Clone(s.Flows)
		for i := 0; i < len(past.Flows) && at.Hour() < 6; i++ {
			past.Flows[i].Rate /= 2
		}
		memory.Observe(&past)
	}
	st := new(stillTwin)
	st.board = view.NewBoard(func() (whatif.Asker, error) { return daemon.NewAsker(config.Default(), daemon.LoadModels) })
	st.board.Foresee = func(s *twin.Snapshot, when time.Time) (*twin.Snapshot, string, error) {
		st.slow.Lock()
		defer st.slow.Unlock()
		return memory.Forecast(s, when)
	}
	st.show(s)
	st.link = servePage(t, st, st.board)
	return st
}
