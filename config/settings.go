package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/format/textfile"
)

// setting is a key that holds one value, or a list of names.
type setting struct {
	key, otherwise string
	// help is what the reference says of the key, in Markdown.
	help string
	// flag, if there is one, overrides the key.
	flag string
	// path marks a file name, which the config file gives relative to itself.
	path  bool
	parse func(text string) error
	// names takes the place of parse for a list.
	names *[]string
	// check, if there is one, is asked about each of the names.
	check func(name string) error
	// secret marks a value that is never printed, and that a file may hold.
	secret bool
}

const maxCapacity = 1e15

// dialects repeats package dialect's names, which would bring all the YANG models with it. A test holds the two together.
var dialects = []string{Detect, "eos", "eos-legacy", "iosxr", "junos", "openconfig", "openconfig-even", "sonic", "srlinux"}

func (c *Config) settings() []setting {
	return slices.Concat([]setting{
		{key: "network", path: true, parse: text(&c.Network)},
		{key: "clab", path: true, flag: "clab", parse: text(&c.Clab)},
		{key: "onos.url", flag: "onos", parse: webAddress(&c.ONOS.URL)},
		{key: "onos.username", parse: text(&c.ONOS.Username)},
		{key: "onos.password", secret: true, parse: text(&c.ONOS.Password)},
		{key: "onos.ca_file", path: true, parse: text(&c.ONOS.CAFile)},
		{key: "onos.steer", otherwise: "false", parse: boolean(&c.ONOS.Steer)},
		{key: "onos.app_id", otherwise: "org.twinroute", parse: name(&c.ONOS.AppID)},
		{key: "discovery.capacity_bps", otherwise: "0", parse: number(&c.Discovery.CapacityBPS, maxCapacity)},
		{key: "mode", otherwise: string(DryRun), flag: "mode", parse: choice(&c.Mode, string(DryRun), string(Approve), string(Auto))},
		{key: "interval", otherwise: "30s", parse: duration(&c.Interval)},
		{key: "predictor.model", path: true, parse: text(&c.Predictor.Model)},
		{key: "predictor.calibrate", otherwise: "true", parse: boolean(&c.Predictor.Calibrate)},
		{key: "policy.model", path: true, parse: text(&c.Policy.Model)},
		{key: "policy.objective", otherwise: "balance", flag: "objective", parse: choice(&c.Policy.Objective, "balance", "latency", "resilient")},
		{key: "policy.steer", otherwise: "auto", flag: "steer", parse: choice(&c.Policy.Steer, "auto", "waypoints", "first-hop", "routes")},
		{key: "policy.target_utilization", otherwise: "0.7", flag: "target-utilization", parse: number(&c.Policy.TargetUtilization, 1)},
		{key: "policy.max_changes", otherwise: "0", flag: "max-changes", parse: whole(&c.Policy.MaxChanges, 0, math.MaxInt32)},
		{key: "policy.min_gain", otherwise: "0.015", flag: "min-gain", parse: number(&c.Policy.MinGain, 100)},
		{key: "policy.max_delay_growth", otherwise: "0", flag: "max-delay-growth", parse: number(&c.Policy.MaxDelayGrowth, 1e6)},
		{key: "policy.max_delay_spread", otherwise: "0", flag: "max-delay-spread", parse: bound(&c.Policy.MaxDelaySpread, 1e6*time.Second)},
		{key: "policy.drain", flag: "drain", names: &c.Policy.Drain},
		{key: "policy.leave_alone", flag: "leave-alone", names: &c.Policy.LeaveAlone},
		{key: "policy.headroom", otherwise: "0.5", flag: "headroom", parse: number(&c.Policy.Headroom, 10)},
		{key: "policy.hash_error", otherwise: "0.01", flag: "hash-error", parse: number(&c.Policy.HashError, 1)},
		{key: "policy.survive_failures", otherwise: "true", flag: "survive-failures", parse: boolean(&c.Policy.SurviveFailures)},
		{key: "policy.foresee", otherwise: "true", flag: "foresee", parse: boolean(&c.Policy.Foresee)},
		{key: "policy.check_failures", otherwise: "false", flag: "check-failures", parse: boolean(&c.Policy.CheckFailures)},
		{key: "policy.keep_queues", otherwise: "false", flag: "keep-queues", parse: boolean(&c.Policy.KeepQueues)},
		{key: "gnmi.plaintext", otherwise: "false", parse: boolean(&c.GNMI.Plaintext)},
		{key: "gnmi.ca_file", path: true, parse: text(&c.GNMI.CAFile)},
		{key: "gnmi.cert_file", path: true, parse: text(&c.GNMI.CertFile)},
		{key: "gnmi.key_file", path: true, parse: text(&c.GNMI.KeyFile)},
		{key: "gnmi.username", parse: credential(&c.GNMI.Username)},
		{key: "gnmi.password", secret: true, parse: credential(&c.GNMI.Password)},
		{key: "gnmi.timeout", otherwise: "10s", parse: duration(&c.GNMI.Timeout)},
		{key: "gnmi.network_instance", otherwise: "default", parse: name(&c.GNMI.NetworkInstance)},
		{key: "gnmi.dialect", otherwise: Detect, parse: choice(&c.GNMI.Dialect, dialects...)},
		{key: "gnmi.proxy", parse: address(&c.GNMI.Proxy)},
		{key: "telemetry.proxy", parse: address(&c.Telemetry.Proxy)},
		{key: "telemetry.sample_interval", otherwise: "10s", parse: duration(&c.Telemetry.SampleInterval)},
		{key: "telemetry.stale_after", otherwise: "30s", parse: duration(&c.Telemetry.StaleAfter)},
		{key: "telemetry.traffic_policy", otherwise: "twinroute-traffic", parse: name(&c.Telemetry.TrafficPolicy)},
		{key: "telemetry.tolerance", otherwise: "0.15", parse: positive(&c.Telemetry.Tolerance, 1000)},
		{key: "telemetry.capacity_leaf", otherwise: "state/shaped-rate", parse: name(&c.Telemetry.CapacityLeaf)},
		{key: "telemetry.flow_listen", parse: listener(&c.Telemetry.FlowListen)},
		{key: "schedule.lookahead", otherwise: "true", parse: boolean(&c.Schedule.Lookahead)},
		{key: "schedule.guard", otherwise: "5s", parse: bound(&c.Schedule.Guard, 24*time.Hour)},
		{key: "schedule.clock_skew", otherwise: "1s", parse: bound(&c.Schedule.ClockSkew, 24*time.Hour)},
		{key: "schedule.convergence", otherwise: "1s", parse: bound(&c.Schedule.Convergence, 24*time.Hour)},
		{key: "history.dir", path: true, flag: "history", parse: text(&c.History.Dir)},
		{key: "history.retention", otherwise: "168h", parse: duration(&c.History.Retention)},
		{key: "history.max_megabytes", otherwise: "1024", parse: whole(&c.History.MaxMegabytes, 1, math.MaxInt32)},
		{key: "routes.tag", otherwise: "29815", parse: whole(&c.Routes.Tag, 1, math.MaxUint32)},
		{key: "routes.preference", otherwise: "5", parse: whole(&c.Routes.Preference, 1, 254)},
		{key: "routes.install_timeout", otherwise: "30s", parse: duration(&c.Routes.InstallTimeout)},
		{key: "routes.commit_confirmed", otherwise: "0", parse: bound(&c.Routes.CommitConfirmed, 24*time.Hour)},
		{key: "queues.take_over", otherwise: "false", parse: boolean(&c.Queues.TakeOver)},
	}, c.serviceSettings(), c.apiSettings())
}

func text[T ~string](into *T) func(string) error {
	return func(value string) error {
		*into = T(value)
		return nil
	}
}

func name(into *string) func(string) error {
	return func(value string) error {
		*into = value
		if value == "" || value == "*" {
			return fmt.Errorf("want a name, not %q", value)
		}
		return nil
	}
}

// address may be empty.
func address(into *string) func(string) error {
	return func(value string) error {
		// Not repeated in the error, because it would be a password.
		*into = value
		if strings.Contains(value, "@") {
			return errors.New("want host:port; the login goes in gnmi.username and gnmi.password")
		}
		host, port, _ := net.SplitHostPort(value)
		if number, err := strconv.ParseUint(port, 10, 16); value != "" && (err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/?# ")) {
			return fmt.Errorf("want host:port, such as router1:57400 or [2001:db8::1]:57400, not %q", value)
		}
		return nil
	}
}

func webAddress(into *string) func(string) error {
	return func(value string) error {
		*into = value
		if strings.Contains(value, "@") {
			return errors.New("the login goes in onos.username and onos.password, not in the URL")
		}
		if u, err := url.Parse(value); value != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
			return fmt.Errorf("want a URL such as http://localhost:8181, not %q", value)
		}
		return nil
	}
}

// credential never repeats the value, as gRPC's own complaint would.
func credential[T ~string](into *T) func(string) error {
	return func(value string) error {
		*into = T(value)
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			return errors.New("gNMI carries only printable ASCII here")
		}
		return nil
	}
}

func choice[T ~string](into *T, choices ...string) func(string) error {
	return func(value string) error {
		for _, c := range choices {
			if strings.EqualFold(value, c) {
				*into = T(c)
				return nil
			}
		}
		return fmt.Errorf("want %s, not %q%s", strings.Join(choices, " or "), value, suggest.Hint(value, choices))
	}
}

func boolean(into *bool) func(string) error {
	return func(value string) error {
		switch strings.ToLower(value) {
		case "true", "yes", "on", "1":
			*into = true
		case "false", "no", "off", "0":
			*into = false
		default:
			return fmt.Errorf("want true or false, not %q", value)
		}
		return nil
	}
}

// withPoint respells a decimal comma in a number, or in a duration of one unit. It leaves 1,234, which reads two ways.
func withPoint(value string) string {
	if _, ok := textfile.ParseNumber(strings.TrimRight(value, "nuµmsh")); ok {
		return strings.Replace(value, ",", ".", 1)
	}
	return value
}

func duration(into *time.Duration) func(string) error {
	return func(value string) (err error) {
		*into, err = time.ParseDuration(withPoint(value))
		if err != nil || *into < time.Millisecond {
			return fmt.Errorf("want a duration of at least 1ms with its unit, such as 30s, not %q", value)
		}
		return nil
	}
}

// bound is a duration that may be 0.
func bound(into *time.Duration, most time.Duration) func(string) error {
	return func(value string) (err error) {
		*into, err = time.ParseDuration(withPoint(value))
		if err != nil || *into < 0 || *into > most {
			return fmt.Errorf("want 0, or a duration of at most %v with its unit, such as 5ms, not %q", most, value)
		}
		return nil
	}
}

func number(into *float64, most float64) func(string) error {
	return func(value string) (err error) {
		*into, err = strconv.ParseFloat(withPoint(value), 64)
		if err != nil || !(*into >= 0 && *into <= most) {
			return fmt.Errorf("want a number from 0 to %g, not %q", most, value)
		}
		return nil
	}
}

func positive(into *float64, most float64) func(string) error {
	return func(value string) error {
		if number(into, most)(value) != nil || *into == 0 {
			return fmt.Errorf("want a number above 0 and at most %g, not %q", most, value)
		}
		return nil
	}
}

func whole[T int | uint32](into *T, least, most int64) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		*into = T(n)
		if err != nil || n < least || n > most {
			return fmt.Errorf("want a whole number from %d to %d, not %q", least, most, value)
		}
		return nil
	}
}
