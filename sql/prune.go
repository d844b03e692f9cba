package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Read is a column of a source, a fixed part of one, or a hidden column.
type Read struct {
	jsonrow.Part // a hidden column has no Path
	Hidden       Hidden
}

// readOf says how to get an Input of the stream, or a path into one of its own columns.
func (s *Stream) readOf(path *expr.Expr) Read {
	input, steps := path.Path()
	r := Read{Part: jsonrow.Part{Field: value.Field{Name: path.String(), Type: path.Type}}}
	if input.Index >= len(s.Columns) {
		r.Hidden = HiddenTime + Hidden(input.Index-len(s.Columns))
	} else {
		r.Path = slices.Concat([]jsonrow.Step{{Name: s.Columns[input.Index].Name}}, steps)
	}
	return r
}

// place returns a read's column among the source's.
func (s *Source) place(r Read) *expr.Expr {
	if _, known := s.places[r.Field]; !known {
		s.places[r.Field], s.Reads = len(s.Reads), append(s.Reads, r)
	}
	return expr.NewInput(s.places[r.Field], r.Name, r.Type)
}

// uses are the places of some expressions over one operation's rows.
type uses []**expr.Expr

func (u *uses) add(lists ...*[]*expr.Expr) {
	for _, all := range lists {
		*all = slices.Clone(*all)
		for i := range *all {
			*u = append(*u, &(*all)[i])
		}
	}
}

func (u *uses) addOutputs(lists ...*[]Output) {
	for _, all := range lists {
		*all = slices.Clone(*all)
		for i := range *all {
			*u = append(*u, &(*all)[i].Expr)
		}
	}
}

func (u uses) rewrite(replace func(path *expr.Expr) *expr.Expr) {
	for _, e := range u {
		*e = (*e).RewritePaths(replace)
	}
}

// prune keeps only the columns, and the parts of them, that the query uses: in its sources, and in what its operations carry.
func (q *Query) prune() {
	var u uses
	u.addOutputs(&q.Outputs, &q.groupKey, &q.bounds)
	u.add(&q.Sort, &q.Envelope)
	q.Input.prune(u, false)
	for _, s := range q.Sources {
		s.TimeColumn = -1
		if name := s.Options.Timestamp; name != "" {
			r := s.readOf(s.timeColumn(name, 0))
			r.Type = value.Timestamp
			s.TimeColumn = s.place(r).Index
		}
	}
	q.From.walk(func(n *Node) {
		if n.Stateful() {
			q.Stateful = append(q.Stateful, n)
		}
	})
}

// prune does the input's operation, given what else is over its rows. counted means that they go into state.
func (in *Input) prune(u uses, counted bool) {
	u.addOutputs(&in.Keys)
	u.add(&in.Args, &in.Carried, &in.Order)
	u = append(u, &in.Filter)
	n := in.From
	switch n.Op {
	case Scan:
		n.Source.Counted = n.Source.Counted || counted
		whole := func(path *expr.Expr) *expr.Expr { return n.Source.place(n.Source.readOf(path)) }
		u.rewrite(func(path *expr.Expr) *expr.Expr {
			if input, _ := path.Path(); input.Index >= len(n.Source.Columns) {
				return path.Rewrite(whole)
			}
			return whole(path)
		})
	case Aggregate:
	default:
		n.keepUsed(append(u, &n.Condition))
	}
	for side, from := range n.Inputs {
		from.prune(nil, n.Op > Lookup || counted && (n.Op != Lookup || side == 0))
	}
}

// keepUsed has the operation carry just the paths that are used, in an order that does not depend on how they were written.
func (n *Node) keepUsed(u uses) {
	type carried struct {
		side   int
		name   string
		values []*expr.Expr // for each input of a union, and otherwise one
		column *expr.Expr
	}
	var kept []*carried
	found := map[string]*carried{}
	u.rewrite(func(path *expr.Expr) *expr.Expr {
		input, _ := path.Path()
		side, place := n.carriedBy(input.Index)
		if id := identity(path); side >= 0 && found[id] == nil {
			c := &carried{side: side}
			for i, in := range n.Inputs {
				if i == side || n.Op == Union {
					c.values = append(c.values, path.Rewrite(func(*expr.Expr) *expr.Expr { return in.Carried[place] }))
				}
			}
			// A field can have been carried both by itself and in its column.
			c.name = list(c.values, identity)
			if i := slices.IndexFunc(kept, func(other *carried) bool { return other.side == side && other.name == c.name }); i >= 0 {
				c = kept[i]
			} else {
				kept = append(kept, c)
			}
			found[id] = c
		}
		return path
	})
	slices.SortStableFunc(kept, func(a, b *carried) int {
		return cmp.Or(cmp.Compare(a.side, b.side), strings.Compare(texts(a.values), texts(b.values)))
	})
	for _, in := range n.Inputs {
		in.Carried = nil
	}
	for i, c := range kept {
		c.column = expr.NewInput(len(n.Own)+i, n.carriedName(c.side, c.values[0]), c.values[0].Type)
		for j, e := range c.values {
			n.Inputs[c.side+j].Carried = append(n.Inputs[c.side+j].Carried, e)
		}
	}
	u.rewrite(func(path *expr.Expr) *expr.Expr {
		if c := found[identity(path)]; c != nil {
			return c.column
		}
		return path
	})
}
