package schemarow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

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
