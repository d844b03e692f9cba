package input

import (
	"bytes"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/record"
)

// Block is a run of one file's records. A table's rows become JSON as they are unpacked, so
// that the threads share that work.
type Block struct {
	from  *origin
	first int64 // offset

	// It is either lines, or rows of text.
	lines   *lines.Block
	text    []byte
	rows    []row
	storage *storage

	encoder *csvrow.Encoder
	// evidence is what a pipe had shown of its decimal marks when the block was read.
	evidence csvrow.Evidence
}

// origin is what the blocks of one reading of a file share.
type origin struct {
	*file
	before int64 // the offset before its first record
	table  *csvrow.Table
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
	}
	return len(b.rows)
}

// Cut implements record.Run.
func (b *Block) Cut(n int) (head, tail record.Run) {
	front, back := *b, *b
	front.storage, back.storage, back.first = nil, nil, b.first+int64(n)
	if b.lines == nil {
		front.rows, back.rows = b.rows[:n], b.rows[n:]
	} else {
		head, tail = b.lines.Cut(n)
		front.lines, back.lines = head.(*lines.Block), tail.(*lines.Block)
	}
	return &front, &back
}

// Unpack implements record.Source. A row that cannot be read becomes an empty record, which no
// decoder takes, and Locate then says why.
func (b *Block) Unpack(into *record.List) error {
	if b.lines != nil {
		return b.lines.Unpack(into)
	}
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
	return nil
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
	// Text is the record as it was written, or nil if Unpack gave just that.
	Text []byte
	// Problem is why the record is malformed, in the terms of the file.
	Problem string
}

// Locate finds a record. If it is malformed, complaint is what the decoder said of it.
func (b *Block) Locate(offset int64, complaint string) Place {
	place := Place{File: b.from.name, Line: offset - b.from.before, Problem: complaint}
	if strings.HasSuffix(complaint, "not UTF-8 text") {
		place.Problem += "; " + csvrow.EncodingAdvice
	}
	if b.lines != nil {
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
	case b.from.table == nil:
	case !utf8.Valid(unpacked):
		return b.Locate(offset, "it is not UTF-8 text").Problem
	case bytes.Contains(unpacked, []byte(`?"`)):
		if problem := b.Locate(offset, string(unpacked)).Problem; problem != string(unpacked) {
			return problem
		}
	}
	return ""
}

// Spaced reports whether its records may be spread over lines.
func (b *Block) Spaced() bool { return b.lines == nil && b.from.table == nil }
