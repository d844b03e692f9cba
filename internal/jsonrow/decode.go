// Package jsonrow converts between JSON objects and rows of columns, allocating nothing per record.
package jsonrow

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Decoder converts the wanted parts of JSON objects, and checks that the rest is well formed.
//
// It has a general path, and a fast one for an object laid out like a recent one (layout.go).
// A field matches its column exactly, or else ignoring case; of repeated fields the last counts.
type Decoder struct {
	fields     []value.Field
	converters []*Converter
	root       *object
	// Columns has one column for each part that is wanted.
	Columns []value.Column

	text []byte
}

// NewDecoder returns a decoder of the fields. Names in others are declared columns that are not
// wanted, which keeps them from matching a wanted one that differs only in case.
func NewDecoder(fields []value.Field, others []string, times value.TimeReader) *Decoder {
	declared, parts := fields[:len(fields):len(fields)], make([]Part, len(fields))
	for i, f := range fields {
		parts[i] = Part{f, []Step{{Name: f.Name}}}
	}
	for _, name := range others {
		declared = append(declared, value.Field{Name: name})
	}
	return NewPartDecoder(declared, parts, times)
}

// NewPartDecoder returns a decoder of some parts of records that have the declared columns.
func NewPartDecoder(declared []value.Field, parts []Part, times value.TimeReader) *Decoder {
	d := &Decoder{root: newObject(declared, 1), Columns: make([]value.Column, len(parts))}
	for i, p := range parts {
		d.fields, d.converters = append(d.fields, p.Field), append(d.converters, NewConverter(p.Type, times))
		d.root.want(p.Path, i)
	}
	return d
}

// Reset makes room for n rows.
func (d *Decoder) Reset(n int) {
	for i, f := range d.fields {
		d.Columns[i].Reset(f.Type, n)
	}
}

// Decode fills one row. After an error the row is unspecified.
// It may read, but not change, the spare capacity after the record.
func (d *Decoder) Decode(record []byte, row int) error {
	if d.decodeByLayout(record, row) {
		return nil
	}
	return d.decodeAny(record, row)
}

func (d *Decoder) decodeByLayout(record []byte, row int) bool {
	return d.followLayout(d.root, record, 0, row) == len(record)
}

func (d *Decoder) decodeAny(b []byte, row int) error {
	at := 0
	if bytes.HasPrefix(b, []byte("\ufeff")) {
		at = len("\ufeff")
	}
	if at = skipSpace(b, at); !isAt(b, at, '{') {
		return notAnObject(b[at:])
	}
	end := d.findMembers(d.root, b, at)
	if end < 0 {
		return syntaxError(b, ^end)
	}
	if end = skipSpace(b, end); end < len(b) {
		return syntaxError(b, end)
	}
	return d.takeMembers(d.root, b, 0, len(b), row)
}

// findMembers scans the object that starts at a position, and notes which member each target gets.
func (d *Decoder) findMembers(o *object, b []byte, at int) (end int) {
	o.members = o.members[:0]
	for _, t := range o.wanted {
		t.member, t.exact = -1, false
	}
	at = skipSpace(b, at+1)
	for more := !isAt(b, at, '}'); more; {
		nameEnd, start := skipKey(b, at)
		if start < 0 {
			return start
		}
		if end = skipValue(b, start, o.depth); end < 0 {
			return end
		}
		o.match(Unquote(b[at:nameEnd], &d.text))
		o.members = append(o.members, member{start: start, end: end})
		at = skipSpace(b, end)
		if more = isAt(b, at, ','); more {
			at = skipSpace(b, at+1)
		}
	}
	if !isAt(b, at, '}') {
		return ^at
	}
	return at + 1
}

// takeMembers converts what findMembers found, and learns the layout of the text from start to end.
func (d *Decoder) takeMembers(o *object, b []byte, start, end, row int) error {
	for _, t := range o.wanted {
		if t.member < 0 {
			d.setNull(t.within, row)
			continue
		}
		m := &o.members[t.member]
		m.target = t
		if err := d.take(t, b[m.start:m.end], row); err != nil {
			return err
		}
	}
	o.layouts.fresh().learn(o, b, start, end)
	return nil
}

func (d *Decoder) setNull(columns []int, row int) {
	for _, c := range columns {
		d.Columns[c].Null[row] = true
	}
}

// take converts all that is wanted of a well-formed value.
func (d *Decoder) take(t *target, raw []byte, row int) error {
	d.setNull(t.within, row)
	for _, c := range t.whole {
		if err := d.converters[c].Convert(raw, &d.Columns[c], row); err != nil {
			return fmt.Errorf("column %s: %s is not a %s: %w", d.fields[c].Name, excerpt(raw), d.fields[c].Type, err)
		}
	}
	if len(t.whole) == len(t.within) || raw[0] == 'n' {
		return nil
	}
	if err := checkShape(t.declared, raw); err != nil {
		return fmt.Errorf("column %s: %s cannot hold it: %w", d.fields[t.within[0]].Name, excerpt(raw), err)
	}
	if raw[0] == '{' {
		for _, o := range t.objects {
			if err := d.takeMembers(o, raw, 0, d.findMembers(o, raw, 0), row); err != nil {
				return err
			}
		}
	}
	for _, e := range t.elements {
		if item := Element(raw, int64(e.index)); item != nil {
			if err := d.take(e.target, item, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// Valid reports whether text is one JSON value.
func Valid(text []byte) bool {
	end := skipValue(text, skipSpace(text, 0), 0)
	return end >= 0 && skipSpace(text, end) == len(text)
}

// Check returns the JSON value that text holds, without the space around it.
func Check(text []byte) ([]byte, error) {
	start := skipSpace(text, 0)
	end := skipValue(text, start, 0)
	if end < 0 {
		return nil, syntaxError(text, ^end)
	}
	if rest := skipSpace(text, end); rest < len(text) {
		return nil, syntaxError(text, rest)
	}
	return text[start:end], nil
}

func notAnObject(b []byte) error {
	switch {
	case len(b) == 0:
		return errors.New("the record is empty, where a JSON object was expected")
	case b[0] == 0 && len(b) > 4:
		return errors.New("the record is binary, perhaps in a Schema Registry's framing, where a JSON object was expected")
	}
	return fmt.Errorf("expected a JSON object, found %s", excerpt(b))
}

func syntaxError(b []byte, at int) error {
	switch {
	case at >= len(b):
		return fmt.Errorf("invalid JSON: it ends too soon, after %d bytes", len(b))
	case (b[at] == '{' || b[at] == '[') && bytes.Count(b[:at], []byte("["))+bytes.Count(b[:at], []byte("{")) >= MaxDepth:
		return fmt.Errorf("invalid JSON at byte %d: a misplaced bracket, or nesting past the limit of %d levels", at+1, MaxDepth)
	}
	return fmt.Errorf("invalid JSON at byte %d: unexpected %s", at+1, excerpt(b[at:]))
}

func excerpt(b []byte) string {
	const limit = 40
	if len(b) > limit {
		return strings.ToValidUTF8(string(b[:limit]), "") + "..."
	}
	return strings.ToValidUTF8(string(b), "\ufffd")
}
