package parquetrow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/internal/value"
)

// A batch has at most batchRows rows, and about batchBytes of values unless it is one row.
const (
	batchRows  = 2048
	batchBytes = 1 << 20
)

// Pick asks for one of a file's Columns, under a name.
type Pick struct{ Column, As string }

// Reader reads some columns of a file, holding a page of each at a time.
type Reader struct {
	file    *File
	row     *rowPart
	columns []*columnReader
	group   int   // the next
	unread  int64 // rows of this group
}

// Read refuses columns that cannot be read, as far as the footer shows.
func (f *File) Read(picks []Pick) (*Reader, error) {
	r, byName := &Reader{file: f, row: &rowPart{schemaNode: &schemaNode{kind: structNode}}}, map[string]*schemaNode{}
	for _, n := range slices.Backward(f.columns) {
		byName[n.name] = n
	}
	for _, pick := range picks {
		n := byName[pick.Column]
		if n.unsupported != "" {
			return nil, fmt.Errorf("column %s has %s, which weir cannot read; select the other columns by name", n.name, n.unsupported)
		}
		r.row.add(newRowPart(n, len(r.columns)), pick.As)
		for _, leaf := range n.leaves {
			r.columns = append(r.columns, &columnReader{name: n.name, leaf: leaf})
			for group := range f.groups {
				if _, err := f.pages(group, leaf); err != nil {
					return nil, fmt.Errorf("column %s %w", n.name, err)
				}
			}
		}
	}
	return r, nil
}

// Next returns io.EOF after the last row.
func (r *Reader) Next() (*Batch, error) {
	for r.unread == 0 {
		if err := r.nextGroup(); err != nil {
			return nil, err
		}
	}
	b := &Batch{Rows: int(min(r.unread, batchRows)), row: r.row, columns: make([]cursor, len(r.columns))}
	for _, c := range r.columns {
		if err := c.fill(); err != nil {
			return nil, r.fault(c, err)
		} else if c.rest.empty() {
			return nil, r.fault(c, errors.New("it is damaged: it has fewer rows than the row group"))
		}
		b.Rows = c.fit(b.Rows, batchBytes/len(r.columns))
	}
	for i, c := range r.columns {
		runs, err := c.take(b.Rows)
		if err != nil {
			return nil, r.fault(c, err)
		}
		b.columns[i] = cursor{pageRun: runs[0], later: runs[1:], leaf: c.leaf}
	}
	r.unread -= int64(b.Rows)
	return b, nil
}

func (r *Reader) fault(c *columnReader, err error) error {
	return fmt.Errorf("column %s in row group %d: %w", c.name, r.group, err)
}

func (r *Reader) nextGroup() (err error) {
	for _, c := range r.columns {
		if c.pages != nil && (!c.rest.empty() || c.pages.unread > 0) {
			return r.fault(c, errors.New("it is damaged: it has more rows than the row group"))
		}
	}
	if r.group == len(r.file.groups) {
		return io.EOF
	}
	for _, c := range r.columns {
		if c.pages, err = r.file.pages(r.group, c.leaf); err != nil {
			return err
		}
	}
	r.unread = r.file.groups[r.group].NumRows
	r.group++
	return nil
}

// pageRun is a range of a page.
type pageRun struct {
	*dataPage
	at, end int
	value   int // the place among the page's values of the first that is not null
}

func (r *pageRun) empty() bool { return r.at == r.end }

// rowEnd is where the row that has an entry ends, or the page does.
func (r *pageRun) rowEnd(at int) int {
	if r.repetitions == nil {
		return at + 1
	} else if n := bytes.IndexByte(r.repetitions[at+1:r.end], 0); n >= 0 {
		return at + 1 + n
	}
	return r.end
}

// columnReader cuts a scalar column's pages into rows.
type columnReader struct {
	name  string
	leaf  *schemaNode
	pages *pageReader
	rest  pageRun
}

func (c *columnReader) fill() error {
	if !c.rest.empty() {
		return nil
	}
	page, err := c.pages.next()
	if page != nil {
		c.rest = pageRun{dataPage: page, end: page.count}
	}
	return err
}

// fit is how many of the next rows start in this page and stay within a size. It is at least 1.
func (c *columnReader) fit(rows, size int) (n int) {
	const entryBytes = 8
	r := c.rest
	if r.repetitions == nil && c.leaf.width > 0 {
		return max(min(rows, r.end-r.at, size/c.leaf.width), 1)
	}
	for ; n < rows && !r.empty() && size >= 0; n++ {
		for end := r.rowEnd(r.at); r.at < end; r.at++ {
			if size -= entryBytes; r.definitions == nil || r.definitions[r.at] == c.leaf.defined {
				size -= len(r.values.at(r.value))
				r.value++
			}
		}
	}
	return n
}

// take cuts off rows that fit. The last of them may go on in the next pages.
func (c *columnReader) take(rows int) ([]pageRun, error) {
	end := c.rest.at + rows
	if c.rest.repetitions == nil {
		return []pageRun{c.cut(end)}, nil
	} else if c.rest.repetitions[c.rest.at] != 0 {
		return nil, errors.New("it is damaged: it starts within a row")
	}
	for end = c.rest.at; rows > 0; rows-- {
		end = c.rest.rowEnd(end)
	}
	runs := []pageRun{c.cut(end)}
	for held := 0; c.rest.empty(); held += c.rest.count + len(c.rest.values.data) {
		if err := c.fill(); err != nil || c.rest.empty() || c.rest.repetitions[0] == 0 {
			return runs, err
		} else if held > maxPageBytes {
			return nil, fmt.Errorf("one row has more than the limit of %d MB", maxPageBytes>>20)
		}
		runs = append(runs, c.cut(c.rest.rowEnd(0)))
	}
	return runs, nil
}

func (c *columnReader) cut(end int) pageRun {
	run := c.rest
	run.end = end
	c.rest.at, c.rest.value = end, run.value+run.present(run.at, end, c.leaf)
	return run
}

// rowPart is a node of the schema as one Reader writes it.
type rowPart struct {
	*schemaNode
	first int // the first of its leaves, among the Reader's columns
	inner []*rowPart
	leads [][]byte // a struct's names, as JSON with their colons
}

func newRowPart(n *schemaNode, first int) *rowPart {
	p := &rowPart{schemaNode: n, first: first}
	for _, part := range n.parts {
		p.add(newRowPart(part, first), part.name)
		first += len(part.leaves)
	}
	return p
}

func (p *rowPart) add(inner *rowPart, name string) {
	var lead []byte
	if len(p.inner) > 0 {
		lead = []byte{','}
	}
	p.inner, p.leads = append(p.inner, inner), append(p.leads, append(value.AppendQuoted(lead, []byte(name)), ':'))
}
