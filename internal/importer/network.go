// Package importer turns other tools' files, and tables of traffic and
// measurements, into the twin's words. It opens no connection.
package importer

import (
	"errors"
	"fmt"

	"github.com/twinroute/twinroute/internal/textfile"
	"github.com/twinroute/twinroute/twin"
)

// ReadNetwork reads a network file or a REPETITA graph, told apart by content.
func ReadNetwork(path string) (*twin.Snapshot, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	switch repetitaSection(text) {
	case "NODES":
		return parseRepetitaGraph(path, text)
	case "DEMANDS":
		return nil, textfile.Named(path, errors.New("these are REPETITA demands; give the graph as the network, and this file with --demands"))
	default:
		return twin.Decode(path, text)
	}
}

// ReadDemands returns the network with a file's flows in place of its own. The
// file holds REPETITA demands, or a traffic table of one matrix.
func ReadDemands(path string, s *twin.Snapshot) (*twin.Snapshot, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var traffic *Traffic
	switch repetitaSection(text) {
	case "NODES":
		err = textfile.Named(path, errors.New("this is a REPETITA graph, not its demands"))
	case "DEMANDS":
		traffic, err = parseRepetitaDemands(path, text, s)
	default:
		traffic, err = parseTraffic(path, text, s)
	}
	if err != nil {
		return nil, err
	}
	if traffic.Len() > 1 {
		return nil, fmt.Errorf("%s: the file holds %d traffic matrices; keep the rows of one time", path, traffic.Len())
	}
	return traffic.Snapshot(0, 1), nil
}
