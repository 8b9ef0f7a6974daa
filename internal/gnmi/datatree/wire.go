package datatree

import (
	"sync"
	"unicode/utf8"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Unmarshal shows use the response that some bytes stand for. It must neither keep nor change it.
//
// Samples name the same paths over and over, and most of what the library spends on one goes
// into building them. So plain notifications are put together from elements that were read before.
func Unmarshal(wire []byte, use func(*gnmi.SubscribeResponse)) error {
	r := wireReaders.Get().(*wireReader)
	defer wireReaders.Put(r)
	defer r.trim()
	response, ok := r.read(wire)
	if !ok {
		response = new(gnmi.SubscribeResponse)
		if err := proto.Unmarshal(wire, response); err != nil {
			return err
		}
	}
	use(response)
	return nil
}

// UnmarshalGet is Unmarshal for each notification of a GetResponse. After an error, use may have seen some.
func UnmarshalGet(wire []byte, use func(*gnmi.Notification)) error {
	for len(wire) > 0 {
		number, _, size := protowire.ConsumeField(wire)
		if size < 0 {
			return protowire.ParseError(size)
		}
		// Both responses have a notification in the same field, so one alone reads as a subscription's.
		if number == responseUpdate {
			if err := Unmarshal(wire[:size], func(r *gnmi.SubscribeResponse) { use(r.GetUpdate()) }); err != nil {
				return err
			}
		}
		wire = wire[size:]
	}
	return nil
}

// These bound what a reader holds on to.
const mostWireBytes, mostElems, mostElemBytes = 4 << 20, 2048, 160

// The numbers of gNMI's fields.
const (
	responseUpdate                                            = 1
	notificationStamp, notificationPrefix, notificationUpdate = 1, 2, 4
	notificationDelete                                        = 5
	pathOrigin, pathElem, pathTarget                          = 2, 3, 4
	elemName, elemKey                                         = 1, 2
	keyName, keyValue                                         = 1, 2
	updatePath, updateVal                                     = 1, 3
	valUint, valJSONIETF                                      = 3, 11
)

var wireReaders = sync.Pool{New: func() any { return &wireReader{known: make(map[string]*gnmi.PathElem)} }}

// wireReader uses its messages again. Its methods return false for whatever they leave to the library.
type wireReader struct {
	known        map[string]*gnmi.PathElem
	response     gnmi.SubscribeResponse
	choice       gnmi.SubscribeResponse_Update
	notification gnmi.Notification
	prefix       gnmi.Path
	updates      []*wireUpdate
	elems        []*gnmi.PathElem
}

type wireUpdate struct {
	update gnmi.Update
	path   gnmi.Path
	val    gnmi.TypedValue
	uint   gnmi.TypedValue_UintVal
	ietf   gnmi.TypedValue_JsonIetfVal
}

// field has data if it is delimited, and otherwise a value. Number 0 is one that cannot be read.
type field struct {
	number    protowire.Number
	delimited bool
	data      []byte
	value     uint64
}

func (f *field) holds(number protowire.Number) bool  { return f.number == number && f.delimited }
func (f *field) counts(number protowire.Number) bool { return f.number == number && !f.delimited }

// next reads the first field of a message, and returns the rest.
func (f *field) next(wire []byte) []byte {
	number, kind, head := protowire.ConsumeTag(wire)
	size := -1
	if f.delimited = kind == protowire.BytesType; head > 0 && f.delimited {
		f.data, size = protowire.ConsumeBytes(wire[head:])
	} else if head > 0 && kind == protowire.VarintType {
		f.value, size = protowire.ConsumeVarint(wire[head:])
	}
	if f.number = number; size < 0 {
		f.number = 0
		return nil
	}
	return wire[head+size:]
}

func (r *wireReader) read(wire []byte) (*gnmi.SubscribeResponse, bool) {
	var f field
	if len(wire) > mostWireBytes || len(f.next(wire)) > 0 || !f.holds(responseUpdate) {
		return nil, false
	}
	n := &r.notification
	n.Timestamp, n.Prefix, n.Update, n.Delete, r.elems = 0, nil, n.Update[:0], nil, r.elems[:0]
	for rest, ok := f.data, true; len(rest) > 0; {
		switch rest = f.next(rest); {
		case f.counts(notificationStamp):
			n.Timestamp = int64(f.value)
		case f.holds(notificationPrefix) && n.Prefix == nil:
			n.Prefix, ok = &r.prefix, r.readPath(&r.prefix, f.data)
		case f.holds(notificationDelete):
			n.Delete = append(n.Delete, new(gnmi.Path))
			ok = r.readPath(n.Delete[len(n.Delete)-1], f.data)
		default:
			ok = f.holds(notificationUpdate) && r.readUpdate(f.data)
		}
		if !ok {
			return nil, false
		}
	}
	r.choice.Update, r.response.Response = n, &r.choice
	return &r.response, true
}

// trim lets go of what only a huge message needed.
func (r *wireReader) trim() {
	const worthKeeping = 4 << 10
	if len(r.updates)+len(r.notification.Delete) > worthKeeping {
		r.updates, r.elems, r.notification.Update, r.notification.Delete = nil, nil, nil, nil
	}
}

func (r *wireReader) readUpdate(wire []byte) bool {
	n := &r.notification
	if len(n.Update) == len(r.updates) {
		r.updates = append(r.updates, new(wireUpdate))
	}
	u := r.updates[len(n.Update)]
	u.update.Path, u.update.Val, n.Update = nil, nil, append(n.Update, &u.update)
	var f field
	ok := true
	for ok && len(wire) > 0 {
		switch wire = f.next(wire); {
		case f.holds(updatePath) && u.update.Path == nil:
			u.update.Path, ok = &u.path, r.readPath(&u.path, f.data)
		case f.holds(updateVal) && u.update.Val == nil:
			u.update.Val, ok = u.readVal(f.data)
		default:
			ok = false
		}
	}
	return ok
}

func (u *wireUpdate) readVal(wire []byte) (*gnmi.TypedValue, bool) {
	var f field
	switch alone := len(f.next(wire)) == 0; {
	case alone && f.counts(valUint):
		u.uint.UintVal, u.val.Value = f.value, &u.uint
	case alone && f.holds(valJSONIETF):
		u.ietf.JsonIetfVal, u.val.Value = f.data, &u.ietf
	default:
		val := new(gnmi.TypedValue)
		return val, proto.Unmarshal(wire, val) == nil
	}
	return &u.val, true
}

func (r *wireReader) readPath(path *gnmi.Path, wire []byte) bool {
	path.Origin, path.Target = "", ""
	var f field
	first := len(r.elems)
	for len(wire) > 0 {
		switch wire = f.next(wire); {
		case f.holds(pathOrigin) && utf8.Valid(f.data):
			path.Origin = string(f.data)
		case f.holds(pathTarget) && utf8.Valid(f.data):
			path.Target = string(f.data)
		case !f.holds(pathElem) || !r.readElem(f.data):
			return false
		}
	}
	path.Elem = r.elems[first:len(r.elems):len(r.elems)]
	return true
}

func (r *wireReader) readElem(wire []byte) bool {
	elem := r.known[string(wire)]
	if elem == nil {
		if elem = parseElem(wire); elem == nil {
			return false
		}
		if len(r.known) == mostElems {
			clear(r.known)
		}
		r.known[string(wire)] = elem
	}
	r.elems = append(r.elems, elem)
	return true
}

// parseElem returns nil for what it leaves to the library.
func parseElem(wire []byte) *gnmi.PathElem {
	if len(wire) > mostElemBytes {
		return nil
	}
	elem := new(gnmi.PathElem)
	var f, name, value field
	for len(wire) > 0 {
		switch wire = f.next(wire); {
		case f.holds(elemName) && utf8.Valid(f.data):
			elem.Name = string(f.data)
		case f.holds(elemKey) && len(value.next(name.next(f.data))) == 0 && name.holds(keyName) && value.holds(keyValue) &&
			utf8.Valid(name.data) && utf8.Valid(value.data):
			if elem.Key == nil {
				elem.Key = make(map[string]string)
			}
			elem.Key[string(name.data)] = string(value.data)
		default:
			return nil
		}
	}
	return elem
}
