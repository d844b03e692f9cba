// Package infer finds the columns of records that nobody has declared.
//
// What it finds depends on the records and their offsets, and not on how they were shared among
// the Inferrers that are merged.
package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Limits on what is inferred.
const (
	// MaxColumns and MaxShapes, which counts nested fields too, are refused beyond.
	MaxColumns = 2000
	MaxShapes  = 200000
	// MaxStructFields is the most names that an object may show before it is a MAP.
	MaxStructFields = 200
	// MaxDepth is the nesting below which a value is JSON.
	MaxDepth = 16
)

// kinds is a set of kinds of value.
type kinds uint32

const (
	number     kinds = 1 << iota
	numberText       // a number only among others
	boolean
	booleanText
	instant
	date
	text
	object
	array
	// cell marks a column of a table that has a value, which is text until it shows otherwise.
	cell
	// These say more of a number: that it is not written as a whole one, that it is whole and past 64 bits, and past 38 digits too.
	fraction
	wide
	huge
	// This says more of numberText: that it is a quoted number with a fraction.
	quotedFraction
)

// shape is everything that has been seen in one place of the records.
type shape struct {
	kinds kinds
	// opaque means that it is JSON, whatever else comes.
	opaque bool
	// odd is the first value that was plain text, or if there is none, the first quoted fraction.
	odd       string
	oddOffset int64

	fields  map[string]*field
	byFold  map[string]*spellings
	first   *field // of the last object
	values  *shape // replaces the fields once they are too many
	element *shape
}

// field is a name within objects.
type field struct {
	shape
	name      string
	seen      moment
	spellings *spellings
	// What the last object had: the text that led up to this field's value, and the field after it.
	lead lead
	next *field
}

// moment orders first sightings.
type moment struct{ offset, step int64 }

func (m moment) compare(other moment) int {
	return cmp.Or(cmp.Compare(m.offset, other.offset), cmp.Compare(m.step, other.step))
}

// spellings are the names that differ only in case. They are one column, unless an object has two of them.
type spellings struct {
	count    int
	together bool
	object   int64
	last     *field
}

// Inferrer gathers the shape of records. Their offsets must rise.
type Inferrer struct {
	format *value.TimeFormat
	root   shape
	shapes int
	now    moment
	// Records counts those that were well formed.
	Records int64

	// learning is false while a record is only being checked for anything new.
	learning bool
	oneLine  bool
	objects  int64
}

// New returns an Inferrer that also takes text in the format, unless that is nil, for a time.
func New(format *value.TimeFormat) *Inferrer { return &Inferrer{format: format} }

func (in *Inferrer) full() bool { return in.shapes > MaxShapes || len(in.root.fields) > MaxColumns }

func (in *Inferrer) addField(s *shape, name string, seen moment) *field {
	if s.fields == nil {
		s.fields, s.byFold = map[string]*field{}, map[string]*spellings{}
	}
	folded := strings.ToLower(name)
	if s.byFold[folded] == nil {
		s.byFold[folded] = new(spellings)
	}
	f := &field{name: name, seen: seen, spellings: s.byFold[folded]}
	s.fields[name] = f
	f.spellings.count++
	in.shapes++
	return f
}

func (s *shape) add(k kinds) {
	s.kinds |= k
	if nested := s.kinds & (object | array); nested != 0 && s.kinds&^cell != object && s.kinds&^cell != array {
		s.opaque = true
	}
}

// Merge adds what another has seen. The other must not be used again.
func (in *Inferrer) Merge(other *Inferrer) {
	in.Records += other.Records
	if other.full() {
		in.shapes = MaxShapes + 1
	}
	in.merge(&in.root, &other.root)
}

func (s *shape) oddness() int {
	switch {
	case s.kinds&text != 0:
		return 2
	case s.kinds&quotedFraction != 0:
		return 1
	}
	return 0
}

func (in *Inferrer) merge(into, from *shape) {
	if a, b := into.oddness(), from.oddness(); b > a || b == a && from.oddOffset < into.oddOffset {
		into.odd, into.oddOffset = from.odd, from.oddOffset
	}
	into.add(from.kinds)
	if into.opaque = into.opaque || from.opaque; into.opaque {
		return
	}
	if from.element != nil {
		into.element = cmp.Or(into.element, new(shape))
		in.merge(into.element, from.element)
	}
	if from.values != nil {
		in.makeMap(into)
		in.merge(into.values, from.values)
	}
	for name, f := range from.fields {
		if into.values != nil {
			in.merge(into.values, &f.shape)
			continue
		}
		same := into.fields[name]
		if same == nil {
			same = in.addField(into, name, f.seen)
		} else if f.seen.compare(same.seen) < 0 {
			same.seen = f.seen
		}
		same.spellings.together = same.spellings.together || f.spellings.together
		if in.merge(&same.shape, &f.shape); into != &in.root && len(into.fields) > MaxStructFields {
			in.makeMap(into)
		}
	}
}

func (in *Inferrer) makeMap(s *shape) {
	s.values = cmp.Or(s.values, new(shape))
	for _, f := range s.fields {
		in.merge(s.values, &f.shape)
	}
	s.fields, s.byFold, s.first = nil, nil, nil
}

// Result is the columns, in the order that they were first seen.
type Result struct {
	Columns []value.Field
	// Oddities are the values that made text of a column that has numbers or times, or seems meant to.
	Oddities []Oddity
}

// Oddity is the first value of a column that was plain text.
type Oddity struct {
	Column string // a path, with dots
	Value  string
	Offset int64
	// Advice says how to have it read as what it seems to be.
	Advice string
}

// Result ends the inference.
func (in *Inferrer) Result() (Result, error) {
	if in.full() {
		return Result{}, fmt.Errorf("its records have more than the limit of %d fields, or %d with the nested ones", MaxColumns, MaxShapes)
	}
	var r Result
	r.Columns = in.columns(&in.root, "", &r)
	return r, nil
}

func (in *Inferrer) columns(s *shape, path string, r *Result) (columns []value.Field) {
	var fields []*field
	for _, f := range s.fields {
		fields = append(fields, f)
	}
	slices.SortFunc(fields, func(a, b *field) int { return a.seen.compare(b.seen) })
	firsts := map[*spellings]*field{}
	fields = slices.DeleteFunc(fields, func(f *field) bool {
		first := firsts[f.spellings]
		if first == nil || f.spellings.together {
			firsts[f.spellings] = f
			return f.name == "" // SQL has no way to write it
		}
		in.merge(&first.shape, &f.shape)
		return true
	})
	for _, f := range fields {
		columns = append(columns, value.Field{Name: f.name, Type: in.typeOf(&f.shape, path+f.name, r)})
	}
	return columns
}

func (in *Inferrer) typeOf(s *shape, path string, r *Result) value.Type {
	k := s.kinds &^ (cell | fraction | wide | huge | quotedFraction)
	switch {
	case s.opaque, s.kinds == 0:
		return value.JSON
	case k == array:
		return value.ArrayOf(in.typeOf(cmp.Or(s.element, new(shape)), path, r))
	case k == object && s.values != nil:
		return value.MapOf(in.typeOf(s.values, path, r))
	case k == object:
		if fields := in.columns(s, path+".", r); len(fields) > 0 {
			return value.StructOf(fields)
		}
		return value.JSON
	case k != 0 && k&^(boolean|booleanText) == 0:
		return value.Boolean
	case k&boolean != 0:
		return value.JSON
	case k&^numberText == number:
		return s.numberType()
	case k&^date == instant:
		return value.Timestamp
	}
	if advice := s.advice(); advice != "" {
		r.Oddities = append(r.Oddities, Oddity{path, s.odd, s.oddOffset, advice})
	}
	return value.String
}

// numberType never lets a whole number be rounded. Where JSON has fractions too, a NUMBER refuses the few that it would round.
func (s *shape) numberType() value.Type {
	whole := s.kinds&(fraction|quotedFraction) == 0
	switch {
	case s.kinds&wide == 0, !whole && s.kinds&cell == 0:
		return value.Number
	case whole && s.kinds&huge == 0:
		return value.DecimalOf(maxDigits, 0)
	}
	return value.String
}

// WithTime makes a TIMESTAMP of the column or nested field that a stream's timestamp option
// names, whatever it held. Values that are not times then make their own records malformed.
func WithTime(columns []value.Field, path string) []value.Field {
	columns = slices.Clone(columns)
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if i := slices.IndexFunc(columns, func(f value.Field) bool { return same(f.Name, path) }); i >= 0 {
			if t := columns[i].Type; t == value.JSON || !t.Nested() {
				columns[i].Type = value.Timestamp
			}
			return columns
		}
		for i, f := range columns {
			if n := len(f.Name); n < len(path) && path[n] == '.' && same(f.Name, path[:n]) && f.Type.Kind() == value.StructKind {
				columns[i].Type = value.StructOf(WithTime(f.Type.Fields(), path[n+1:]))
				return columns
			}
		}
	}
	return columns
}
