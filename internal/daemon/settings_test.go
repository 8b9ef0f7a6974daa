package daemon

import (
	"slices"
	"testing"

	"github.com/twinroute/twinroute/config"
)

func TestAReloadNamesTheKeysThatItCannotChange(t *testing.T) {
	old, read := config.Default(), config.Default()
	read.Mode, read.Guards.Canary, read.Policy.MaxChanges, read.Store.Retention = config.Auto, []string{"A"}, 4, 1
	read.ONOS.AppID, read.Discovery.CapacityBPS, read.GNMI.CAFile, read.Routes.Tag = "x", 1, "x", 1
	read.Store.Etcd.Lease, read.API.Listen, read.Devices = 1, "x", []config.Device{{Node: "A"}}
	read.API.Token, read.API.OperatorsFile = "x", "x"
	next, restart := reloaded(old, read)
	want := []string{"onos.app_id", "discovery.capacity_bps", "gnmi.ca_file", "routes.tag", "store.etcd.lease", "api.listen", "devices"}
	if !slices.Equal(restart, want) {
		t.Errorf("want %q, got %q", want, restart)
	}
	if next.Mode != config.Auto || next.Policy.MaxChanges != 4 || next.Routes.Tag != old.Routes.Tag || old.Mode != config.DryRun {
		t.Errorf("%+v", next)
	}
}
