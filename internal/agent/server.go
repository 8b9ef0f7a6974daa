package agent

import (
	"context"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

// The limits on clients.
const (
	maxRequestBytes  = 4 << 20
	maxHeaderBytes   = 16 << 10
	maxConnections   = 64
	maxCallsAtOnce   = 32
	maxStreams       = 64
	maxPaths         = 4096
	handshakeTimeout = 10 * time.Second
)

// newServer returns a gRPC server for the agent's data.
func (a *agent) newServer(g guard) *grpc.Server {
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxRequestBytes), grpc.MaxHeaderListSize(maxHeaderBytes), grpc.MaxConcurrentStreams(maxCallsAtOnce),
		grpc.ConnectionTimeout(handshakeTimeout), grpc.WaitForHandlers(true),
		// Pings free the streams of a peer that is gone.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 20 * time.Second, MaxConnectionIdle: 15 * time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if err := g.admit(ctx); err != nil {
				return nil, err
			}
			if err := a.prepareFor(request); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			if err := g.admit(stream.Context()); err != nil {
				return err
			}
			defer a.streams.Add(-1)
			if a.streams.Add(1) > maxStreams {
				return status.Errorf(codes.ResourceExhausted, "the agent serves at most %d subscriptions at once", maxStreams)
			}
			a.subscribed.raise()
			return handle(service, preparedStream{stream, a})
		}),
	}
	if g.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(g.tls)))
	}
	server := grpc.NewServer(options...)
	gnmi.RegisterGNMIServer(server, &a.target)
	return server
}

// prepareFor bounds a request, and makes sure that the counters in its answer are read after it came.
func (a *agent) prepareFor(request any) error {
	var paths int
	switch r := request.(type) {
	case *gnmi.GetRequest:
		paths = len(r.GetPath())
	case *gnmi.SubscribeRequest:
		paths = len(r.GetSubscribe().GetSubscription())
	case *gnmi.SetRequest:
		paths = len(r.GetDelete()) + len(r.GetReplace()) + len(r.GetUpdate())
	}
	if paths > maxPaths {
		return status.Errorf(codes.ResourceExhausted, "%d paths are more than the limit of %d in one request", paths, maxPaths)
	}
	a.publish(nil)
	return nil
}

type preparedStream struct {
	grpc.ServerStream
	agent *agent
}

func (s preparedStream) RecvMsg(request any) error {
	if err := s.ServerStream.RecvMsg(request); err != nil {
		return err
	}
	return s.agent.prepareFor(request)
}
