package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/value"
)

// pass is one reading of the input.
type pass struct {
	*Input
	declared []value.Field
	progress *atomic.Int64 // may be nil
	// opened, unless it is nil, sees each file before its blocks, and may return errNextFile, as may visit.
	opened func(*origin) error
	visit  func(*Block) error
	offset int64
}

var errNextFile = errors.New("no more of this file is wanted")

type counted struct {
	io.Reader
	bytes *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

func (p *pass) run(files []*file) error {
	for _, f := range files {
		if err := p.readFile(f); err != nil && !errors.Is(err, errNextFile) {
			return err
		}
	}
	return nil
}

func (p *pass) readFile(f *file) error {
	file, err := f.open()
	if err != nil {
		return unreadable{err}
	}
	defer func() { _ = file.Close() }()
	if f.unread != "" {
		p.notice("%s is a folder, so the pattern passes over it; to read the files in folders too, give the folder that holds them all", f.unread)
	}
	buffered := bufio.NewReaderSize(file, lines.PipeBytes)
	if p.isParquet(f, buffered) {
		return p.readParquet(f, file, buffered)
	}
	var raw io.Reader = buffered
	if p.progress != nil {
		raw = counted{raw, p.progress}
	}
	o, err := p.detect(f, raw, p.declared)
	if err != nil {
		return unreadable{cannotRead(f.name, err)}
	}
	from := &origin{file: f, before: p.offset}
	if o.form == delimited {
		if from.table = o.table; o.table.Titled {
			p.notice("%s: the header is taken to be line %d, and the text above it a title; if that is wrong, give header = N", f.name, o.table.HeaderLine)
		}
	}
	if p.opened != nil {
		if err := p.opened(from); err != nil {
			return err
		}
	}
	next := p.blocks(o, from)
	for {
		b, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return cannotRead(f.name, err)
		}
		if b.from, b.first = from, p.offset+1; p.offset == from.before && p.Options.Format != "raw" {
			from.timed = b.hasTime()
		}
		p.offset += int64(b.Len())
		if err := p.visit(b); err != nil {
			return err
		}
	}
}

func (p *pass) blocks(o *opened, from *origin) func() (*Block, error) {
	if o.form == jsonLines {
		reader := lines.NewReader(o.text, from.before)
		return func() (*Block, error) {
			b, err := reader.Next()
			return &Block{lines: b}, err
		}
	}
	reader := &rowReader{opened: o, splitter: new(valueSplitter), storage: takeStorage()}
	if o.form == jsonValues {
		return reader.next
	}
	reader.splitter = &rowSplitter{Scanner: csvrow.Scanner{Table: o.table}}
	evidence, surveyed, totalLine := make(csvrow.Evidence, len(o.table.Names)), 0, int64(0)
	return func() (*Block, error) {
		b, err := reader.next()
		if err != nil {
			if totalLine > 0 {
				p.notice("%s: line %d looks like a row of totals, but is read as a record like the others", o.name, totalLine)
			}
			return nil, err
		}
		if last := b.rows[len(b.rows)-1]; totalsRow.Match(b.text[last.start:min(last.end, last.start+20)]) {
			totalLine = last.line
		} else if last.end > last.start {
			totalLine = 0
		}
		if b.from = from; o.info == nil && surveyed < enoughEvidenceBytes { // a pipe cannot be looked through again
			evidence, surveyed = slices.Clone(evidence), surveyed+len(b.text)
			b.observe(evidence)
		}
		b.evidence = evidence
		return b, nil
	}
}

var totalsRow = regexp.MustCompile(`(?i)^"?(grand total|totals?|sum):?"?[,;\t|]`)

func (b *Block) observe(evidence csvrow.Evidence) {
	b.eachRow(func(_ int, cells []csvrow.Cell) bool {
		evidence.Observe(cells)
		return true
	})
}

// rowSplitter finds a table's rows.
type rowSplitter struct {
	csvrow.Scanner
	// waited is how much text gave no row. Only another line feed can change that.
	waited   int
	dropping bool
}

func (s *rowSplitter) abandon() { s.waited, s.dropping = 0, true }

func (s *rowSplitter) next(text []byte, final bool) cut {
	if s.waited > 0 && !final && bytes.IndexByte(text[s.waited:], '\n') < 0 {
		s.waited = len(text)
		return cut{}
	}
	n := bytes.IndexByte(text, '\n') + 1
	if !s.dropping || n == 0 {
		n = s.Next(text, final)
	}
	if n == 0 {
		s.waited = len(text)
		return cut{}
	}
	end := n
	for end > 0 && (text[end-1] == '\n' || text[end-1] == '\r') {
		end--
	}
	s.waited, s.dropping = 0, false
	return cut{end: end, next: n}
}

// rowReader cuts text into blocks of whatever its splitter finds.
type rowReader struct {
	*opened
	splitter splitter
	storage  *storage // its text is read, and not yet in a block
	ended    error
	// dropping means that the next cut is the rest of a record that was too long.
	dropping bool
}

func takeStorage() *storage {
	s := spareStorage.Get().(*storage)
	s.text, s.rows = s.text[:0], s.rows[:0]
	return s
}

// next returns as soon as it has a record, so that a slow pipe is not kept waiting.
func (r *rowReader) next() (*Block, error) {
	for s := r.storage; ; {
		if r.ended == nil {
			s.text, r.ended = readMore(r.text, s.text, r.info != nil)
		}
		used := r.split(s)
		if len(s.rows) > 0 {
			r.storage = takeStorage()
			r.storage.text = append(r.storage.text, s.text[used:]...)
			return &Block{text: s.text[:used], rows: s.rows, storage: s}, nil
		}
		if r.ended != nil {
			return nil, r.ended
		}
		if used > 0 {
			s.text = append(s.text[:0], s.text[used:]...)
		}
	}
}

var tooLong = fmt.Sprintf("the record is longer than the limit of %d MB", lines.MaxBytes>>20)

// split adds the rows that the text has, and returns how much of it they use.
func (r *rowReader) split(s *storage) (at int) {
	for {
		rest := s.text[at:]
		c := r.splitter.next(rest, errors.Is(r.ended, io.EOF))
		unfinished := c.next == 0 && c.problem == ""
		if unfinished && len(rest) <= lines.MaxBytes+csvrow.MaxQuotedBytes {
			return at
		}
		if unfinished {
			r.splitter.abandon()
			c.end, c.next = len(rest), len(rest)
		}
		if c.end > lines.MaxBytes {
			c.end, c.problem = lines.MaxBytes, tooLong
		}
		if !r.dropping && (c.end > 0 || c.problem != "") {
			s.rows = append(s.rows, row{at, at + c.end, r.line, c.problem})
		}
		r.line += int64(bytes.Count(rest[:c.next], []byte("\n")))
		at, r.dropping = at+c.next, unfinished
	}
}

func cannotRead(name string, cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		return fmt.Errorf("cannot read %s: it is cut short, or is still being written (%w)", name, cause)
	}
	return fmt.Errorf("cannot read %s: %w", name, cause)
}
