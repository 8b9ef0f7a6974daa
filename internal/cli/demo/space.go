package demo

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/journal/report"
	"github.com/twinroute/twinroute/internal/lab/demo"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/twin"
)

// The built-in networks.
const (
	BackboneScenario = "backbone"
	LEOScenario      = "leo"
)

const (
	// pacedOrbitCycles is long enough for every gateway to change satellites.
	pacedOrbitCycles = 40
	// watchedOrbitCycles is a whole orbit, for the page.
	watchedOrbitCycles = 400
	// spareOrbitCycles are for looking ahead, and for the cycles that orders take.
	spareOrbitCycles = 2
	leoFadeAt        = 20
)

// spaceFlags are the demo's flags for links that come and go.
type spaceFlags struct {
	scenario    string
	interval    time.Duration
	noLookahead bool
	fadeAt      int
}

func (f *spaceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.scenario, "scenario", BackboneScenario, "the built-in network: backbone, or leo for 66 satellites and 12 gateways")
	cmd.Flags().DurationVar(&f.interval, "interval", 0,
		"the simulated time of a cycle (default 5m, the step of --traffic, or 15s where links have windows)")
	cmd.Flags().BoolVar(&f.noLookahead, "no-lookahead", false, "ignore the links' timetable, and only react")
	cmd.Flags().IntVar(&f.fadeAt, "fade-at", 0, "in cycle `N`, let rain cut the busiest feeder link to a tenth (default 20 in leo without --cycles)")
}

func (f *spaceFlags) check(cmd *cobra.Command, demo *demoFlags) error {
	changed := cmd.Flags().Changed
	switch {
	case f.scenario != BackboneScenario && f.scenario != LEOScenario:
		return command.Usagef("--scenario must be %s or %s, not %q", BackboneScenario, LEOScenario, f.scenario)
	case changed("scenario") && demo.network != "":
		return command.Usagef("give --scenario or --network, not both")
	case demo.kernel.on && (changed("scenario") || changed("interval") || f.noLookahead || changed("fade-at")):
		return command.Usagef("--scenario, --interval, --no-lookahead and --fade-at are for the simulated lab, not for --kernel")
	case changed("interval") && (f.interval < time.Second || f.interval > 24*time.Hour):
		return command.Usagef("--interval must be from 1s to 24h, not %v", f.interval)
	case f.fadeAt < 0:
		return command.Usagef("--fade-at must not be negative")
	case demo.cycles > 0 && f.fadeAt > demo.cycles:
		return command.Usagef("--fade-at %d is after the last of --cycles %d", f.fadeAt, demo.cycles)
	case f.scenario == LEOScenario && demo.cycles == 0 && !changed("fade-at"):
		f.fadeAt = leoFadeAt
	}
	return nil
}

// spaceJSON is the part of a demo's line about links that come and go.
type spaceJSON struct {
	Time    time.Time           `json:"time,omitzero"`
	Ended   *int                `json:"links_ended,omitzero"`
	Caught  *twin.BitsPerSecond `json:"sent_into_ended_bps,omitzero"`
	Looping *twin.BitsPerSecond `json:"looping_bps,omitzero"`
	Drains  []report.Drain      `json:"drains,omitzero"`
	Faded   string              `json:"faded,omitzero"`
}

func newSpaceJSON(cycle *demo.Cycle) spaceJSON {
	j := spaceJSON{Faded: cycle.Faded, Drains: report.Drains(cycle.Observation.Snapshot, cycle.Plan)}
	if h := cycle.Handovers; h != nil {
		j.Time, j.Ended, j.Caught, j.Looping = cycle.Measured.Network.Time.UTC(), &h.Ended, &h.Caught, &h.Looping
	}
	return j
}

func describeSpace(cycle *demo.Cycle) (text string) {
	if h := cycle.Handovers; h != nil && h.Ended > 0 {
		text = "; " + describeHandovers(*h)
	}
	if cycle.Faded != "" {
		text += fmt.Sprintf("; rain has cut link %s to a tenth", report.Printable(cycle.Faded))
	}
	return text
}

func describeHandovers(h simulated.Handovers) string {
	text := fmt.Sprintf("%s ended with %v on them", report.Count(h.Ended, "link"), h.Caught)
	if h.Caught == 0 {
		text = report.Count(h.Ended, "link") + " ended empty"
	}
	if h.Looping > 0 {
		text += fmt.Sprintf(", and up to %v looped", h.Looping)
	}
	return text
}
