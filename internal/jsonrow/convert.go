package jsonrow

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/internal/value"
)

var (
	errNested    = errors.New("it is an array or an object")
	errNotArray  = errors.New("it is not an array")
	errNotObject = errors.New("it is not an object")
)

// Converter turns well-formed JSON values into values of one type, where that loses nothing.
// Each thread needs its own.
type Converter struct {
	t     value.Type
	times value.TimeReader
	// parts convert a STRUCT's fields, or the elements of an ARRAY or a MAP.
	parts []*Converter
	names names    // of a STRUCT's fields
	keys  [][]byte // the same as JSON, with their colons
	found []found

	text    []byte
	scalar  value.Column
	written []written // a stack, of the members of the objects being written
}

// found is the member of an object that a field takes its value from.
type found struct {
	raw   []byte
	exact bool
}

// written is where a member is in the output.
type written struct{ start, nameEnd, end int }

// NewConverter returns a converter to type t.
func NewConverter(t value.Type, times value.TimeReader) *Converter {
	v := &Converter{t: t, times: times}
	switch t.Kind() {
	case value.ArrayKind, value.MapKind:
		v.parts = []*Converter{NewConverter(t.Element(), times)}
	case value.StructKind:
		for _, f := range t.Fields() {
			v.names.add(f.Name)
			v.parts, v.keys = append(v.parts, NewConverter(f.Type, times)), append(v.keys, append(AppendString(nil, []byte(f.Name)), ':'))
		}
		v.found = make([]found, len(v.parts))
	}
	return v
}

// Convert sets a row of a column of the converter's type. After an error the row is unspecified.
func (v *Converter) Convert(raw []byte, c *value.Column, row int) (err error) {
	switch {
	case raw[0] == 'n':
		c.Null[row] = true
		return nil
	case v.t.Nested():
		start := len(c.Bytes)
		if c.Bytes, err = v.Append(c.Bytes, raw); err == nil {
			err = value.CheckSize(len(c.Bytes)-start, len(c.Bytes))
		}
		if err != nil {
			c.Bytes = c.Bytes[:start]
		}
		c.SealText(row, start)
		return err
	case raw[0] == '{', raw[0] == '[':
		return errNested
	case raw[0] == '"':
		raw = Unquote(raw, &v.text)
	}
	return c.Parse(row, raw, &v.times)
}

// SetPart is Convert for a part of a value in normal form, which may be missing.
func (v *Converter) SetPart(part []byte, c *value.Column, row int) error {
	switch {
	case part == nil || part[0] == 'n':
		c.Null[row] = true
	case v.t.Nested():
		c.SetText(row, part)
	default:
		return v.Convert(part, c, row)
	}
	return nil
}

// Append writes a value in the normal form of the converter's type.
func (v *Converter) Append(dst, raw []byte) ([]byte, error) {
	switch kind := v.t.Kind(); {
	case raw[0] == 'n':
		return append(dst, raw...), nil
	case kind == value.JSONKind:
		v.written = v.written[:0]
		dst, _, err := v.appendAny(dst, raw, 0)
		return dst, err
	case !v.t.Nested():
		v.scalar.Reset(v.t, 1)
		if err := v.Convert(raw, &v.scalar, 0); err != nil {
			return dst, fmt.Errorf("%s is not a %s: %w", excerpt(raw), v.t, err)
		}
		return v.scalar.AppendJSON(dst, 0), nil
	case checkShape(v.t, raw) != nil:
		return dst, checkShape(v.t, raw)
	case kind == value.ArrayKind:
		return v.appendArray(dst, raw)
	case kind == value.MapKind:
		return v.appendMap(dst, raw)
	}
	return v.appendStruct(dst, raw)
}

// Close ends an array or an object whose items were each written with a comma after them.
func Close(dst []byte, closer byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, closer)
}

func (v *Converter) appendArray(dst, raw []byte) (_ []byte, err error) {
	limit := len(dst) + value.MaxBytes // each {} may become a long STRUCT
	dst = append(dst, '[')
	for items := ItemsOf(raw); items.Next(); dst = append(dst, ',') {
		if dst, err = v.parts[0].Append(dst, items.Value); err != nil {
			return dst, err
		} else if len(dst) > limit {
			return dst, value.ErrTooLong
		}
	}
	return Close(dst, ']'), nil
}

func (v *Converter) appendMap(dst, raw []byte) (_ []byte, err error) {
	limit := len(dst) + value.MaxBytes
	dst, v.written = append(dst, '{'), v.written[:0]
	for items := ItemsOf(raw); items.Next(); {
		m := written{start: len(dst)}
		if dst, err = v.appendString(dst, items.Name); err != nil {
			return dst, err
		}
		m.nameEnd = len(dst) - 1
		if dst, err = v.parts[0].Append(append(dst, ':'), items.Value); err != nil {
			return dst, err
		} else if len(dst) > limit {
			return dst, value.ErrTooLong
		}
		dst = append(dst, ',')
		m.end = len(dst)
		v.written = append(v.written, m)
	}
	return Close(v.sortMembers(dst, v.written), '}'), nil
}

func (v *Converter) appendStruct(dst, raw []byte) (_ []byte, err error) {
	clear(v.found)
	for items := ItemsOf(raw); items.Next(); {
		if i, exact := v.names.find(Unquote(items.Name, &v.text)); i >= 0 && (exact || !v.found[i].exact) {
			v.found[i] = found{items.Value, exact}
		}
	}
	dst = append(dst, '{')
	for i, f := range v.found {
		if dst = append(dst, v.keys[i]...); f.raw == nil {
			dst = append(dst, "null"...)
		} else if dst, err = v.parts[i].Append(dst, f.raw); err != nil {
			return dst, fmt.Errorf("in %s, %w", v.names.all[i], err)
		}
		dst = append(dst, ',')
	}
	return Close(dst, '}'), nil
}

func (v *Converter) appendString(dst, quoted []byte) ([]byte, error) {
	if plainRun(quoted, 1) == len(quoted)-1 && bytes.IndexByte(quoted, 0x7f) < 0 {
		return append(dst, quoted...), nil
	}
	text := Unquote(quoted, &v.text)
	if !utf8.Valid(text) {
		return dst, value.ErrNotUTF8
	}
	return AppendString(dst, text), nil
}

// appendAny writes the value that starts at a position, reading each byte once however deep it lies.
func (v *Converter) appendAny(dst, b []byte, at int) (_ []byte, end int, err error) {
	if b[at] != '{' && b[at] != '[' {
		if end = skipValue(b, at, 0); b[at] == '"' {
			dst, err = v.appendString(dst, b[at:end])
			return dst, end, err
		}
		return append(dst, b[at:end]...), end, nil
	}
	closer, first := b[at]+2, len(v.written)
	dst = append(dst, b[at])
	for at = skipSpace(b, at+1); b[at] != closer; {
		m := written{start: len(dst)}
		if closer == '}' {
			nameEnd, valueStart := skipKey(b, at)
			if dst, err = v.appendString(dst, b[at:nameEnd]); err != nil {
				return dst, 0, err
			}
			m.nameEnd = len(dst) - 1
			dst, at = append(dst, ':'), valueStart
		}
		if dst, at, err = v.appendAny(dst, b, at); err != nil {
			return dst, 0, err
		}
		if dst = append(dst, ','); closer == '}' {
			m.end = len(dst)
			v.written = append(v.written, m)
		}
		if at = skipSpace(b, at); b[at] == ',' {
			at = skipSpace(b, at+1)
		}
	}
	dst, v.written = v.sortMembers(dst, v.written[first:]), v.written[:first]
	return Close(dst, closer), at + 1, nil
}

// sortMembers orders the members at the end of dst by name, keeping the last of any that repeat.
func (v *Converter) sortMembers(dst []byte, members []written) []byte {
	byName := func(x, y written) int { return bytes.Compare(dst[x.start:x.nameEnd], dst[y.start:y.nameEnd]) }
	sorted := true
	for i := 1; i < len(members) && sorted; i++ {
		sorted = byName(members[i-1], members[i]) < 0
	}
	if sorted {
		return dst
	}
	start := members[0].start
	slices.SortStableFunc(members, byName)
	v.text = v.text[:0]
	for i, m := range members {
		if i == len(members)-1 || byName(m, members[i+1]) != 0 {
			v.text = append(v.text, dst[m.start:m.end]...)
		}
	}
	return append(dst[:start], v.text...)
}
