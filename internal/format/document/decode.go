package document

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/twinroute/twinroute/internal/base/suggest"
)

var errEmptyEntry = errors.New("the entry is empty")

func (d *Document) decodingOptions(spellings []Spelling) json.Options {
	keepPlace := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *Value) error {
		raw, err := decoder.ReadValue()
		*into = Value{doc: d, start: d.base}.last(decoder, raw)
		return err
	})
	all := append([]Spelling{keepPlace, Spell(asText), Spell(Number), Spell(Bool)}, spellings...)
	return json.JoinOptions(
		json.WithUnmarshalers(json.JoinUnmarshalers(all...)),
		json.MatchCaseInsensitiveNames(true),
		jsonv1.MatchCaseSensitiveDelimiter(true),
	)
}

// Decode fills the struct that into points to, if the value is present. Keys may
// be in any letter case, and numbers may be quoted. An unknown or repeated key
// fails the document. So does an empty entry in any of its lists, and the
// absence of a field with the tag need:"true", which must be a pointer if its
// zero is a valid value. A list with no entries becomes nil.
func (v Value) Decode(into any) {
	if v.Present() {
		v.refuseEmptyEntries()
		v.unmarshal(into, json.RejectUnknownMembers(true))
	}
}

// Pick is Decode for another program's file: it ignores what the struct has no field for.
func (v Value) Pick(into any) {
	if v.Present() {
		v.unmarshal(into, json.RejectUnknownMembers(false))
	}
}

func (v Value) refuseEmptyEntries() {
	if v.doc.emptyEntry != 0 {
		v.doc.fail(v.doc.emptyEntry, errEmptyEntry)
	}
}

func (v Value) unmarshal(into any, strictness json.Options) {
	if v.doc.err != nil {
		return
	}
	v.doc.base = v.start
	if err := json.Unmarshal(v.raw(), into, v.doc.options, strictness); err != nil {
		v.explain(err)
		return
	}
	v.checkNeeded(into)
}

// Each decodes a list's entries one by one, as Decode does, and returns what
// convert makes of them, until the document fails. So a long list is never in
// memory twice. convert must not keep the pointer.
func Each[Entry, T any](v Value, convert func(at Value, entry *Entry) T) (converted []T) {
	if !v.is('[', "a list") {
		return nil
	}
	v.refuseEmptyEntries()
	decoder := jsontext.NewDecoder(bytes.NewBuffer(v.raw()), v.doc.options, json.RejectUnknownMembers(true))
	_, err := decoder.ReadToken()
	var entry, blank Entry
	for err == nil && v.doc.err == nil && decoder.PeekKind() != ']' {
		rest := bytes.TrimLeft(v.raw()[decoder.InputOffset():], ", \t\r\n")
		entry = blank
		v.doc.base = v.start
		if err = json.UnmarshalDecode(decoder, &entry); err != nil {
			break
		}
		at := Value{v.doc, v.end - len(rest), v.start + int(decoder.InputOffset())}
		at.checkNeeded(&entry)
		if v.doc.err != nil {
			break
		}
		if converted == nil {
			converted = make([]T, 0, v.doc.lengths[v.end])
		}
		converted = append(converted, convert(at, &entry))
	}
	if err != nil {
		v.explain(err)
	}
	return converted
}

// explain fails the document with the library's error about v, in the words of the file and not of Go.
func (v Value) explain(err error) {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		v.doc.fail(v.start+int(syntax.ByteOffset), repeatedKey(syntax.JSONPointer.LastToken()))
		return
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		v.Failf("%w", err)
		return
	}
	offset := v.start + int(wrong.ByteOffset)
	found, _ := scanner(v.doc.text[offset:]).ReadValue()
	switch {
	case errors.Is(err, json.ErrUnknownName):
		err = unknownKey(wrong.JSONPointer.LastToken(), keysOf(wrong.GoType))
	case wrong.Err != nil:
		err = wrong.Err
	case wrong.GoType.Kind() == reflect.Struct:
		err = notAnObject(found, keysOf(wrong.GoType))
	case wrong.GoType.Kind() == reflect.Slice:
		err = fmt.Errorf("want a list, not %s", describe(found))
	}
	v.doc.fail(offset, err)
}

func notAnObject(found jsontext.Value, keys []string) error {
	return fmt.Errorf("want an object with keys such as %q, not %s", keys[0], describe(found))
}

func unknownKey(typed string, keys []string) error {
	if section, _, dotted := strings.Cut(typed, "."); dotted && slices.Contains(keys, section) {
		nested := strings.ReplaceAll(typed, ".", ": {") + ": ..." + strings.Repeat("}", strings.Count(typed, "."))
		return fmt.Errorf("unknown key %.60q; a dot stands for a section, so write %.80q", typed, nested)
	}
	return fmt.Errorf("unknown key %.60q%s", typed, hintOrList(typed, keys))
}

func repeatedKey(key string) error { return fmt.Errorf("key %.60q is given twice", key) }

func hintOrList(typed string, choices []string) string {
	if hint := suggest.Hint(typed, choices); hint != "" {
		return hint
	}
	return "; the choices are " + strings.Join(choices, ", ")
}

func describe(raw jsontext.Value) string {
	switch raw.Kind() {
	case 'n':
		return "nothing"
	case '[':
		return "a list"
	case '{':
		return "an object"
	default:
		return fmt.Sprintf("%.60q", textOf(raw))
	}
}
