package schemarow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Shaper converts rows, or JSON, to values in the shape of a schema. Each thread needs its own.
// A tape that it returns is valid until the next call.
type Shaper struct {
	root   *binding
	direct []direct // for each field of a record
	// bare means that the row's one column is the whole value.
	bare bool
	// asJSON writes a row whose schema is a union or a map.
	asJSON *jsonrow.Encoder
	times  value.TimeReader

	tape Tape
	// steps counts the values tried, since a union's branches can be tried in vain.
	steps              int
	arena, text, whole []byte
	raws               [][]byte
	source, target     value.Column
}

// input is a row of a column, or else JSON text, or else missing.
type input struct {
	column *value.Column
	row    int
	raw    []byte
}

func (in input) null() bool {
	if in.column != nil {
		return in.column.Null[in.row]
	}
	return in.raw[0] == 'n'
}

var errNull = errors.New("it is NULL, which the schema does not allow")

// NewShaper returns a shaper of rows with these columns, or says why the schema cannot take them.
func NewShaper(n *Node, columns []value.Field, times value.TimeReader) (s *Shaper, err error) {
	s = &Shaper{times: times, bare: !n.HasFields() && len(columns) == 1 && (n.Kind != Map || columns[0].Type.Nested())}
	from := value.StructOf(columns)
	switch {
	case s.bare:
		from = columns[0].Type
	case !n.HasFields() && n.Kind != Map:
		return nil, fmt.Errorf("the schema is %s, which takes one column, not %d", n.Name, len(columns))
	case n.Kind != Record:
		var names []string
		for _, c := range columns {
			names = append(names, c.Name)
		}
		s.asJSON = jsonrow.NewEncoder(names)
	}
	if s.root, err = (binder{}).bind(n, from, false); err != nil {
		return nil, err
	}
	for _, part := range s.root.parts {
		s.direct = append(s.direct, directOf(part))
	}
	return s, nil
}

// NewJSONShaper returns a shaper for JSON.
func NewJSONShaper(n *Node, times value.TimeReader) *Shaper {
	root, _ := binder{}.bind(n, value.Unknown, false) // any node can take some JSON
	return &Shaper{root: root, times: times}
}

func (s *Shaper) reset() { s.tape, s.arena, s.raws, s.steps = s.tape[:0], s.arena[:0], s.raws[:0], 0 }

// Row converts a row.
func (s *Shaper) Row(columns []*value.Column, row int) (_ Tape, err error) {
	switch s.reset(); {
	case s.bare:
		err = s.shape(s.root, input{column: columns[0], row: row}, 0)
	case s.asJSON != nil:
		s.whole = s.asJSON.Append(s.whole[:0], columns, row)
		err = s.shape(s.root, input{raw: s.whole}, 0)
	default:
		err = s.columns(columns, row)
	}
	return s.tape, err
}

// JSON converts JSON text.
func (s *Shaper) JSON(text []byte) (Tape, error) {
	raw, err := jsonrow.Check(text)
	if s.reset(); err == nil {
		err = s.shape(s.root, input{raw: raw}, 0)
	}
	return s.tape, err
}

func (s *Shaper) shape(b *binding, in input, depth int) error {
	n := b.node
	if s.steps++; s.steps > MaxValues {
		return ErrTooMany
	}
	switch {
	case n.Kind == Union:
		return s.union(b, in, depth)
	case in.null() && n.Kind == Null:
		s.tape = append(s.tape, Value{})
		return nil
	case in.null():
		return errNull
	case n.Kind < Record:
		return s.scalar(b, in)
	case depth >= MaxDepth:
		return ErrTooDeep
	}
	raw := s.json(in)
	switch {
	case n.wraps(b.from):
		at := s.tape.Open(n)
		err := s.shape(b.parts[0], in, depth+1)
		s.tape.Close(at)
		return err
	case n.Kind == Array && raw[0] != '[', n.Kind != Array && raw[0] != '{':
		return fmt.Errorf("%s cannot be written as %s", excerpt(raw), n.Name)
	case n.Kind == Record:
		return s.record(b, raw, depth)
	}
	at := s.tape.Open(n)
	for items := jsonrow.ItemsOf(raw); items.Next(); {
		if n.Kind == Map {
			if err := s.scalar(b.key, input{raw: items.Name}); err != nil {
				return err
			}
		}
		if err := s.shape(b.parts[0], input{raw: items.Value}, depth+1); errors.Is(err, errNull) {
			return fmt.Errorf("in an element, %w", err)
		} else if err != nil {
			return err
		}
	}
	s.tape.Close(at)
	return nil
}

// json returns the JSON text of an input, which lasts as long as the tape.
func (s *Shaper) json(in input) []byte {
	if in.column == nil {
		return in.raw
	} else if in.column.Type.Nested() {
		return in.column.Text(in.row)
	}
	start := len(s.arena)
	s.arena = in.column.AppendJSON(s.arena, in.row)
	return s.arena[start:]
}

func (s *Shaper) field(b *binding, i int, in input, depth int) error {
	f, missing := &b.node.Fields[i], in.column == nil && in.raw == nil
	if missing && !f.Optional {
		return fmt.Errorf("field %s is missing, and has no default", f.Name)
	} else if missing || f.Nullable && in.null() {
		s.tape, s.steps = append(s.tape, Value{}), s.steps+1
		return nil
	}
	err := s.shape(b.parts[i], in, depth+1)
	if err != nil && !overLimit(err) {
		return fmt.Errorf("field %s: %w", f.Name, err)
	}
	return err
}

func overLimit(err error) bool {
	return errors.Is(err, ErrTooDeep) || errors.Is(err, ErrTooMany)
}

func (s *Shaper) record(b *binding, raw []byte, depth int) error {
	base := len(s.raws)
	defer func() { s.raws = s.raws[:base] }()
	if b.fields == nil { // a STRUCT has every field, in order
		for items := jsonrow.ItemsOf(raw); items.Next(); {
			s.raws = append(s.raws, items.Value)
		}
	} else if err := s.findMembers(b, raw); err != nil {
		return err
	}
	for _, stray := range b.strays {
		if s.raws[base+stray.source][0] != 'n' {
			return fmt.Errorf("%s has no field for %s", b.node.Name, stray.name)
		}
	}
	at := s.tape.Open(b.node)
	for i := range b.node.Fields {
		var in input
		if b.fields != nil {
			in.raw = s.raws[base+i]
		} else if b.sources[i] >= 0 {
			in.raw = s.raws[base+b.sources[i]]
		}
		if err := s.field(b, i, in, depth); err != nil {
			return err
		}
	}
	s.tape.Close(at)
	return nil
}

// findMembers pushes the member of an object for each of a record's fields, or nil.
func (s *Shaper) findMembers(b *binding, raw []byte) error {
	base, fields := len(s.raws), b.node.Fields
	for range fields {
		s.raws = append(s.raws, nil)
	}
	for items := jsonrow.ItemsOf(raw); items.Next(); {
		name := value.View(jsonrow.Unquote(items.Name, &s.text))
		i, exact := b.fields[name]
		if !exact {
			legal := LegalName(name)
			i = slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, name) || strings.EqualFold(f.Name, legal) })
		}
		switch {
		case i < 0 && items.Value[0] == 'n':
		case i < 0:
			return fmt.Errorf("%s has no field for %s; it has %s", b.node.Name, excerpt(items.Name), fieldNames(b.node))
		case s.raws[base+i] != nil:
			return fmt.Errorf("field %s is given twice", fields[i].Name)
		default:
			s.raws[base+i] = items.Value
		}
	}
	return nil
}
