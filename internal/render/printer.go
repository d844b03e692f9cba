package render

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/mattn/go-runewidth"

	"github.com/weir/weir/internal/value"
)

// maxWidth keeps one long value from spreading a table's column for good.
const maxWidth = 48

// Printer is an output that several queries share.
type Printer struct {
	format Format
	mu     sync.Mutex
	to     io.Writer
	last   *Result
}

// NewPrinter returns a printer.
func NewPrinter(to io.Writer, format Format) *Printer { return &Printer{format: format, to: to} }

// Result collects one query's rows between flushes.
type Result struct {
	// Title, unless it is empty, goes above a table's header.
	Title string
	// Deletes gives CSV a last column, _deleted.
	Deletes bool

	printer *Printer
	fields  []value.Field
	rows    []byte
	widths  []int
}

// NewResult starts a result with these columns.
func (p *Printer) NewResult(fields []value.Field) *Result {
	return &Result{printer: p, fields: fields, widths: make([]int, len(fields))}
}

// Add takes a row from the format's Encoder.
func (r *Result) Add(row []byte) { r.add(row, ",false") }

func (r *Result) add(row []byte, deletedCell string) {
	if r.rows = append(r.rows, row...); r.marksCSV() {
		r.rows = append(r.rows, deletedCell...)
	}
	r.rows = append(r.rows, '\n')
}

func (r *Result) marksCSV() bool { return r.Deletes && r.printer.format == CSV }

// AddDeleted takes the row of a group that no longer passes HAVING, in which only keys have values.
func (r *Result) AddDeleted(row []byte) {
	switch r.printer.format {
	case JSON:
		row = append(slices.Clip(row[:len(row)-1]), `,"_deleted":true}`...)
	case Table:
		row = append(slices.Clip(row), "\t(deleted)"...)
	}
	r.add(row, ",true")
}

// Size is the number of bytes waiting.
func (r *Result) Size() int { return len(r.rows) }

// Flush prints the rows, under a header if another result's came before them.
func (r *Result) Flush() error {
	if len(r.rows) == 0 {
		return nil
	}
	p, text := r.printer, r.rows
	r.rows = r.rows[:0]
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.format == Table:
		text = r.table(text, p.last)
	case p.format == CSV && p.last != r:
		var header []byte
		for _, f := range r.fields {
			header = append(appendCSVText(header, []byte(f.Name)), ',')
		}
		if r.marksCSV() {
			header = append(header, "_deleted,"...)
		}
		text = append(append(header[:len(header)-1], '\n'), text...)
	}
	p.last = r
	_, err := p.to.Write(text)
	return err
}

func (r *Result) table(rows []byte, last *Result) []byte {
	var names, rules []string
	for _, f := range r.fields {
		names = append(names, string(AppendSafe(nil, []byte(f.Name))))
	}
	lines := [][]string{names}
	for line := range bytes.Lines(rows) {
		lines = append(lines, strings.Split(string(line[:len(line)-1]), "\t"))
	}
	widened := false
	for _, cells := range lines {
		for i := range r.widths {
			if width := min(runewidth.StringWidth(cells[i]), maxWidth); width > r.widths[i] {
				r.widths[i], widened = width, true
			}
		}
	}
	var text []byte
	if widened || last != r {
		if last != nil {
			text = append(text, '\n')
		}
		if r.Title != "" {
			text = append(AppendSafe(text, []byte(r.Title)), ":\n"...)
		}
		for _, width := range r.widths {
			rules = append(rules, strings.Repeat("-", width))
		}
		text = r.appendLine(r.appendLine(text, names), rules)
	}
	for _, cells := range lines[1:] {
		text = r.appendLine(text, cells)
	}
	return text
}

func (r *Result) appendLine(dst []byte, cells []string) []byte {
	for i, cell := range cells {
		switch {
		case i < len(r.fields) && r.fields[i].Type.Numeric():
			cell = runewidth.FillLeft(cell, r.widths[i])
		case i < len(cells)-1:
			cell = runewidth.FillRight(cell, r.widths[i])
		}
		if i > 0 {
			dst = append(dst, "  "...)
		}
		dst = append(dst, cell...)
	}
	return append(dst, '\n')
}
