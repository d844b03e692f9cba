package lines

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
)

// MaxBytes limits a record. Of a longer line only the start is kept, still longer than the limit.
const MaxBytes = 16 << 20

const blockBytes = 128 << 10

// Block is whole lines, each ending in a line feed.
type Block struct {
	text  []byte
	first int64 // line number
	count int
	// storage is set if the block has a buffer to itself.
	storage *[blockBytes]byte
}

var spareStorage = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// Recycle lets a later block have this one's memory. Neither it nor a cut of it may be used again.
func (b *Block) Recycle() {
	if b.storage != nil {
		spareStorage.Put(b.storage)
		b.storage = nil
	}
}

// Len counts the lines, blank ones too.
func (b *Block) Len() int { return b.count }

// Text is the lines as they were read.
func (b *Block) Text() []byte { return b.text }

// Cut splits a block after n lines.
func (b *Block) Cut(n int) (head, tail record.Run) {
	at := 0
	for range n {
		at += bytes.IndexByte(b.text[at:], '\n') + 1
	}
	return &Block{text: b.text[:at], first: b.first, count: n}, &Block{text: b.text[at:], first: b.first + int64(n), count: b.count - n}
}

// Unpack makes a record of each line that is not blank, with its number as the offset.
func (b *Block) Unpack(into *record.List) error {
	at := len(into.Data)
	into.Data = append(into.Data, b.text...)
	data, records := into.Data, into.Records
	for line := b.first; at < len(data); line++ {
		next := at + bytes.IndexByte(data[at:], '\n') + 1
		end := next - 1
		if end > at && data[end-1] == '\r' {
			end--
		}
		if end > at && (data[at] > ' ' || len(bytes.Trim(data[at:end], " \t\r\x1a")) > 0) {
			records = append(records, record.Record{
				Offset: line, Timestamp: record.NoTimestamp, Key: record.Null, Value: value.Span{Start: uint32(at), End: uint32(end)},
			})
		}
		at = next
	}
	into.Records = records
	return nil
}

// Reader cuts text into blocks.
type Reader struct {
	text   io.Reader
	buffer []byte // read, and not yet in a block
	// storage is where buffer starts, unless a long line has outgrown it.
	storage *[blockBytes]byte
	lines   int64
	err     error
}

// NewReader reads UTF-8 text, such as Text returns. Its lines are numbered from the one after before.
func NewReader(text io.Reader, before int64) *Reader { return &Reader{text: text, lines: before} }

// Next returns as soon as it has whole lines, so that a slow pipe is not kept waiting.
// After the last block it returns io.EOF.
func (r *Reader) Next() (*Block, error) {
	for r.err == nil {
		if len(r.buffer) == cap(r.buffer) {
			r.buffer, r.storage = slices.Grow(r.buffer, max(blockBytes, len(r.buffer))), nil
		}
		old := len(r.buffer)
		var n int
		n, r.err = r.text.Read(r.buffer[old:cap(r.buffer)])
		r.buffer = r.buffer[:old+n]
		if last := bytes.LastIndexByte(r.buffer[old:], '\n'); last >= 0 {
			return r.cut(old + last + 1), nil
		}
		r.buffer = r.buffer[:min(len(r.buffer), MaxBytes+2)]
	}
	if len(r.buffer) == 0 || !errors.Is(r.err, io.EOF) {
		return nil, r.err
	}
	r.buffer = append(r.buffer, '\n')
	return r.cut(len(r.buffer)), nil
}

func (r *Reader) cut(end int) *Block {
	b := &Block{text: r.buffer[:end:end], first: r.lines + 1, storage: r.storage}
	b.count = bytes.Count(b.text, []byte("\n"))
	r.storage = spareStorage.Get().(*[blockBytes]byte)
	r.buffer, r.lines = append(r.storage[:0], r.buffer[end:]...), r.lines+int64(b.count)
	return b
}
