package main

import (
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func parseShell(t *testing.T, name, script string) *syntax.File {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), name)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// twinrouteCalls returns the arguments of each call of twinroute in a script, without running any.
func twinrouteCalls(t *testing.T, script *syntax.File) (calls [][]string) {
	t.Helper()
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, is := node.(*syntax.CallExpr); is && len(call.Args) > 0 && call.Args[0].Lit() == "twinroute" {
			words, err := expand.Fields(new(expand.Config), call.Args[1:]...)
			if err != nil {
				t.Errorf("%s: %v", script.Name, err)
			}
			calls = append(calls, words)
		}
		return true
	})
	return calls
}
