package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zones of its own.
)

// Approval says how plans wait in the mode Approve.
type Approval struct {
	Expiry time.Duration
}

// Guards say when a plan is refused.
type Guards struct {
	// MaxChangesPerHour is 0 for no limit.
	MaxChangesPerHour int
	// Freeze holds windows as controller.ParseFreeze reads them, in TimeZone.
	Freeze   []string
	TimeZone *time.Location
	// Canary, unless it is empty, names the only destinations that are steered.
	Canary     []string
	ModelRange bool
}

// Verify says when an applied plan is rolled back.
type Verify struct {
	Enabled                bool
	PeakMargin, LossMargin float64
	// MaxRollbacks within Window end automatic changes.
	MaxRollbacks int
	Window       time.Duration
}

// Store says where the journal is: in Etcd if that has endpoints, and else in the file at Path.
type Store struct {
	Path      string
	Retention time.Duration
	// MaxMegabytes bounds the decisions with their snapshots.
	MaxMegabytes int
	// Replica names this controller to the others.
	Replica string
	Etcd    Etcd
}

// Etcd says how to reach the cluster that replicas share.
type Etcd struct {
	Endpoints                 []string
	Prefix                    string
	Lease                     time.Duration
	CAFile, CertFile, KeyFile string
	Username                  string
	Password                  Secret
}

// Log says what is logged, and how.
type Log struct {
	// Format is "text" or "json".
	Format string
	Level  slog.Level
}

// serviceSettings are the keys of a controller that is left running.
func (c *Config) serviceSettings() []setting {
	etcd := &c.Store.Etcd
	return []setting{
		{
			key: "approval.expiry", otherwise: "15m", parse: duration(&c.Approval.Expiry),
			help: "How long a plan waits for approval.",
		},
		{
			key: "guards.max_changes_per_hour", otherwise: "0", parse: whole(&c.Guards.MaxChangesPerHour, 0, math.MaxInt32),
			help: "The most changes in any hour, or 0 for no limit. No [guard](controller.md#guards) holds back a repair or a " +
				"withdrawal.",
		},
		{
			key: "guards.freeze", names: &c.Guards.Freeze,
			help: "Times in which no plan is applied, such as `22:00-06:00`, `Fri 18:00-Mon 06:00` or " +
				"`2026-12-24T00:00:00Z/2026-12-27T00:00:00Z`.",
		},
		{
			key: "guards.time_zone", otherwise: "UTC", parse: zone(&c.Guards.TimeZone),
			help: "The zone of those times, such as `Europe/London` or `Local`.",
		},
		{
			key: "guards.canary", names: &c.Guards.Canary,
			help: "If it names any destinations, only those are steered.",
		},
		{
			key: "guards.model_range", otherwise: "true", parse: boolean(&c.Guards.ModelRange),
			help: "Refuses a plan whose forecast is outside the range that the model was trained on.",
		},
		{
			key: "verify.enabled", otherwise: "true", parse: boolean(&c.Verify.Enabled),
			help: "[Measures](controller.md#verification) each applied plan, and rolls it back if things got worse.",
		},
		{
			key: "verify.peak_margin", otherwise: "0.1", parse: number(&c.Verify.PeakMargin, 100),
			help: "The rise in peak utilisation that counts as a missed forecast, or as worse.",
		},
		{
			key: "verify.loss_margin", otherwise: "0.005", parse: number(&c.Verify.LossMargin, 1),
			help: "The same for the share of traffic that is lost.",
		},
		{
			key: "verify.max_rollbacks", otherwise: "3", parse: whole(&c.Verify.MaxRollbacks, 1, math.MaxInt32),
			help: "After this many rollbacks within `verify.window`, twinroute withdraws its changes and falls back to a dry run.",
		},
		{
			key: "verify.window", otherwise: "24h", parse: duration(&c.Verify.Window),
			help: "The time over which rollbacks are counted.",
		},
		{
			key: "store.path", unset: "`twinroute.db` beside the config", path: true, parse: text(&c.Store.Path),
			help: "The file of the [journal](controller.md#the-journal-and-recovery), unless that is in etcd. Give each network its " +
				"own. With no config file, each lab gets one in `$XDG_STATE_HOME/twinroute` or `~/.local/state/twinroute`.",
		},
		{
			key: "store.retention", otherwise: "720h", parse: duration(&c.Store.Retention),
			help: "How long a decision is kept.",
		},
		{
			key: "store.max_megabytes", otherwise: "1024", parse: whole(&c.Store.MaxMegabytes, 1, math.MaxInt32),
			help: "The most space that decisions and their snapshots take. The oldest are deleted first.",
		},
		{
			key: "store.replica", unset: "the host's name", parse: text(&c.Store.Replica),
			help: "This controller's name among its [replicas](../guides/replicas.md).",
		},
		{
			key: "store.etcd.endpoints", names: &etcd.Endpoints, check: checkEndpoint,
			help: "The members of the etcd that replicas share, such as `https://etcd1:2379`. Only `http://` turns TLS off.",
		},
		{
			key: "store.etcd.prefix", otherwise: "/twinroute", parse: name(&etcd.Prefix),
			help: "The start of every key in etcd. Give each network its own.",
		},
		{
			key: "store.etcd.lease", otherwise: "10s", parse: lease(&etcd.Lease),
			help: "How long a silent leader stays leader, in whole seconds from `3s` to `1h`.",
		},
		{
			key: "store.etcd.ca_file", unset: "the system's", path: true, parse: text(&etcd.CAFile),
			help: "The PEM certificates to trust.",
		},
		{
			key: "store.etcd.cert_file", path: true, parse: text(&etcd.CertFile),
			help: "The PEM certificate that twinroute shows to etcd.",
		},
		{
			key: "store.etcd.key_file", path: true, parse: text(&etcd.KeyFile),
			help: "The key of that certificate.",
		},
		{
			key: "store.etcd.username", parse: text(&etcd.Username),
			help: "A user who may read and write below the prefix.",
		},
		{
			key: "store.etcd.password", secret: true, parse: text(&etcd.Password),
			help: "The password of that user.",
		},
		{
			key: "gnmi.arbitration", otherwise: "auto", parse: c.parseArbitration,
			help: "Puts an [election id](plans.md#master-arbitration) on every Set, so that devices refuse a former leader. `auto` " +
				"means `true` with etcd, and `false` without.",
		},
		{
			key: "log.format", otherwise: "text", parse: choice(&c.Log.Format, "text", "json"),
			help: "`text` or `json`.",
		},
		{
			key: "log.level", otherwise: "info", parse: level(&c.Log.Level),
			help: "`debug`, `info`, `warn` or `error`.",
		},
	}
}

// parseArbitration needs store.etcd.endpoints to have been read.
func (c *Config) parseArbitration(value string) error {
	if strings.EqualFold(value, "auto") {
		c.GNMI.Arbitration = len(c.Store.Etcd.Endpoints) > 0
	} else if boolean(&c.GNMI.Arbitration)(value) != nil {
		return fmt.Errorf("want auto, true or false, not %q", value)
	}
	return nil
}

func (l *loader) checkEtcd() error {
	etcd := l.config.Store.Etcd
	plain := func(endpoint string) bool { return strings.HasPrefix(endpoint, "http://") }
	endpoints := setting{key: "store.etcd.endpoints"}
	switch somePlain := slices.ContainsFunc(etcd.Endpoints, plain); {
	case somePlain && slices.ContainsFunc(etcd.Endpoints, func(endpoint string) bool { return !plain(endpoint) }):
		return l.blame(endpoints, errors.New("either all or none of them must start with http://"))
	case somePlain && etcd.CAFile+etcd.CertFile != "":
		return l.blame(endpoints, errors.New("http:// turns TLS off, yet a certificate is given; use https://"))
	case etcd.Password != "" && etcd.Username == "":
		return l.blame(setting{key: "store.etcd.password"}, errors.New("store.etcd.username is missing"))
	}
	return nil
}

// placeStore fills in the defaults that depend on where the controller runs.
func (l *loader) placeStore() error {
	c := l.config
	if c.Store.Replica == "" {
		if c.Store.Replica, _ = os.Hostname(); c.Store.Replica == "" {
			c.Store.Replica = "twinroute"
		}
	}
	switch {
	case c.Store.Path != "":
	case c.File != noFile:
		c.Store.Path = l.besideFile("twinroute.db")
	default:
		c.Store.Path = filepath.Join(stateFolder(), c.journalName())
	}
	c.texts["store.path"], c.texts["store.replica"] = c.Store.Path, c.Store.Replica
	return nil
}

// stateFolder is the working folder for a user who has no home.
func stateFolder() string {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "twinroute")
	} else if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "state", "twinroute")
	}
	return "."
}

// journalName differs between networks, so that none recovers another's plan.
func (c *Config) journalName() string {
	source := c.ONOS.URL
	if c.Clab != "" {
		source = absolute(c.Clab)
	}
	sum := sha256.Sum256([]byte(source))
	return fmt.Sprintf("twinroute-%x.db", sum[:4])
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}

func zone(into **time.Location) func(string) error {
	return func(value string) (err error) {
		*into, err = time.LoadLocation(value)
		if err != nil {
			return fmt.Errorf("want a zone such as UTC, Local or Europe/London, not %q", value)
		}
		return nil
	}
}

func lease(into *time.Duration) func(string) error {
	return func(value string) error {
		if bound(into, time.Hour)(value) != nil || *into < 3*time.Second || *into%time.Second != 0 {
			return fmt.Errorf("want whole seconds from 3s to 1h, not %q", value)
		}
		return nil
	}
}

func checkEndpoint(value string) error {
	if strings.Contains(value, "@") {
		return errors.New("the login goes in store.etcd.username and store.etcd.password, not in the URL")
	}
	hostPort := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(value, "/"), "https://"), "http://")
	if hostPort == "" || address(new(string))(hostPort) != nil {
		return fmt.Errorf("want a URL such as https://etcd1:2379, not %q", value)
	}
	return nil
}

// listener takes "off" for nothing too, since an empty variable counts as not set.
func listener(into *string) func(string) error {
	return func(value string) error {
		*into = ""
		if value == "" || strings.EqualFold(value, "off") {
			return nil
		}
		_, port, _ := net.SplitHostPort(value)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return fmt.Errorf("want off, or an address such as 127.0.0.1:9340, not %q", value)
		}
		*into = value
		return nil
	}
}

func token(into *Secret) func(string) error {
	return func(value string) error {
		*into = Secret(value)
		if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return errors.New("want printable ASCII with no spaces")
		}
		return nil
	}
}

func level(into *slog.Level) func(string) error {
	return func(value string) error {
		var word string
		if err := choice(&word, "debug", "info", "warn", "error")(value); err != nil {
			return err
		}
		return into.UnmarshalText([]byte(word))
	}
}
