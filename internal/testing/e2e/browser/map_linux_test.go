package browser

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/satellite/constellation"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

func TestBrowserShowsSatellitesMoving(t *testing.T) {
	t.Parallel()
	url, _ := serveDemo(t, "--scenario", "leo")
	b := openBrowser(t, url)
	b.shows("#inspector", "Busiest links")
	b.typeInto("#find-name", clitest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[string](
		"import('./page/api.js').then((api) => api.get('twin')).then((twin) => twin.nodes.find((node) => node.coverage_deg > 15 && Math.abs(node.y) < 40).name)", chromedp.EvalAwaitPromise)))(t)+"\r")
	b.shows("#inspector", `satellite.*Altitude\s+7\d\d km`)
	chosen := pixels(liveMap, "path")
	b.until(chosen + ".length")
	start := clitest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](chosen+"[0]")))(t)
	b.until(fmt.Sprintf("Math.abs(%s[0]?.[1] - %v) > 3", chosen, start[1]))
	b.look("leo")
	b.press("Dark")
	b.press("Plans")
	b.shows("#changes", "Before")
	b.look("leo-plan-dark")
}

func TestBrowserCopesWith1300Nodes(t *testing.T) {
	t.Parallel()
	server := clitest.Must(api.Listen("127.0.0.1:0", "", ""))(t)
	operator, board := largeTwin(t)
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		handler := api.Handler(api.Parts{Operator: operator, Board: board, Metrics: http.NotFoundHandler()})
		_ = server.Serve(t.Context(), api.Access{Tokens: []config.Secret{"large"}}.Guard(handler), slog.New(slog.DiscardHandler))
	})
	b := openBrowser(t, server.Contact().URL+"/#token=large")
	b.shows("#figures", "9,900 flows")
	b.until("/1,3\\d\\d nodes/.test(document.querySelector('#live-map canvas').ariaLabel) && " + pixels(liveMap, overloaded) + ".length")
	b.look("large")
	b.typeInto(liveMap, "+++"+kb.ArrowUp)
	b.press("Flows")
	b.typeInto("#matrices canvas", strings.Repeat(kb.ArrowRight, 37))
	b.look("large-flows")
	b.do(chromedp.KeyEvent("\r"))
	b.shows("#inspector", "Paths")
	b.until(pixels(liveMap, "path") + ".length > 100")
	b.look("large-paths")
	b.press("Devices")
	b.shows("#view-devices", "1,3\\d\\d of 1,3\\d\\d devices streaming.*more are not listed")
	b.until("document.querySelectorAll('*').length < 5000")
}

// watched is a controller of which only the devices are known.
type watched struct {
	api.Operator
	devices []api.Device
}

func (w watched) Status(context.Context) (*api.Status, error) {
	return &api.Status{Role: api.Leader, Status: controller.Status{Mode: "dry-run"}, Devices: w.devices}, nil
}

func (watched) History(context.Context, int) ([]*controller.Decision, error) { return nil, nil }

// largeTwin is one cycle of 1,296 satellites and 100 gateways, with no lab behind it, which would take minutes to start.
func largeTwin(t *testing.T) (operator watched, board *view.Board) {
	shell := clitest.Must(constellation.FromWalker(constellation.Walker{Inclination: 53, Satellites: 1296, Planes: 72, Phasing: 45, AltitudeKm: 550}, time.Unix(1.8e9, 0)))(t)
	sites, options := make([]constellation.Site, 100), constellation.DefaultOptions()
	for i := range sites {
		sites[i] = constellation.Site{Name: fmt.Sprint("site ", i), Position: twin.Position{Latitude: float64(i - 50), Longitude: float64(i*137%360 - 180)}}
	}
	options.Span = time.Minute
	s := clitest.Must((&importer.Imported{Network: clitest.Must(shell.Network(sites, options))(t).Snapshot}).WithGravity(1.5, 1))(t)
	for _, node := range s.Nodes {
		operator.devices = append(operator.devices, api.Device{Node: node.Name, Up: true})
	}
	board = view.NewBoard(func() (whatif.Asker, error) {
		models, err := daemon.LoadModels(config.Default())
		return whatif.Asker{Predictor: models.Predictor}, err
	})
	board.Show(&controller.Cycle{Number: 1, Observation: &telemetry.Observation{Snapshot: s, Links: make([]telemetry.LinkRates, len(s.Links))}}, nil)
	return operator, board
}
