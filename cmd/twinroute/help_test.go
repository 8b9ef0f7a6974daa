package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryCommandHasAGroupAndExamplesThatParse(t *testing.T) {
	root := newRootCommand()
	eachCommand(root, func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		shown := false
		for _, words := range twinrouteCalls(t, parseShell(t, cmd.CommandPath(), cmd.Example)) {
			checkCommandLine(t, words)
			shown = shown || strings.HasPrefix("twinroute "+strings.Join(words, " "), cmd.CommandPath())
		}
		if !shown || cmd.Short == "" {
			t.Errorf("%s needs a summary, and an example of itself", cmd.CommandPath())
		}
		if cmd.Parent() == root && cmd.GroupID == "" {
			t.Errorf("%s is in none of commandGroups", cmd.Name())
		}
	})
}

func TestTheRootHelpBeginsWithTheDemo(t *testing.T) {
	for _, args := range [][]string{{}, {"--help"}, {"help"}} {
		help := outputOf(t, newRootCommand(), args...)
		expectText(t, help, `New here? "twinroute demo"`, "Try it:\n  demo ", "About twinroute:\n  version ")
		if strings.Contains(help, "Additional Commands") || strings.Count(help, "\n  help ") != 1 {
			t.Error(help)
		}
	}
}

func TestTheFlagTablesNameFlagsThatExist(t *testing.T) {
	exists := make(map[string]bool)
	eachCommand(newRootCommand(), func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { exists[flag.Name] = true })
	})
	for name := range flagUnits {
		if !exists[name] {
			t.Errorf("flagUnits: no --%s", name)
		}
	}
	for name := range completionsByFlag {
		if !exists[name] {
			t.Errorf("completionsByFlag: no --%s", name)
		}
	}
}
