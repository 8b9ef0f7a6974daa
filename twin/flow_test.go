package twin_test

import (
	"fmt"
	"testing"

	"github.com/twinroute/twinroute/twin"
)

func TestSizesHaveTheFlowsMean(t *testing.T) {
	for _, sizes := range []twin.Sizes{twin.Fixed, twin.TwoSize, twin.IMIX} {
		flow := twin.Flow{Sizes: sizes, PacketBytes: 700}
		var mean, shares float64
		for _, size := range flow.AppendSizes(nil) {
			mean, shares = mean+float64(size.Bytes)*size.Share, shares+size.Share
		}
		if !near(mean, 700) || !near(shares, 1) {
			t.Errorf("%v has a mean of %v and shares that sum to %v", sizes, mean, shares)
		}
	}
}

func TestUnitsPrint(t *testing.T) {
	for want, value := range map[string]fmt.Stringer{
		"2.48 Gbit/s": twin.BitsPerSecond(2.48e9), "1 Mbit/s": twin.BitsPerSecond(999_600), "0 bit/s": twin.BitsPerSecond(0),
		"12.5 ms": twin.Seconds(0.0125), "0 s": twin.Seconds(0), "3600 s": twin.Seconds(3600), "800 ns": twin.Seconds(8e-7),
	} {
		if got := value.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
