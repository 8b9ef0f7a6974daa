package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/gnmi/tlsfiles"
	"github.com/twinroute/twinroute/internal/testing/tlstest"
)

// desk counts the orders that reach it. Decisions 2 to 5 each fail in their own way.
type desk struct {
	Operator
	orders, replays atomic.Int32
}

func (*desk) Status(context.Context) (*Status, error) { return &Status{Role: Starting}, nil }

func (*desk) History(context.Context, int) ([]*controller.Decision, error) { return nil, nil }

func (d *desk) Order(_ context.Context, order Order) (*controller.Decision, error) {
	d.orders.Add(1)
	decision := &controller.Decision{ID: order.ID, Reason: string(order.Verb), Note: order.Key, Order: &controller.GivenOrder{By: order.By}}
	return decision, map[controller.DecisionID]error{
		2: controller.ErrNoDecision, 3: controller.ErrNotNow, 4: ErrNotLeading, 5: errors.New("a device refused"),
	}[order.ID]
}

const token = "the-right-token"

func serve(t *testing.T, access Access, files tlsfiles.Files) (*desk, Contact) {
	t.Helper()
	server, err := Listen("127.0.0.1:0", files.Cert, files.Key)
	if err != nil {
		t.Fatal(err)
	}
	d, ended := new(desk), make(chan error)
	go func() {
		ended <- server.Serve(t.Context(), access.Guard(Handler(Parts{Operator: d, Board: view.NewBoard(nil), Metrics: http.NotFoundHandler()})), slog.New(slog.DiscardHandler))
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return d, server.Contact()
}

func TestWhoMayAskWhat(t *testing.T) {
	const right = "Authorization: Bearer " + token
	basic := func(password string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
	}
	access := Access{Tokens: []config.Secret{"", "another", token}, Hosts: []string{"Controller.example"}}
	for _, c := range []struct {
		request, body string
		headers       []string
		want          int
	}{
		{"GET /api/v1/status", "", nil, 401},
		{"GET /healthz", "", nil, 200},
		{"GET /readyz", "", nil, 503},
		{"POST /api/v1/pause", "", nil, 401},
		{"POST /api/v1/pause", "", []string{right}, 200},
		{"POST /api/v1/pause", "", []string{right + "x"}, 401},
		{"POST /api/v1/pause", "", []string{"Authorization: Basic " + token}, 401},
		{"POST /api/v1/pause?token=" + token, "", nil, 401},
		{"GET /api/v1/pause", "", []string{right}, 405},
		{"POST /api/v1/pause", "", []string{"Authorization: Bearer "}, 401},
		{"GET /metrics", "", nil, 401},
		{"GET /api/v1/about", "", nil, 401},
		{"HEAD /api/v1/twin", "", nil, 401},
		{"GET /page/../api/v1/status", "", nil, 401},
		{"GET /page/..%2Fapi%2Fv1%2Fstatus", "", nil, 404},
		{"POST /healthz", "", nil, 401},
		{"GET /api/v1/status", "", []string{basic(token)}, 200},
		{"GET /api/v1/status", "", []string{basic("wrong")}, 401},
		{"POST /api/v1/pause", "", []string{basic(token), "Sec-Fetch-Site: cross-site"}, 403},
		{"GET /", "", nil, 200},
		{"GET /page/chart.js", "", nil, 200},
		{"GET /page/", "", nil, 404},
		{"GET /api/v1/twin", "", []string{right}, 503},
		{"GET /api/v1/whatif?fail-link=A-B", "", []string{right}, 400},
		{"GET /api/v1/whatif?scale=0", "", []string{right}, 400},
		{"GET /api/v1/status", "", []string{right}, 200},

		{"GET /api/v1/status", "", []string{"Host: other.example:9340"}, 403},
		{"GET /api/v1/status", "", []string{"Host: localhost.other.example"}, 403},
		{"GET /api/v1/status", "", []string{right, "Host: controller.example.:9340"}, 200},
		{"GET /api/v1/status", "", []string{right, "Host: [::1]:9340"}, 200},
		{"GET /api/v1/status", "", []string{"Origin: https://other.example"}, 403},
		{"GET /api/v1/status", "", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: script"}, 403},
		{"GET /api/v1/status", "", []string{right, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}, 200},
		{"POST /api/v1/pause", "", []string{right, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}, 403},
		{"POST /api/v1/pause", "", []string{right, "Host: localhost:1", "Origin: http://localhost:2"}, 403},
		{"POST /api/v1/pause", "", []string{right, "Host: localhost:1", "Origin: http://localhost:1"}, 200},

		{"POST /api/v1/pause", strings.Repeat("x", maxBodyBytes+1), []string{right}, 413},
		{"GET /api/v1/status", "", []string{"Padding: " + strings.Repeat("x", 2*maxHeaderBytes)}, 431},
		{"POST /api/v1/rollback", `{"id": 7}`, []string{right}, 400},
		{"POST /api/v1/rollback?id=7", "", []string{right}, 400},
		{"POST /api/v1/decisions/0/rollback", "", []string{right}, 400},
		{"GET /api/v1/history?limit=0", "", []string{right}, 400},
		{"GET /api/v1/history?limit=10001", "", []string{right}, 400},
		{"GET /api/v1/history?limit=10000", "", []string{right}, 200},
	} {
		t.Run(fmt.Sprintf("%s %.60q", c.request, c.headers), func(t *testing.T) {
			t.Parallel()
			d, contact := serve(t, access, tlsfiles.Files{})
			method, path, _ := strings.Cut(c.request, " ")
			status, body := ask(t, method, contact.URL+path, c.body, c.headers...)
			if status != c.want || strings.Contains(body, token) {
				t.Errorf("want %d, got %d: %s", c.want, status, body)
			}
			if got, want := d.orders.Load() > 0, method == http.MethodPost && c.want == 200; got != want {
				t.Errorf("an order was carried out: %v", got)
			}
		})
	}
}

func ask(t *testing.T, method, url, body string, headers ...string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestAFailedOrderKeepsItsCauseAndItsDecision(t *testing.T) {
	_, contact := serve(t, Access{Tokens: []config.Secret{token}}, tlsfiles.Files{})
	for id, want := range map[int]int{1: 200, 2: 404, 3: 409, 4: 503, 5: 500} {
		if got, body := ask(t, "POST", fmt.Sprintf("%s/api/v1/decisions/%d/approve", contact.URL, id), "", "Authorization: Bearer "+token); got != want {
			t.Errorf("decision %d: want %d, got %d: %s", id, want, got, body)
		}
	}
	contact.Token = token
	if d, err := NewClient(contact).Order(t.Context(), Order{Verb: Rollback, ID: 5}); err == nil || err.Error() != "a device refused" || d.ID != 5 || d.Reason != "rollback" {
		t.Errorf("%+v, %v", d, err)
	}
}

func TestAnOrderMayHaveAKey(t *testing.T) {
	d, contact := serve(t, Access{Tokens: []config.Secret{token}}, tlsfiles.Files{})
	contact.Token = token
	for _, key := range []string{"a/b", "a b", strings.Repeat("a", 65)} {
		if _, err := NewClient(contact).Order(t.Context(), Order{Verb: Pause, Key: key}); err == nil || d.orders.Load() > 0 {
			t.Errorf("%q was taken for a key", key)
		}
	}
	if got, err := NewClient(contact).Order(t.Context(), Order{Verb: Pause, Key: "ticket-12"}); err != nil || got.Note != "ticket-12" {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestOverTLSOnlyTheControllersCertificateIsTrusted(t *testing.T) {
	_, contact := serve(t, Access{Tokens: []config.Secret{token}}, tlstest.SelfSigned(t))
	_, other := serve(t, Access{}, tlstest.SelfSigned(t))
	contact.Token = token
	if _, err := NewClient(contact).Status(t.Context()); err != nil || !strings.HasPrefix(contact.URL, "https://") {
		t.Fatal(contact.URL, err)
	}
	for _, certificate := range [][]byte{nil, other.Certificate} {
		if _, err := NewClient(Contact{URL: contact.URL, Certificate: certificate}).Status(t.Context()); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnOrderIsNamedAfterItsToken(t *testing.T) {
	operators := []config.Operator{{Name: "on-call", Token: "first"}, {Name: "grafana", Token: "second", ReadOnly: true}, {Name: "nobody"}}
	d, contact := serve(t, Access{Tokens: []config.Secret{token}, Operators: func() []config.Operator { return operators }}, tlsfiles.Files{})
	for _, c := range []struct {
		request, token, user string
		status               int
		want                 string
	}{
		{"POST pause", "first", "", 200, `"by":"on-call"`},
		{"POST pause", "first", "noc", 200, `"by":"on-call"`},
		{"POST pause", token, "noc", 200, `"by":"noc (local)"`},
		{"POST pause", token, "a%0Ab", 200, `"by":"local"`},
		{"POST pause", token, "", 200, `"by":"local"`},
		{"POST pause", "", "", 401, "missing or wrong"},
		{"POST pause", "second", "", 403, "read-only"},
		{"POST decisions/1/approve", "second", "", 403, "read-only"},
		{"GET about", "second", "", 200, `"operator":"grafana","read_only":true`},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		before := d.orders.Load()
		status, body := ask(t, method, contact.URL+"/api/v1/"+path, "", "Authorization: Bearer "+c.token, userHeader+": "+c.user)
		if status != c.status || !strings.Contains(body, c.want) || status != 200 && d.orders.Load() != before {
			t.Errorf("%+v: got %d: %s", c, status, body)
		}
	}
}
