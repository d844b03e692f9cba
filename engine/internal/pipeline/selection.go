package pipeline

import (
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// failures holds the first error of each row that has one.
type failures struct {
	byRow []error // empty while no row has failed
	rows  int
	count int
}

func (f *failures) reset(rows int) { f.byRow, f.rows, f.count = f.byRow[:0], rows, 0 }

func (f *failures) add(row int32, err error) {
	if len(f.byRow) == 0 {
		f.byRow = value.Resize(f.byRow, f.rows)
		clear(f.byRow)
	}
	if f.byRow[row] == nil {
		f.byRow[row] = err
		f.count++
	}
}

func (f *failures) has(row int32) bool { return f.count > 0 && f.byRow[row] != nil }

func (f *failures) each(yield func(int32, error) bool) {
	for row, err := range f.byRow {
		if err != nil && !yield(int32(row), err) {
			return
		}
	}
}

func (f *failures) rowsOnly(yield func(int32) bool) {
	f.each(func(row int32, _ error) bool { return yield(row) })
}

// selection filters rows and evaluates expressions on them, setting aside the rows that fail.
type selection struct {
	filter *expr.Evaluator
	frame  expr.Frame
	failed failures
	passed []int32
	now    *int64 // the value of NOW()
}

func (p *Pipeline) newSelection(filter *expr.Expr) selection {
	if filter == nil {
		return selection{now: &p.now}
	}
	return selection{filter: expr.NewEvaluator(filter), now: &p.now}
}

// SetNow gives NOW() its value for the rows of steps. Records have that of their Clock.
func (p *Pipeline) SetNow(now int64) { p.now = now }

// begin takes some of n rows, of which a few may have failed already, and returns those that pass.
func (s *selection) begin(columns []*value.Column, n int, rows []int32, failed []value.Failure) []int32 {
	s.frame.Columns, s.frame.Len, s.frame.Now = columns, n, *s.now
	s.frame.Failures = append(s.frame.Failures[:0], failed...)
	s.failed.reset(n)
	if s.filter != nil {
		condition := s.filter.Eval(&s.frame, rows)
		s.passed = s.passed[:0]
		for _, row := range rows {
			if condition.True(int(row)) {
				s.passed = append(s.passed, row)
			}
		}
		rows = s.passed
	}
	return s.survivors(rows)
}

// survivors returns the rows that have not failed. It may overwrite an earlier result of begin.
func (s *selection) survivors(rows []int32) []int32 {
	if len(s.frame.Failures) == 0 {
		return rows
	}
	for _, f := range s.frame.Failures {
		s.failed.add(f.Row, f.Err)
	}
	s.frame.Failures, s.passed = s.frame.Failures[:0], s.passed[:0]
	for _, row := range rows {
		if !s.failed.has(row) {
			s.passed = append(s.passed, row)
		}
	}
	return s.passed
}

// projection is a list of expressions and their latest results.
type projection struct {
	evaluators []*expr.Evaluator
	names      []string
	columns    []*value.Column
}

func newProjection(outputs []sql.Output) projection {
	p := projection{columns: make([]*value.Column, len(outputs))}
	for _, o := range outputs {
		p.evaluators, p.names = append(p.evaluators, expr.NewEvaluator(o.Expr)), append(p.names, o.Name)
	}
	return p
}

func (p *projection) eval(f *expr.Frame, rows []int32) []*value.Column {
	for i, ev := range p.evaluators {
		p.columns[i] = ev.Eval(f, rows)
	}
	return p.columns
}

func project(all []*expr.Expr) projection {
	outputs := make([]sql.Output, len(all))
	for i, e := range all {
		outputs[i].Expr = e
	}
	return newProjection(outputs)
}
