package api

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/gnmi/tlsfiles"
)

// Replay lasts until its caller gives up.
func (d *desk) Replay(ctx context.Context, _ controller.DecisionID) (*Replay, error) {
	d.replays.Add(1)
	defer d.replays.Add(-1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAPauseGetsPastQuestionsThatPileUp(t *testing.T) {
	d, contact := serve(t, Access{Tokens: []config.Secret{token}}, tlsfiles.Files{})
	contact.Token = token
	client := NewClient(contact)
	asking, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var refused atomic.Int32
	for range maxConnections {
		go func() {
			_, _ = client.Replay(asking, 1)
			refused.Add(1)
		}()
	}
	for refused.Load()+d.replays.Load() < maxConnections {
		time.Sleep(time.Millisecond)
	}
	patience, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if _, err := client.Order(patience, Order{Verb: Pause}); err != nil {
		t.Fatal(err)
	}
	statusOf := func(path string) int {
		status, _ := ask(t, "GET", contact.URL+prefix+path, "", "Authorization: Bearer "+token)
		return status
	}
	for _, path := range []string{"/whatif", "/whatif/failures", "/whatif/hours", "/capacity", "/twin/coming", "/twin/forecast.csv"} {
		if status := statusOf(path); status != http.StatusTooManyRequests {
			t.Errorf("%s: %d", path, status)
		}
	}
	giveUp()
	for statusOf("/whatif") == http.StatusTooManyRequests {
		if patience.Err() != nil {
			t.Fatal("the questions that were given up keep their places")
		}
	}
}
