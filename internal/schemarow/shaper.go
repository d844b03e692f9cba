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
	root *binding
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

// input is a row of a column, or else JSON text.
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
		err = s.fields(s.root, 0, func(field int) (input, bool) {
			if source := s.root.sources[field]; source >= 0 {
				return input{column: columns[source], row: row}, true
			}
			return input{}, false
		})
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
		return s.fields(b, depth, func(int) (input, bool) { return in, true })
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

func (s *Shaper) fields(b *binding, depth int, inputOf func(field int) (input, bool)) error {
	at := s.tape.Open(b.node)
	for i := range b.node.Fields {
		f := &b.node.Fields[i]
		if in, given := inputOf(i); !given && !f.Optional {
			return fmt.Errorf("field %s is missing, and has no default", f.Name)
		} else if !given || f.Nullable && in.null() {
			s.tape = append(s.tape, Value{})
			s.steps++
		} else if err := s.shape(b.parts[i], in, depth+1); overLimit(err) {
			return err
		} else if err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	s.tape.Close(at)
	return nil
}

func overLimit(err error) bool {
	return err != nil && (errors.Is(err, ErrTooDeep) || errors.Is(err, ErrTooMany))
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
	return s.fields(b, depth, func(i int) (input, bool) {
		if b.fields == nil {
			if i = b.sources[i]; i < 0 {
				return input{}, false
			}
		}
		return input{raw: s.raws[base+i]}, s.raws[base+i] != nil
	})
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

// union takes the first branch that holds the value, trying those of the value's own kind first.
func (s *Shaper) union(b *binding, in input, depth int) (first error) {
	at := s.tape.Open(b.node)
	if in.null() {
		i := slices.IndexFunc(b.node.Branches, func(n *Node) bool { return n.Kind == Null })
		if i < 0 {
			return errNull
		}
		s.tape = append(s.tape, Value{})
		s.tape[at].Int, s.tape[at].More = 1, int64(i)
		return nil
	}
	only := len(b.parts) == 1 || len(b.parts) == 2 && (b.parts[0] == nil || b.parts[1] == nil)
	for pass := range 3 {
		for i, branch := range b.parts {
			if branch == nil || only && pass > 0 || !only && branch.node.distance(kindOf(b.from, in)) != pass {
				continue
			}
			err := s.shape(branch, in, depth)
			if err == nil {
				s.tape[at].More = int64(i)
				s.tape.Close(at)
				return nil
			} else if overLimit(err) {
				return err
			} else if first == nil {
				first = err
			}
			s.tape = s.tape[:at+1]
		}
	}
	if first == nil {
		return fmt.Errorf("%s fits no branch of the union", excerpt(s.json(in)))
	} else if !only {
		return fmt.Errorf("it fits no branch of the union; for the likeliest, %w", first)
	}
	return first
}

// kindOf says what a value most naturally is.
func kindOf(t value.Type, in input) Kind {
	raw := in.raw
	if in.column != nil && t.Nested() {
		raw = in.column.Text(in.row)
	}
	switch {
	case t == value.Timestamp:
		return Timestamp
	case t == value.Interval:
		return Duration
	case t.Kind() == value.DecimalKind:
		return Decimal
	case t == value.Double, raw == nil && in.column.HoldsFloat(in.row):
		return Float64
	case t == value.Boolean, raw != nil && (raw[0] == 't' || raw[0] == 'f'):
		return Boolean
	case t == value.String, raw != nil && raw[0] == '"':
		return String
	case raw == nil:
		return Integer
	case t.Kind() == value.MapKind:
		return Map
	case raw[0] == '{':
		return Record
	case raw[0] == '[':
		return Array
	case strings.ContainsAny(value.View(raw), ".eE"):
		return Float64
	}
	return Integer
}

// distance orders a union's branches for a kind of value. At 3 a branch is not tried.
func (n *Node) distance(kind Kind) int {
	number := func(k Kind) bool { return k >= Integer && k <= Float64 || k == Decimal }
	timed := func(k Kind) bool { return k >= Timestamp && k <= Duration }
	switch own := n.Kind; {
	case own == kind:
		return 0
	case own == Float32:
		if number(kind) {
			return 2 // it rounds
		}
	case number(own) && number(kind), timed(own) && timed(kind), own >= Record && kind >= Record, kind == String && own > String && own < Record && own != Decimal:
		return 1
	case own == JSONText, timed(own) && number(kind), timed(kind) && (own == Integer || own == String), kind == Decimal && own == String:
		return 2
	}
	return 3
}
