package command

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/policy"
)

// SteeringFlags say how plans steer, and what for. Every command that plans has them.
type SteeringFlags struct {
	steer   string
	target  float64
	survive bool
}

// Register adds the flags to a command.
func (f *SteeringFlags) Register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), policy.DefaultOptions()
	flags.StringVar(&f.steer, "steer", o.Steer.String(),
		"the `WAY` to steer: auto (what each node can do), waypoints, first-hop or routes; plan also takes metrics")
	flags.Float64Var(&f.target, "target-utilization", o.TargetUtilization, "relieve only the links over this `SHARE`; 0 seeks the least peak")
	flags.BoolVar(&f.survive, "survive-failures", o.SurviveFailures, "forbid routes that one failure would make loop; =false allows them")
}

// TakeMetrics says whether the way to steer is "metrics", which no planner takes. If so, it leaves the default in its place.
func (f *SteeringFlags) TakeMetrics() bool {
	if !strings.EqualFold(f.steer, "metrics") {
		return false
	}
	f.steer = policy.SteerAuto.String()
	return true
}

// Into sets a planner's options. Its error is wrong use.
func (f *SteeringFlags) Into(o *policy.Options) (err error) {
	o.TargetUtilization, o.SurviveFailures = f.target, f.survive
	o.Steer, err = policy.ParseSteering(f.steer)
	if err == nil {
		err = o.Validate()
	}
	if err != nil {
		return UsageError{Err: err}
	}
	return nil
}

// IntoConfig is Into for a config's policy. It also returns the way to steer.
func (f *SteeringFlags) IntoConfig(p *config.Policy) (policy.Steering, error) {
	var o policy.Options
	if err := f.Into(&o); err != nil {
		return 0, err
	}
	p.Steer, p.TargetUtilization, p.SurviveFailures = o.Steer.String(), o.TargetUtilization, o.SurviveFailures
	return o.Steer, nil
}

// ForeseeFlag is for the commands that run a controller.
func ForeseeFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("foresee", true, "plan for bursts and daily peaks, as the traffic's history shows them; =false only reacts")
}
