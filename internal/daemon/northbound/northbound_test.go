package northbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openconfig/gnmi/client"
	gnmiclient "github.com/openconfig/gnmi/client/gnmi"
	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/goyang/pkg/yang"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type rig struct {
	*testing.T
	server  *Server
	address string
	now     atomic.Pointer[forecast]
	fetched atomic.Int32
}

const token = "s3cret"

func isToken(given string) bool { return given == token }

func start(t *testing.T, access Access) *rig {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r := &rig{T: t, address: listener.Addr().String()}
	r.server = New(func() (*twin.Snapshot, *twin.Forecast, error) {
		r.fetched.Add(1)
		if f := r.now.Load(); f != nil {
			return f.network, f.Forecast, nil
		}
		return nil, nil, errors.New("no cycle has ended")
	})
	ended := make(chan error)
	go func() { ended <- r.server.Serve(t.Context(), listener, access) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) cycle(s *twin.Snapshot) (*twin.Forecast, time.Time) {
	f, at := must(predictor.NewFormula().Predict(s)), time.Now()
	r.now.Store(&forecast{f, s})
	r.server.Changed(at)
	return f, at
}

// password sends the token with every call.
type password struct{}

func (password) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"password": token}, nil
}

func (password) RequireTransportSecurity() bool { return false }

func (r *rig) stub() gnmi.GNMIClient { return r.dial(grpc.WithPerRPCCredentials(password{})) }

func (r *rig) dial(options ...grpc.DialOption) gnmi.GNMIClient {
	connection := must(grpc.NewClient(r.address, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...))
	r.Cleanup(func() { _ = connection.Close() })
	return gnmi.NewGNMIClient(connection)
}

func (r *rig) query(kind client.Type) client.Query {
	return client.Query{
		Addrs: []string{r.address}, Type: kind, Queries: []client.Path{{"twinroute"}}, Timeout: time.Minute,
		Credentials: &client.Credentials{Username: "anyone", Password: token},
	}
}

// collector is openconfig/gnmi's own client, with its cache.
type collector struct{ *client.CacheClient }

func (r *rig) collect(q client.Query) (collector, error) {
	c := collector{client.New()}
	r.Cleanup(func() { _ = c.Close() })
	if q.Type != client.Stream {
		return c, c.Subscribe(r.Context(), q, gnmiclient.Type)
	}
	ended := make(chan error, 1)
	go func() { ended <- c.Subscribe(r.Context(), q, gnmiclient.Type) }()
	select {
	case <-c.Synced():
		return c, nil
	case err := <-ended:
		return c, err
	}
}

// at takes a path as the cache has it, with the values of keys in the order of their names. It is "" if there is no leaf.
func (c collector) at(path string) string {
	if leaf, ok := c.GetLeafValue(strings.Split("twinroute/"+path, "/")).(client.TreeVal); ok {
		return fmt.Sprint(leaf.Val)
	}
	return ""
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("gave up waiting for", what)
		}
	}
}

func (r *rig) wantCode(want codes.Code, err error) {
	r.Helper()
	if status.Code(err) != want {
		r.Errorf("got %v, want %v", err, want)
	}
}

func get(paths ...datatree.Path) *gnmi.GetRequest {
	request := &gnmi.GetRequest{Encoding: gnmi.Encoding_PROTO}
	for _, path := range paths {
		request.Path = append(request.Path, path.Proto())
	}
	return request
}

func subscription(path datatree.Path, mode gnmi.SubscriptionMode, interval time.Duration) *gnmi.SubscribeRequest {
	return &gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: &gnmi.SubscriptionList{
		Subscription: []*gnmi.Subscription{{Path: path.Proto(), Mode: mode, SampleInterval: uint64(interval)}},
	}}}
}

// open returns a stream that has had its sync, or the error in its place.
func open(ctx context.Context, stub gnmi.GNMIClient, request *gnmi.SubscribeRequest) (gnmi.GNMI_SubscribeClient, error) {
	stream := must(stub.Subscribe(ctx))
	_ = stream.Send(request) // Recv gives the cause of a failure.
	for {
		if response, err := stream.Recv(); err != nil || response.GetSyncResponse() {
			return stream, err
		}
	}
}

func rounded(x float64) string { return fmt.Sprintf("%.0f", math.Round(x)) }

func TestOnceGivesTheForecast(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	s := labtest.Square()
	s.Nodes[labtest.C].Name = "C[x=1]"
	f, at := r.cycle(s)
	c := must(r.collect(r.query(client.Once)))
	for path, want := range map[string]string{
		"summary/state/peak-utilization-ppm":           "1200000",
		"summary/state/mean-delay-ns":                  rounded(float64(f.MeanDelay) * 1e9),
		"links/link/C-D/state/utilization-ppm":         "100000",
		"links/link/C-D/state/from":                    "C[x=1]",
		"links/link/A-B/queues/queue/0/state/loss-ppm": rounded(f.Links[0].Queues[0].Loss * 1e6),
		"flows/flow/default/A/D/state/delay-ns":        rounded(float64(f.Flows[0].Delay) * 1e9),
		"flows/flow/default/A/D/state/jitter-ns":       rounded(float64(f.Flows[0].Jitter) * 1e9),
		"flows/flow/default/A/D/state/loss-ppm":        rounded(f.Flows[0].Loss * 1e6),
		"flows/flow/default/C[x=1]/D/state/rate-bps":   "100000000",
	} {
		if got := c.at(path); got != want || want == "0" {
			t.Errorf("%s is %q, want %s", path, got, want)
		}
	}
	if stamp := c.Leaves()[0].TS; !stamp.Equal(at) {
		t.Errorf("stamped %v, want %v", stamp, at)
	}
}

func TestWhatIsServedIsWhatTheModuleHas(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	r.cycle(must(twin.ReadFile("../../../examples/network.yaml")))
	request := get(nil)
	request.Encoding = gnmi.Encoding_JSON_IETF
	served := make(map[*yang.Entry]bool)
	for _, update := range must(r.stub().Get(t.Context(), request)).GetNotification()[0].GetUpdate() {
		path, entry := datatree.Path(update.GetPath().GetElem()), must(module())
		for _, elem := range path {
			if entry = entry.Dir[elem.GetName()]; entry == nil || len(elem.GetKey()) != len(strings.Fields(entry.Key)) {
				t.Fatalf("%s is not in the module", path)
			}
			for key := range elem.GetKey() {
				served[entry.Dir[key]] = true
			}
		}
		// RFC 7951 quotes strings and 64-bit numbers.
		value, kind := string(update.GetVal().GetJsonIetfVal()), entry.Type.Kind
		if quoted := strings.HasPrefix(value, `"`); quoted != (kind == yang.Ystring || kind == yang.Yuint64) || !entry.ReadOnly() {
			t.Errorf("%s is a %v, but has %s", path, kind, value)
		}
		served[entry] = true
	}
	var walk func(*yang.Entry)
	walk = func(entry *yang.Entry) {
		if entry.IsLeaf() && !served[entry] {
			t.Errorf("%s is not served", entry.Path())
		}
		for _, child := range entry.Dir {
			walk(child)
		}
	}
	walk(must(module()))
	if models := must(r.stub().Capabilities(t.Context(), new(gnmi.CapabilityRequest))).GetSupportedModels(); models[0].GetName() != must(module()).Name {
		t.Errorf("models: %v", models)
	}
}

func TestOnChangeFollowsCyclesAndDeletesWhatGoes(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	q := r.query(client.Stream)
	q.SubReq = subscription(rootPath, gnmi.SubscriptionMode_ON_CHANGE, 0)
	c := must(r.collect(q))
	r.cycle(labtest.Square())
	r.until("the first forecast", func() bool { return c.at("flows/flow/default/C/D/state/rate-bps") != "" })

	s := labtest.Square()
	s.Time, s.Flows = time.Now(), s.Flows[:1]
	s.Links[labtest.Link(s, "A-C")].Windows = []twin.Window{{End: s.Time}}
	r.cycle(s.At(s.Time).WithLinkDown(labtest.Link(s, "B-D")))
	want := must(r.collect(r.query(client.Once)))
	r.until("the same leaves as a fresh look", func() bool {
		return slices.EqualFunc(c.Leaves(), want.Leaves(), func(a, b client.Leaf) bool { return a.Path.Equal(b.Path) && a.Val == b.Val })
	})
	for path, want := range map[string]string{
		"flows/flow/default/C/D/state/rate-bps": "", "links/link/A-C/state/up": "", "links/link/B-D/state/up": "false",
		"flows/flow/default/A/D/state/delay-ns": "", "flows/flow/default/A/D/state/loss-ppm": "1000000",
	} {
		if got := c.at(path); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func TestSamplesComeBetweenCyclesAndDeleteWhatGoes(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	r.cycle(labtest.Square())
	var samples atomic.Int32
	q := r.query(client.Stream)
	q.SubReq = subscription(flowsPath, gnmi.SubscriptionMode_SAMPLE, time.Second)
	q.NotificationHandler = func(n client.Notification) error {
		if update, ok := n.(client.Update); ok && strings.HasSuffix(strings.Join(update.Path, "/"), "A/D/state/rate-bps") {
			samples.Add(1)
		}
		return nil
	}
	c := must(r.collect(q))
	r.until("three samples", func() bool { return samples.Load() >= 3 })
	if r.fetched.Load() != 1 {
		t.Errorf("one cycle was fetched %d times", r.fetched.Load())
	}
	s := labtest.Square()
	s.Flows = s.Flows[:1]
	s.Flows[0].Rate = 5
	r.cycle(s)
	r.until("one flow to go and the other to change", func() bool {
		return c.at("flows/flow/default/C/D/state/rate-bps") == "" && c.at("flows/flow/default/A/D/state/rate-bps") == "5"
	})
}

func TestPoll(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	r.cycle(labtest.Square())
	c := must(r.collect(r.query(client.Poll)))
	s := labtest.Square()
	s.Flows[0].Rate = 5e8
	r.cycle(s)
	before := c.at("summary/state/peak-utilization-ppm")
	if err := c.Poll(); err != nil || before != "1200000" || c.at("summary/state/peak-utilization-ppm") != "500000" {
		t.Errorf("%v: %s, then %s", err, before, c.at("summary/state/peak-utilization-ppm"))
	}
}

func TestNothingIsFetchedUnlessSomeoneAsks(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	r.cycle(labtest.Square())
	_, at := r.cycle(labtest.Square())
	if must(r.stub().Capabilities(t.Context(), new(gnmi.CapabilityRequest))); r.fetched.Load() != 0 {
		t.Error("the forecast was fetched for no one")
	}
	answer := must(r.stub().Get(t.Context(), get(summaryPath, flowsPath.Entry("flow", "from", "C", "to", "*")))).GetNotification()
	if r.fetched.Load() != 1 || len(answer[1].GetUpdate()) != 4 || answer[1].GetTimestamp() != at.UnixNano() {
		t.Errorf("%d fetches gave %v", r.fetched.Load(), answer)
	}
}

func TestFlowsWithOneKeyArePooled(t *testing.T) {
	flow := twin.Flow{To: 1, Rate: 8000, PacketBytes: 1000}
	pools := forecast{&twin.Forecast{Flows: []twin.FlowForecast{
		{Delivered: true, Delay: 1, Jitter: 4}, {Delivered: true, Delay: 7, Jitter: 4}, {Loss: 1}, {Loss: 1},
	}}, &twin.Snapshot{Flows: []twin.Flow{flow, flow, flow, flow}}}.pools()
	if want := (twin.FlowForecast{Delivered: true, Delay: 4, Jitter: 5, Loss: 0.5}); len(pools) != 1 || pools[0].rate != 32000 || pools[0].fares() != want {
		t.Errorf("got %+v", pools)
	}
}

func TestRefusals(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	stub := r.stub()
	fails := func(want codes.Code, request *gnmi.GetRequest) {
		t.Helper()
		_, err := stub.Get(t.Context(), request)
		r.wantCode(want, err)
	}
	fails(codes.Unavailable, get(rootPath))
	if _, err := r.collect(r.query(client.Once)); err == nil || !strings.Contains(err.Error(), "no cycle has ended") {
		t.Errorf("ONCE with no twin: %v", err)
	}
	r.cycle(labtest.Square())
	fails(codes.OK, get())
	fails(codes.NotFound, get(linksPath.Entry("link", "name", "absent")))
	fails(codes.InvalidArgument, get(linksPath.Entry("link", "id", "A-B")))
	fails(codes.ResourceExhausted, get(make([]datatree.Path, maxPaths+1)...))
	fails(codes.ResourceExhausted, get(linksPath.Entry("link", "name", strings.Repeat("x", maxRequestBytes))))
	_, err := stub.Set(t.Context(), &gnmi.SetRequest{Delete: []*gnmi.Path{rootPath.Proto()}})
	r.wantCode(codes.Unimplemented, err)
	_, err = open(t.Context(), stub, subscription(rootPath, gnmi.SubscriptionMode_SAMPLE, time.Millisecond))
	r.wantCode(codes.InvalidArgument, err)
	if _, err = open(t.Context(), stub, subscription(rootPath.To("flow"), 0, 0)); !strings.Contains(status.Convert(err).Message(), `did you mean "flows"`) {
		t.Errorf("a slip in a path: %v", err)
	}
}

func TestCallsAtOnceAreLimited(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	stub, request := r.stub(), subscription(summaryPath, 0, 0)
	for range maxCalls {
		must(open(ctx, stub, request))
	}
	_, err := open(ctx, r.stub(), request)
	r.wantCode(codes.ResourceExhausted, err)
	leave()
	r.until("a free place", func() bool { _, err := open(t.Context(), stub, request); return err == nil })
}

func TestALargeNetworkFitsAClientsUsualMessageSize(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	stub := r.stub()
	stream := must(open(t.Context(), stub, subscription(flowsPath.To("flow", "state", "rate-bps"), gnmi.SubscriptionMode_ON_CHANGE, 0)))
	const nodes = 225
	s := &twin.Snapshot{Classes: []twin.Class{{Name: "all"}}}
	for from := range twin.NodeID(nodes) {
		s.Nodes = append(s.Nodes, twin.Node{Name: fmt.Sprint("router-", from)})
		for to := range twin.NodeID(nodes) {
			if from != to {
				s.Flows = append(s.Flows, twin.Flow{From: from, To: to, Rate: twin.BitsPerSecond(len(s.Flows) + 1), PacketBytes: 1000})
			}
		}
	}
	r.cycle(s)
	leftOut := uint64(len(s.Flows) - maxFlows)
	for seen := 0; seen < maxFlows; {
		for _, update := range must(stream.Recv()).GetUpdate().GetUpdate() {
			if seen++; update.GetVal().GetUintVal() <= leftOut {
				t.Fatalf("one of the smallest flows is served: %v", update)
			}
		}
	}
	if got := must(stub.Get(t.Context(), get(summaryPath.To("state", "flows-left-out")))).GetNotification()[0].GetUpdate()[0]; got.GetVal().GetUintVal() != leftOut {
		t.Errorf("got %v, want %d", got, leftOut)
	}
	if _, err := stub.Get(t.Context(), get(flowsPath, flowsPath)); !strings.Contains(status.Convert(err).Message(), "subscribe ONCE") {
		t.Errorf("a Get of it all: %v", err)
	}
}

func TestEveryCallNeedsTheToken(t *testing.T) {
	r := start(t, Access{Accepts: isToken})
	r.cycle(labtest.Square())
	stub := r.dial()
	for field, want := range map[[2]string]codes.Code{
		{"password", "s3cret"}: codes.OK, {"authorization", "bearer s3cret"}: codes.OK,
		{"other", ""}:          codes.Unauthenticated,
		{"username", "s3cret"}: codes.Unauthenticated, {"password", "s3cre"}: codes.Unauthenticated, {"authorization", "Basic s3cret"}: codes.Unauthenticated,
	} {
		ctx := metadata.AppendToOutgoingContext(t.Context(), field[0], field[1])
		_, err := stub.Capabilities(ctx, new(gnmi.CapabilityRequest))
		r.wantCode(want, err)
		_, err = stub.Get(ctx, get(rootPath))
		r.wantCode(want, err)
		_, err = open(ctx, stub, subscription(rootPath, 0, 0))
		r.wantCode(want, err)
	}
	if err := r.server.Serve(t.Context(), must(net.Listen("tcp", "127.0.0.1:0")), Access{}); err == nil || !strings.Contains(err.Error(), "token") {
		t.Errorf("with no token: %v", err)
	}
}

func TestTLSWithAPassword(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	r := start(t, Access{Certificate: &lender.TLS.Certificates[0], Accepts: isToken})
	r.cycle(labtest.Square())
	q := r.query(client.Once)
	q.TLS, q.Credentials = &tls.Config{RootCAs: x509.NewCertPool()}, &client.Credentials{Username: "anyone", Password: "s3cret"}
	q.TLS.RootCAs.AddCert(lender.Certificate())
	if got := must(r.collect(q)).at("links/link/A-B/state/up"); got != "true" {
		t.Errorf("got %q", got)
	}
	_, err := r.stub().Get(t.Context(), get(rootPath))
	r.wantCode(codes.Unavailable, err)
}

func TestASubscriptionEndsWhenItsTokenIsRevoked(t *testing.T) {
	var revoked atomic.Bool
	r := start(t, Access{Accepts: func(given string) bool { return isToken(given) && !revoked.Load() }})
	r.cycle(labtest.Square())
	stream := must(open(t.Context(), r.stub(), subscription(rootPath, 0, 0)))
	revoked.Store(true)
	var err error
	for err == nil {
		_, err = stream.Recv()
	}
	r.wantCode(codes.Unauthenticated, err)
}
