package cli

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/twinroute/twinroute/internal/analysis/whatif"
	"github.com/twinroute/twinroute/twin"
)

// unit lets a flag be typed as people write it.
type unit struct {
	// read, if set, turns that into what the flag itself reads, and reports whether it could.
	read func(string) (string, bool)
	want string
	// show, if set, rewrites the default for the help.
	show func(string) string
}

var (
	rateUnit     = unit{readRate, "a rate such as 10G, 2.5Gbit/s or 1e9", showRate}
	shareUnit    = unit{read: readShare, want: "a number such as 0.2, or 20%"}
	factorUnit   = unit{want: "a factor, such as 1.4 for 40% more"}
	countUnit    = unit{read: readCount, want: "a whole number such as 5000, 5e6 or 5M"}
	secondsUnit  = unit{read: readSeconds, want: "a time such as 5us, or a number of seconds"}
	durationUnit = unit{readDuration, "a time with its unit, such as 500ms, 90s, 5min, 2h or 1d", showDuration}

	// flagUnits is by name, so that a flag reads the same in every command. Every duration has durationUnit.
	flagUnits = map[string]unit{
		"space-capacity": rateUnit, "feeder-capacity": rateUnit, "ground-capacity": rateUnit, "upgrade-step": rateUnit,
		"load": shareUnit, "min-gain": shareUnit, "max-delay-growth": shareUnit, "hash-error": shareUnit, "hold-out": shareUnit,
		"target-utilization": shareUnit,
		"packets":            countUnit, "packets-per-flow": countUnit, "packet-rate": countUnit,
		"min-jitter": secondsUnit, "scale": factorUnit,
	}
)

func acceptUnits(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		u, has := flagUnits[flag.Name]
		if flag.Value.Type() == "duration" {
			u = durationUnit
		} else if !has {
			return
		}
		if flag.Value = (valueInUnit{flag.Value, u}); u.show != nil {
			flag.DefValue = u.show(flag.DefValue)
		}
	})
}

type valueInUnit struct {
	pflag.Value
	unit unit
}

func (v valueInUnit) Set(text string) error {
	if v.Value.Set(text) == nil {
		return nil
	}
	if v.unit.read != nil {
		if plain, ok := v.unit.read(text); ok && v.Value.Set(plain) == nil {
			return nil
		}
	}
	return errors.New("want " + v.unit.want)
}

var quantity = regexp.MustCompile(`^(\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+) ?(\D*)$`)

// scaledBy reads a number and a suffix, and multiplies the one by what the other stands for.
func scaledBy(text string, factorOf func(suffix string) float64) (float64, bool) {
	parts := quantity.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	factor := factorOf(parts[2])
	return number * factor, err == nil && factor != 0
}

func plainNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// readRate goes through whatif's --capacity, so that a rate is spelt one way in all flags.
func readRate(text string) (string, bool) {
	capacity, err := whatif.ParseCapacity("link=" + text)
	return plainNumber(float64(capacity.Rate)), err == nil && capacity.Link == "link"
}

func showRate(text string) string {
	rate, _ := strconv.ParseFloat(text, 64)
	return twin.BitsPerSecond(rate).String()
}

func readShare(text string) (string, bool) {
	percent, ok := scaledBy(text, func(suffix string) float64 { return map[string]float64{"%": 1}[suffix] })
	return plainNumber(percent / 100), ok
}

func readCount(text string) (string, bool) {
	multiples := map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
	count, ok := scaledBy(text, func(suffix string) float64 { return multiples[strings.ToLower(suffix)] })
	// 4.1 times a million is not quite whole.
	return plainNumber(math.Round(count)), ok && math.Abs(count-math.Round(count)) < 1e-6
}

var secondsIn = map[string]float64{
	"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "second": 1, "seconds": 1,
	"m": 60, "min": 60, "minute": 60, "minutes": 60, "h": 3600, "hour": 3600, "hours": 3600, "d": 86400, "day": 86400, "days": 86400,
}

func readSeconds(text string) (string, bool) {
	seconds, ok := scaledBy(text, func(suffix string) float64 { return secondsIn[suffix] })
	return plainNumber(seconds), ok
}

func readDuration(text string) (string, bool) {
	seconds, ok := readSeconds(text)
	return seconds + "s", ok
}

// showDuration gives 0, which the help leaves out, and 15m for 15m0s.
func showDuration(text string) string {
	switch d, _ := time.ParseDuration(text); {
	case d == 0:
		return "0"
	case d%time.Hour == 0:
		return strings.TrimSuffix(text, "0m0s")
	case d%time.Minute == 0:
		return strings.TrimSuffix(text, "0s")
	}
	return text
}
