package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
	"github.com/twinroute/twinroute/twin"
)

// LoadPredictor reads a model file, or returns the built-in model if the path is blank.
func LoadPredictor(path string) (*predictor.Model, error) {
	if path == "" {
		return predictor.Shipped()
	}
	return predictor.Load(path)
}

// LoadPolicy reads a model file, or returns the built-in model if the path is blank.
func LoadPolicy(path string) (*policy.Model, error) {
	if path == "" {
		return policy.Shipped()
	}
	return policy.Load(path)
}

// NewModels makes a planner and a predictor from two model files, either of which may be blank.
func NewModels(predictorPath, policyPath string, options policy.Options) (Models, error) {
	forecaster, err := LoadPredictor(predictorPath)
	if err != nil {
		return Models{}, err
	}
	actors, err := LoadPolicy(policyPath)
	if err != nil {
		return Models{}, err
	}
	// The controller forecasts only while it is not planning, so the two can share one predictor.
	p := predictor.New(forecaster)
	return Models{Planner: policy.NewPlanner(actors, p, options), Predictor: p}, nil
}

// LoadModels makes the planner and the predictor that a config asks for.
func LoadModels(c *config.Config) (Models, error) {
	options, err := policyOptions(c.Policy)
	if err != nil {
		return Models{}, err
	}
	return NewModels(c.Predictor.Model, c.Policy.Model, options)
}

// NewAsker has models of its own, since a cycle may be using the controller's.
func NewAsker(c *config.Config, load ModelLoader) (whatif.Asker, error) {
	models, err := load(c)
	asker := whatif.Asker{Predictor: models.Predictor, Target: c.Policy.TargetUtilization}
	asker.NewPlanner = func(drain []string) whatif.Planner {
		draining := *c
		draining.Policy.Drain = slices.Concat(c.Policy.Drain, drain)
		return lazyPlanner{&draining, load}
	}
	asker.PlannerFor = func(target float64, resilient bool) (whatif.Planner, error) {
		study, err := studyConfig(*c, target, resilient)
		return lazyPlanner{study, load}, err
	}
	return asker, err
}

// studyConfig keeps the bounds that last. A drain passes, and the most changes bind only one cycle.
func studyConfig(c config.Config, target float64, resilient bool) (*config.Config, error) {
	c.Policy.Drain, c.Policy.MaxChanges = nil, 0
	c.Policy.TargetUtilization, c.Policy.Objective = target, policy.Balance.String()
	if !resilient {
		return &c, nil
	}
	if steer, _ := policy.ParseSteering(c.Policy.Steer); steer == policy.SteerRoutes {
		return nil, whatif.Refusal("only detours are planned to hold through failures, and policy.steer is routes; " +
			"ask for a new plan after each failure instead")
	}
	c.Policy.Objective = policy.Resilient.String()
	return &c, nil
}

type lazyPlanner struct {
	config *config.Config
	load   ModelLoader
}

func (p lazyPlanner) Plan(ctx context.Context, s *twin.Snapshot) (*twin.Plan, error) {
	models, err := p.load(p.config)
	if err != nil {
		return nil, err
	}
	return controller.Vetted(models.Planner, models.Predictor).Plan(ctx, s)
}

func policyOptions(p config.Policy) (policy.Options, error) {
	objective, err := policy.ParseObjective(p.Objective)
	steer, steerErr := policy.ParseSteering(cmp.Or(p.Steer, policy.SteerAuto.String()))
	options := policy.Options{
		Objective: objective, Steer: steer, TargetUtilization: p.TargetUtilization, MaxChanges: p.MaxChanges, MinGain: p.MinGain,
		MaxDelayGrowth: p.MaxDelayGrowth, MaxDelaySpread: twin.Seconds(p.MaxDelaySpread.Seconds()),
		Drain: p.Drain, LeaveAlone: p.LeaveAlone, Headroom: p.Headroom, HashError: p.HashError,
		SurviveFailures: p.SurviveFailures, KeepQueues: p.KeepQueues,
	}
	return options, cmp.Or(err, steerErr, options.Validate())
}

// checkNames holds the config's lists of links and nodes to a network.
func checkNames(c *config.Config, network *twin.Snapshot) error {
	var links, nodes []string
	for _, link := range network.Links {
		links = append(links, link.Name)
	}
	for _, node := range network.Nodes {
		nodes = append(nodes, node.Name)
	}
	check := func(key, kind string, given, known []string) error {
		for _, name := range given {
			if !slices.Contains(known, name) {
				return fmt.Errorf("%s: no %s %q%s", c.Source(key), kind, name, suggest.Hint(name, known))
			}
		}
		return nil
	}
	return cmp.Or(
		check("policy.drain", "link", c.Policy.Drain, links),
		check("policy.leave_alone", "node", c.Policy.LeaveAlone, nodes),
		check("guards.canary", "node", c.Guards.Canary, nodes),
	)
}
