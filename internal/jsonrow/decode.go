// Package jsonrow converts between JSON objects and rows of columns, allocating nothing per record.
package jsonrow

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Decoder converts the wanted fields of JSON objects, and checks that the rest is well formed.
//
// It has a general path, and a fast one for a record laid out like the one before (layout.go).
// A field matches its column exactly, or else ignoring case; of repeated fields the last counts.
type Decoder struct {
	fields []value.Field
	exact  map[string]int
	times  value.TimeReader
	// Columns has one column for each field.
	Columns []value.Column

	converters []*Converter
	layout     layout
	members    []member
	matches    []match
	text       []byte
}

// member is one name and value of the record being decoded.
type member struct {
	start, end int // of the value
	field      int // -1 if unwanted
}

type match struct {
	member int // -1 if the field is missing
	exact  bool
}

// NewDecoder returns a decoder of the fields. Names in others are declared columns that are not
// wanted, which keeps them from matching a wanted one that differs only in case.
func NewDecoder(fields []value.Field, others []string, times value.TimeReader) *Decoder {
	d := &Decoder{
		fields: fields, exact: map[string]int{}, times: times,
		Columns: make([]value.Column, len(fields)), matches: make([]match, len(fields)),
	}
	for _, name := range others {
		d.exact[name] = -1
	}
	for i, f := range fields {
		d.exact[f.Name], d.converters = i, append(d.converters, NewConverter(f.Type, times))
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

func (d *Decoder) decodeAny(record []byte, row int) error {
	if err := d.findMembers(record); err != nil {
		return err
	}
	for i, m := range d.matches {
		if m.member < 0 {
			d.Columns[i].Null[row] = true
			continue
		}
		wanted := &d.members[m.member]
		wanted.field = i
		raw := record[wanted.start:wanted.end]
		if err := d.converters[i].Convert(raw, &d.Columns[i], row); err != nil {
			return fmt.Errorf("column %s: %s is not a %s: %w", d.fields[i].Name, excerpt(raw), d.fields[i].Type, err)
		}
	}
	d.layout.learn(record, d.members, d.matches)
	return nil
}

func (d *Decoder) findMembers(b []byte) error {
	d.members = d.members[:0]
	for i := range d.matches {
		d.matches[i] = match{member: -1}
	}
	at := 0
	if bytes.HasPrefix(b, []byte("\ufeff")) {
		at = len("\ufeff")
	}
	if at = skipSpace(b, at); !isAt(b, at, '{') {
		return notAnObject(b[at:])
	}
	at = skipSpace(b, at+1)
	for more := !isAt(b, at, '}'); more; {
		nameEnd, start := skipKey(b, at)
		if start < 0 {
			return syntaxError(b, ^start)
		}
		end := skipValue(b, start, 1)
		if end < 0 {
			return syntaxError(b, ^end)
		}
		d.matchName(b[at:nameEnd])
		d.members = append(d.members, member{start, end, -1})
		at = skipSpace(b, end)
		if more = isAt(b, at, ','); more {
			at = skipSpace(b, at+1)
		}
	}
	if !isAt(b, at, '}') {
		return syntaxError(b, at)
	}
	if at = skipSpace(b, at+1); at < len(b) {
		return syntaxError(b, at)
	}
	return nil
}

func (d *Decoder) matchName(quoted []byte) {
	d.text = appendUnquoted(d.text[:0], quoted)
	if i, ok := d.exact[string(d.text)]; ok {
		if i >= 0 {
			d.matches[i] = match{len(d.members), true}
		}
		return
	}
	for i, f := range d.fields {
		if len(f.Name) == len(d.text) && !d.matches[i].exact && strings.EqualFold(f.Name, string(d.text)) {
			d.matches[i] = match{member: len(d.members)}
			return
		}
	}
}

func notAnObject(b []byte) error {
	switch {
	case len(b) == 0:
		return errors.New("the record is empty, where a JSON object was expected")
	case b[0] == 0 && len(b) > 4:
		return errors.New("the record is binary, perhaps in Schema Registry framing; weir reads only JSON objects so far")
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
