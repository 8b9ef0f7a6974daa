package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Encodings are those that can be decoded, the most widely served first.
var Encodings = []gnmi.Encoding{gnmi.Encoding_JSON_IETF, gnmi.Encoding_PROTO, gnmi.Encoding_JSON}

// Get is a dialect.Getter.
func (m *Member) Get(ctx context.Context, into *datatree.Node, paths []datatree.Path) error {
	if len(paths) == 0 {
		return nil
	}
	into.NameKeys(m.Dialect.ListKeys())
	var response []byte
	var err error
	if m.Dialect.Traits().NoGet && !m.isOwnConfig(paths[0]) {
		err = m.subscribeOnce(ctx, into, paths)
		m.Health.Record(err)
	} else {
		response, err = m.get(ctx, paths)
	}
	if status.Code(err) == codes.NotFound {
		if len(paths) == 1 {
			return nil
		}
		// One empty path fails a whole Get. It is likelier to be one of another model than one of many that are alike.
		half := slices.IndexFunc(paths, func(p datatree.Path) bool { return modelOf(p) != modelOf(paths[0]) })
		if half < 0 {
			half = len(paths) / 2
		}
		if err := m.Get(ctx, into, paths[:half]); err != nil {
			return err
		}
		return m.Get(ctx, into, paths[half:])
	}
	if err != nil {
		return Plain(err)
	}
	var full error
	err = datatree.UnmarshalGet(response, func(notification *gnmi.Notification) {
		if full != nil {
			return
		}
		// A vendor's odd leaf does no harm, but a tree that is cut short would hide routes.
		if err := into.Apply(notification); errors.Is(err, datatree.ErrFull) {
			full = err
		}
	})
	if err != nil {
		return fmt.Errorf("its answer is not gNMI: %w", err)
	}
	return full
}

func modelOf(path datatree.Path) string {
	if len(path) == 0 {
		return ""
	}
	return path[0].GetName()
}

func (m *Member) isOwnConfig(path datatree.Path) bool {
	return m.Dialect.Traits().ConfigOrigin != "" && modelOf(path) == "configuration"
}

// get tries each encoding, since devices refuse one with the same codes as a path.
// It returns the response's bytes, which are far smaller than its messages would be.
func (m *Member) get(ctx context.Context, paths []datatree.Path) ([]byte, error) {
	request := &gnmi.GetRequest{Prefix: m.Dialect.Prefix()}
	for _, path := range paths {
		request.Path = append(request.Path, path.Proto())
	}
	if m.isOwnConfig(paths[0]) {
		request.Type, request.Prefix.Origin = gnmi.GetRequest_CONFIG, ""
		for _, path := range request.GetPath() {
			path.Origin = m.Dialect.Traits().ConfigOrigin
		}
	}
	var refusal error
	for _, request.Encoding = range Encodings {
		// To an empty message every field is unknown, so it keeps the bytes as they came.
		var response emptypb.Empty
		err := m.Conn.Invoke(ctx, gnmi.GNMI_Get_FullMethodName, request, &response, grpc.StaticMethod(), LargeMessages, RawMessages)
		m.Health.Record(err)
		if !dialect.Refused(err) {
			return response.ProtoReflect().GetUnknown(), err
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, refusal
}

// subscribeOnce takes the place of a Get. It asks for PROTO, since such a device may accept another encoding and then send nothing.
func (m *Member) subscribeOnce(ctx context.Context, into *datatree.Node, paths []datatree.Path) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	list := &gnmi.SubscriptionList{Prefix: m.Dialect.Prefix(), Mode: gnmi.SubscriptionList_ONCE, Encoding: gnmi.Encoding_PROTO}
	for _, path := range paths {
		list.Subscription = append(list.Subscription, &gnmi.Subscription{Path: path.Proto()})
	}
	call, err := m.Client().Subscribe(ctx, LargeMessages)
	if err != nil {
		return err
	}
	// If Send fails, Recv says why.
	_ = call.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: list}})
	for {
		response, err := call.Recv()
		if errors.Is(err, io.EOF) || response.GetSyncResponse() {
			return nil
		}
		if err != nil {
			return err
		}
		if err := into.Apply(response.GetUpdate()); errors.Is(err, datatree.ErrFull) {
			return err
		}
	}
}
