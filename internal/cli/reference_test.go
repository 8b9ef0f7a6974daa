package cli_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/twinroute/twinroute/internal/cli"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/testing/reference"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	reference.Check(t, "../../docs/reference/commands.md", commandsPage(t, cli.NewRoot()))
	reference.Check(t, "../../docs/reference/agent.md", reference.Table(t, reference.KeysOf(t, "../agent/config.go", "Config")))
}

func commandsPage(t *testing.T, root *cobra.Command) string {
	var commands []*cobra.Command
	cli.EachCommand(root, func(cmd *cobra.Command) {
		// Cobra's own page for each shell says no more than that of "completion".
		if cmd != root && !cmd.Hidden && cmd.Parent().Name() != "completion" {
			commands = append(commands, cmd)
		}
	})
	shared := sharedFlags(commands)
	var index, sections strings.Builder
	group := ""
	for _, cmd := range commands {
		if cmd.GroupID != "" && cmd.GroupID != group {
			group = cmd.GroupID
			fmt.Fprintf(&sections, "## %s\n\n", strings.TrimSuffix(group, ":"))
		}
		name := strings.TrimPrefix(cmd.CommandPath(), root.Name()+" ")
		index.WriteString(reference.Row(fmt.Sprintf("[%s](#%s)", name, strings.ReplaceAll(name, " ", "-")), markdown(cmd.Short)))
		fmt.Fprintf(&sections, "### %s\n\n%s%s", name, describe(cmd), flagTable(t, cmd, shared))
	}
	sections.WriteString("## Shared flags\n\n" + reference.Header("Flag", "Meaning"))
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		sections.WriteString(shared[name])
	}
	return reference.Header("Command", "What it does") + index.String() + "\n" + sections.String()
}

// describe leaves out what NETWORK is, which the page says once.
func describe(cmd *cobra.Command) string {
	about := strings.TrimSpace(strings.ReplaceAll(cmd.Long, command.NetworkHelp, ""))
	if about == "" {
		about = cmd.Short + "."
	}
	usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
	return fmt.Sprintf("%s\n\n```text\nUsage:\n  %s\nExamples:\n%s\n```\n\n", markdown(about), usage, cmd.Example)
}

func flagTable(t *testing.T, cmd *cobra.Command, shared map[string]string) string {
	var own string
	var names []string
	for _, flag := range shownFlags(cmd) {
		if flag.Usage == "" {
			t.Errorf("%s --%s has no help", cmd.CommandPath(), flag.Name)
		}
		if row := flagRow(flag); row == shared[flag.Name] {
			names = append(names, "`--"+flag.Name+"`")
		} else {
			own += row
		}
	}
	if own != "" {
		own = reference.Header("Flag", "Meaning") + own + "\n"
	}
	if names != nil {
		own += "[Shared flags](#shared-flags): " + strings.Join(names, ", ") + ".\n\n"
	}
	return own
}

// sharedFlags returns by name the commonest row of each flag that reads the same in three commands or more.
func sharedFlags(commands []*cobra.Command) map[string]string {
	shared, uses := make(map[string]string), make(map[string]int)
	for _, cmd := range commands {
		for _, flag := range shownFlags(cmd) {
			row := flagRow(flag)
			uses[row]++
			if uses[row] >= 3 && uses[row] > uses[shared[flag.Name]] {
				shared[flag.Name] = row
			}
		}
	}
	return shared
}

func shownFlags(cmd *cobra.Command) (flags []*pflag.Flag) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			flags = append(flags, flag)
		}
	})
	return flags
}

// flagRow splits the flag's line of --help, so that the two show the same default.
func flagRow(flag *pflag.Flag) string {
	var alone pflag.FlagSet
	alone.AddFlag(flag)
	spelling, meaning, _ := strings.Cut(strings.TrimSpace(alone.FlagUsages()), "  ")
	return reference.Row("`"+spelling+"`", markdown(strings.TrimSpace(meaning)))
}

// markdown keeps plain text from being read as markup.
var markdown = strings.NewReplacer("<", `\<`, "*", `\*`).Replace
