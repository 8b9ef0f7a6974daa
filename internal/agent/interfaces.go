package agent

import (
	"maps"
	"math"
	"slices"

	"github.com/twinroute/twinroute/internal/target"
)

// speedNames has OpenConfig's identities, by megabits a second.
var speedNames = map[float64]string{
	10: "SPEED_10MB", 100: "SPEED_100MB", 1e3: "SPEED_1GB", 2500: "SPEED_2500MB", 5e3: "SPEED_5GB", 10e3: "SPEED_10GB", 25e3: "SPEED_25GB",
	40e3: "SPEED_40GB", 50e3: "SPEED_50GB", 100e3: "SPEED_100GB", 200e3: "SPEED_200GB", 400e3: "SPEED_400GB", 800e3: "SPEED_800GB",
}

func (a *agent) renderInterfaces(links map[int]link) []target.Container {
	var data []target.Container
	for _, index := range slices.Sorted(maps.Keys(links)) {
		l := links[index]
		path := target.InterfacePath(l.name)
		data = append(data, container(path.To("state"),
			target.Text("name", l.name), target.Identity("type", l.kind), target.Number("ifindex", uint64(index)),
			target.Number("mtu", uint64(min(l.mtu, math.MaxUint16))), target.Bool("enabled", l.enabled),
			target.Status("admin-status", l.enabled), target.Status("oper-status", l.live)))
		if speed := speedNames[a.megabits(l)]; speed != "" {
			data = append(data, container(path.To("ethernet", "state"), target.Identity("port-speed", speed)))
		}
		sub := path.To("subinterfaces").Entry("subinterface", "index", "0")
		for _, address := range l.addresses {
			ip := address.Addr().String()
			data = append(data, container(sub.To(target.Family(address.Addr()), "addresses").Entry("address", "ip", ip).To("state"),
				target.Text("ip", ip), target.Number("prefix-length", uint64(address.Bits()))))
		}
	}
	return data
}

// megabits is a shaped port's rate, because that is what it can carry.
func (a *agent) megabits(l link) float64 {
	if i := slices.IndexFunc(a.ports, func(p *port) bool { return p.Interface == l.name }); i >= 0 {
		return float64(a.ports[i].shape.BitsPerSecond) / 1e6
	}
	return float64(l.megabits)
}
