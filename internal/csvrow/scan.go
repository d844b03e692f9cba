// Package csvrow reads delimited text as spreadsheets and people write it, and turns its rows into
// JSON objects, so that everything after it knows one kind of record.
//
// encoding/csv is not used: it allocates for each row, cannot give a bad row's text, and lets one
// unclosed quote swallow the rest of a file.
package csvrow

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Limits on a table.
const (
	MaxColumns   = 2000
	MaxNameBytes = 1000
	// MaxQuotedBytes is how far past a row's first line its quoted cells may run.
	MaxQuotedBytes = 1 << 20
)

// Cell is a cell without its quotes, or else without the space around it.
type Cell struct {
	Text []byte
	// Quoted means that quotes in the text are still doubled.
	Quoted bool
}

var (
	errOpenQuote  = errors.New("a quote opens a cell and is not closed")
	errStrayQuote = errors.New(`text follows a cell's closing quote; a quote inside a cell is written twice, as ""`)
)

func isSpace(c, delimiter byte) bool {
	return c <= ' ' && c != delimiter && (c == ' ' || c == '\t' || c == '\r' || c == 0x1a)
}

// scan appends the cells of the row that starts text. It returns where it stopped, which is at the
// row's line feed or the end of the text unless there is an error.
func scan(cells []Cell, text []byte, delimiter byte) (_ []Cell, at int, err error) {
	for ; ; at++ {
		for at < len(text) && isSpace(text[at], delimiter) {
			at++
		}
		var cell Cell
		if start := at; at < len(text) && text[at] == '"' {
			cell, at, err = scanQuoted(text, start, delimiter)
			// Much tab-separated text has no quoting, so a cell may just start with a quotation.
			if delimiter == '\t' && errors.Is(err, errStrayQuote) && !bytes.ContainsAny(text[start:at], "\t\n") {
				cell, at = scanPlain(text, start, delimiter)
			} else if err != nil {
				return cells, at, err
			}
		} else {
			cell, at = scanPlain(text, start, delimiter)
		}
		if len(cells) <= 2*MaxColumns {
			cells = append(cells, cell)
		}
		if at == len(text) || text[at] == '\n' {
			return cells, at, nil
		}
	}
}

func scanPlain(text []byte, start int, delimiter byte) (Cell, int) {
	at := start
	for at < len(text) && text[at] != delimiter && text[at] != '\n' {
		at++
	}
	end := at
	for end > start && isSpace(text[end-1], delimiter) {
		end--
	}
	return Cell{Text: text[start:end]}, at
}

func scanQuoted(text []byte, start int, delimiter byte) (cell Cell, at int, err error) {
	for at = start + 1; ; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return cell, len(text), errOpenQuote
		}
		if at += next + 1; at == len(text) || text[at] != '"' {
			break
		}
	}
	cell = Cell{text[start+1 : at-1], true}
	for at < len(text) && isSpace(text[at], delimiter) {
		at++
	}
	if at < len(text) && text[at] != delimiter && text[at] != '\n' {
		err = errStrayQuote
	}
	return cell, at, err
}

func filled(cell Cell) bool { return len(cell.Text) > 0 }

// Table is how one file is laid out. It does not change, so threads can share it.
type Table struct {
	Delimiter byte
	// Names has one for each column. Unnamed marks those that the header left blank.
	Names   []string
	Unnamed []bool
	// HeaderLine is 0 if there is no header. Titled means that text above it was passed over.
	HeaderLine int
	Titled     bool
	// Start is where the rows start, in bytes.
	Start int
	// Western lets text that is not UTF-8 be taken as Windows-1252, where it looks like that.
	Western bool

	// rowWidth differs from the header's where only one of them ends with a delimiter.
	rowWidth int
	header   []byte
}

// Scanner finds and splits a table's rows. Each thread needs its own.
type Scanner struct {
	*Table
	cells []Cell
}

// Next returns the length of the row that starts text, with its line feed, or 0 if that depends on
// text that is yet to come. A row spans lines only if it is sound as a whole. Otherwise it is its
// first line alone, so that a stray quote costs one row.
func (s *Scanner) Next(text []byte, final bool) int {
	line := bytes.IndexByte(text, '\n') + 1
	if line == 0 && final {
		return len(text)
	}
	if line == 0 || bytes.IndexByte(text[:line], '"') < 0 {
		return line
	}
	var end int
	var err error
	window := text[:min(len(text), line+MaxQuotedBytes)]
	s.cells, end, err = scan(s.cells[:0], window, s.Delimiter)
	switch {
	case end == line+MaxQuotedBytes:
		return line
	case end == len(text) && !final:
		return 0
	case err != nil || s.Names != nil && !s.fits(s.cells):
		return line
	}
	return min(end+1, len(text))
}

func (t *Table) fits(cells []Cell) bool {
	return len(cells) == len(t.Names) || len(cells) == t.rowWidth && !slices.ContainsFunc(cells[min(len(cells), len(t.Names)):], filled)
}

// Split returns a cell for each name, valid until the next call. It returns none for a row that
// is empty or a rule, or is the header again, as where files have been joined.
func (s *Scanner) Split(row []byte) (cells []Cell, err error) {
	s.cells, _, err = scan(s.cells[:0], row, s.Delimiter)
	switch {
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(s.cells, filled), len(s.Names) > 1 && bytes.Equal(bytes.TrimPrefix(row, []byte("\ufeff")), s.header):
		return nil, nil
	case s.Delimiter == '|' && isRule(row):
		return nil, nil
	case !s.fits(s.cells):
		return nil, s.wrongWidth(len(s.cells))
	}
	for len(s.cells) < len(s.Names) {
		s.cells = append(s.cells, Cell{})
	}
	return s.cells[:len(s.Names)], nil
}

// isRule knows the line under the header of a table in Markdown, or one that a database's client printed.
func isRule(row []byte) bool {
	return len(bytes.Trim(row, "-+|: \r\n")) == 0 && bytes.Contains(row, []byte("---"))
}

func (t *Table) wrongWidth(cells int) error {
	has := fmt.Sprintf("%d cells", cells)
	if cells == 1 {
		has = "1 cell"
	} else if cells > 2*MaxColumns {
		has = fmt.Sprintf("over %d cells", 2*MaxColumns)
	}
	if cells > len(t.Names) {
		return fmt.Errorf("the row has %s, where the table has %d; a cell that holds the delimiter %q needs quotes", has, len(t.Names), t.Delimiter)
	}
	return fmt.Errorf("the row has %s, where the table has %d", has, len(t.Names))
}
