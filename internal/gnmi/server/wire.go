package server

import (
	"slices"
	"sync"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// The numbers of gNMI's fields.
const (
	responseUpdate                                            = 1
	notificationStamp, notificationPrefix, notificationUpdate = 1, 2, 4
	notificationDelete                                        = 5
	updatePath, updateVal                                     = 1, 3
	pathOrigin, pathElem, pathTarget                          = 2, 3, 4
	elemName, elemKey                                         = 1, 2
	keyName, keyValue                                         = 1, 2
	valJSONIETF                                               = 11
)

// encodedPrefix is a container's path on the wire. Encoding its keys would be most of the work of a sample.
type encodedPrefix struct {
	path datatree.Path
	wire []byte
}

// follow encodes a path, unless it has the very elements of the last.
func (p *encodedPrefix) follow(asked *gnmi.Path, path datatree.Path) (err error) {
	if p.wire == nil || !slices.Equal(p.path, path) {
		w := pathWriters.Get().(*pathWriter)
		defer pathWriters.Put(w)
		p.path, p.wire = path, append(p.wire[:0], w.write(echo(asked, path))...)
		if w.failed {
			*w = pathWriter{}
			p.wire, err = proto.Marshal(echo(asked, path))
		}
	}
	return err
}

var pathWriters = sync.Pool{New: func() any { return new(pathWriter) }}

// sampleWriter encodes responses without building their messages.
type sampleWriter struct {
	// To an empty message every field is unknown, so it is sent as the bytes that it is given.
	message                                   emptypb.Empty
	response, notification, update, path, val []byte
}

// write returns a SubscribeResponse with some leaves of one container. It is valid until the next call.
func (w *sampleWriter) write(stamp int64, prefix *encodedPrefix, leaves []Leaf, encoding gnmi.Encoding) (_ proto.Message, err error) {
	w.notification = protowire.AppendVarint(protowire.AppendTag(w.notification[:0], notificationStamp, protowire.VarintType), uint64(stamp))
	w.notification = appendField(w.notification, notificationPrefix, prefix.wire)
	for _, l := range leaves {
		var elem [64]byte
		w.path = appendField(w.path[:0], pathElem, protowire.AppendString(protowire.AppendTag(elem[:0], elemName, protowire.BytesType), l.Name))
		if encoding == gnmi.Encoding_JSON_IETF {
			w.val = appendField(w.val[:0], valJSONIETF, l.appendJSON(elem[:0], true))
		} else if w.val, err = appendValue(w.val[:0], l.encode(encoding)); err != nil {
			return nil, err
		}
		w.update = appendField(appendField(w.update[:0], updatePath, w.path), updateVal, w.val)
		w.notification = appendField(w.notification, notificationUpdate, w.update)
	}
	w.response = appendField(w.response[:0], responseUpdate, w.notification)
	w.message.ProtoReflect().SetUnknown(w.response)
	return &w.message, nil
}

func appendField(wire []byte, number protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(wire, number, protowire.BytesType), data)
}
