package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/app"
	"github.com/twinroute/twinroute/internal/report"
	"github.com/twinroute/twinroute/telemetry"
	"github.com/twinroute/twinroute/twin"
)

func newRunCommand(loadModels modelLoader) *cobra.Command {
	var (
		path         string
		dryRun, once bool
		output       outputFlags
	)
	cmd := &cobra.Command{
		Use:   "run --config FILE",
		Short: "Run the controller; it changes nothing without --mode auto",
		Long: "Run the controller: read telemetry, plan, and print or apply each plan.\n" +
			"Routes stay installed when it stops; withdraw takes them back.",
		Example: "  twinroute run --config lab.yaml --once --show-sets\n  twinroute run --config lab.yaml --mode auto",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkRunFlags(cmd, dryRun); err != nil {
				return err
			}
			c, err := config.Load(path, cmd.Flags())
			if err != nil {
				return err
			}
			a, err := app.Open(c)
			if err != nil {
				return err
			}
			defer a.Close()
			models, err := loadModels(c)
			if err != nil {
				return err
			}
			log := newLog(cmd)
			loop, err := a.Controller(cmd.Context(), models, log)
			if err != nil {
				return err
			}
			printer := cyclePrinter{cmd: cmd, outputFlags: output}
			if once {
				cycle, failure := loop.Step(cmd.Context())
				if err := printer.print(cycle, failure); err != nil {
					return err
				}
				return failure
			}
			log.Info("running until interrupted", "mode", c.Mode, "devices", len(c.Devices), "interval", c.Interval)
			return loop.Run(cmd.Context(), c.Interval, func(cycle *controller.Cycle, failure error) error {
				if failure != nil {
					log.Error("cycle failed", "cycle", cycle.Number, "error", failure)
				}
				return printer.print(cycle, failure)
			})
		},
	}
	configFlag(cmd, &path)
	output.register(cmd)
	cmd.Flags().String("mode", "", "`dry-run` (the default) only prints plans; auto applies them")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "the same as --mode dry-run")
	cmd.Flags().BoolVar(&once, "once", false, "run one cycle and exit")
	cmd.Flags().String("objective", "", "plan for `balance` (the default) or latency")
	cmd.Flags().Int("max-changes", 0, "make at most `N` changes in a cycle; 0 is no limit")
	return cmd
}

// checkRunFlags makes a bad flag wrong use, where the config would call it a failure.
func checkRunFlags(cmd *cobra.Command, dryRun bool) error {
	flags := cmd.Flags()
	for _, flag := range [][3]string{{"mode", string(config.DryRun), string(config.Auto)}, {"objective", "balance", "latency"}} {
		if value := flags.Lookup(flag[0]).Value.String(); flags.Changed(flag[0]) && value != flag[1] && value != flag[2] {
			return usagef("--%s must be %s or %s, not %q", flag[0], flag[1], flag[2], value)
		}
	}
	if n, _ := flags.GetInt("max-changes"); n < 0 {
		return usagef("--max-changes must not be negative, but is %d", n)
	}
	if !dryRun {
		return nil
	}
	if flags.Lookup("mode").Value.String() == string(config.Auto) {
		return usagef("--dry-run and --mode auto disagree; give one")
	}
	return flags.Set("mode", string(config.DryRun))
}

// cycleJSON is the part of a cycle's line that run and demo share.
type cycleJSON struct {
	Cycle    int       `json:"cycle"`
	Changes  int       `json:"changes"`
	Applied  bool      `json:"applied"`
	Reason   string    `json:"reason,omitzero"`
	Sets     []setJSON `json:"sets,omitzero"`
	Warnings []string  `json:"warnings,omitzero"`
}

type runJSON struct {
	cycleJSON
	Plan   []report.Change `json:"plan,omitzero"`
	Before *report.Summary `json:"before,omitzero"`
	After  *report.Summary `json:"after,omitzero"`
	Error  string          `json:"error,omitzero"`
}

// cyclePrinter prints cycles, and each warning only when it first appears.
type cyclePrinter struct {
	cmd *cobra.Command
	outputFlags
	warned map[string]bool
}

func (p *cyclePrinter) print(cycle *controller.Cycle, failure error) error {
	p.warn(observedWarnings(cycle))
	if !p.json {
		if cycle.Observation == nil {
			return nil
		}
		var text strings.Builder
		fmt.Fprintf(&text, "Cycle %d%s\n", cycle.Number, describeCounters(cycle.Observation))
		if err := p.writePlan(&text, cycle, failure); err != nil {
			return err
		}
		_, err := io.WriteString(p.cmd.OutOrStdout(), text.String()+"\n")
		return err
	}
	var line runJSON
	var err error
	if line.cycleJSON, err = p.cycleJSON(cycle); err != nil {
		return err
	}
	if plan := cycle.Plan; plan != nil {
		line.Plan = report.Changes(cycle.Observation.Snapshot, plan)
		line.Before, line.After = new(report.Summary(plan.Before)), new(report.Summary(plan.After))
	}
	if failure != nil {
		line.Error = failure.Error()
	}
	return writeLine(p.cmd.OutOrStdout(), line)
}

func observedWarnings(cycle *controller.Cycle) []string {
	if cycle.Observation == nil {
		return nil
	}
	return append(report.Stranded(cycle.Observation.Snapshot), cycle.Observation.Warnings...)
}

func (p *cyclePrinter) warn(warnings []string) {
	standing := make(map[string]bool)
	for _, warning := range warnings {
		if standing[warning] = true; !p.warned[warning] {
			warn(p.cmd, warning)
		}
	}
	p.warned = standing
}

func (p *cyclePrinter) cycleJSON(cycle *controller.Cycle) (cycleJSON, error) {
	line := cycleJSON{Cycle: cycle.Number, Applied: cycle.Applied, Warnings: observedWarnings(cycle)}
	if plan := cycle.Plan; plan != nil {
		line.Changes, line.Reason, line.Warnings = plan.Changes(), plan.Reason, append(line.Warnings, plan.Warnings...)
	}
	var err error
	line.Sets, err = p.setsJSON(cycle.Rollout)
	return line, err
}

func (p *cyclePrinter) writePlan(text *strings.Builder, cycle *controller.Cycle, failure error) error {
	if cycle.Plan == nil {
		return nil
	}
	if err := report.Plan(text, cycle.Observation.Snapshot, cycle.Plan); err != nil {
		return err
	}
	p.writeSets(text, cycle.Rollout)
	switch {
	case failure != nil:
		text.WriteString("Not applied in full; the error says what is in force.\n")
	case cycle.Applied:
		fmt.Fprintf(text, "Applied: %s, each read back as installed.\n", describeRollout(cycle.Rollout))
	case cycle.Rollout != nil:
		fmt.Fprintf(text, "Dry run: nothing was sent. Applying this takes %s.\n", describeRollout(cycle.Rollout))
	}
	return nil
}

// describeCounters gives what the devices themselves counted, to set beside the forecast.
func describeCounters(o *telemetry.Observation) string {
	var busiest *twin.Link
	var peak float64
	var dropped *twin.BitsPerSecond
	for i, rates := range o.Links {
		link := &o.Snapshot.Links[i]
		if rates.Sent != nil && (busiest == nil || float64(*rates.Sent/link.Capacity) > peak) {
			busiest, peak = link, float64(*rates.Sent/link.Capacity)
		}
		if rates.Dropped != nil && dropped == nil {
			dropped = new(*rates.Dropped)
		} else if rates.Dropped != nil {
			*dropped += *rates.Dropped
		}
	}
	text := ""
	if busiest != nil {
		text = fmt.Sprintf(": the fullest link, %s, sends at %.0f%% of its capacity", report.Printable(busiest.Name), 100*peak)
	}
	if dropped != nil {
		text += fmt.Sprintf("; queues drop %v in all", *dropped)
	}
	return text
}
