package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/twinroute/twinroute/internal/base/suggest"
	"github.com/twinroute/twinroute/internal/format/textfile"
)

// setting is a key that holds one value, or a list of names.
type setting struct {
	key, otherwise string
	// unset says in words what holds where there is no value, if "none" would mislead.
	unset string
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
