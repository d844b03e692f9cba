package pipeline

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

func (p *Pipeline) gatherFailures(s *step) (err error) {
	for _, m := range s.matchers {
		err, m.letters = cmp.Or(err, p.gatherLetters(m.letters)), m.letters[:0]
	}
	for _, f := range s.outlets {
		err, f.letters = cmp.Or(err, p.gatherLetters(f.letters)), f.letters[:0]
	}
	return err
}

func (p *Pipeline) gatherLetters(letters []DeadLetter) error {
	for i := range letters {
		if p.query.Settings.FailOnError {
			return &Stop{Letter: letters[i], Piece: -1}
		}
		p.Counts.FailedRows++
		p.Sink.DeadLetter(&letters[i])
	}
	return nil
}

type printedRow struct {
	turn   int64
	prefix uint64 // the key's first bytes, which settle most comparisons
	from   *results
	i      int
}

// gatherResults merges the shards' rows into the order of their windows or times.
func (p *Pipeline) gatherResults(s *step) error {
	if err := p.gatherFailures(s); err != nil {
		return err
	}
	p.lastStep, p.sorted = 0, p.sorted[:0]
	for _, m := range s.matchers {
		p.lastStep, m.tried = p.lastStep+m.tried, 0
	}
	for _, f := range s.outlets {
		p.lastStep, f.taken = p.lastStep+f.taken+3*len(f.results.rows), 0 // a result costs several times what a record does
		for i := 0; p.Printed && i < len(f.results.rows); i++ {
			p.sorted = append(p.sorted, printedRow{f.results.rows[i].turn, keyPrefix(f.results.sortKey(i)), f.results, i})
		}
	}
	if p.Printed {
		p.emitSorted()
		return nil
	}
	for {
		turn, left := int64(window.Never), false
		for _, f := range s.outlets {
			if r := f.results; r.taken < len(r.rows) {
				turn, left = min(turn, r.rows[r.taken].turn), true
			}
		}
		if !left {
			return nil
		}
		for _, f := range s.outlets {
			for r := f.results; r.taken < len(r.rows) && r.rows[r.taken].turn == turn; r.taken++ {
				p.emit(r, r.taken)
			}
		}
	}
}

func keyPrefix(key []byte) (prefix uint64) {
	for i, c := range key[:min(len(key), 8)] {
		prefix |= uint64(c) << (56 - 8*i)
	}
	return prefix
}

func (p *Pipeline) emitSorted() {
	slices.SortFunc(p.sorted, func(a, b printedRow) int {
		if a.turn != b.turn {
			return cmp.Compare(a.turn, b.turn)
		} else if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(bytes.Compare(a.from.sortKey(a.i), b.from.sortKey(b.i)), cmp.Compare(a.from.shard, b.from.shard), cmp.Compare(a.i, b.i))
	})
	for _, row := range p.sorted {
		p.emit(row.from, row.i)
	}
}

// Satisfied reports whether the query has given all the rows that its LIMIT allows.
func (p *Pipeline) Satisfied() bool {
	return p.query.Limit != sql.NoLimit && p.Counts.Rows >= p.query.Limit
}

func (p *Pipeline) emit(r *results, i int) {
	if !p.Satisfied() {
		p.Counts.Rows++
		p.Sink.Row(r.row(i))
	}
}
