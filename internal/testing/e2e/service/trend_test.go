package service

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/etcdtest"
)

// awaitTrend waits for points from so many runs.
func awaitTrend(d *clitest.Service, runs int) []view.Point {
	var trend view.Trend
	d.Until("the trend", func() bool {
		trend = view.Trend{}
		clitest.Succeed(d.T, json.Unmarshal([]byte(d.Get("/api/v1/twin/trend")), &trend))
		return len(slices.DeleteFunc(slices.Clone(trend.Points), func(point view.Point) bool { return !point.First })) == runs
	})
	return trend.Points
}

func TestTheTrendOutlastsARestart(t *testing.T) {
	s := clitest.StartSite(t)
	d := s.Start()
	before := awaitTrend(d, 1)
	d.Stop()
	if after := awaitTrend(s.Start(), 2); !reflect.DeepEqual(after[0], before[0]) {
		t.Errorf("the first point was %+v, and is %+v", before[0], after[0])
	}
}

func TestTheNextLeaderHasTheTrend(t *testing.T) {
	s := clitest.StartSite(t)
	s.Environment = append(s.Environment, "TWINROUTE_STORE_ETCD_ENDPOINTS=http://"+etcdtest.Start(t, "http").Address)
	replica := func(name string) *clitest.Service {
		s.Environment = append(s.Environment, "TWINROUTE_STORE_REPLICA="+name)
		return s.Start("--mode", "approve")
	}
	a := replica("a")
	before := awaitTrend(a, 1)
	b := replica("b")
	b.Logs("standing by")
	a.Stop()
	if after := awaitTrend(b, 2); !reflect.DeepEqual(after[0], before[0]) {
		t.Errorf("the first point was %+v, and is %+v", before[0], after[0])
	}
}
