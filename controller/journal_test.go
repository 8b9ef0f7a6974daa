package controller_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/lab/labtest"
	"github.com/twinroute/twinroute/twin"
)

func TestOrbitsAndMasksReachTheJournal(t *testing.T) {
	network := labtest.Square()
	orbit := &twin.Orbit{Epoch: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), InclinationDegrees: 53, RevolutionsPerDay: 15}
	network.Nodes[labtest.A].Kind, network.Nodes[labtest.A].MaskDegrees = twin.Gateway, 25
	network.Nodes[labtest.D].Kind, network.Nodes[labtest.D].Orbit = twin.Satellite, orbit
	p := newPlant(t, network, controller.Auto)
	cycle := p.cycle()
	for name, s := range map[string]*twin.Snapshot{"observed": cycle.Observation.Snapshot, "stored": sure(p.Journal().Snapshot(t.Context(), cycle.Decision.ID))} {
		if s.Nodes[labtest.A].MaskDegrees != 25 || !reflect.DeepEqual(s.Nodes[labtest.D].Orbit, orbit) {
			t.Errorf("%s: %+v", name, s.Nodes)
		}
	}
}
