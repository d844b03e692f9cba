package pipeline

import (
	"fmt"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// maxUnnested bounds the rows that UNNEST makes of one batch, past those of short arrays.
const (
	maxUnnested = 16 << 20
	shortArray  = 64
)

// stage is an operation that gives rows as it takes them: a branch of a union, an unnest or a lookup.
type stage struct {
	selection
	node                *sql.Node
	keys, args, carried projection
	out                 batch
	// made are its own columns and a table's, and gathered are the carried ones, once rows are repeated.
	made, gathered []value.Column
	picks          []int32

	converter *jsonrow.Converter
	table     *window.Lookup
	condition selection
	key       []byte
	reads     window.LookupReads
	found     []int32
	foundKey  []byte

	// For a table in a database. afterStep means that the rows come out of state.
	database  *databaseLookup
	answers   []*answer // by row
	missing   []int32
	afterStep bool
}

func (p *Pipeline) newStage(at side) *stage {
	in, n := at.input(), at.node
	s := &stage{selection: p.newSelection(in.Filter), node: n, keys: newProjection(in.Keys), args: project(in.Args), carried: project(in.Carried)}
	switch n.Op {
	case sql.Unnest:
		s.converter = jsonrow.NewConverter(n.Own[0].Type, value.TimeReader{})
		s.made, s.gathered = make([]value.Column, len(n.Own)), make([]value.Column, len(in.Carried))
	case sql.Lookup:
		if s.condition = p.newSelection(n.Condition); n.Database() != nil {
			s.database = p.databaseLookupOf(n)
		} else {
			s.table = p.stepOf(n).table
		}
		s.made = make([]value.Column, len(n.Inputs[1].Carried))
	}
	return s
}

func (s *stage) pass(b *batch, failed *failures) *batch {
	rows := s.begin(b.columns, b.n, b.rows, nil)
	keys, args, carried := s.keys.eval(&s.frame, rows), s.args.eval(&s.frame, rows), s.carried.eval(&s.frame, rows)
	rows = s.survivors(rows)
	switch s.node.Op {
	case sql.Unnest:
		s.unnest(b, rows, args[0], carried)
	case sql.Lookup:
		s.lookUp(b, rows, keys, args, carried)
	default:
		s.out = batch{carried, b.n, rows, b.times, b.window, b.origins}
	}
	failed.blame(b, &s.failed)
	return &s.out
}

func (s *stage) unnest(b *batch, rows []int32, arrays *value.Column, carried []*value.Column) {
	s.picks = s.picks[:0]
	for _, row := range rows {
		n := s.elements(arrays, row)
		if n == 0 && s.node.Outer[0] {
			n = 1
		}
		for range n {
			s.picks = append(s.picks, row)
		}
	}
	out, element, place := &s.out, &s.made[0], &s.made[1]
	out.n, out.window = len(s.picks), b.window
	element.Reset(s.node.Own[0].Type, out.n)
	place.Reset(value.Bigint, out.n)
	for i := 0; i < out.n; {
		row, first := s.picks[i], i
		if !arrays.Null[row] && arrays.Text(int(row))[0] == '[' {
			for items := jsonrow.ItemsOf(arrays.Text(int(row))); !s.failed.has(row) && items.Next(); i++ {
				if place.SetInt(i, int64(i-first+1)); s.converter.SetPart(items.Value, element, i) != nil {
					s.failed.add(row, fmt.Errorf("element %d of %s is not a %s", i-first+1, s.node.Inputs[0].Args[0], element.Type))
				}
			}
		}
		for ; i < out.n && s.picks[i] == row; i++ {
			element.Null[i], place.Null[i] = true, true
		}
	}
	out.columns = pointers(out.columns[:0], s.made)
	for i, c := range carried {
		s.gathered[i].Select(c, s.picks)
	}
	out.columns = pointers(out.columns, s.gathered)
	out.rows, out.times, out.origins = out.rows[:0], value.Resize(out.times, out.n), value.Resize(out.origins, max(out.n, 1))
	for i, row := range s.picks {
		if out.times[i], out.origins[i] = b.times[row], b.origin(row); !s.failed.has(row) {
			out.rows = append(out.rows, int32(i))
		}
	}
}

// elements counts a row's, and fails it if they cannot be given.
func (s *stage) elements(arrays *value.Column, row int32) int {
	if arrays.Null[row] {
		return 0
	}
	text := arrays.Text(int(row))
	switch n := int(jsonrow.Count(text)); {
	case text[0] != '[':
		s.failed.add(row, fmt.Errorf("UNNEST takes an array, but %s is %s", s.node.Inputs[0].Args[0], clip(string(text), 40)))
	case n > sql.MaxElements || n > shortArray && len(s.picks)+n > maxUnnested:
		s.failed.add(row, fmt.Errorf("UNNEST of %s would give more rows than the limit", s.node.Inputs[0].Args[0]))
	default:
		return n
	}
	return 0
}

func (s *stage) lookUp(b *batch, rows []int32, keys, asOf, carried []*value.Column) {
	for i, e := range s.node.Inputs[1].Carried {
		s.made[i].Reset(e.Type, b.n)
	}
	if s.found = s.found[:0]; s.database != nil {
		s.findInDatabase(b.n, rows, keys)
	} else {
		s.findInTable(rows, keys, asOf)
	}
	columns := pointers(append(s.out.columns[:0], carried...), s.made)
	matched := s.condition.begin(columns, b.n, s.found, nil)
	for row, err := range s.condition.failed.each {
		s.failed.add(row, err)
	}
	if s.out = (batch{columns, b.n, matched, b.times, b.window, b.origins}); !s.node.Outer[0] {
		return
	}
	s.picks = s.picks[:0]
	for _, row := range rows {
		if len(matched) > 0 && matched[0] == row {
			matched = matched[1:]
		} else {
			for i := range s.made {
				s.made[i].Null[row] = true
			}
		}
		if !s.failed.has(row) {
			s.picks = append(s.picks, row)
		}
	}
	s.out.rows = s.picks
}

func (s *stage) findInTable(rows []int32, keys, asOf []*value.Column) {
	spilled, foundAt := s.table.Spilled(), int64(0)
	for _, row := range rows {
		at, null := int64(0), false
		for _, c := range keys {
			null = null || c.Null[row]
		}
		if len(asOf) > 0 {
			at, null = asOf[0].Ints[row], null || asOf[0].Null[row]
		}
		switch s.key = value.AppendKey(s.key[:0], keys, int(row)); {
		case null:
		case spilled:
			s.reads.Ask(s.key, at, row)
		case len(s.found) > 0 && at == foundAt && string(s.key) == string(s.foundKey): // as in the pairs of a join's row
			for i := range s.made {
				s.made[i].Copy(int(row), &s.made[i], int(s.found[len(s.found)-1]))
			}
			s.found = append(s.found, row)
		case s.table.Find(s.key, at, s.made, int(row)):
			s.found, s.key, s.foundKey, foundAt = append(s.found, row), s.foundKey, s.key, at
		}
	}
	if spilled {
		s.found = s.table.FindAll(&s.reads, s.made, s.found)
	}
}
