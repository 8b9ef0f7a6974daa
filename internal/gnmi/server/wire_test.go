package server

import (
	"bytes"
	"strings"
	"testing"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/proto"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

func TestASampleIsWrittenAsTheLibraryWouldWriteIt(t *testing.T) {
	asked := &gnmi.Path{Origin: "openconfig", Target: "A"}
	leaves := []Leaf{WideNumber("out-octets", 1<<63), Bool("enabled", false), Identity("type", "other"), Numbers("dscp-set", []uint8{0, 46}), Text(strings.Repeat("long", 50), "")}
	var writer sampleWriter
	var prefix encodedPrefix
	for _, path := range []datatree.Path{InterfacePath("eth1"), InterfacePath("eth2"), RulesPath, RulesPath, Root} {
		for _, encoding := range []gnmi.Encoding{gnmi.Encoding_PROTO, gnmi.Encoding_JSON_IETF} {
			notification := &gnmi.Notification{Timestamp: -7, Prefix: echo(asked, path)}
			for _, l := range leaves {
				notification.Update = append(notification.Update, &gnmi.Update{Path: Root.To(l.Name).Proto(), Val: l.encode(encoding)})
			}
			if err := prefix.follow(asked, path); err != nil {
				t.Fatal(err)
			}
			message, err := writer.write(-7, &prefix, leaves, encoding)
			got, _ := proto.Marshal(message)
			if want, _ := proto.Marshal(response(notification)); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s in %v: %x (%v), want %x", path, encoding, got, err, want)
			}
		}
	}
}

func TestTheCodecWritesWhatTheLibraryReads(t *testing.T) {
	n := &gnmi.Notification{Timestamp: 5, Prefix: &gnmi.Path{Origin: "openconfig", Target: "A"}, Delete: []*gnmi.Path{OSPFPath.Proto()}}
	for _, path := range []datatree.Path{RulesPath, RulesPath.To("rule"), InstancePath, OSPFPath, InterfacePath(""), Root} {
		for _, encoding := range []gnmi.Encoding{gnmi.Encoding_PROTO, gnmi.Encoding_JSON_IETF} {
			n.Update = append(n.Update, &gnmi.Update{Path: path.Proto(), Val: Number("weight", 3).encode(encoding)})
		}
	}
	for _, want := range []proto.Message{response(n), &gnmi.GetResponse{Notification: []*gnmi.Notification{n, n}}} {
		got := want.ProtoReflect().New().Interface()
		wire, err := codec{}.Marshal(want)
		if err != nil || proto.Unmarshal(wire.Materialize(), got) != nil || !proto.Equal(got, want) {
			t.Errorf("%v (%v), want %v", got, err, want)
		}
	}
}
