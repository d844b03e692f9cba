package input

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/parquetrow"
	"github.com/weir/weir/internal/record"
)

// Block is a run of one file's records. A table's rows become JSON as they are unpacked, so
// that the threads share that work.
type Block struct {
	from  *origin
	first int64 // offset

	// It is lines, or rows of text, or the rows of a batch from start up to end.
	lines      *lines.Block
	text       []byte
	rows       []row
	storage    *storage
	batch      *parquetrow.Batch
	start, end int

	additions *additions // may be nil
	encoder   *csvrow.Encoder
	// evidence is what a pipe had shown of its decimal marks when the block was read.
	evidence csvrow.Evidence
}

// origin is what the blocks of one reading of a file share.
type origin struct {
	*file
	before  int64 // the offset before its first record
	table   *csvrow.Table
	parquet *parquetrow.File
	// timed means that it has a TimeColumn. Of text, that is known from the first block on.
	timed bool
}

type row struct {
	start, end int
	line       int64
	problem    string
}

type storage struct {
	text []byte
	rows []row
}

const blockBytes = 128 << 10

var (
	spareStorage  = sync.Pool{New: func() any { return &storage{text: make([]byte, 0, blockBytes)} }}
	spareScanners = sync.Pool{New: func() any { return new(csvrow.Scanner) }}
)

// Recycle lets a later block have this one's memory. Neither it nor a cut of it may be used again.
func (b *Block) Recycle() {
	if b.lines != nil {
		b.lines.Recycle()
	} else if b.storage != nil && cap(b.storage.text) <= 2*blockBytes {
		spareStorage.Put(b.storage)
		b.storage = nil
	}
}

// File is the name of the file.
func (b *Block) File() string { return b.from.name }

// Len implements record.Run.
func (b *Block) Len() int {
	if b.lines != nil {
		return b.lines.Len()
	} else if b.batch != nil {
		return b.end - b.start
	}
	return len(b.rows)
}

// Cut implements record.Run.
func (b *Block) Cut(n int) (head, tail record.Run) {
	front, back := *b, *b
	front.storage, back.storage, back.first = nil, nil, b.first+int64(n)
	if b.batch != nil {
		front.end, back.start = b.start+n, b.start+n
	} else if b.lines == nil {
		front.rows, back.rows = b.rows[:n], b.rows[n:]
	} else {
		head, tail = b.lines.Cut(n)
		front.lines, back.lines = head.(*lines.Block), tail.(*lines.Block)
	}
	return &front, &back
}

// Unpack implements record.Source. A row that cannot be read becomes an empty record, which no
// decoder takes, and Locate then says why.
func (b *Block) Unpack(into *record.List) (err error) {
	first := len(into.Records)
	switch {
	case b.lines != nil:
		err = b.lines.Unpack(into)
	case b.batch != nil:
		b.unpackBatch(into)
	default:
		b.unpackRows(into)
	}
	if b.additions != nil {
		b.additions.apply(into, first)
	}
	return err
}

func (b *Block) unpackRows(into *record.List) {
	scanner := b.scanner()
	defer spareScanners.Put(scanner)
	for i, r := range b.rows {
		start := len(into.Data)
		if r.problem == "" && b.from.table == nil {
			into.Data = append(into.Data, b.text[r.start:r.end]...)
		} else if r.problem == "" {
			if cells, err := scanner.Split(b.text[r.start:r.end]); cells != nil {
				into.Data, _ = b.encoder.Append(into.Data, cells)
			} else if err == nil {
				continue
			}
		}
		into.Records = append(into.Records, record.Record{Offset: b.first + int64(i), Timestamp: record.NoTimestamp, Key: record.Null, Value: into.Since(start)})
	}
}

func (b *Block) scanner() *csvrow.Scanner {
	s := spareScanners.Get().(*csvrow.Scanner)
	s.Table = b.from.table
	return s
}

// eachRow visits the rows of a table that have the right number of cells, until visit returns false.
func (b *Block) eachRow(visit func(i int, cells []csvrow.Cell) bool) {
	scanner := b.scanner()
	defer spareScanners.Put(scanner)
	for i, r := range b.rows {
		if cells, _ := scanner.Split(b.text[r.start:r.end]); cells != nil && r.problem == "" && !visit(i, cells) {
			return
		}
	}
}

// Place is where a record is in its file.
type Place struct {
	File string
	Line int64
	// IsRow means that the file has no lines, so Line counts its rows.
	IsRow bool
	// Text is the record as it was written, or nil if Unpack gave just that.
	Text []byte
	// Problem is why the record is malformed, in the terms of the file.
	Problem string
}

func (p Place) String() string {
	if p.IsRow {
		return fmt.Sprintf("row %d of %s", p.Line, p.File)
	}
	return fmt.Sprintf("line %d of %s", p.Line, p.File)
}

// Locate finds a record. If it is malformed, complaint is what the decoder said of it.
func (b *Block) Locate(offset int64, complaint string) Place {
	if complaint = b.additions.explain(complaint); b.batch != nil {
		return b.locateRow(offset, complaint)
	}
	place := Place{File: b.from.name, Line: offset - b.from.before, Problem: complaint}
	if strings.HasSuffix(complaint, "not UTF-8 text") {
		place.Problem += "; " + csvrow.EncodingAdvice
	}
	if b.lines != nil {
		if b.additions != nil && len(b.additions.members) > 0 {
			_, rest := b.lines.Cut(int(offset - b.first))
			line, _, _ := bytes.Cut(rest.(*lines.Block).Text(), []byte("\n"))
			place.Text = bytes.TrimRight(line, "\r")
		}
		return place
	}
	r := b.rows[offset-b.first]
	if place.Line, place.Text = r.line, b.text[r.start:r.end]; r.problem != "" {
		place.Problem = r.problem
	} else if b.from.table != nil && b.encoder != nil && complaint != "" {
		scanner := b.scanner()
		defer spareScanners.Put(scanner)
		cells, err := scanner.Split(place.Text)
		if err != nil {
			place.Problem = err.Error()
			return place
		}
		for _, doubt := range b.encoder.Doubts(cells) {
			if strings.Contains(complaint, doubt.Written) {
				place.Problem = doubt.Advice
				break
			}
		}
	}
	return place
}

// Fault says why an unpacked record is not fit to keep as it is, or returns nothing. It is for
// those who copy records without decoding them.
func (b *Block) Fault(offset int64, unpacked []byte) string {
	switch {
	case b.lines != nil:
	case len(unpacked) == 0:
		return b.Locate(offset, "it is empty").Problem
	case b.Spaced():
	case !utf8.Valid(unpacked):
		return b.Locate(offset, "it is not UTF-8 text").Problem
	case b.batch == nil && bytes.Contains(unpacked, []byte(`?"`)):
		if problem := b.Locate(offset, string(unpacked)).Problem; problem != string(unpacked) {
			return problem
		}
	}
	return ""
}

// Spaced reports whether its records may be spread over lines.
func (b *Block) Spaced() bool { return b.lines == nil && !b.from.isTable() }

func (o *origin) isTable() bool { return o.table != nil || o.parquet != nil }
