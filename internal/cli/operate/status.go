package operate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/cli/command"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/journal/report"
)

// NewStatusCommand returns "twinroute status".
func NewStatusCommand() *cobra.Command {
	var ready bool
	cmd := &cobra.Command{
		Use:     "status (--config FILE | --api URL)",
		Short:   "Say how the controller and its devices are",
		Long:    "Say how the controller and its devices are. If none is running, say what its journal holds.",
		Example: "  twinroute status --config twinroute.yaml",
		Args:    command.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			operator, err := findOperator(cmd, nil)
			if err != nil {
				return err
			}
			status, err := operator.Status(cmd.Context())
			if err == nil {
				err = command.Show(cmd, status, describeStatus)
			}
			if err == nil && ready && !status.Ready {
				return errors.New("the controller is not ready")
			}
			return err
		},
	}
	operatorFlags(cmd)
	cmd.Flags().BoolVar(&ready, "ready", false, "fail unless a controller is running and ready, as a probe needs")
	return cmd
}

func addDecision(f *command.Facts, label string, id controller.DecisionID) {
	if id != 0 {
		f.Add(label, fmt.Sprint("decision ", id))
	}
}

func describeStatus(s *api.Status) string {
	var f command.Facts
	f.Add("controller", describeRole(s))
	f.Add("mode", s.Mode)
	if s.Paused {
		f.Add("paused", describePause(s.Brake))
	}
	if s.Withdrawn != "" {
		f.Add("withdrawn", s.Withdrawn+`; a dry run until "twinroute resume"`)
	}
	f.Add("journal", s.Store)
	f.Add("journal error", s.JournalError)
	f.Add("reload refused", s.ReloadError)
	f.Add("needs a restart", strings.Join(s.RestartNeeded, ", "))
	if s.Role == api.Follower || s.Role == api.Starting {
		return f.String()
	}
	if !s.LastCycle.IsZero() {
		f.Add("last cycle", fmt.Sprintf("number %d, at %s", s.Cycles, command.FormatTime(s.LastCycle)))
	}
	f.Add("cycle error", s.Error)
	if s.LastMeasured.Before(s.LastCycle) && !s.LastMeasured.IsZero() {
		f.Add("no data since", command.FormatTime(s.LastMeasured))
	}
	f.Add("under way", describeProgress(s.Progress))
	measured := describeMeasured(s.Measured)
	if measured != "" && s.SentSince != 0 {
		measured += fmt.Sprintf(", before decision %d was sent", s.SentSince)
	}
	f.Add("measured", measured)
	addAccuracy(&f, s.Accuracy)
	addDecision(&f, "calibrated by", s.Calibration)
	installed := report.Steering(s.Detours, s.Routes)
	if s.Role == api.Leader && s.LastMeasured.IsZero() && s.Measured == nil {
		installed += ", as last recorded; the devices have yet to be read"
	}
	f.Add("installed", installed)
	addDecision(&f, "latest", s.LastDecision)
	addDecision(&f, "in force", s.InForce)
	addDecision(&f, "unfinished", s.Unfinished)
	addDecision(&f, "awaits approval", s.Waiting)
	addDecision(&f, "being verified", s.Verifying)
	if s.Rollbacks > 0 {
		f.Add("rolled back", report.Count(s.Rollbacks, "plan")+" lately")
	}
	if len(s.Unreachable) > 0 {
		f.Add("unreachable", strings.Join(s.Unreachable, ", ")+"; plans change nothing there, and send no new traffic that way")
	}
	up := 0
	for _, device := range s.Devices {
		if device.Up {
			up++
		} else {
			f.Add("device down", device.Node+": "+device.Error)
		}
		if len(device.MissingPrefixes) > 0 {
			f.Add("missing route", device.Node+": "+dialect.DescribeMissing(device.MissingPrefixes))
		}
	}
	if len(s.Devices) > 0 {
		f.Add("devices", fmt.Sprintf("%d of %d streaming", up, len(s.Devices)))
	}
	if text := describeRecords(s.Devices); text != "" {
		f.Add("flow records", text)
	}
	return f.String()
}

func describePause(brake *controller.Brake) string {
	const until = `until "twinroute resume"`
	if brake == nil || api.Verb(brake.Verb) == api.Withdraw {
		return until
	}
	return describeGiven(&brake.Order) + ", " + until
}

func describeProgress(p *controller.Progress) string {
	switch {
	case p == nil:
		return ""
	case p.Wave == 0:
		return fmt.Sprintf("checking the order of %s to %s decision %d", p.Order.Who(), p.Order.Verb, p.Decision)
	}
	return fmt.Sprintf("decision %d, wave %d of %d", p.Decision, p.Wave, p.Waves)
}

// describeRecords is empty if none are listened for.
func describeRecords(devices []api.Device) string {
	var lacking []string
	edged := 0
	for _, device := range devices {
		if device.FlowRecords == nil {
			continue
		}
		edged++
		if !device.FlowRecords.Arriving || device.FlowRecords.Counted == 0 {
			lacking = append(lacking, device.Node)
		}
	}
	if edged == 0 {
		return ""
	}
	text := fmt.Sprintf("from %d of %d devices with edge ports", edged-len(lacking), edged)
	if len(lacking) > 0 {
		text += "; none that count from " + strings.Join(lacking, ", ")
	}
	return text
}

func addAccuracy(f *command.Facts, a *controller.Accuracy) {
	if a == nil {
		return
	}
	add := func(label, format string, mistake, held *float64) {
		if mistake == nil {
			return
		}
		text := fmt.Sprintf("forecasts were off by "+format+" on average, over %s", 100*(*mistake), report.Count(a.Cycles, "cycle"))
		if held != nil {
			text += fmt.Sprintf("; %.0f%% of measurements were within the forecast range (the aim is 90%%)", 100*(*held))
		}
		f.Add(label, text)
	}
	add("delay error", "%.1f%%", a.DelayError, a.DelayHeld)
	add("loss error", "%.2f percentage points", a.LossError, a.LossHeld)
}

func describeRole(s *api.Status) string {
	switch {
	case s.Role == api.Stopped && s.Leader != "":
		return fmt.Sprintf("not running here; replica %q leads", s.Leader)
	case s.Role == api.Stopped:
		return "not running"
	case s.Role == api.Follower && s.Leader != "":
		return fmt.Sprintf("replica %q stands by; %q leads", s.Replica, s.Leader)
	case s.Role == api.Follower:
		return fmt.Sprintf("replica %q stands by, and knows of no leader", s.Replica)
	case s.Role == api.Starting:
		return "starting"
	case s.Replica != "":
		return fmt.Sprintf("replica %q leads", s.Replica)
	}
	return "running"
}

func describeMeasured(m *controller.Measured) string {
	if m == nil {
		return ""
	}
	return describeLoad(m.PeakUtilization, m.LossLikeForecast())
}

func describeLoad(peak, loss float64) string {
	return fmt.Sprintf("busiest link at %.1f%%, loss %.2f%%", 100*peak, 100*loss)
}
