package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"github.com/twinroute/twinroute/internal/format/document"
)

// maxFileBytes is room for the ports of the largest network.
const maxFileBytes = 64 << 20

var errNetworkFile = errors.New(`this is a network file, not a config; name it in a config's key "network", ` +
	`or have "twinroute lab FILE --write-config lab.yaml" simulate it and write a config`)

// fileDecoder is what viper reads the file with. Viper's own decoders lose the
// lines that errors need, and turn a password such as 0123 into the number 83.
type fileDecoder struct {
	name     string
	settings []setting
	// parsed is kept for its lines, and for the groups and devices. Viper would put a group's name in lower case.
	parsed *document.Document
}

// Decoder implements viper.DecoderRegistry.
func (f *fileDecoder) Decoder(string) (viper.Decoder, error) { return f, nil }

// Decode implements viper.Decoder. It gives each setting as a string, or as a list of them.
func (f *fileDecoder) Decode(text []byte, into map[string]any) (err error) {
	if len(text) > maxFileBytes {
		return fmt.Errorf("%s: the file is larger than the limit of %d MiB for a config", f.name, maxFileBytes>>20)
	}
	if document.IsTOML(f.name) {
		f.parsed, err = document.ParseTOML(f.name, text)
	} else {
		f.parsed, err = document.Parse(f.name, text)
	}
	if err != nil {
		return err
	}
	root := f.parsed.Root()
	if root.At("nodes").Present() && root.At("links").Present() {
		return fmt.Errorf("%s: %w", f.name, errNetworkFile)
	}
	// A later version may have other keys, so its number is the better complaint.
	version := root.At("version")
	if document.Read(version, Version, document.Number) != Version {
		version.Failf("this twinroute reads version %d, not %s", Version, version.Text())
	}
	root.Only(append([]string{"version", "groups", "devices"}, f.keysBelow("")...)...)
	if !version.Present() {
		root.Failf(`"version" is missing`)
	}
	f.readSection(root, "", into)
	return f.parsed.Err()
}

// keysBelow lists the keys of a section, such as "store.".
func (f *fileDecoder) keysBelow(section string) (keys []string) {
	for _, dotted := range keysOf(f.settings) {
		rest, inside := strings.CutPrefix(dotted, section)
		key, _, _ := strings.Cut(rest, ".")
		if inside && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (f *fileDecoder) readSection(section document.Value, prefix string, into map[string]any) {
	known := f.keysBelow(prefix)
	for typed, value := range section.Members() {
		i := slices.IndexFunc(known, func(key string) bool { return strings.EqualFold(key, typed) })
		if i < 0 || !value.Present() {
			continue
		}
		key, dotted := known[i], prefix+known[i]
		below := f.keysBelow(dotted + ".")
		switch {
		case below != nil:
			value.Only(below...)
			inner := make(map[string]any)
			f.readSection(value, dotted+".", inner)
			into[key] = inner
		case slices.ContainsFunc(f.settings, func(s setting) bool { return s.key == dotted && s.names != nil }):
			into[key] = document.List(value, document.Value.Text)
		default:
			into[key] = value.Text()
		}
	}
}

// keysOf lists every setting's key, and the twin of each secret.
func keysOf(settings []setting) (keys []string) {
	for _, s := range settings {
		keys = append(keys, s.key)
		if s.secret {
			keys = append(keys, s.fileTwin().key)
		}
	}
	return keys
}
