package server

import (
	"sync"
	"unicode/utf8"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// QuickResponses has a gRPC server encode a Server's notifications by hand. The library is slow at the keys of their paths.
func QuickResponses() grpc.ServerOption {
	return grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(protocodec.Name)})
}

type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	var notifications []*gnmi.Notification
	switch response := message.(type) {
	case *gnmi.GetResponse:
		notifications = response.GetNotification()
	case *gnmi.SubscribeResponse:
		if response.GetUpdate() != nil {
			notifications = append(notifications, response.GetUpdate())
		}
	}
	if len(notifications) == 0 {
		return c.CodecV2.Marshal(message)
	}
	w := notificationWriters.Get().(*notificationWriter)
	w.response = w.response[:0]
	for _, n := range notifications {
		w.write(n)
	}
	if w.failed {
		return c.CodecV2.Marshal(message)
	}
	defer notificationWriters.Put(w)
	return mem.BufferSlice{mem.Copy(w.response, mem.DefaultBufferPool())}, nil
}

var notificationWriters = sync.Pool{New: func() any { return new(notificationWriter) }}

// notificationWriter writes the fields that a Server sets. Both kinds of response have their notifications in the same field.
type notificationWriter struct {
	response, notification, update, value []byte
	paths                                 pathWriter
	failed                                bool
}

func (w *notificationWriter) write(n *gnmi.Notification) {
	w.notification = protowire.AppendTag(w.notification[:0], notificationStamp, protowire.VarintType)
	w.notification = protowire.AppendVarint(w.notification, uint64(n.GetTimestamp()))
	if n.GetPrefix() != nil {
		w.notification = appendField(w.notification, notificationPrefix, w.paths.write(n.GetPrefix()))
	}
	for _, update := range n.GetUpdate() {
		var err error
		w.value, err = appendValue(w.value[:0], update.GetVal())
		w.failed = w.failed || err != nil
		w.update = appendField(appendField(w.update[:0], updatePath, w.paths.write(update.GetPath())), updateVal, w.value)
		w.notification = appendField(w.notification, notificationUpdate, w.update)
	}
	for _, path := range n.GetDelete() {
		w.notification = appendField(w.notification, notificationDelete, w.paths.write(path))
	}
	w.response = appendField(w.response, responseUpdate, w.notification)
	w.failed = w.failed || w.paths.failed || n.GetAtomic()
}

func appendValue(wire []byte, value *gnmi.TypedValue) ([]byte, error) {
	if text := value.GetJsonIetfVal(); text != nil {
		return appendField(wire, valJSONIETF, text), nil
	}
	return proto.MarshalOptions{}.MarshalAppend(wire, value)
}

// pathWriter encodes only the elements in which a path differs from the one before.
type pathWriter struct {
	// wire has elems, and ends says where each of them stops.
	wire, whole, elem, key []byte
	elems                  []*gnmi.PathElem
	ends                   []int
	// failed says that some text was not UTF-8, which the library refuses.
	failed bool
}

// write returns bytes that are valid until the next call.
func (w *pathWriter) write(path *gnmi.Path) []byte {
	elems, shared := path.GetElem(), 0
	for shared < min(len(elems), len(w.elems)) && elems[shared] == w.elems[shared] {
		shared++
	}
	end := 0
	if shared > 0 {
		end = w.ends[shared-1]
	}
	w.wire, w.elems, w.ends = w.wire[:end], append(w.elems[:shared], elems[shared:]...), w.ends[:shared]
	for _, elem := range elems[shared:] {
		w.elem = w.appendText(w.elem[:0], elemName, elem.GetName())
		for name, value := range elem.GetKey() {
			w.key = w.appendText(w.appendText(w.key[:0], keyName, name), keyValue, value)
			w.elem = appendField(w.elem, elemKey, w.key)
		}
		w.wire = appendField(w.wire, pathElem, w.elem)
		w.ends = append(w.ends, len(w.wire))
	}
	w.whole = w.whole[:0]
	if path.GetOrigin() != "" {
		w.whole = w.appendText(w.whole, pathOrigin, path.GetOrigin())
	}
	w.whole = append(w.whole, w.wire...)
	if path.GetTarget() != "" {
		w.whole = w.appendText(w.whole, pathTarget, path.GetTarget())
	}
	return w.whole
}

func (w *pathWriter) appendText(wire []byte, number protowire.Number, text string) []byte {
	w.failed = w.failed || !utf8.ValidString(text)
	return protowire.AppendString(protowire.AppendTag(wire, number, protowire.BytesType), text)
}
