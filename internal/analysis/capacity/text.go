package capacity

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/twin"
)

// Write sets a study out. A table and CSV leave the warnings to the caller.
func (st *Study) Write(w io.Writer, format report.Format) error {
	return format.Write(w, st, st.writeCSV, st.writeText)
}

func (st *Study) writeText(w io.Writer) error {
	var out strings.Builder
	target := report.Percent(st.Target)
	report.Table(&out, "Growth left, before any upgrade", st.growthRows())
	report.Table(&out, "Upgrades that keep every link at or under "+target+" through any single failure", st.upgradeRows())
	report.Table(&out, "No upgrade helps where a failure leaves traffic with no path; that takes a new link", st.cutRows())
	for _, sentence := range append(st.Verdict(), st.Steering.Meaning()) {
		out.WriteString(report.Printable(sentence) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// NamedGrowth is one line of the table of growth.
type NamedGrowth struct {
	Case, Steering string
	Growth
}

// Growths lists the four answers on growth.
func (st *Study) Growths() []NamedGrowth {
	return []NamedGrowth{
		{"nothing failed", "without", st.Without.Intact}, {"nothing failed", "with", st.With.Intact},
		{"any single failure", "without", st.Without.AnyFailure}, {"any single failure", "with", st.With.AnyFailure},
	}
}

func (st *Study) growthRows() [][]string {
	rows := [][]string{{"case", "steering", "peak", "on link", "if this fails", "to " + report.Percent(st.Target), "to 100%"}}
	for _, g := range st.Growths() {
		rows = append(rows, []string{
			g.Case, g.Steering, report.Percent(g.Utilization), cmp.Or(g.Link, "-"), g.Failure.String(), Left(g.ToTarget), Left(g.ToFull),
		})
	}
	if st.Target == 1 {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	return rows
}

// Left spells a growth in whole percent. It rounds down, so that it promises no more than there is.
func Left(growth *float64) string {
	if growth == nil {
		return "no limit"
	}
	return fmt.Sprintf("%+.0f%%", math.Floor(100**growth+1e-6))
}

// Comparison is a connection that one advice or both would upgrade.
type Comparison struct {
	// Upgrade is either of the two, for what they have in common.
	Upgrade
	// Without and With are nil where that advice leaves the connection as it is.
	Without, With *Upgrade
}

// Compare joins the two lists of upgrades, with the link that is worst off today first.
func (st *Study) Compare() (rows []Comparison) {
	for _, u := range st.Without.Upgrades {
		rows = append(rows, Comparison{Upgrade: u, Without: &u})
	}
	for _, u := range st.With.Upgrades {
		at := slices.IndexFunc(rows, func(c Comparison) bool { return c.Link == u.Link })
		if at < 0 {
			rows = append(rows, Comparison{Upgrade: u, With: &u})
		} else {
			rows[at].With = &u
		}
	}
	slices.SortStableFunc(rows, func(a, b Comparison) int { return worstOffFirst(a.Upgrade, b.Upgrade) })
	return rows
}

// Today spells the connection's capacity before the upgrade.
func (u *Upgrade) Today() string {
	return u.bothWays(func(d *Direction) string {
		if d.Members > 1 {
			return fmt.Sprintf("%d x %v", d.Members, d.Capacity/twin.BitsPerSecond(d.Members))
		}
		return d.Capacity.String()
	})
}

// Change spells what is to be done. The upgrade may be nil.
func (u *Upgrade) Change() string {
	if u == nil {
		return "-"
	}
	return u.bothWays(func(d *Direction) string {
		if d.Members > 0 {
			return "add " + report.Count(d.NewMembers-d.Members, "member")
		}
		return "to " + d.NewCapacity.String()
	})
}

func (u *Upgrade) bothWays(spell func(*Direction) string) string {
	forth := spell(&u.Direction)
	if u.Reverse == nil || spell(u.Reverse) == forth {
		return forth
	}
	return forth + ", back " + spell(u.Reverse)
}

func (st *Study) upgradeRows() [][]string {
	rows := [][]string{{"link", "today", "worst case", "if this fails", "without steering", "with steering"}}
	for _, c := range st.Compare() {
		rows = append(rows, []string{
			c.Link, c.Today(), report.Percent(c.WorstUtilization), c.WorstFailure.String(), c.Without.Change(), c.With.Change(),
		})
	}
	if len(rows) == 1 {
		return nil
	}
	without, with := &st.Without, &st.With
	return append(rows,
		[]string{"added", "", "", "", without.Added.String(), with.Added.String()},
		[]string{"worst case then", "", "", "", report.Percent(without.Upgraded.Utilization), report.Percent(with.Upgraded.Utilization)})
}

func (st *Study) cutRows() [][]string {
	const listed = 10
	rows := [][]string{{"if this fails", "unrouted"}}
	for _, cut := range st.Cuts[:min(listed, len(st.Cuts))] {
		rows = append(rows, []string{cut.String(), cut.Unrouted.String()})
	}
	if len(st.Cuts) > listed {
		rows = append(rows, []string{fmt.Sprintf("and %d more", len(st.Cuts)-listed), ""})
	}
	return rows
}

// Verdict says in a sentence or two what is needed, and what steering saves.
func (st *Study) Verdict() []string {
	without, with := &st.Without, &st.With
	if len(without.Upgrades) == 0 {
		return []string{"No upgrade is needed: every link stays at or under " + report.Percent(st.Target) + " through any single failure."}
	}
	if st.Saved <= 0 && len(with.Upgrades) == len(without.Upgrades) {
		return []string{"No plan was found that saves an upgrade: " + without.cost() + " either way."}
	}
	verdict := fmt.Sprintf("Steering saves %v: %s in place of %s.", st.Saved, with.cost(), without.cost())
	if until := with.UntilReplanned; until != nil {
		return []string{verdict, fmt.Sprintf("Until the new plan is in, %s reaches %s if %v fails.",
			until.Link, report.Percent(until.Utilization), until.Failure)}
	}
	return []string{verdict, "That takes " + report.Steering(len(with.Network.Detours), len(with.Network.Routes)) + "."}
}

func (a *Advice) cost() string {
	if len(a.Upgrades) == 0 {
		return "no upgrade"
	}
	return fmt.Sprintf("%v on %s", a.Added, report.Count(len(a.Upgrades), "connection"))
}
