package northbound

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/net/netutil"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/base/sleep"
)

// The limits on clients.
const (
	maxRequestBytes  = 64 << 10
	maxResponseBytes = 16 << 20
	maxHeaderBytes   = 16 << 10
	maxLeavesAtOnce  = 1000
	maxPaths         = 64
	maxCalls         = 32
	maxConnections   = 128
)

// Access says who may ask.
type Access struct {
	// Certificate is nil for no TLS.
	Certificate *tls.Certificate
	// Accepts is asked about every call's token, and again while a subscription lasts.
	Accepts func(token string) bool
}

// Serve answers calls until the context ends, and closes the listener. It fails at once if there is no token.
func (s *Server) Serve(ctx context.Context, listener net.Listener, access Access) error {
	if access.Accepts == nil {
		_ = listener.Close()
		return errors.New("forecasts are not served without a token")
	}
	server := grpc.NewServer((&gate{Access: access}).options()...)
	gnmi.RegisterGNMIServer(server, service{server: s})
	ended, tick := make(chan error, 1), time.NewTicker(sampleStep)
	defer tick.Stop()
	go func() { ended <- server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	for {
		select {
		case <-tick.C:
			s.publish()
		case err := <-ended:
			server.Stop()
			return fmt.Errorf("serving gNMI: %w", err)
		case <-ctx.Done():
			server.Stop()
			<-ended
			return nil
		}
	}
}

var errNoToken = status.Error(codes.Unauthenticated,
	`the token is missing or wrong; send it as the password, or as "authorization: Bearer TOKEN"`)

// gate admits calls, and counts those under way.
type gate struct {
	Access
	calls atomic.Int32
}

func (g *gate) options() []grpc.ServerOption {
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxRequestBytes), grpc.MaxHeaderListSize(maxHeaderBytes), grpc.MaxConcurrentStreams(2 * maxCalls),
		grpc.ConnectionTimeout(10 * time.Second), grpc.WaitForHandlers(true),
		// A collector that vanishes must not keep its place.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, MaxConnectionIdle: 5 * time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
			err = g.pass(ctx, func() error { response, err = handle(ctx, request); return err })
			return response, err
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return g.pass(stream.Context(), func() error { return g.whileAccepted(service, stream, handle) })
		}),
	}
	if g.Certificate != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{*g.Certificate}, MinVersion: tls.VersionTLS12})))
	}
	return options
}

func (g *gate) pass(ctx context.Context, call func() error) error {
	if !g.hasToken(ctx) {
		return errNoToken
	}
	defer g.calls.Add(-1)
	if g.calls.Add(1) > maxCalls {
		return status.Errorf(codes.ResourceExhausted, "at most %d calls and subscriptions are served at once", maxCalls)
	}
	return call()
}

// whileAccepted ends a subscription whose token has been revoked.
func (g *gate) whileAccepted(service any, stream grpc.ServerStream, handle grpc.StreamHandler) error {
	ctx, end := context.WithCancelCause(stream.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		for sleep.For(ctx, time.Second) {
			if !g.hasToken(ctx) {
				end(errNoToken)
			}
		}
	})
	err := handle(service, revocableStream{stream, ctx})
	end(nil)
	watching.Wait()
	if errors.Is(context.Cause(ctx), errNoToken) {
		return errNoToken
	}
	return err
}

type revocableStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s revocableStream) Context() context.Context { return s.ctx }

// SendMsg also stops a subscription that is waiting for its client's next poll, and so does not look at its context.
func (s revocableStream) SendMsg(message any) error {
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}

// hasToken takes one guess of each kind from a call.
func (g *gate) hasToken(ctx context.Context) bool {
	field := func(name string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, name), "\n") }
	scheme, bearer, _ := strings.Cut(field("authorization"), " ")
	return g.Accepts(field("password")) || strings.EqualFold(scheme, "Bearer") && g.Accepts(strings.TrimSpace(bearer))
}
