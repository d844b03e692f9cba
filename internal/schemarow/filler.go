package schemarow

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Filler puts the wanted parts of records into columns. Each thread needs its own.
type Filler struct {
	// Root is what is wanted of a whole record.
	Root *Target
	// Columns belongs to the caller, who resets them.
	Columns []value.Column
	// Tape is where a format reads a value for Take.
	Tape Tape

	parts []jsonrow.Part
	forms []*form
	times value.TimeReader

	text, keys []byte
	stack      []int
	members    []member
}

// Target is what is wanted of one value.
type Target struct {
	// Whole are the columns that take the value itself. Within also has those that take a part of it.
	Whole, Within []int

	declared value.Type
	index    int // in its array, from 1
	names    *picker
	members  []*Target // one for each of the names
	elements []*Target
}

// NewFiller returns a filler of one column for each part, of records that have the declared columns.
func NewFiller(columns []value.Column, declared []value.Field, parts []jsonrow.Part, times value.TimeReader) *Filler {
	f := &Filler{Root: &Target{declared: value.StructOf(declared)}, Columns: columns, parts: parts, times: times}
	for i, p := range parts {
		f.forms = append(f.forms, newForm(p.Type))
		f.Root.want(p.Path, i)
	}
	return f
}

func (t *Target) want(path []jsonrow.Step, column int) {
	if t.Within = append(t.Within, column); len(path) == 0 {
		t.Whole = append(t.Whole, column)
		return
	}
	step, inner := path[0], value.JSON
	var fields []value.Field
	switch t.declared.Kind() {
	case value.StructKind:
		fields = t.declared.Fields()
		if i := slices.IndexFunc(fields, func(f value.Field) bool { return f.Name == step.Name }); i >= 0 {
			inner = fields[i].Type
		}
	case value.ArrayKind, value.MapKind:
		inner = t.declared.Element()
	}
	if step.Index > 0 {
		i := slices.IndexFunc(t.elements, func(e *Target) bool { return e.index == step.Index })
		if i < 0 {
			i, t.elements = len(t.elements), append(t.elements, &Target{declared: inner, index: step.Index})
		}
		t.elements[i].want(path[1:], column)
		return
	}
	if t.names == nil {
		t.names = newPicker(fields)
	}
	i := slices.Index(t.names.wanted, step)
	if i < 0 {
		i, t.members, t.names.wanted = len(t.members), append(t.members, &Target{declared: inner}), append(t.names.wanted, step)
	}
	t.members[i].want(path[1:], column)
}

// Top returns what is wanted of a record of that type. One that has no fields is the column
// called value, or the only column; failing that, a map's members are the columns.
func (f *Filler) Top(n *Node) (top *Target, missing []int) {
	root := f.Root
	if n.HasFields() || root.names == nil {
		return root, nil
	}
	i := slices.Index(root.names.match(&Node{Fields: []Field{{Name: ValueName}}}), 0)
	if i < 0 && len(root.names.declared) == 1 && (n.Kind != Map || root.members[0].declared.Nested()) {
		i = 0
	}
	if i < 0 {
		return root, nil
	}
	top = root.members[i]
	return top, slices.DeleteFunc(slices.Clone(root.Within), func(c int) bool { return slices.Contains(top.Within, c) })
}

// Scalar reports whether all that is wanted is the value itself, in columns that are not nested.
func (f *Filler) Scalar(t *Target) bool {
	return len(t.Whole) == len(t.Within) && !slices.ContainsFunc(t.Whole, func(c int) bool { return f.parts[c].Type.Nested() })
}

// Type returns a column's type.
func (f *Filler) Type(column int) value.Type { return f.parts[column].Type }

// Split says what is wanted of each field of a record, and which columns it has nothing for.
// That fails if more than its fields is wanted, and the record must go to Take.
func (t *Target) Split(record *Node) (fields [][]*Target, missing []int, ok bool) {
	if record.Kind != Record || len(t.Whole)+len(t.elements) > 0 || t.declared.Kind() == value.ArrayKind || record.wraps(t.declared) {
		return nil, nil, false
	}
	fields = make([][]*Target, len(record.Fields))
	for i, member := range t.members {
		if field := t.names.match(record)[i]; field >= 0 {
			fields[field] = append(fields[field], member)
		} else {
			missing = append(missing, member.Within...)
		}
	}
	return fields, missing, true
}

// Time converts a number that has no logical type to a TIMESTAMP, if that is simple.
func (f *Filler) Time(n int64) (millis int64, ok bool) { return f.times.FromInt(n) }

// SetNull sets a row of some columns to NULL.
func (f *Filler) SetNull(columns []int, row int) {
	for _, c := range columns {
		f.Columns[c].Null[row] = true
	}
}

// Set converts a scalar that is not NULL for a target that is Scalar.
func (f *Filler) Set(t *Target, v *Value, row int) error {
	for _, c := range t.Whole {
		if err := f.convert(v, &f.Columns[c], row); err != nil {
			return f.mismatch(c, describe(v), err)
		}
	}
	return nil
}

func (f *Filler) mismatch(column int, what string, err error) error {
	return fmt.Errorf("column %s: %s is not a %s: %w", f.parts[column].Name, what, f.parts[column].Type, err)
}

// Take converts all that is wanted of the value on the tape.
func (f *Filler) Take(t *Target, row int) error {
	f.stack, f.members, f.keys = f.stack[:0], f.members[:0], f.keys[:0]
	return f.take(t, 0, row)
}

func (f *Filler) take(t *Target, at, row int) error {
	if f.SetNull(t.Within, row); at < 0 || f.Tape[at].Node == nil {
		return nil
	}
	if f.Tape[at].Node.wraps(t.declared) {
		at++
	}
	v := &f.Tape[at]
	for _, c := range t.Whole {
		if err := f.setWhole(c, at, row); err != nil {
			return f.mismatch(c, describe(v), err)
		}
	}
	if len(t.Whole) == len(t.Within) {
		return nil
	}
	if v.Node.Kind == JSONText {
		return f.takeFromText(t, v, row)
	}
	if err := checkShape(t.declared, v.Node.Kind); err != nil {
		return fmt.Errorf("column %s: %s cannot hold it: %w", f.parts[t.Within[0]].Name, describe(v), err)
	}
	if kind := v.Node.Kind; t.names != nil && (kind == Record || kind == Map) {
		base := f.pick(t.names, at)
		for i, member := range t.members {
			if err := f.take(member, f.stack[base+i], row); err != nil {
				return err
			}
		}
		f.stack = f.stack[:base]
	}
	for _, e := range t.elements {
		if err := f.take(e, f.Tape.element(at, e.index), row); err != nil {
			return err
		}
	}
	return nil
}

// element returns the position of an array's element, counting from 1, or -1.
func (t Tape) element(array, index int) int {
	for at, end := array+1, t.Next(array); at < end && t[array].Node.Kind == Array; at = t.Next(at) {
		if index--; index == 0 {
			return at
		}
	}
	return -1
}

func (f *Filler) setWhole(column, at, row int) (err error) {
	c := &f.Columns[column]
	if !c.Type.Nested() {
		return f.convert(&f.Tape[at], c, row)
	}
	start := len(c.Bytes)
	if c.Bytes, err = f.render(c.Bytes, f.forms[column], at, start+value.MaxBytes); err == nil {
		err = value.CheckSize(len(c.Bytes)-start, len(c.Bytes))
	}
	if err != nil || c.Bytes[start] == 'n' {
		c.Bytes = c.Bytes[:start]
		return err
	}
	c.SealText(row, start)
	return nil
}

// takeFromText follows paths into a string that holds JSON.
func (f *Filler) takeFromText(t *Target, v *Value, row int) error {
	raw, err := jsonrow.Check(v.Text)
	if err != nil {
		return f.mismatch(t.Within[0], describe(v), err)
	}
	return f.takeJSONParts(t, raw, row)
}

func (f *Filler) takeJSONParts(t *Target, raw []byte, row int) error {
	for i, member := range t.members {
		step := t.names.wanted[i]
		f.keys = append(f.keys[:0], step.Name...)
		if err := f.takeJSON(member, jsonrow.Member(raw, f.keys, step.Exact, &f.text), row); err != nil {
			return err
		}
	}
	for _, e := range t.elements {
		if err := f.takeJSON(e, jsonrow.Element(raw, int64(e.index)), row); err != nil {
			return err
		}
	}
	return nil
}

func (f *Filler) takeJSON(t *Target, raw []byte, row int) error {
	if raw == nil {
		return nil
	}
	for _, c := range t.Whole {
		if err := f.forms[c].converter(f.times).Convert(raw, &f.Columns[c], row); err != nil {
			return f.mismatch(c, excerpt(raw), err)
		}
	}
	return f.takeJSONParts(t, raw, row)
}

func checkShape(t value.Type, kind Kind) error {
	switch want := t.Kind(); {
	case want == value.ArrayKind && kind != Array:
		return errNotArray
	case (want == value.MapKind || want == value.StructKind) && kind != Record && kind != Map:
		return errNotObject
	}
	return nil
}
