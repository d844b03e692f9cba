package aggregator

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/value"
)

// maxCustomBytes limits the stored form of a Custom partial result.
const maxCustomBytes = 64 << 20

// Operations are an aggregate that a Go program supplies. Its values are lifted before they come
// here, so that a record can fail alone: a call's argument is a STRING that holds a stored partial result.
// All threads share them. None keeps or changes a partial result, other than into.
type Operations interface {
	Result() value.Type
	Invertible() bool
	// Load also says about how much memory the partial result takes.
	Load(stored []byte) (partial any, size int, err error)
	Store(dst []byte, partial any) (_ []byte, size int, err error)
	Copy(partial any) (any, error)
	// Combine and Invert may use from up.
	Combine(into, from any) error
	Invert(into, from any) error
	Lower(partial any, out *value.Column, row int) error
}

// customPartial is a partial result, or why there is none. Nil is the aggregate of nothing.
type customPartial struct {
	value any
	err   error
	// size was measured, and unmeasured is the most that it has grown by since.
	size, unmeasured int
}

// custom is a Custom function.
type custom struct {
	Operations
	scratch []byte
	// reasons are why answers have failed, until they are taken.
	reasons []error
}

func customBank(o Operations) bank {
	if o.Invertible() {
		return indexedBank[*customPartial, customGroup](&custom{Operations: o})
	}
	return treeBank[*customPartial](&custom{Operations: o})
}

func (f *custom) lift(partials []*customPartial, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if in.Null[row] {
			continue
		}
		var one customPartial
		one.value, one.size, one.err = f.Load(in.Text(int(row)))
		f.absorb(&partials[cells[i]], one)
	}
}

// absorb combines a partial result that nothing else refers to.
func (f *custom) absorb(into **customPartial, from customPartial) {
	switch p := *into; {
	case p == nil:
		*into = new(from)
	case p.err != nil:
	case from.err != nil:
		*p = customPartial{err: from.err}
	default:
		if err := f.Combine(p.value, from.value); err != nil {
			*p = customPartial{err: err}
		} else if p.unmeasured += from.size + from.unmeasured; p.unmeasured > max(p.size/2, 256) {
			// Measuring takes a pass over it, so the larger it is, the less often.
			f.measure(p)
		}
	}
}

// measure leaves the stored form in scratch, unless the partial result fails.
func (f *custom) measure(p *customPartial) {
	f.scratch, p.size, p.err = f.Store(f.scratch[:0], p.value)
	if p.unmeasured = 0; len(f.scratch) > maxCustomBytes {
		f.scratch, p.err = nil, fmt.Errorf("its partial result is past the limit of %d MB", maxCustomBytes>>20)
	}
	if p.err != nil {
		*p = customPartial{err: p.err}
	}
}

func (f *custom) copyOf(p *customPartial) customPartial {
	c := *p
	if c.err == nil {
		c.value, c.err = f.Copy(p.value)
	}
	return c
}

func (f *custom) combine(into, from **customPartial) {
	if *from != nil {
		f.absorb(into, f.copyOf(*from))
	}
}

// pick makes a node of a tree, which is never changed afterwards.
func (f *custom) pick(a, b *customPartial) *customPartial {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	both := new(f.copyOf(a))
	f.combine(&both, &b)
	return both
}

func (*custom) commutes() bool { return true }

func (f *custom) lower(cell **customPartial, _ *Call, out *value.Column, row int) bool {
	p := *cell
	if out.Null[row] = true; p == nil {
		return true
	}
	if p.err == nil && p.unmeasured > 0 && p.size+p.unmeasured > maxCustomBytes/4 {
		f.measure(p) // or else the answer would depend on whether a commit has stored it
	}
	err := p.err
	if err == nil {
		err = f.Lower(p.value, out, row)
	}
	if err != nil {
		out.Null[row], f.reasons = true, append(f.reasons, err)
	}
	return err == nil
}

// What a stored customPartial begins with.
const (
	customNone = iota
	customSound
	customFailed
)

func (f *custom) store(dst []byte, cell **customPartial) []byte {
	p := *cell
	if p == nil {
		return binary.AppendVarint(dst, customNone)
	}
	if p.err == nil {
		f.measure(p)
	}
	if p.err != nil {
		return appendText(binary.AppendVarint(dst, customFailed), p.err.Error())
	}
	return appendText(binary.AppendVarint(dst, customSound), f.scratch)
}

func (f *custom) load(r *reader, cell **customPartial) {
	switch r.between(customNone, customFailed) {
	case customSound:
		p := new(customPartial)
		if stored := r.bytes(); !r.bad {
			p.value, p.size, p.err = f.Load(stored)
			*cell = p
		}
	case customFailed:
		*cell = &customPartial{err: errors.New(r.text())}
	}
}

// weigh counts a cell again for the nodes above it, if it slides in a tree.
func (f *custom) weigh(cell **customPartial) int {
	if f.Invertible() {
		return (*cell).bytes()
	}
	return 2 * (*cell).bytes()
}

func (p *customPartial) bytes() int {
	const own = 48
	if p == nil {
		return 0
	}
	return own + p.size + p.unmeasured/2
}

// customGroup borrows its cells, so that it can start again from them after a failure.
type customGroup struct {
	total *customPartial
	cells []*customPartial
}

func (f *custom) enter(g *customGroup, cell **customPartial) {
	if *cell != nil {
		g.cells = append(g.cells, *cell)
		f.combine(&g.total, cell)
	}
}

func (f *custom) leave(g *customGroup, cell **customPartial) {
	if *cell == nil {
		return
	}
	if at := slices.Index(g.cells, *cell); at > 0 {
		g.cells = slices.Delete(g.cells, at, at+1)
	} else {
		g.cells[0], g.cells = nil, g.cells[1:]
	}
	if leaving := f.copyOf(*cell); len(g.cells) > 0 && g.total.err == nil && leaving.err == nil && f.Invert(g.total.value, leaving.value) == nil {
		return
	}
	g.total = nil
	for i := 0; i < len(g.cells) && (g.total == nil || g.total.err == nil); i++ {
		f.combine(&g.total, &g.cells[i])
	}
}

func (*custom) weighGroup(g *customGroup) int { return g.total.bytes() + arrayBytes(g.cells) }

func (f *custom) lowerGroup(g *customGroup, c *Call, out *value.Column, row int) bool {
	return f.lower(&g.total, c, out, row)
}

// takeReasons says why the answers that have failed since the last call did. Only a Custom function has any.
func (b *cellBank[P]) takeReasons() (reasons []error) {
	if f, ok := any(b.fn).(*custom); ok {
		reasons, f.reasons = f.reasons, nil
	}
	return reasons
}

func (*split[W, F]) takeReasons() []error { return nil }
