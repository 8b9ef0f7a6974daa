package importer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/twin"
)

// maxRate is the highest rate that a snapshot may hold.
const maxRate = 1e18

// Traffic is one or more traffic matrices of a network, in time order.
type Traffic struct {
	// Assumed says, in sentences for the operator, what was guessed or left out.
	Assumed []string

	network  *twin.Snapshot
	matrices []matrix
	// stated holds the first of the network's own flows for each key.
	stated map[flowKey]*twin.Flow
}

type matrix struct {
	time    time.Time
	demands []demand
}

type demand struct {
	flowKey
	rate twin.BitsPerSecond
}

// add leaves out a matrix's diagonal, which crosses no link.
func (m *matrix) add(key flowKey, rate twin.BitsPerSecond) {
	if key.from != key.to {
		m.demands = append(m.demands, demand{key, rate})
	}
}

func newTraffic(s *twin.Snapshot, matrices []matrix) *Traffic {
	t := &Traffic{network: s, matrices: matrices, stated: make(map[flowKey]*twin.Flow, len(s.Flows))}
	for i := range slices.Backward(s.Flows) {
		t.stated[keyOf(&s.Flows[i])] = &s.Flows[i]
	}
	return t
}

// Len returns the number of matrices, which is at least 1.
func (t *Traffic) Len() int { return len(t.matrices) }

// Snapshot returns the network at the time of matrix i, with that matrix's
// flows, times scale, in place of its own. A flow that the network also has
// keeps its packet sizes, arrivals and pinned paths.
func (t *Traffic) Snapshot(i int, scale float64) *twin.Snapshot {
	return t.snapshot(t.matrices[i], scale)
}

func (t *Traffic) snapshot(m matrix, scale float64) *twin.Snapshot {
	s := *t.network
	s.Scenarios = nil
	if !m.time.IsZero() {
		s.Time = m.time
	}
	s.Flows = make([]twin.Flow, len(m.demands))
	for j, d := range m.demands {
		flow := twin.Flow{From: d.from, To: d.to, Class: d.class, PacketBytes: twin.DefaultPacketBytes}
		if stated := t.stated[d.flowKey]; stated != nil {
			flow = *stated
		}
		flow.Rate, flow.RateDeviation, flow.Factors = d.rate*twin.BitsPerSecond(scale), 0, nil
		s.Flows[j] = flow
	}
	return &s
}

// ReadTraffic reads a traffic table, which may hold a series of matrices, or a square matrix,
// or REPETITA's or SNDlib's demands.
func ReadTraffic(path string, s *twin.Snapshot) (*Traffic, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	switch section := repetitaSection(text); {
	case section == "NODES":
		return nil, textfile.Named(path, errors.New("this is a REPETITA graph, not its demands"))
	case section == "DEMANDS":
		return parseRepetitaDemands(path, text, s)
	case isSNDlib(text):
		return parseSNDlibDemands(path, text, s)
	default:
		return parseTraffic(path, text, s)
	}
}

// ReadDemands returns the network with the flows of a file of one matrix in place of its own.
// What the operator should be told is in the Traffic that ReadTraffic returns.
func ReadDemands(path string, s *twin.Snapshot) (*twin.Snapshot, error) {
	traffic, err := ReadTraffic(path, s)
	if err != nil {
		return nil, err
	}
	if traffic.Len() > 1 {
		return nil, fmt.Errorf("%s: the file holds %d traffic matrices", path, traffic.Len())
	}
	return traffic.Snapshot(0, 1), nil
}
