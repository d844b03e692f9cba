package schemarow

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// form is how to write values in the normal form of one type.
type form struct {
	t value.Type
	// element is for the items of an ARRAY, a MAP or JSON.
	element *form
	// A STRUCT has these for each field. A key is JSON, with its colon.
	names  *picker
	keys   [][]byte
	fields []*form
	// unsorted keeps a record's fields in their order, for people to read.
	unsorted bool

	scalar   value.Column
	fromJSON *jsonrow.Converter
}

// member is a name in Filler.keys, quoted but not closed, and the position of its value.
type member struct{ start, end, at int }

func newForm(t value.Type) *form {
	fm := &form{t: t}
	switch t.Kind() {
	case value.JSONKind:
		fm.element = fm
	case value.ArrayKind, value.MapKind:
		fm.element = newForm(t.Element())
	case value.StructKind:
		fields := t.Fields()
		fm.names = pickerOfAll(fields)
		for _, f := range fields {
			fm.keys, fm.fields = append(fm.keys, append(value.AppendQuoted(nil, []byte(f.Name)), ':')), append(fm.fields, newForm(f.Type))
		}
	}
	return fm
}

func (fm *form) converter(times value.TimeReader) *jsonrow.Converter {
	if fm.fromJSON == nil {
		fm.fromJSON = jsonrow.NewConverter(fm.t, times)
	}
	return fm.fromJSON
}

// Printer writes whole records as JSON, with their fields in the schema's order. Each thread needs its own.
type Printer struct {
	filler Filler
	form   *form
}

// Append writes the value on a tape.
func (p *Printer) Append(dst []byte, tape Tape) ([]byte, error) {
	if p.form == nil {
		p.form = newForm(value.JSON)
		p.form.unsorted = true
	}
	f := &p.filler
	f.Tape, f.members, f.keys = tape, f.members[:0], f.keys[:0]
	out, err := f.render(dst, p.form, 0, len(dst)+value.MaxBytes)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// render writes the value at a position, which is -1 for none. It stops once dst is longer than limit.
func (f *Filler) render(dst []byte, fm *form, at, limit int) ([]byte, error) {
	if len(dst) > limit {
		return dst, value.ErrTooLong
	} else if at < 0 || f.Tape[at].Node == nil {
		return append(dst, "null"...), nil
	}
	if f.Tape[at].Node.wraps(fm.t) {
		at++
	}
	v := &f.Tape[at]
	switch kind := v.Node.Kind; {
	case kind == String && fm.t == value.String:
		return appendPlain(dst, v)
	case !fm.t.Nested():
		fm.scalar.Reset(fm.t, 1)
		if err := f.convert(v, &fm.scalar, 0); err != nil {
			return dst, fmt.Errorf("%s is not a %s: %w", describe(v), fm.t, err)
		}
		return fm.scalar.AppendJSON(dst, 0), nil
	case kind == JSONText:
		raw, err := jsonrow.Check(v.Text)
		if err != nil {
			return dst, err
		}
		return fm.converter(f.times).Append(dst, raw)
	case checkShape(fm.t, kind) != nil:
		return dst, checkShape(fm.t, kind)
	case kind < Record:
		return appendPlain(dst, v)
	case kind == Array:
		return f.renderArray(dst, fm.element, at, limit)
	case fm.names != nil:
		return f.renderStruct(dst, fm, at, limit)
	}
	return f.renderObject(dst, fm.element, at, limit)
}

// appendPlain writes a scalar as JSON with no type to convert it to.
func appendPlain(dst []byte, v *Value) (_ []byte, err error) {
	switch kind := v.Node.Kind; {
	case kind == String, kind == Enum && v.Text != nil:
		if !utf8.Valid(v.Text) {
			return dst, value.ErrNotUTF8
		}
		return value.AppendQuoted(dst, v.Text), nil
	case (kind == Float32 || kind == Float64) && (math.IsNaN(v.float()) || math.IsInf(v.float(), 0)):
		return append(dst, "null"...), nil
	case v.Node.quoted():
		if dst, err = v.appendText(append(dst, '"')); err != nil {
			return dst, fmt.Errorf("%s: %w", describe(v), err)
		}
		return append(dst, '"'), nil
	}
	return v.appendText(dst)
}

func (f *Filler) renderArray(dst []byte, element *form, at, limit int) (_ []byte, err error) {
	end := f.Tape.Next(at)
	dst = append(dst, '[')
	for at++; at < end; at = f.Tape.Next(at) {
		if dst, err = f.render(dst, element, at, limit); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	return jsonrow.Close(dst, ']'), nil
}

func (f *Filler) renderStruct(dst []byte, fm *form, at, limit int) (_ []byte, err error) {
	base := f.pick(fm.names, at)
	dst = append(dst, '{')
	for i, field := range fm.fields {
		if dst, err = f.render(append(dst, fm.keys[i]...), field, f.stack[base+i], limit); err != nil {
			return dst, fmt.Errorf("in %s, %w", fm.names.wanted[i].Name, err)
		}
		dst = append(dst, ',')
	}
	f.stack = f.stack[:base]
	return jsonrow.Close(dst, '}'), nil
}

// renderObject writes a record or a map with its members sorted, keeping the last of any that repeat.
func (f *Filler) renderObject(dst []byte, element *form, at, limit int) (_ []byte, err error) {
	first, keys := len(f.members), len(f.keys)
	if err := f.listMembers(at); err != nil {
		return dst, err
	}
	last := len(f.members)
	byName := func(a, b member) int { return bytes.Compare(f.keys[a.start:a.end], f.keys[b.start:b.end]) }
	if !element.unsorted || f.Tape[at].Node.Kind == Map {
		slices.SortStableFunc(f.members[first:], byName)
	}
	dst = append(dst, '{')
	for i := first; i < last; i++ {
		m := f.members[i]
		if i+1 < last && byName(m, f.members[i+1]) == 0 {
			continue
		}
		if dst, err = f.render(append(append(dst, f.keys[m.start:m.end]...), '"', ':'), element, m.at, limit); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	f.members, f.keys = f.members[:first], f.keys[:keys]
	return jsonrow.Close(dst, '}'), nil
}

func (f *Filler) listMembers(at int) error {
	node, end := f.Tape[at].Node, f.Tape.Next(at)
	for i, at := 0, at+1; at < end; i, at = i+1, f.Tape.Next(at) {
		var name []byte
		if node.Kind == Record {
			f.text = append(f.text[:0], node.Fields[i].Name...)
			name = f.text
		} else if name, at = f.keyText(&f.Tape[at]), at+1; !utf8.Valid(name) {
			return value.ErrNotUTF8
		}
		start := len(f.keys)
		f.keys = value.AppendQuoted(f.keys, name)
		f.members = append(f.members, member{start, len(f.keys) - 1, at})
	}
	return nil
}
