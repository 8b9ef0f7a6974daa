package datatree

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
)

// checkAlike compares all that can be read, but for what rests on our own clock, which no two trees share.
func checkAlike(t *testing.T, got, want *Node) {
	t.Helper()
	a, b := got.Counter(), want.Counter()
	a.Received, b.Received, a.Pace, b.Pace = 0, 0, 0, 0
	children, wanted := got.Children(), want.Children()
	if got.id != want.id || got.holds != want.holds || got.text != want.text || a != b || len(children) != len(wanted) {
		t.Fatalf("%+v, want %+v", got, want)
	}
	for i := range children {
		checkAlike(t, children[i], wanted[i])
	}
}

func TestPackingChangesNothingThatCanBeRead(t *testing.T) {
	rules := Rules{Packed: []string{"group", "hop"}}
	var sawPacked int
	for seed := range uint64(30) {
		dice := rand.New(rand.NewPCG(seed, 0))
		some := func(n int) string { return strconv.Itoa(dice.IntN(n)) }
		tight, plain := New(rules), New(Rules{})
		for step := range int64(100) {
			group := Path{}.Entry("group", "id", some(12))
			path := []Path{group, group.To("state"), group.Entry("hop", "index", some(3)).To("state"),
				group.Entry("next-hop", "index", []string{"0", "1", "01", "x"}[dice.IntN(4)]).To("state")}[dice.IntN(4)]
			notification := updates(set(path, ietf(`{"weight":`+some(2)+`,"name":"n`+some(2)+`","dscp":[1,`+some(2)+`],"on":{}}`)))
			notification.Timestamp = 1 + step/3
			switch dice.IntN(8) {
			case 0:
				notification.Delete = []*gnmi.Path{group.Proto()}
			case 1:
				notification.Update, notification.Delete = nil, []*gnmi.Path{Path{}.Entry("group", "id", "*").To("...", "weight").Proto()}
			}
			apply(t, tight, notification)
			apply(t, plain, notification)
			checkAlike(t, tight, plain)
			if tight.Version() != plain.Version() || tight.root().size != plain.root().size {
				t.Fatalf("seed %d, step %d: the accounts differ", seed, step)
			}
			for _, entry := range tight.ordered() {
				if entry.holds == packed {
					sawPacked++
				}
			}
		}
	}
	if sawPacked < 1000 {
		t.Errorf("only %d entries were packed", sawPacked)
	}
}

func TestAPackedEntryAges(t *testing.T) {
	tree := New(Rules{Packed: []string{"group"}})
	apply(t, tree, updates(set(Path{}.Entry("group", "id", "1"), ietf(`{"old":1}`))))
	apply(t, tree, updates(set(Path{}.Entry("group", "id", "1"), ietf(`{"new":2}`))))
	between := tree.root().started.Add(tree.root().received)
	apply(t, tree, updates(set(Path{}.Entry("group", "id", "2"), ietf(`{"other":3}`))))
	tree.Expire(between)
	if entry := tree.Entry("group", "id", "1"); entry.At("old") != nil || entry.At("new").Text() != "2" {
		t.Errorf("%q", leaves(tree))
	}
	if tree.Expire(time.Now().Add(time.Hour)); tree.root().size != 0 {
		t.Errorf("%q", leaves(tree))
	}
}

func TestShelvingChangesNothingThatCanBeRead(t *testing.T) {
	t.Run("shared ids", func(t *testing.T) { checkShelving(t, Rules{Packed: []string{"route"}, Common: []string{"route"}}) })
	t.Run("own ids", func(t *testing.T) { checkShelving(t, Rules{Packed: []string{"route"}}) })
}

func checkShelving(t *testing.T, rules Rules) {
	const prefixes = 150
	dice := rand.New(rand.NewPCG(1, 0))
	tight, plain := New(rules), New(Rules{})
	var sawShelved, sawAlike int
	for step := range int64(3000) {
		key := "p" + strconv.Itoa(dice.IntN(prefixes))
		route := Path{}.To("table").Entry("route", "prefix", key)
		notification := updates(set(route.To("state"), ietf(`{"prefix":"`+key+`","group":`+strconv.Itoa(dice.IntN(3))+`}`)))
		notification.Timestamp = 1 + step/50
		switch luck := dice.IntN(500); {
		case luck == 0:
			notification.Update, notification.Delete = nil, []*gnmi.Path{Path{}.To("table").Entry("route", "prefix", "*").Proto()}
		case luck < 100 || step%1000 > 800:
			notification.Update, notification.Delete = nil, []*gnmi.Path{route.Proto()}
		}
		apply(t, tight, notification)
		apply(t, plain, notification)
		if tight.Version() != plain.Version() || tight.root().size != plain.root().size {
			t.Fatalf("step %d: the accounts differ", step)
		}
		if step%97 == 0 {
			tight.Tidy()
		}
		table := tight.At("table")
		if _, found := onShelf(table, "route\x00prefix\x00p0"); found {
			sawShelved++
			checkAlike(t, table.Entry("route", "prefix", "p0"), plain.At("table").Entry("route", "prefix", "p0"))
		}
		if step%20 != 0 {
			continue
		}
		checkAlike(t, tight, plain)
		groups, listed := make(map[string]string), 0
		table.EachEntry("route", func(entry *Listed) {
			listed++
			want := plain.At("table").Entry("route", "prefix", entry.Key("prefix"))
			checkAlike(t, entry.Open(), want)
			if group, known := groups[entry.Likeness()]; known && entry.Likeness() != "" {
				if sawAlike++; group != want.At("state", "group").Text() {
					t.Fatalf("step %d: entries with different groups are alike", step)
				}
			}
			groups[entry.Likeness()] = want.At("state", "group").Text()
		})
		if want := len(plain.At("table").Entries("route")); listed != want {
			t.Fatalf("step %d: %d entries are listed, want %d", step, listed, want)
		}
	}
	if sawShelved < 300 || sawAlike < 1000 {
		t.Errorf("an entry was shelved %d times, and %d were alike", sawShelved, sawAlike)
	}
}
