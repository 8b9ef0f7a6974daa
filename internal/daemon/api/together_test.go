package api_test

import (
	"io"
	"log/slog"
	"net/http"
	"sync"
	"testing"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/lab/demo"
	"github.com/twinroute/twinroute/internal/testing/labtest"
)

// This is chiefly for the race detector: the readers share each twin with each other, and with the controller.
func TestQuestionsAreAnsweredDuringCyclesAndOrders(t *testing.T) {
	c := config.Default()
	c.API.Listen = "127.0.0.1:0"
	options := demo.Options{Network: labtest.Square(), Scale: 1, Models: must(daemon.LoadModels(c)), Mode: config.Auto, Packets: 5000}
	page := must(demo.Serve(must(demo.Start(t.Context(), options)), c, daemon.LoadModels, slog.New(slog.DiscardHandler)))
	defer page.Close()
	must(page.Step(t.Context()))
	const rounds = 3
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, path := range []string{
		"status", "twin", "twin/link?name=A-B", "twin/detours", "twin/flows/worst", "twin/flows/largest?from=A", "twin/paths?from=A&to=D",
		"twin/trend", "twin/coming", "whatif?fail_link=A-B&at=next", "whatif/failures?scale=1.5", "capacity?search=quick", "decisions/1/picture",
	} {
		asking.Go(func() {
			for range rounds {
				request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, page.Contact.URL+"/api/v1/"+path, nil))
				request.Header.Set("Authorization", "Bearer "+string(page.Contact.Token))
				response := must(http.DefaultClient.Do(request))
				if body := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
					t.Errorf("%s: %s: %s", path, response.Status, body)
				}
				_ = response.Body.Close()
			}
		})
	}
	for range rounds {
		for _, verb := range []api.Verb{api.Withdraw, api.Resume} {
			must(api.NewClient(page.Contact).Order(t.Context(), api.Order{Verb: verb}))
			must(page.Step(t.Context()))
		}
	}
}
