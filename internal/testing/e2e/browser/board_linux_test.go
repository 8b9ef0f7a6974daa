package browser

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// stage is the real API and page over a board that a test fills by hand, with no lab and no controller behind it.
type stage struct {
	api.Operator
	board *view.Board
	link  string

	// failure is the text of the last cycle's error.
	failure atomic.Value

	mu      sync.Mutex
	devices []api.Device
	// decision is the only one, and decidedOn the network before it.
	decision  *controller.Decision
	decidedOn *twin.Snapshot
}

func serveStage(t *testing.T) *stage {
	s := &stage{board: view.NewBoard(func() (whatif.Asker, error) {
		models, err := daemon.LoadModels(config.Default())
		return whatif.Asker{Predictor: models.Predictor}, err
	})}
	s.link = servePage(t, s, s.board)
	return s
}

// servePage serves until the test ends, and returns a link with the token.
func servePage(t *testing.T, operator api.Operator, board *view.Board) string {
	server := clitest.Must(api.Listen("127.0.0.1:0", "", ""))(t)
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		handler := api.Handler(api.Parts{Operator: operator, Board: board, Metrics: http.NotFoundHandler()})
		_ = server.Serve(t.Context(), api.Access{Tokens: []config.Secret{"stage"}}.Guard(handler), slog.New(slog.DiscardHandler))
	})
	return server.Contact().URL + "/#token=stage"
}

func (s *stage) Status(context.Context) (*api.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	accuracy := &controller.Accuracy{Cycles: 30, DelayError: new(0.04), DelayHeld: new(0.85)}
	status := controller.Status{Mode: "dry-run", Accuracy: accuracy}
	status.Error, _ = s.failure.Load().(string)
	return &api.Status{Role: api.Leader, Status: status, Devices: s.devices}, nil
}

func (*stage) History(context.Context, int) ([]*controller.Decision, error) { return nil, nil }

func (s *stage) Decision(context.Context, controller.DecisionID) (*controller.Decision, error) {
	return s.decision, nil
}

func (s *stage) Snapshot(context.Context, controller.DecisionID) (*twin.Snapshot, error) {
	return s.decidedOn, nil
}

// decide records a plan that installed a network's detours. It must come before the page is opened.
func (s *stage) decide(network *twin.Snapshot) {
	s.decidedOn = network.WithoutSteering()
	changes := journal.Changes(s.decidedOn, twin.Diff(s.decidedOn, network))
	s.decision = &controller.Decision{ID: 1, Kind: controller.KindPlan, Outcome: controller.Applied, Changes: changes}
}

func cycleOf(network *twin.Snapshot) *controller.Cycle {
	observation := &telemetry.Observation{Snapshot: network, Links: make([]telemetry.LinkRates, len(network.Links))}
	return &controller.Cycle{Number: 1, Observation: observation}
}

// show makes a network the latest cycle, with every device streaming.
func (s *stage) show(network *twin.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.devices = nil
	for _, node := range network.Nodes {
		s.devices = append(s.devices, api.Device{Node: node.Name, Up: true})
	}
	s.board.Show(cycleOf(network), nil)
}

func networkIn(t *testing.T, path string) *twin.Snapshot {
	return clitest.Must(twin.Decode(path, []byte(clitest.RepositoryFile(t, path))))(t)
}
