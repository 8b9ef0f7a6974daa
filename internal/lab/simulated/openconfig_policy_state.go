package simulated

import (
	"math"
	"slices"
	"strconv"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/server"
	"github.com/twinroute/twinroute/twin"
)

var (
	policyForwardingPath = server.InstancePath.To("policy-forwarding")
	nextHopGroupsPath    = server.InstancePath.To("static")
	tePoliciesPath       = server.InstancePath.To("segment-routing", "te-policies")
	isisPath             = server.InstancePath.To("protocols").Entry("protocol", "identifier", "ISIS", "name", "default").To("isis")
)

// sidPaths is empty unless the nodes have SIDs.
func sidPaths(network *twin.Snapshot) []datatree.Path {
	if !segmentRouted(network) {
		return nil
	}
	return []datatree.Path{isisPath.To("interfaces", "interface", "levels", "level", "afi-safi")}
}

// renderOffer says which detours the device takes, and what its SIDs are. OpenConfig has those only under IS-IS.
func (d openConfig) renderOffer(data *listing, network *twin.Snapshot) {
	if d.playsEOS() || d.dialect == Junos {
		return
	}
	if node := &network.Nodes[d.id]; node.TakesDetours() {
		data.add(server.Root.To("detours", "state"),
			server.Bool("classes", !node.NoClassDetours), server.Number("max-waypoints", uint64(node.MaxWaypoints)))
	}
	if !segmentRouted(network) {
		return
	}
	add := func(port, list string, label int, keys ...string) {
		path := isisPath.To("interfaces").Entry("interface", "interface-id", port).To("levels").Entry("level", "level-number", "2").
			To("afi-safi").Entry("af", "afi-name", "IPV4", "safi-name", "UNICAST").To("segment-routing", list+"s").Entry(list, keys...)
		data.add(path.To("state"), server.Number("sid-id", uint64(label)))
	}
	add(d.names.loopback+"0", "prefix-sid", firstNodeLabel+int(d.id), "prefix", host(d.routerAddresses()[0]).String())
	for i, p := range d.ports {
		label := firstAdjacencyLabel + i
		add(p.name, "adjacency-sid", label, "neighbor", p.peer.addresses[0].String(), "sid-id", strconv.Itoa(label))
	}
}

// policyEntries lists the first-hop rules that have a live path.
func (d openConfig) policyEntries() (entries []server.PolicyEntry) {
	for i, rule := range d.policy {
		if rule.color != 0 {
			continue
		}
		if hops := d.nextHopsInForce(&d.policy[i]); len(hops) > 0 {
			entries = append(entries, server.PolicyEntry{
				Index: uint64(rule.sequence), Prefix: rule.prefix, DSCP: rule.dscp, Hops: d.appendAddressed(nil, rule.prefix, hops),
			})
		}
	}
	return entries
}

// describeTEPolicies returns their rendering, which is put off until someone reads them.
func (d openConfig) describeTEPolicies() func() []server.Container {
	rules, igp, links := d.policy, d.lab.igp, d.lab.network.Links
	return func() []server.Container {
		return renderTEPolicies(rules, func(list policyPath) bool { return list.isValid(d.id, links, igp) })
	}
}

// renderTEPolicies lets the first rule with a colour and an endpoint speak for all that have them.
func renderTEPolicies(rules []policyRule, isValid func(policyPath) bool) (data listing) {
	for i, rule := range rules {
		same := func(other policyRule) bool { return other.color == rule.color && other.endpoint == rule.endpoint }
		if rule.color == 0 || slices.ContainsFunc(rules[:i], same) {
			continue
		}
		policy := rule.statePath()
		candidate := policy.To("candidate-paths").
			Entry("candidate-path", "protocol-origin", "CONFIG", "originator-asn", "0", "originator-addr", "::", "discriminator", "0")
		active := slices.ContainsFunc(rule.paths, isValid)
		data.add(policy.To("state"), server.Bool("active", active))
		data.add(candidate.To("state"), server.Bool("active", active), server.Bool("valid", active))
		for id, path := range rule.paths {
			list := candidate.To("segment-lists").Entry("segment-list", "id", strconv.Itoa(id+1))
			data.add(list.To("state"), server.Bool("valid", isValid(path)), server.Number("weight", uint64(path.weight)))
			for index, label := range path.labels {
				data.add(list.To("sids").Entry("sid", "index", strconv.Itoa(index)).To("state"), server.Number("value", uint64(label)))
			}
		}
	}
	return data
}

func renderMatched(data *listing, counts counts) {
	for _, rule := range counts.policy {
		path := policyForwardingPath.To("policies").Entry("policy", "policy-id", rule.policy).
			To("rules").Entry("rule", "sequence-id", strconv.Itoa(int(rule.sequence)))
		c := counts.matched[rule.ruleID]
		data.add(path.To("state"), server.Matched(uint64(math.Round(c.octets)), uint64(math.Round(c.packets)))...)
	}
}
