package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/report"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/twin"
)

func newRunCommand(loadModels modelLoader) *cobra.Command {
	var (
		dryRun, once bool
		output       outputFlags
	)
	cmd := &cobra.Command{
		Use:   "run (--config FILE | --clab FILE | --onos URL)",
		Short: "Run the controller; it changes nothing without --mode auto",
		Long: "Run the controller: read telemetry, plan, and print or apply each plan.\n" +
			"Routes and queue weights stay when it stops; withdraw takes them back.",
		Example: "  twinroute run --config lab.yaml --once --show-sets\n  twinroute run --config lab.yaml --mode auto\n  twinroute run --clab lab.clab.yml --once",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkRunFlags(cmd, dryRun); err != nil {
				return err
			}
			c, a, err := openApp(cmd)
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
			log.Info("running until interrupted", "mode", c.Mode, "devices", len(loop.Southbound.Devices), "interval", c.Interval)
			return loop.Run(cmd.Context(), c.Interval, func(cycle *controller.Cycle, failure error) error {
				if failure != nil {
					log.Error("cycle failed", "cycle", cycle.Number, "error", failure)
				}
				return printer.print(cycle, failure)
			})
		},
	}
	configFlags(cmd)
	output.register(cmd)
	cmd.Flags().String("mode", "", "`dry-run` (the default) only prints plans; auto applies them")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "the same as --mode dry-run")
	cmd.Flags().String("history", "", "keep each cycle's observation in `DIR`, for dataset --history")
	cmd.Flags().BoolVar(&once, "once", false, "run one cycle and exit")
	// Borrowed, so that the two commands cannot drift apart.
	plan := newPlanCommand().Flags()
	for _, name := range []string{
		"objective", "max-changes", "min-gain", "max-delay-growth", "max-delay-spread", "drain", "leave-alone",
		"headroom", "hash-error", "survive-failures", "check-failures", "keep-queues",
	} {
		cmd.Flags().AddFlag(plan.Lookup(name))
	}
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
	var bounds policy.Options
	spread, _ := flags.GetDuration("max-delay-spread")
	bounds.MaxDelaySpread = twin.Seconds(spread.Seconds())
	bounds.MaxChanges, _ = flags.GetInt("max-changes")
	bounds.MinGain, _ = flags.GetFloat64("min-gain")
	bounds.MaxDelayGrowth, _ = flags.GetFloat64("max-delay-growth")
	bounds.Headroom, _ = flags.GetFloat64("headroom")
	bounds.HashError, _ = flags.GetFloat64("hash-error")
	if err := bounds.Validate(); err != nil {
		return usageError{err}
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
	Held     bool      `json:"held,omitzero"`
	observationJSON
}

type runJSON struct {
	cycleJSON
	Plan      []report.Change   `json:"plan,omitzero"`
	Before    *report.Summary   `json:"before,omitzero"`
	After     *report.Summary   `json:"after,omitzero"`
	Repair    bool              `json:"repair,omitzero"`
	Exposures []report.Exposure `json:"exposures,omitzero"`
	Drains    []report.Drain    `json:"drains,omitzero"`
	Error     string            `json:"error,omitzero"`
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
			return p.printUnobserved(cycle)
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
		line.Drains = report.Drains(cycle.Observation.Snapshot, plan)
		line.Before, line.After = new(report.Summary(plan.Before)), new(report.Summary(plan.After))
		line.Repair, line.Exposures = plan.Repair, report.Exposures(cycle.Observation.Snapshot, plan)
	} else if cycle.Rollout != nil {
		line.Repair, line.Changes, line.Reason = true, cycle.Rollout.Routes(), unobservedRepair
	}
	if failure != nil {
		line.Error = failure.Error()
	}
	return writeLine(p.cmd.OutOrStdout(), line)
}

const unobservedRepair = "telemetry failed, and the devices that answer hold routes that loop"

// printUnobserved prints the repair, if there is one, of a cycle that has no snapshot.
func (p *cyclePrinter) printUnobserved(cycle *controller.Cycle) error {
	if cycle.Rollout == nil {
		return nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Cycle %d: %s\n", cycle.Number, unobservedRepair)
	p.writeSets(&text, cycle.Rollout)
	outcome := "Not applied"
	if cycle.Applied {
		outcome = "Applied"
	}
	fmt.Fprintf(&text, "%s: a repair that removes %s, with %s.\n\n", outcome, report.Count(cycle.Rollout.Routes(), "route"), describeRollout(cycle.Rollout))
	_, err := io.WriteString(p.cmd.OutOrStdout(), text.String())
	return err
}

func observedWarnings(cycle *controller.Cycle) []string {
	if cycle.Observation == nil {
		return cycle.Assumed
	}
	return slices.Concat(cycle.Assumed, report.Stranded(cycle.Observation.Snapshot), cycle.Observation.Warnings)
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
	line := cycleJSON{Cycle: cycle.Number, Applied: cycle.Applied, Warnings: observedWarnings(cycle), Held: cycle.Held}
	if cycle.Observation != nil {
		line.observationJSON = newObservationJSON(cycle.Observation)
	}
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
