package twin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/internal/document"
	"github.com/twinroute/twinroute/internal/textfile"
)

// fileVersion is the version of the network file that is written, and the newest that is read.
const fileVersion = 1

// defaultClass names the one class of a file that lists none.
const defaultClass = "default"

// ReadFile reads a network file, as Decode does.
func ReadFile(path string) (*Snapshot, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return decodeText(path, text)
}

// Decode reads a network file in JSON or YAML, gzipped or not. The snapshot
// passes Validate, and its routes loop only where a link that is down makes
// them. An error gives the name, the line, the place and the cause.
func Decode(name string, data []byte) (*Snapshot, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return nil, err
	}
	return decodeText(name, text)
}

func decodeText(name string, text []byte) (*Snapshot, error) {
	doc, err := document.Parse(name, text)
	if err != nil {
		return nil, err
	}
	s := new(decoder).snapshot(doc.Root())
	if err := doc.Err(); err != nil {
		return nil, err
	}
	if err = s.Validate(); err == nil {
		err = s.writtenLoop()
	}
	if invalid, ok := errors.AsType[*invalidError](err); ok {
		return nil, doc.ErrorAt(invalid.place, invalid)
	}
	return s, nil
}

// WriteFile writes a network file, as Encode does, and gzips it if its name ends
// in .gz. The file is replaced whole or not at all.
func WriteFile(path string, s *Snapshot) error {
	data, err := Encode(path, s)
	if err != nil {
		return err
	}
	return textfile.Write(path, data)
}

// Encode returns the network file of a snapshot that passes Validate: YAML if
// the name ends in .yaml or .yml, and JSON otherwise. Defaults are left out.
func Encode(name string, s *Snapshot) ([]byte, error) {
	if err := s.Validate(); err != nil {
		return nil, fmt.Errorf("%s: cannot write an invalid network: %w", name, err)
	}
	e := encoder{document.NewWriter(name), s}
	e.snapshot()
	return e.Finish(), nil
}

// writtenLoop finds a loop that is there whether or not the links that are down
// come back. Any other loop is a state that real networks get into and plans repair.
func (s *Snapshot) writtenLoop() error {
	whole := *s
	whole.Links = slices.Clone(s.Links)
	for i := range whole.Links {
		whole.Links[i].Down = false
	}
	now, mended := s.Forwarding(), whole.Forwarding()
	var g, other graph
	for to := range NodeID(len(s.Nodes)) {
		if len(now.routes.of(to)) == 0 && len(now.baseline.of(to)) == 0 {
			continue
		}
		now.chooseNextHops(&g, to)
		if now.sortGraph(&g); !slices.Contains(g.looped, true) {
			continue
		}
		mended.chooseNextHops(&other, to)
		shared := g.sharedWith(&other)
		now.sortGraph(shared)
		if first := slices.Index(shared.looped, true); first >= 0 {
			loop := now.loopFrom(shared, NodeID(first))
			return invalid(s.placeOfLoop(loop, to), "traffic to %q loops: %s", s.Nodes[to].Name, s.describeLoop(loop))
		}
	}
	return nil
}

// sharedWith returns the next hops that two graphs have in common.
func (g *graph) sharedWith(other *graph) *graph {
	shared := &graph{start: []int32{0}}
	for node := range NodeID(len(g.start) - 1) {
		for _, hop := range g.nextHops(node) {
			if slices.ContainsFunc(other.nextHops(node), func(h NextHop) bool { return h.Link == hop.Link }) {
				shared.hops = append(shared.hops, hop)
			}
		}
		shared.start = append(shared.start, int32(len(shared.hops)))
	}
	return shared
}

func (s *Snapshot) placeOfLoop(loop []NodeID, to NodeID) string {
	onLoop := func(r Route) bool { return r.To == to && slices.Contains(loop, r.Node) }
	if i := slices.IndexFunc(s.Routes, onLoop); i >= 0 {
		return fmt.Sprintf("routes[%d]", i)
	}
	return fmt.Sprintf("baseline[%d]", slices.IndexFunc(s.Baseline, onLoop))
}
