package parquetrow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/value"
)

// Why one row cannot be read.
var (
	errRowTooLong = fmt.Errorf("the row is longer than the limit of %d MB", lines.MaxBytes>>20)
	errLevels     = errors.New("the row is damaged: the parts of a nested column do not agree")
)

// Batch is some rows, still in columns. It never changes, so threads can share it.
type Batch struct {
	Rows    int
	row     *rowPart
	columns []cursor
}

// cursor walks a scalar column's entries, each a value, or a null or an empty list at some depth.
type cursor struct {
	pageRun
	later []pageRun
	leaf  *schemaNode
	// rows counts the entries passed that start a row, and overrun means that one was asked for after the last.
	rows    int
	overrun bool
}

func (c *cursor) definition() uint8 {
	if c.empty() {
		return 0
	} else if c.definitions == nil {
		return c.leaf.defined
	}
	return c.definitions[c.at]
}

func (c *cursor) repetition() uint8 {
	if c.repetitions == nil || c.empty() {
		return 0
	}
	return c.repetitions[c.at]
}

func (c *cursor) advance() {
	if c.empty() {
		c.overrun = true
		return
	}
	if c.definitions == nil || c.definitions[c.at] == c.leaf.defined {
		c.value++
	}
	if c.repetitions == nil || c.repetitions[c.at] == 0 {
		c.rows++
	}
	if c.at++; c.empty() && len(c.later) > 0 {
		c.pageRun, c.later = c.later[0], c.later[1:]
	}
}

// Scanner writes a batch's rows one after another.
type Scanner struct {
	batch   *Batch
	columns []cursor
	next    int
	limit   int // of the length of what is being appended to
	err     error
}

// From starts at a row, counting from 0.
func (b *Batch) From(row int) *Scanner {
	s := &Scanner{batch: b}
	s.seek(row)
	return s
}

func (s *Scanner) seek(row int) {
	s.columns, s.next, s.err = slices.Clone(s.batch.columns), row, nil
	for i := range s.columns {
		for c := &s.columns[i]; !c.empty() && (c.rows < row || c.repetition() != 0); {
			c.advance()
		}
	}
}

// Append writes the next row as a JSON object. After an error it has written nothing, and the row after can still be read.
func (s *Scanner) Append(dst []byte) ([]byte, error) {
	start := len(dst)
	s.limit = start + lines.MaxBytes
	dst = s.appendStruct(dst, s.batch.row)
	s.next++
	for i := range s.columns {
		if c := &s.columns[i]; s.err == nil && (c.rows != s.next || c.overrun || c.repetition() != 0) {
			s.err = errLevels
		}
	}
	if err := s.err; err != nil {
		s.seek(s.next)
		return dst[:start], err
	}
	return dst, nil
}

func (s *Scanner) appendStruct(dst []byte, p *rowPart) []byte {
	dst = append(dst, '{')
	for i, inner := range p.inner {
		dst = s.appendPart(append(dst, p.leads[i]...), inner)
	}
	return append(dst, '}')
}

func (s *Scanner) appendPart(dst []byte, p *rowPart) []byte {
	c := &s.columns[p.first]
	level := c.definition()
	switch {
	case s.err != nil:
		return dst
	case level < p.defined || c.empty():
		s.pass(p, level)
		return append(dst, "null"...)
	case p.kind == scalarNode:
		if stored := c.values.at(c.value); len(stored) > lines.MaxBytes {
			s.err = errRowTooLong
		} else if dst = p.appendJSON(dst, stored); len(dst) > s.limit {
			s.err = errRowTooLong
		}
		c.advance()
		return dst
	case p.kind == structNode:
		return s.appendStruct(dst, p)
	}
	brackets := "[]"
	if p.kind == mapNode {
		brackets = "{}"
	}
	if level == p.defined {
		s.pass(p, level)
		return append(dst, brackets...)
	}
	for dst = append(dst, brackets[0]); ; dst = append(dst, ',') {
		if p.kind == mapNode {
			dst = s.appendKey(dst, p.inner[0])
		}
		if dst = s.appendPart(dst, p.inner[len(p.inner)-1]); len(dst) > s.limit {
			s.err = errRowTooLong
		}
		if s.err != nil || c.repetition() < p.repeats {
			return append(dst, brackets[1])
		}
	}
}

// pass goes by a null or an empty list, for which each scalar within it has one entry.
func (s *Scanner) pass(p *rowPart, level uint8) {
	for i := range p.leaves {
		c := &s.columns[p.first+i]
		if c.definition() != level {
			s.err = errLevels
		}
		c.advance()
	}
}

// appendKey makes text of a key of any type.
func (s *Scanner) appendKey(dst []byte, key *rowPart) []byte {
	start := len(dst)
	if dst = s.appendPart(dst, key); s.err == nil && dst[start] != '"' {
		end := len(dst)
		dst = value.AppendQuoted(dst, dst[start:end])
		dst = append(dst[:start], dst[end:]...)
	}
	return append(dst, ':')
}
