package document

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/twinroute/twinroute/internal/format/textfile"
)

// Spelling says how to read the fields of one type.
type Spelling = *json.Unmarshalers

// Spell has every field of type T read by parse, whether the file quotes its text or not.
func Spell[T any](parse func(text string) (T, error)) Spelling {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *T) error {
		raw, err := decoder.ReadValue()
		if err != nil || raw.Kind() == 'n' {
			return err
		}
		*into, err = parseScalar(raw, parse)
		return err
	})
}

// Read returns what parse makes of a value's text, or otherwise if the value is absent or wrong.
func Read[T any](v Value, otherwise T, parse func(text string) (T, error)) T {
	if !v.Present() {
		return otherwise
	}
	parsed, err := parseScalar(v.raw(), parse)
	if err != nil {
		v.Failf("%w", err)
		return otherwise
	}
	return parsed
}

func parseScalar[T any](raw jsontext.Value, parse func(string) (T, error)) (none T, err error) {
	if kind := raw.Kind(); kind == '[' || kind == '{' {
		return none, fmt.Errorf("want a single value, not %s", describe(raw))
	}
	return parse(textOf(raw))
}

func textOf(scalar jsontext.Value) string {
	switch {
	case scalar.Kind() != '"':
		return string(scalar)
	case bytes.IndexByte(scalar, '\\') < 0:
		return string(scalar[1 : len(scalar)-1])
	default:
		text, _ := jsontext.AppendUnquote(nil, scalar) // The document is well formed.
		return string(text)
	}
}

func asText(text string) (string, error) { return text, nil }

// Number reads a finite number, as textfile.ParseNumber does.
func Number(text string) (float64, error) {
	x, ok := textfile.ParseNumber(text)
	if !ok {
		return 0, fmt.Errorf("want a finite number such as 2.5e9, with no unit or separators, not %.60q", text)
	}
	return x, nil
}

// Whole returns a reader of whole numbers within bounds.
func Whole[T ~int | ~int32 | ~int64 | ~uint8 | ~uint32](least, most T) func(string) (T, error) {
	return func(text string) (T, error) {
		x, err := Number(text)
		if err != nil {
			return 0, fmt.Errorf("want a whole number from %d to %d, not %.60q", least, most, text)
		}
		if x != math.Trunc(x) || x < float64(least) || x > float64(most) {
			return 0, fmt.Errorf("want a whole number from %d to %d, not %.60s", least, most, text)
		}
		return T(x), nil
	}
}

// Bool reads true or false, which may be spelt as older YAML does.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("want true or false, not %.60q", text)
}

// Choice returns a reader of the names of an enumeration that runs from zero to last.
func Choice[E interface {
	~uint8
	fmt.Stringer
}](last E) func(string) (E, error) {
	var names []string
	for e := range last + 1 {
		names = append(names, e.String())
	}
	return func(text string) (E, error) {
		for e, name := range names {
			if strings.EqualFold(name, strings.TrimSpace(text)) {
				return E(e), nil
			}
		}
		return 0, fmt.Errorf("unknown value %.60q%s", text, hintOrList(text, names))
	}
}
