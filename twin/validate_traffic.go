package twin

import (
	"math"
)

func (v *validator) class(c *Class) {
	each(v, "dscp", c.DSCP, func(dscp *uint8) {
		v.between("", float64(*dscp), 0, maxDSCP)
		if owner, taken := v.dscp[*dscp]; taken {
			v.fail("", "DSCP %d already belongs to class %q", *dscp, owner)
		}
		v.dscp[*dscp] = c.Name
	})
	v.notNegative("max_delay_s", float64(c.MaxDelay))
	v.between("max_loss", c.MaxLoss, 0, 1)
}

func (v *validator) flow(f *Flow) {
	if v.isNode("from", f.From) && v.isNode("to", f.To) && f.From == f.To {
		v.fail("to", "the flow is from %q to itself", v.Nodes[f.To].Name)
	}
	v.exists("class", "class", int32(f.Class), len(v.Classes))
	v.notNegative("rate_bps", float64(f.Rate))
	v.notNegative("rate_deviation_bps", float64(f.RateDeviation))
	v.factors(f)
	v.arrivals(f)
	v.sizes(f)
	v.tcp(f)
	each(v, "exits", f.Exits, func(exit *NodeID) {
		if v.isNode("", *exit) && *exit == f.To {
			v.fail("", `%q is the flow's "to"; list only the other nodes that can take its traffic`, v.Nodes[f.To].Name)
		}
	})
	if len(f.Paths) > 0 {
		sum := 0.0
		each(v, "paths", f.Paths, func(p *Path) { v.path(f, p); sum += p.Share })
		v.sumsToOne("paths", sum)
	}
}

func (v *validator) scenario(s *Scenario) {
	v.positive("weight", s.Weight)
	v.notNegative("lead_s", float64(s.Lead))
}

func (v *validator) factors(f *Flow) {
	const most = 1e9
	if len(v.Scenarios) == 0 || len(f.Factors) == 0 {
		return
	}
	if len(f.Factors) != len(v.Scenarios) {
		v.fail("factors", "there are %d, for %d scenarios", len(f.Factors), len(v.Scenarios))
	}
	each(v, "factors", f.Factors, func(factor *float32) { v.between("", float64(*factor), 0, most) })
}

func (v *validator) tcp(f *Flow) {
	v.between("connections", float64(f.Connections), 0, MaxConnections)
	v.notNegative("transfer_bytes", float64(f.TransferBytes))
	v.exists("congestion_control", "congestion control", int32(f.CongestionControl), int(Reno)+1)
	switch {
	case f.Connections > 0 && f.TransferBytes > 0:
		v.fail("transfer_bytes", `give "connections" for long-lived TCP, or "transfer_bytes" for transfers that come and go, not both`)
	case f.TransferBytes > 0 && f.TransferBytes < f.PacketBytes:
		v.fail("transfer_bytes", "a transfer is at least one packet, of %g bytes", f.PacketBytes)
	case f.IsTCP() && f.Arrivals != Poisson:
		v.fail("arrivals", "TCP sends when its window allows, so this has no meaning; leave it out")
	case !f.IsTCP() && f.CongestionControl != CUBIC:
		v.fail("congestion_control", `this has a meaning only with "connections" or "transfer_bytes"`)
	}
}

func (v *validator) arrivals(f *Flow) {
	v.exists("arrivals", "arrival process", int32(f.Arrivals), int(Modulated)+1)
	for _, p := range [...]struct {
		key      string
		value    float64
		owner    Arrivals
		required bool
	}{
		{"on_s", float64(f.On), OnOff, true},
		{"off_s", float64(f.Off), OnOff, true},
		{"correlation", f.Correlation, Autocorrelated, false},
		{"variation", f.Variation, Modulated, false},
		{"period_s", float64(f.Period), Modulated, true},
	} {
		switch {
		case p.value == 0 && p.required && f.Arrivals == p.owner:
			v.fail(p.key, "%q arrivals need a value above 0 here", p.owner)
		case p.value == 0:
		case f.Arrivals != p.owner:
			v.fail(p.key, `this has a meaning only with "arrivals": %q`, p.owner)
		case p.required:
			v.positive(p.key, p.value)
		default:
			v.notNegative(p.key, p.value)
		}
	}
	if f.Correlation >= 1 {
		v.fail("correlation", "must be less than 1, not %g", f.Correlation)
	}
}

func (v *validator) sizes(f *Flow) {
	v.exists("sizes", "size distribution", int32(f.Sizes), int(Listed)+1)
	switch listed := len(f.SizeList) > 0; {
	case listed && f.Sizes != Listed:
		v.fail("size_list", `this has a meaning only with "sizes": %q`, Listed)
	case !listed && f.Sizes == Listed:
		v.fail("sizes", `%q sizes need a "size_list"`, Listed)
	case listed:
		sum := 0.0
		each(v, "size_list", f.SizeList, func(size *SizeShare) {
			v.positive("bytes", float64(size.Bytes))
			v.between("share", size.Share, 0, 1+shareTolerance)
			sum += size.Share
		})
		v.sumsToOne("size_list", sum)
		if mean := f.defaultPacketBytes(); math.Abs(float64(f.PacketBytes/mean)-1) > shareTolerance {
			v.fail("packet_bytes", `%g is not the mean of "size_list", which is %g; leave it out`, f.PacketBytes, mean)
		}
	}
	v.positive("packet_bytes", float64(f.PacketBytes))
}

func (v *validator) sumsToOne(place string, sum float64) {
	if math.Abs(sum-1) > shareTolerance {
		v.fail(place, "the shares must sum to 1, not %.6g", sum)
	}
}

func (v *validator) path(f *Flow, p *Path) {
	v.between("share", p.Share, 0, 1+shareTolerance)
	at := f.From
	each(v, "links", p.Links, func(l *LinkID) {
		if v.leaves("", *l, at) {
			at = v.Links[*l].To
		}
	})
	if at != f.To {
		v.fail("links", "the path ends at %q, not at %q", v.Nodes[at].Name, v.Nodes[f.To].Name)
	}
}
