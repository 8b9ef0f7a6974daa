package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/twinroute/twinroute/internal/format/document"
	"github.com/twinroute/twinroute/internal/format/textfile"
)

// noFile stands for the file's name where there is none.
const noFile = "the settings"

// Default returns the settings that hold where nothing says otherwise. It has no network and no devices.
func Default() *Config {
	c := new(Config)
	for _, s := range c.settings() {
		if s.names != nil {
			continue
		}
		if err := s.parse(s.otherwise); err != nil {
			panic(fmt.Sprintf("config: the default of %s: %v", s.key, err))
		}
	}
	return c
}

// Load reads a YAML, TOML or JSON file, and lays TWINROUTE_ variables and flags over
// it. Of flags, which may be nil, it takes mode, clab, onos, history and those named like the policy's
// keys, such as max-changes. An empty path stands for no file. The error says where the bad value came from.
func Load(path string, flags *pflag.FlagSet) (*Config, error) {
	data, err := []byte(`{"version": 1}`), error(nil)
	if path == "" {
		path = noFile
	} else if data, err = textfile.Read(path); err != nil {
		return nil, err
	}
	if flags == nil {
		flags = new(pflag.FlagSet)
	}
	c := &Config{File: path, sources: make(map[string]string), texts: make(map[string]string)}
	l := &loader{config: c, flags: flags}
	if err := l.readFile(data); err != nil {
		return nil, withoutSecrets(err)
	}
	for _, step := range []func() error{
		l.readSettings, l.readGroups, l.readDevices, l.checkTogether, l.checkCertificates, l.checkEtcd, l.checkAPI, l.placeStore,
	} {
		if err := step(); err != nil {
			return nil, withoutSecrets(err)
		}
	}
	return c, nil
}

type loader struct {
	config *Config
	file   *document.Document
	flags  *pflag.FlagSet
	viper  *viper.Viper
	groups map[string]Device
}

// readFile has viper read the file, and lay it between the defaults below, and the environment and the flags above.
func (l *loader) readFile(text []byte) error {
	decoder := &fileDecoder{name: l.config.File, settings: l.config.settings()}
	l.viper = viper.NewWithOptions(viper.WithDecoderRegistry(decoder))
	l.viper.SetConfigType("yaml") // Viper wants one, and the decoder serves all three.
	if err := l.viper.ReadConfig(bytes.NewReader(text)); err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	l.file = decoder.parsed
	for _, key := range keysOf(decoder.settings) {
		l.viper.MustBindEnv(key, variable(key))
	}
	for _, s := range decoder.settings {
		l.viper.SetDefault(s.key, s.otherwise)
		if !l.flags.Changed(s.flag) {
			continue
		}
		if err := l.viper.BindPFlag(s.key, l.flags.Lookup(s.flag)); err != nil {
			return err
		}
	}
	return nil
}

func variable(key string) string {
	return "TWINROUTE_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

func (l *loader) readSettings() error {
	for _, s := range l.config.settings() {
		read := l.readValue
		if s.names != nil {
			read = l.readNames
		} else if s.secret {
			read = l.readSecret
		}
		if err := read(s); err != nil {
			return err
		}
		l.noteOverride(s)
	}
	return nil
}

func (l *loader) noteOverride(s setting) {
	by := l.override(s)
	if s.secret {
		by = cmp.Or(by, l.override(s.fileTwin()))
	}
	for _, key := range keysOf([]setting{s}) {
		if by != "" && l.viper.InConfig(key) {
			l.config.overridden = append(l.config.overridden, fmt.Sprintf("%s (by %s)", key, by))
		}
	}
}

func (l *loader) readValue(s setting) error {
	l.config.texts[s.key] = l.text(s)
	if err := s.parse(l.config.texts[s.key]); err != nil {
		return l.blame(s, err)
	}
	return nil
}

// text returns the value that is in effect. Only the file's paths are relative to the file.
func (l *loader) text(s setting) string {
	text := l.viper.GetString(s.key)
	if s.path && l.override(s) == "" {
		return l.besideFile(text)
	}
	return text
}

// override names the flag or the variable that gives a setting, if one does.
func (l *loader) override(s setting) string {
	switch {
	case l.flags.Changed(s.flag):
		return "--" + s.flag
	case os.Getenv(variable(s.key)) != "":
		return variable(s.key)
	default:
		return ""
	}
}

func (l *loader) besideFile(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(l.config.File), path)
}

// blame names the layer that a setting's value came from.
func (l *loader) blame(s setting, err error) error {
	if source := l.override(s); source != "" {
		return fmt.Errorf("%s: %w", source, err)
	}
	return l.file.ErrorAt(s.key, fmt.Errorf("%s: %w", s.key, err))
}

func (l *loader) checkTogether() error {
	c := l.config
	switch {
	case c.Clab != "" && c.ONOS.URL != "":
		return l.blame(setting{key: "clab", flag: "clab"}, errors.New("onos.url is set too; give only one of them"))
	case c.ONOS.Steer && c.ONOS.URL == "":
		return l.blame(setting{key: "onos.steer"}, errors.New("onos.url is missing"))
	case c.Telemetry.StaleAfter < 2*c.Telemetry.SampleInterval:
		return l.blame(setting{key: "telemetry.stale_after"},
			fmt.Errorf("%v must be at least twice telemetry.sample_interval, which is %v", c.Telemetry.StaleAfter, c.Telemetry.SampleInterval))
	case c.GNMI.Plaintext && c.GNMI.CAFile != "":
		return l.blame(setting{key: "gnmi.ca_file"}, errors.New("gnmi.plaintext turns TLS off; give only one of them"))
	case c.GNMI.Plaintext && c.GNMI.CertFile != "":
		return l.blame(setting{key: "gnmi.cert_file"}, errors.New("gnmi.plaintext turns TLS off; give only one of them"))
	case c.GNMI.Password != "" && c.GNMI.Username == "":
		return l.blame(setting{key: "gnmi.password"}, errors.New("gnmi.username is missing"))
	}
	return nil
}

func (l *loader) checkCertificates() error {
	for _, section := range []string{"gnmi", "store.etcd", "api"} {
		given, missing := section+".cert_file", section+".key_file"
		if l.config.texts[given] == "" {
			given, missing = missing, given
		}
		if l.config.texts[given] != "" && l.config.texts[missing] == "" {
			return l.blame(setting{key: given}, fmt.Errorf("%s is missing", missing))
		}
	}
	return nil
}
