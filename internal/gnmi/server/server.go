// Package server is the serving side of gNMI. Its owner publishes data and
// decides on each Set; it answers Capabilities, Get and Subscribe.
package server

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
)

// Server is a gNMI target. Publish must be called before it serves.
type Server struct {
	gnmi.UnimplementedGNMIServer
	// Models are the names of the modules that it serves.
	Models []string
	// Versions has those of some of them.
	Versions map[string]string
	// Vendor, if set, is the organisation behind those that are not OpenConfig's.
	Vendor string
	// Encodings are JSON, JSON_IETF and PROTO by default.
	Encodings []gnmi.Encoding
	// Native, if set, is served in place of OpenConfig: with modules in paths, and containers as JSON_IETF objects.
	Native *Schema
	// Origin is that of the Native models. The default is "native".
	Origin string
	// Lacking lists subtrees of OpenConfig that are refused.
	Lacking []datatree.Path
	// Step is how often counters are published, and so the shortest sample interval.
	Step time.Duration
	// Unmodelled lists the subtrees and leaves that are served though package oc does not have them.
	Unmodelled []datatree.Path
	// Commit applies a Set, all or nothing. Its paths are whole and writable, and it may be empty.
	Commit func(context.Context, *gnmi.SetRequest) error
	// Checkpoint, if set, turns on commit-confirmed. It returns a way back to the configuration that is in force.
	// Neither overlaps a Commit.
	Checkpoint func() (restore func() error)
	// KeepAlives lets an empty Set through while a commit waits to be confirmed, which the extension would not.
	KeepAlives bool

	// setting is held through a Set, so that none lands after a new master has been answered.
	setting sync.Mutex
	masters masters
	pending *pendingCommit

	latest atomic.Pointer[view]
	open   openStreams
}

// view is a device's data at one moment. Requests read it without a lock.
type view struct {
	time  time.Time
	parts []*Part
	// replaced is closed when there is a newer view.
	replaced chan struct{}
}

// stamp is the timestamp of a part's data.
func (v *view) stamp(p *Part) int64 {
	if p.time.IsZero() {
		return v.time.UnixNano()
	}
	return p.time.UnixNano()
}

// Publish replaces the data. Parts should keep their places from one call to the next. Calls must not overlap.
func (s *Server) Publish(now time.Time, parts ...*Part) {
	if old := s.latest.Swap(&view{now, parts, make(chan struct{})}); old != nil {
		close(old.replaced)
	}
}

func (s *Server) encodings() []gnmi.Encoding {
	if s.Encodings != nil {
		return s.Encodings
	}
	return []gnmi.Encoding{gnmi.Encoding_JSON, gnmi.Encoding_JSON_IETF, gnmi.Encoding_PROTO}
}

// Capabilities implements gNMI.
func (s *Server) Capabilities(context.Context, *gnmi.CapabilityRequest) (*gnmi.CapabilityResponse, error) {
	response := &gnmi.CapabilityResponse{SupportedEncodings: s.encodings(), GNMIVersion: "0.10.0"}
	for _, name := range s.Models {
		model := &gnmi.ModelData{Name: name, Version: s.Versions[name], Organization: cmp.Or(s.Vendor, "twinroute")}
		if strings.HasPrefix(name, "openconfig-") {
			model.Organization = "OpenConfig working group"
		}
		response.SupportedModels = append(response.SupportedModels, model)
	}
	return response, nil
}

// Get implements gNMI. It answers leaf by leaf, unless it is Native.
func (s *Server) Get(_ context.Context, request *gnmi.GetRequest) (*gnmi.GetResponse, error) {
	if err := s.checkEncoding(request.GetEncoding()); err != nil {
		return nil, err
	}
	now := s.latest.Load()
	response := new(gnmi.GetResponse)
	for _, path := range request.GetPath() {
		pattern, err := s.resolve(request.GetPrefix(), path)
		if err != nil {
			return nil, err
		}
		notification := &gnmi.Notification{Timestamp: now.time.UnixNano(), Prefix: echo(request.GetPrefix(), nil)}
		var data []Container
		for _, part := range now.parts {
			data = append(data, s.ofType(request.GetType(), part.selection(pattern))...)
		}
		if s.Native != nil {
			notification.Update = s.Native.updates(data, len(pattern))
		} else {
			notification.Update = leafUpdates(data, request.GetEncoding())
		}
		if len(notification.Update) == 0 && s.Native == nil {
			return nil, status.Errorf(codes.NotFound, "nothing at %s", pattern)
		}
		response.Notification = append(response.Notification, notification)
	}
	return response, nil
}

// leafUpdates has an update for each leaf. They may be many, so they are allocated together, and share their last elements.
func leafUpdates(data []Container, encoding gnmi.Encoding) []*gnmi.Update {
	type message struct {
		update gnmi.Update
		path   gnmi.Path
	}
	leaves, elems := 0, 0
	for _, c := range data {
		leaves, elems = leaves+len(c.Leaves), elems+len(c.Leaves)*(len(c.Path)+1)
	}
	updates, messages, paths := make([]*gnmi.Update, 0, leaves), make([]message, leaves), make(datatree.Path, 0, elems)
	names := make(map[string]*gnmi.PathElem)
	for _, c := range data {
		for _, l := range c.Leaves {
			if names[l.Name] == nil {
				names[l.Name] = &gnmi.PathElem{Name: l.Name}
			}
			start, m := len(paths), &messages[len(updates)]
			paths = append(append(paths, c.Path...), names[l.Name])
			m.path.Elem, m.update.Path, m.update.Val = slices.Clip(paths[start:]), &m.path, l.encode(encoding)
			updates = append(updates, &m.update)
		}
	}
	return updates
}

// ofType keeps configuration or state. A native device's state includes its configuration.
func (s *Server) ofType(kind gnmi.GetRequest_DataType, data []Container) (kept []Container) {
	config := kind == gnmi.GetRequest_CONFIG
	if kind == gnmi.GetRequest_ALL || s.Native != nil && !config {
		return data
	}
	for _, c := range data {
		if s.Native != nil {
			c.Leaves = slices.DeleteFunc(slices.Clone(c.Leaves), func(l Leaf) bool { return s.isState(c.Path.To(l.Name)) })
		}
		if len(c.Leaves) > 0 && s.isState(c.Path) != config {
			kept = append(kept, c)
		}
	}
	return kept
}

func (s *Server) checkEncoding(encoding gnmi.Encoding) error {
	if encodings := s.encodings(); !slices.Contains(encodings, encoding) {
		return status.Errorf(codes.Unimplemented, "encoding %s is not one of %v", encoding, encodings)
	}
	return nil
}

func (s *Server) isState(path datatree.Path) bool {
	if s.Native != nil {
		node, _ := s.Native.find(path)
		return node != nil && node.State
	}
	return slices.ContainsFunc(path, func(e *gnmi.PathElem) bool { return e.GetName() == "state" })
}

// resolve joins a request's prefix and path, and refuses what the models do not have.
func (s *Server) resolve(prefix, path *gnmi.Path) (datatree.Path, error) {
	var joined datatree.Path
	served := "openconfig"
	if s.Native != nil {
		served = cmp.Or(s.Origin, "native")
	}
	for _, part := range []*gnmi.Path{prefix, path} {
		if origin := part.GetOrigin(); origin != "" && origin != served {
			return nil, status.Errorf(codes.Unimplemented, "origin %q: only %s is served", origin, served)
		}
		for _, elem := range part.GetElem() {
			joined = append(joined, &gnmi.PathElem{Name: datatree.Unqualified(elem.GetName()), Key: elem.GetKey()})
		}
	}
	// The schema cannot follow a wildcard.
	known := joined
	if i := slices.IndexFunc(joined, func(e *gnmi.PathElem) bool { return e.GetName() == "*" }); i >= 0 {
		known = joined[:i]
	}
	if slices.ContainsFunc(s.Lacking, func(p datatree.Path) bool { return len(known) >= len(p) && overlap(p, known) }) {
		return nil, status.Errorf(codes.Unimplemented, "%s is not supported by this device", joined)
	}
	if s.Native != nil {
		if _, err := s.Native.find(known); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
	} else if schemaAt(known) == nil && !slices.ContainsFunc(s.Unmodelled, func(p datatree.Path) bool { return overlap(p, known) }) {
		return nil, status.Errorf(codes.Unimplemented, "%s is not in this device's models", joined)
	}
	return joined, nil
}

// echo makes a reply's prefix, which repeats the request's target and origin.
func echo(prefix *gnmi.Path, path datatree.Path) *gnmi.Path {
	return &gnmi.Path{Origin: prefix.GetOrigin(), Target: prefix.GetTarget(), Elem: path}
}
