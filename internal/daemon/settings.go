package daemon

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
)

// settings are a config with its models loaded and its guards read.
type settings struct {
	*config.Config
	models Models
	guards controller.Guards
}

// ModelLoader is LoadModels, except in tests.
type ModelLoader func(*config.Config) (Models, error)

func newSettings(c *config.Config, load ModelLoader) (_ *settings, err error) {
	s := &settings{Config: c, guards: controller.Guards{
		MaxChangesPerHour: c.Guards.MaxChangesPerHour, Canary: c.Guards.Canary, ModelRange: c.Guards.ModelRange,
	}}
	for _, text := range c.Guards.Freeze {
		freeze, err := controller.ParseFreeze(text, c.Guards.TimeZone)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Source("guards.freeze"), err)
		}
		s.guards.Freezes = append(s.guards.Freezes, freeze)
	}
	s.models, err = load(c)
	return s, err
}

// forController is all that a reload can change.
func (s *settings) forController(now func() time.Time) controller.Settings {
	settings := controller.Settings{
		Mode: modes[s.Mode], Planner: s.models.Planner, Predictor: s.models.Predictor, Interval: s.Interval,
		Guards: s.guards, ApprovalExpiry: s.Approval.Expiry, Retention: s.Store.Retention, CheckFailures: s.Policy.CheckFailures,
		Calibrate: s.Predictor.Calibrate, OnlyReact: !s.Policy.Foresee, MaxStoredBytes: int64(s.Store.MaxMegabytes) * 1e6,
	}
	settings.Verify = verification(s.Verify)
	if s.Schedule.Lookahead {
		settings.Lookahead = NewLookahead(s.Config, now)
	}
	return settings
}

// verification is nil if it is turned off.
func verification(v config.Verify) *controller.Verify {
	if !v.Enabled {
		return nil
	}
	return &controller.Verify{PeakMargin: v.PeakMargin, LossMargin: v.LossMargin, MaxRollbacks: v.MaxRollbacks, Window: v.Window}
}

var modes = map[config.Mode]controller.Mode{config.DryRun: controller.DryRun, config.Approve: controller.Approve, config.Auto: controller.Auto}

// reloaded returns what is in force after a reload, and the keys in which that differs from what was read.
func reloaded(old, read *config.Config) (next *config.Config, restart []string) {
	next = new(*old)
	next.Mode, next.Interval, next.Predictor, next.Policy, next.Schedule = read.Mode, read.Interval, read.Predictor, read.Policy, read.Schedule
	next.Approval, next.Guards, next.Verify = read.Approval, read.Guards, read.Verify
	next.Store.Retention, next.Store.MaxMegabytes, next.Log.Level = read.Store.Retention, read.Store.MaxMegabytes, read.Log.Level
	next.API.Token, next.API.OperatorsFile = read.API.Token, read.API.OperatorsFile
	return next, differences("", reflect.ValueOf(*next), reflect.ValueOf(*read))
}

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)

// differences names keys after their fields, so a new key needs a restart until it is known not to.
func differences(section string, a, b reflect.Value) (keys []string) {
	for field := range a.Type().Fields() {
		if !field.IsExported() {
			continue
		}
		key := section + strings.ToLower(wordBreak.ReplaceAllString(field.Name, "${1}${3}_${2}${4}"))
		if x, y := a.FieldByIndex(field.Index), b.FieldByIndex(field.Index); x.Kind() == reflect.Struct {
			keys = append(keys, differences(key+".", x, y)...)
		} else if !reflect.DeepEqual(x.Interface(), y.Interface()) {
			keys = append(keys, key)
		}
	}
	return keys
}
