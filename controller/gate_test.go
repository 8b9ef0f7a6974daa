package controller

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

// TestTheGateInEveryState holds the table to the manual's words, for every kind of decision under every mix of what can hold it back.
func TestTheGateInEveryState(t *testing.T) {
	for kind := range gate {
		for _, mode := range []Mode{DryRun, Approve, Auto} {
			for bits := range 1 << 7 {
				has := func(bit int) bool { return bits>>bit&1 == 1 }
				isPaused, braking, isWithdrawn, frozen, failing, unread, ordered := has(0), has(1), has(2), has(3), has(4), has(5), has(6)
				c := &Controller{Mode: mode, state: newState()}
				c.state.Paused, c.state.loaded = isPaused, !unread
				if braking {
					c.brakes.Add(1)
				}
				if isWithdrawn {
					c.state.Withdrawn = "asked for"
				}
				if frozen {
					c.settings.Guards.Freezes = []Freeze{{end: time.Now().Add(time.Hour)}}
				}
				if failing || unread {
					c.state.failure = errors.New("input/output error")
				}

				stopped := isPaused || braking || isWithdrawn || failing || unread
				want := mode != DryRun && map[Kind]bool{
					KindRepair: true, KindWithdrawal: true,
					KindRollback: !isWithdrawn && !unread, KindDrain: !isWithdrawn && !unread,
					KindDrift: !stopped, KindRecovery: !stopped && !frozen,
					KindPlan: !stopped && !frozen && (mode == Auto || ordered),
				}[kind] || kind == KindWithdrawal && ordered
				turn := &turn{Cycle: Cycle{Observation: new(telemetry.Observation)}}
				a := &action{Decision: &Decision{Kind: kind}, plan: new(twin.Plan)}
				if ordered {
					a.order = new(GivenOrder)
				}
				verdict := c.admit(turn, a)
				if (verdict.outcome == Applying) != want {
					t.Errorf("%s in %v, with bits %07b: %+v", kind, mode, bits, verdict)
				}
			}
		}
	}
}

// TestOneGateOnePathOneWriter reads the package's source.
func TestOneGateOnePathOneWriter(t *testing.T) {
	want := map[string][]string{
		"Send": {"execute.go"}, "KeepAlive": {"mastery.go"}, "TakeOver": {"mastery.go"},
		"send": {"execute.go"}, "execute": {"cycle.go"}, "admit": {"cycle.go"}, "= Outcome": {"state.go"},
	}
	found := make(map[string][]string)
	names, _ := filepath.Glob("*.go")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		note := func(prefix string, e ast.Expr) {
			if selector, ok := e.(*ast.SelectorExpr); ok {
				found[prefix+selector.Sel.Name] = append(found[prefix+selector.Sel.Name], name)
			}
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.CallExpr:
				note("", node.Fun)
			case *ast.AssignStmt:
				for _, left := range node.Lhs {
					note("= ", left)
				}
			}
		}
	}
	for what, files := range want {
		if !slices.Equal(found[what], files) {
			t.Errorf("%s is in %q, want once in %s", what, found[what], files[0])
		}
	}
	if text, _ := os.ReadFile("cycle.go"); strings.Count(string(text), "\n") > 50 {
		t.Error("cycle.go no longer fits one screen")
	}
}
