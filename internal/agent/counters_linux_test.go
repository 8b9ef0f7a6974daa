package agent

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/net/ipv4"

	"github.com/twinroute/twinroute/internal/nstest"
	"github.com/twinroute/twinroute/internal/target"
)

func TestForwardedTrafficIsCountedAlikeEverywhere(t *testing.T) {
	if !nstest.Enter(t) {
		return
	}
	far := neighbours(t)
	must(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	ip(t, "neigh replace 10.1.1.2 dev eth1 lladdr 02:00:00:00:00:01")
	ipIn(t, far[2], "route add default via 10.1.2.1")
	config := twoQueues()
	config.Edges = []string{"eth2"}
	a := start(t, config)
	a.route(via("10.9.0.0/24", "10.1.1.2"))
	rules := func() string {
		var lines []string
		for _, rule := range client.Traffic(a.get(client.TrafficPaths(nil)...)).Rules {
			if rule.Destination == netip.MustParsePrefix("10.9.0.0/24") {
				lines = append(lines, fmt.Sprint(rule.Description, rule.DSCP, rule.Packets.Value, rule.Octets.Value))
			}
		}
		slices.Sort(lines)
		return fmt.Sprint(lines)
	}
	await(t, "[bulk[] 0 0 voice[46] 0 0]", rules)

	var conn net.Conn
	far[2].Do(t, func() (err error) { conn, err = net.Dial("udp", "10.9.0.1:9"); return err })
	defer conn.Close()
	for dscp, packets := range map[int]int{46: 10, 0: 20, 10: 5} {
		must(t, ipv4.NewConn(conn).SetTOS(dscp<<2))
		for range packets {
			_, err := conn.Write(make([]byte, 1000-42))
			must(t, err)
		}
	}
	await(t, "[bulk[] 25 25000 voice[46] 10 10000]", rules)
	// The first queue also takes IPv6's own chatter, so only the second has an exact count.
	await(t, "true 10000 true", func() string {
		tree := a.get(target.QueueCountersPath, target.PortCountersPath)
		queues := tree.At("qos", "interfaces").Entry("interface", "interface-id", "eth1").At("output", "queues")
		sent := func(name string) uint64 {
			return queues.Entry("queue", "name", name).At("state", "transmit-octets").Counter().Value
		}
		return fmt.Sprint(sent("q0") >= 25000, sent("q1"), client.Traffic(tree).SentOctets["eth1"].Value >= 35000)
	})

	for range 2000 {
		_, _ = conn.Write(make([]byte, 1400))
	}
	await(t, "true", func() string {
		port := a.get(target.PortCountersPath).At("interfaces").Entry("interface", "name", "eth1")
		return fmt.Sprint(port.At("state", "counters", "out-discards").Counter().Value > 0)
	})
}

func TestProbesAreSampled(t *testing.T) {
	if !nstest.Enter(t) {
		return
	}
	self := netip.MustParseAddrPort("127.0.0.1:862")
	a := start(t, Config{Probes: Probes{Listen: self, Interval: Duration(10 * time.Millisecond), Peers: []Peer{{Address: self, DSCP: 46}}}})
	stream, err := a.Subscribe(t.Context())
	must(t, err)
	path := probesPath.Entry("probe", "address", "127.0.0.1", "dscp", "46").To("state", "answered-pkts")
	must(t, stream.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: &gnmi.SubscriptionList{
		Subscription: []*gnmi.Subscription{{Path: path.Proto(), Mode: gnmi.SubscriptionMode_SAMPLE, SampleInterval: uint64(sampleStep)}},
	}}}))
	last := time.Now().Add(-time.Minute).UnixNano()
	for range 400 {
		response, err := stream.Recv()
		must(t, err)
		if sample := response.GetUpdate(); sample != nil {
			if sample.GetTimestamp() <= last {
				t.Fatalf("a sample at %d follows one at %d", sample.GetTimestamp(), last)
			}
			if last = sample.GetTimestamp(); sample.GetUpdate()[0].GetVal().GetUintVal() >= 30 {
				return
			}
		}
	}
	t.Error("too few probes were answered")
}
