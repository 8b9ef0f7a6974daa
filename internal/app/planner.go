package app

import (
	"errors"

	"github.com/twinroute/twinroute/config"
)

// LoadModels makes the planner and the predictor that a config asks for.
func LoadModels(*config.Config) (Models, error) {
	return Models{}, errors.New("this build has no policy to plan with")
}
