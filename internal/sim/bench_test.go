package sim

import (
	"fmt"
	"testing"

	"github.com/twinroute/twinroute/internal/synth"
)

// BenchmarkRun counts only the measured packets' hops, and all of the time.
func BenchmarkRun(b *testing.B) {
	for _, nodes := range []int{12, 100} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			hops := 0
			for b.Loop() {
				for i := range 12 {
					hops += run(b, synth.Sample(synth.Spec{MinNodes: nodes, MaxNodes: nodes, PacketsPerFlow: 1000}, 1, i), 200_000).PacketHops()
				}
			}
			b.ReportMetric(float64(hops)/b.Elapsed().Seconds(), "packet-hops/s")
		})
	}
}
