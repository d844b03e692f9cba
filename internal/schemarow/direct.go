package schemarow

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/value"
)

// direct is a short cut for a column whose values a field takes as they are.
type direct struct {
	copy copyKind
	node *Node
	// union, if the field is one, has node at that branch.
	union  *Node
	branch int64
}

type copyKind uint8

const (
	copyNothing copyKind = iota
	copyInt
	copyFloat
	copyText
)

func directOf(b *binding) (d direct) {
	if b == nil {
		return d
	}
	if d.node = b.node; b.node.Kind == Union {
		taken := func(part *binding) bool { return part != nil }
		i := slices.IndexFunc(b.parts, taken)
		if i < 0 || slices.ContainsFunc(b.parts[i+1:], taken) {
			return d
		}
		d.union, d.branch, d.node = b.node, int64(i), b.parts[i].node
	}
	switch n, t := d.node, b.from; {
	case n.Narrow:
	case n.Kind == Integer && t == value.Bigint, n.Kind == Boolean && t == value.Boolean, n.Kind == Timestamp && n.Unit == Millis && t == value.Timestamp:
		d.copy = copyInt
	case n.Kind == Float64 && t == value.Double:
		d.copy = copyFloat
	case n.Kind == String && t == value.String:
		d.copy = copyText
	}
	return d
}

// columns adds the record that a row is.
func (s *Shaper) columns(columns []*value.Column, row int) error {
	at := s.tape.Open(s.root.node)
	for i, source := range s.root.sources {
		if source < 0 {
			s.tape = append(s.tape, Value{})
			continue
		}
		d, c := &s.direct[i], columns[source]
		if d.copy == copyNothing || c.Null[row] {
			if err := s.field(s.root, i, input{column: c, row: row}, 0); err != nil {
				return err
			}
			continue
		}
		if d.union != nil {
			s.tape = append(s.tape, Value{Node: d.union, Int: 1, More: d.branch})
		}
		switch v := s.tape.Add(d.node); d.copy {
		case copyInt:
			v.Int = c.Ints[row]
		case copyFloat:
			v.Int = int64(math.Float64bits(c.Floats[row]))
		default:
			v.Text = c.Text(row)
		}
	}
	s.tape.Close(at)
	return nil
}
