package fleet

import (
	"maps"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/twin"
)

func randomEntry(dice *rand.Rand) *dialect.Entry {
	hops := make([]dialect.NextHop, dice.IntN(20))
	for i := range hops {
		hops[i] = dialect.NextHop{Address: netip.AddrFrom4([4]byte{192, 0, 2, byte(dice.IntN(200))}), Weight: 1 + dice.Uint64N(3)}
	}
	heads := func() bool { return dice.IntN(2) == 0 }
	entry := &dialect.Entry{NextHops: hops, Static: heads(), BGP: heads(), Unresolved: heads(), Unprogrammed: heads()}
	if heads() {
		entry.Inactive = new(hops[:len(hops)/2])
	}
	return entry
}

func TestACompactTableReadsAsThePlainOne(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	f := &Fleet{owners: make(map[netip.Prefix]twin.NodeID)}
	for node := range twin.NodeID(300) {
		f.owners[netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(node >> 8), byte(node), 0}), 24)] = node
	}
	covering := f.listCovering()
	for _, routes := range []int{0, 1, 50, 1000} {
		plain := make(dialect.Table)
		var entry *dialect.Entry
		for range routes {
			if entry == nil || dice.IntN(4) > 0 {
				entry = randomEntry(dice)
			}
			plain[covering.prefixes[dice.IntN(len(covering.prefixes))]] = entry
		}
		compact := covering.Compact(plain)
		for prefix := range f.owners {
			got, exact := compact.Match(prefix)
			if want, wantExact := plain.Match(prefix); !got.Equal(&want) || exact != wantExact {
				t.Fatalf("%s: %+v, want %+v", prefix, got, want)
			}
		}
		if !maps.EqualFunc(maps.Collect(compact.All()), plain, (*dialect.Entry).Equal) {
			t.Errorf("a table of %d routes lists others", len(plain))
		}
		if !compact.Equal(covering.Compact(plain)) {
			t.Errorf("a table of %d routes differs from its copy", len(plain))
		}
		plain[covering.prefixes[dice.IntN(len(covering.prefixes))]] = randomEntry(dice)
		if compact.Equal(covering.Compact(plain)) {
			t.Errorf("a change to a table of %d routes is not seen", len(plain))
		}
	}
}
