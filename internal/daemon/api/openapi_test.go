package api_test

import (
	"encoding"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/lab/demo"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func description(t *testing.T) *openapi3.T {
	doc := must(openapi3.NewLoader().LoadFromFile("openapi.yaml"))
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return doc
}

func operations(doc *openapi3.T) (patterns []string) {
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			patterns = append(patterns, method+" "+path)
		}
	}
	return slices.Sorted(slices.Values(patterns))
}

func TestTheDescriptionHasExactlyTheRoutesThatAreServed(t *testing.T) {
	if described, served := operations(description(t)), slices.Sorted(slices.Values(api.Patterns())); !slices.Equal(described, served) {
		t.Errorf("described:\n%q\nserved:\n%q", described, served)
	}
}

// This also holds the fields that no answer in the test below happens to have.
func TestTheDescriptionHasExactlyTheFieldsOfTheTypes(t *testing.T) {
	schemas := description(t).Components.Schemas
	for name, kind := range map[string]reflect.Type{
		"Problem": reflect.TypeFor[api.Problem](), "About": reflect.TypeFor[api.About](), "Status": reflect.TypeFor[api.Status](),
		"History": reflect.TypeFor[api.History](), "Replay": reflect.TypeFor[api.Replay](), "Twin": reflect.TypeFor[view.Twin](),
		"LinkDetail": reflect.TypeFor[view.LinkDetail](), "Pair": reflect.TypeFor[view.Pair](), "Trend": reflect.TypeFor[view.Trend](),
		"Picture": reflect.TypeFor[view.Picture](), "Answer": reflect.TypeFor[view.Answer](), "Ranking": reflect.TypeFor[view.Ranking](),
		"Hours": reflect.TypeFor[view.Hours](), "Capacity": reflect.TypeFor[view.Capacity](), "Excerpt": reflect.TypeFor[view.Excerpt](),
		"Detours": reflect.TypeFor[view.Detours](), "Flows": reflect.TypeFor[view.Flows](), "Matrices": reflect.TypeFor[view.Matrices](),
	} {
		compare(t, name, kind, schemas[name].Value)
	}
}

func compare(t *testing.T, place string, kind reflect.Type, schema *openapi3.Schema) {
	if len(schema.AllOf) == 1 {
		schema = schema.AllOf[0].Value
	}
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	want := "integer"
	switch {
	case kind.Implements(reflect.TypeFor[encoding.TextMarshaler]()), kind.Kind() == reflect.String:
		want = "string"
	case kind.Kind() == reflect.Bool:
		want = "boolean"
	case kind.Kind() == reflect.Float64:
		want = "number"
	case kind.Kind() == reflect.Slice:
		if want = "array"; schema.Items != nil {
			compare(t, place+"[]", kind.Elem(), schema.Items.Value)
		}
	case kind.Kind() == reflect.Struct:
		want = "object"
		unseen := maps.Clone(schema.Properties)
		for _, field := range reflect.VisibleFields(kind) {
			name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
			// An embedded struct with a name of its own keeps its fields to itself.
			nested := len(field.Index) > 1 && kind.FieldByIndex(field.Index[:len(field.Index)-1]).Tag.Get("json") != ""
			if name == "" || name == "-" || nested {
				continue
			} else if unseen[name] == nil {
				t.Errorf("%s.%s is not described", place, name)
				continue
			} else if always := option == ""; always != slices.Contains(schema.Required, name) {
				t.Errorf("%s.%s should have required: %v", place, name, always)
			}
			compare(t, place+"."+name, field.Type, unseen[name].Value)
			delete(unseen, name)
		}
		for name := range unseen {
			t.Errorf("%s.%s is described, and never sent", place, name)
		}
	}
	if !schema.Type.Is(want) {
		t.Errorf("%s is %s, not %v", place, want, schema.Type)
	}
}

func TestEveryRouteOfADemoAnswersAsDescribed(t *testing.T) {
	c := config.Default()
	c.API.Listen, c.API.Token = "127.0.0.1:0", "the-token"
	running := must(demo.Start(t.Context(), demo.Options{Network: must(demo.Backbone()), Scale: 1, Models: must(daemon.LoadModels(c)), Mode: config.Approve, Packets: 20_000}))
	page := must(demo.Serve(running, c, daemon.LoadModels, slog.New(slog.DiscardHandler)))
	defer page.Close()
	doc := description(t)
	router, untried := must(legacy.NewRouter(doc)), operations(doc)
	expect := func(status int, line string, headers ...string) (body []byte, tag string) {
		t.Helper()
		method, path, _ := strings.Cut(line, " ")
		request := must(http.NewRequestWithContext(t.Context(), method, page.Contact.URL+path, nil))
		if request.Header.Set("Authorization", "Bearer the-token"); headers != nil {
			request.Header.Set(headers[0], headers[1])
		}
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		if body = must(io.ReadAll(response.Body)); response.StatusCode != status {
			t.Fatalf("%s: want %d, got %s: %s", line, status, response.Status, body)
		}
		route, parameters, err := router.FindRoute(request)
		if err != nil {
			t.Fatal(line, err)
		}
		untried = slices.DeleteFunc(untried, func(pattern string) bool { return pattern == method+" "+route.Path })
		asked := &openapi3filter.RequestValidationInput{
			Request: request, PathParams: parameters, Route: route, Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
		}
		answered := &openapi3filter.ResponseValidationInput{RequestValidationInput: asked, Status: status, Header: response.Header}
		if err := openapi3filter.ValidateRequest(t.Context(), asked); err != nil {
			t.Errorf("%s: %v", line, err)
		}
		if err := openapi3filter.ValidateResponse(t.Context(), answered.SetBodyBytes(body)); err != nil {
			t.Errorf("%s: %.600v", line, err)
		}
		return body, response.Header.Get("ETag")
	}
	expect(503, "GET /readyz")
	expect(503, "GET /api/v1/twin")
	expect(503, "GET /api/v1/whatif/failures")
	must(page.Step(t.Context()))
	for _, path := range []string{
		"/healthz", "/readyz", "/metrics", "/api/v1/openapi.yaml", "/api/v1/status", "/api/v1/history?limit=5", "/api/v1/history?brief=true",
		"/api/v1/twin/link?name=Paris-Zurich", "/api/v1/twin/paths?from=London&to=Milan", "/api/v1/twin/snapshot", "/api/v1/twin/forecast.csv",
		"/api/v1/whatif?fail_link=Paris-Zurich&fail_node=Dublin&drain_link=Prague-Vienna&drain_node=Hamburg&scale=1.1&capacity=London-Paris%3D40G",
		"/api/v1/whatif/failures?cost_out=Paris-Zurich&cost_out_node=Hamburg&metric=London-Paris%3D7&add_link=Dublin,Paris,10G",
		"/api/v1/twin/coming", "/api/v1/twin/forecast.csv?at=next", "/api/v1/whatif?at=next&fail_link=Paris-Zurich",
		"/api/v1/whatif/failures", "/api/v1/decisions/1", "/api/v1/decisions/1/snapshot", "/api/v1/decisions/1/picture",
		"/api/v1/decisions/1/excerpt", "/api/v1/whatif?scale=1.1&brief=true",
	} {
		expect(200, "GET "+path)
	}
	soon := time.Now().UTC().Add(30 * time.Minute).Format(time.RFC3339)
	later, assumed, err := api.NewClient(page.Contact).TwinAt(t.Context(), soon)
	if err != nil || later.Time.Format(time.RFC3339) != soon || len(later.Flows) == 0 || !strings.Contains(assumed, "no daily cycle is known") {
		t.Errorf("the twin in half an hour: %q, %v", assumed, err)
	}
	expect(400, "GET /api/v1/whatif?at=noon")
	expect(409, "GET /api/v1/whatif/hours?cost_out=Paris-Zurich&target_utilization=0.8&next_failure=true")
	expect(200, "GET /api/v1/capacity?scale=0.1&replan=true&target_utilization=0.9")
	expect(400, "GET /api/v1/capacity?fail_link=Paris-Zurich")
	if why, _ := expect(409, "GET /api/v1/whatif/failures?at=2199-01-01T00:00:00Z"); !strings.Contains(string(why), "too far ahead") {
		t.Errorf("a time far ahead: %s", why)
	}
	if about, _ := expect(200, "GET /api/v1/about"); strings.TrimSpace(string(about)) != `{"demo":true,"operator":"api.token"}` {
		t.Errorf("more is given out: %s", about)
	}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			want := http.StatusUnauthorized
			if operation.Security != nil && len(*operation.Security) == 0 {
				want = http.StatusOK
			}
			response := must(http.DefaultClient.Do(must(http.NewRequest(method, page.Contact.URL+strings.ReplaceAll(path, "{id}", "1"), nil))))
			_ = response.Body.Close()
			if response.StatusCode != want {
				t.Errorf("%s %s with no token: want %d, got %s", method, path, want, response.Status)
			}
		}
	}
	_, tag := expect(200, "GET /api/v1/twin")
	expect(304, "GET /api/v1/twin", "If-None-Match", tag)
	expect(404, "GET /api/v1/twin/link?name=nowhere")
	expect(400, "GET /api/v1/whatif?fail_node=Dublim")
	expect(400, "GET /api/v1/whatif/failures?fail_risk=none")
	expect(400, "GET /api/v1/history?limt=1")
	if list, _ := expect(200, "GET /api/v1/history?brief=1"); !strings.Contains(string(list), `}],"changes":[`) {
		t.Errorf("not brief: %.300s", list)
	}
	expect(409, "GET /api/v1/decisions/1/replay")
	expect(401, "POST /api/v1/decisions/1/approve", "Authorization", "Bearer wrong")
	expect(200, "POST /api/v1/decisions/1/reject")
	expect(409, "POST /api/v1/decisions/1/approve")
	must(page.Step(t.Context()))
	var approved controller.Decision
	if body, _ := expect(200, "POST /api/v1/decisions/2/approve"); json.Unmarshal(body, &approved) != nil || approved.Outcome != controller.Applied {
		t.Errorf("%s", body)
	}
	must(page.Step(t.Context()))
	expect(200, "GET /api/v1/twin", "If-None-Match", tag)
	expect(200, "GET /api/v1/twin/trend")
	for _, path := range []string{"?brief=true", "/detours?limit=1000", "/flows/largest?from=Paris", "/flows/worst?to_contains=par"} {
		expect(200, "GET /api/v1/twin"+path)
	}
	expect(200, "GET /api/v1/twin/matrices?class=default")
	expect(404, "GET /api/v1/twin/detours?class=none")
	expect(200, "POST /api/v1/decisions/2/rollback")
	expect(409, "POST /api/v1/rollback")
	for _, verb := range []string{"pause", "withdraw", "resume"} {
		expect(200, "POST /api/v1/"+verb)
	}
	expect(409, "POST /api/v1/decisions/1/resume")
	if len(untried) > 0 {
		t.Errorf("not tried: %q", untried)
	}
}
