package daemon

import (
	"fmt"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/twin"
)

// Reload takes up what can be changed of a config, once any rollout has ended. If that is bad, nothing changes.
func (s *Service) Reload(read func() (*config.Config, error)) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	c, err := read()
	if err == nil {
		err = s.takeUp(c)
	}
	if err != nil {
		s.change(func() { s.reloadError = err.Error() })
		s.options.Log.Error("the config was not reloaded, and the old one stays in force", "error", err)
	}
}

func (s *Service) takeUp(c *config.Config) error {
	next, restart, err := s.prepareReload(c)
	if err != nil {
		return err
	}
	if err := s.reloadTokens(next.API); err != nil {
		return err
	}
	s.change(func() {
		s.settings = next
		s.reloadError = ""
		s.restartNeeded = restart
	})
	s.reconfigure()
	if s.options.Level != nil {
		s.options.Level.Set(next.Log.Level)
	}
	s.options.Log.Info("reloaded the config", "mode", next.Mode, "interval", next.Interval)
	if overridden := c.Overridden(); len(overridden) > 0 {
		s.options.Log.Warn("some keys of the file have no effect, since a flag or a variable overrides them", "keys", overridden)
	}
	if len(restart) > 0 {
		s.options.Log.Warn("some keys keep their old values until a restart", "keys", restart)
	}
	return nil
}

func (s *Service) prepareReload(c *config.Config) (*settings, []string, error) {
	if c.Mode != config.DryRun && s.journal.store() == nil {
		return nil, nil, fmt.Errorf("mode %s needs the store, which this dry run does not have; restart it", c.Mode)
	}
	var network *twin.Snapshot
	s.change(func() { network = s.network })
	if err := checkNames(c, network); err != nil {
		return nil, nil, err
	}
	next, err := newSettings(c, s.options.LoadModels)
	if err != nil {
		return nil, nil, err
	}
	var restart []string
	next.Config, restart = reloaded(s.config(), c)
	return next, restart, nil
}

// reloadTokens is the last step that can fail, since it takes hold at once.
func (s *Service) reloadTokens(c config.API) error {
	if s.endpoint == nil {
		return nil
	}
	operators, err := c.ReadOperators()
	if err == nil {
		s.endpoint.admit(operators)
	}
	return err
}

// reconfigure gives the latest settings to the controller, if there is one, between two of its cycles.
func (s *Service) reconfigure() {
	s.reconfiguring.Lock()
	defer s.reconfiguring.Unlock()
	var l *leadership
	var latest *settings
	s.change(func() { l, latest = s.leading, s.settings })
	if l != nil && l.begin() {
		defer l.orders.RUnlock()
		// It fails only when the term has ended, and the next one starts from the latest settings.
		_ = l.loop.Configure(l.ctx, latest.forController(s.app.now))
	}
}
