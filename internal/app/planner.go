package app

import (
	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/policy"
	"github.com/twinroute/twinroute/predictor"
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
	options := policy.DefaultOptions()
	options.MaxChanges = c.Policy.MaxChanges
	var err error
	if options.Objective, err = policy.ParseObjective(c.Policy.Objective); err != nil {
		return Models{}, err
	}
	return NewModels(c.Predictor.Model, c.Policy.Model, options)
}
