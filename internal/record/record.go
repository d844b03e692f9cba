// Package record holds undecoded records, and Kafka's record batch format.
//
// weir reads and writes batches itself because a client's object per record costs more than the
// whole query: see BenchmarkUnpack. Tests compare both directions with franz-go.
package record

import (
	"encoding/binary"

	"github.com/weir/weir/internal/value"
)

// Headers that weir writes on result rows, as decimal milliseconds since 1970.
const (
	// TimeHeader is the row's event time.
	TimeHeader = "weir.time"
	// WatermarkHeader is the watermark that a forwarded record was already behind at its source.
	WatermarkHeader = "weir.watermark"
)

// NoTimestamp marks a record with no Kafka timestamp.
const NoTimestamp = -1

// Null is the span of a null key or value.
var Null = value.Span{Start: 1}

// Record locates one record in its List's Data.
type Record struct {
	Offset    int64 // the line number, in a file
	Timestamp int64
	Key       value.Span
	Value     value.Span
	Headers   value.Span // in Kafka's encoding, with the count; may be empty
}

// List is a run of records from one partition.
type List struct {
	Data    []byte
	Records []Record
}

// Source is undecoded input that fills a List. Unpacking is left to the worker threads.
type Source interface {
	Unpack(into *List) error
}

// Run is a Source that is already in memory. It never changes, so several readers can share it.
type Run interface {
	Source
	// Len is at least the number of records.
	Len() int
	// Cut splits the run so that the head has Len n.
	Cut(n int) (head, tail Run)
}

// Len implements Run.
func (l *List) Len() int { return len(l.Records) }

// Cut implements Run.
func (l *List) Cut(n int) (head, tail Run) {
	return &List{l.Data, l.Records[:n]}, &List{l.Data, l.Records[n:]}
}

// Unpack implements Source.
func (l *List) Unpack(into *List) error {
	for _, r := range l.Records {
		into.Add(r.Offset, r.Timestamp, l.Bytes(r.Key), l.Bytes(r.Value), l.Bytes(r.Headers))
	}
	return nil
}

// Reset empties the list and keeps its storage.
func (l *List) Reset() { l.Data, l.Records = l.Data[:0], l.Records[:0] }

// Bytes returns a span's bytes, or nil for Null.
func (l *List) Bytes(s value.Span) []byte {
	switch {
	case s == Null:
		return nil
	case l.Data == nil:
		return []byte{}
	}
	return l.Data[s.Start:s.End]
}

// Add copies a record into the list.
func (l *List) Add(offset, timestamp int64, key, val, headers []byte) {
	l.Records = append(l.Records, Record{offset, timestamp, l.keep(key), l.keep(val), l.keep(headers)})
}

func (l *List) keep(b []byte) value.Span {
	if b == nil {
		return Null
	}
	l.Data = append(l.Data, b...)
	return l.Since(len(l.Data) - len(b))
}

// Since is the span of what was appended to Data from start on.
func (l *List) Since(start int) value.Span {
	return value.Span{Start: uint32(start), End: uint32(len(l.Data))}
}

// Header returns the value of the last header called name.
func Header(headers []byte, name string) (found []byte) {
	for rest := skipCount(headers); len(rest) > 0; {
		var key, val []byte
		key, rest = cutBytes(rest)
		val, rest = cutBytes(rest)
		if string(key) == name {
			found = val
		}
	}
	return found
}

// AppendHeaders writes the headers of a result row: those of its source record, less weir's
// own, then the event time and, unless it is nil, the watermark.
func AppendHeaders(dst, source, eventTime, watermark []byte) []byte {
	if len(source) <= 1 && watermark == nil { // source has no more than a count
		return appendBytes(append(append(dst, 1<<1, byte(len(TimeHeader))<<1), TimeHeader...), eventTime)
	}
	count := int64(1)
	if watermark != nil {
		count++
	}
	eachForeign(source, func([]byte) { count++ })
	dst = binary.AppendVarint(dst, count)
	eachForeign(source, func(header []byte) { dst = append(dst, header...) })
	dst = appendBytes(appendBytes(dst, []byte(TimeHeader)), eventTime)
	if watermark != nil {
		dst = appendBytes(appendBytes(dst, []byte(WatermarkHeader)), watermark)
	}
	return dst
}

func eachForeign(headers []byte, visit func(header []byte)) {
	for rest := skipCount(headers); len(rest) > 0; {
		key, after := cutBytes(rest)
		if _, after = cutBytes(after); after == nil {
			return // copying a damaged header would spoil those written after it
		}
		if string(key) != TimeHeader && string(key) != WatermarkHeader {
			visit(rest[:len(rest)-len(after)])
		}
		rest = after
	}
}

func skipCount(headers []byte) []byte {
	if _, n := binary.Varint(headers); n > 0 {
		return headers[n:]
	}
	return nil
}

// cutBytes reads a length and that many bytes. After damage, rest is nil.
func cutBytes(b []byte) (field, rest []byte) {
	length, n := binary.Varint(b)
	switch {
	case n <= 0 || length > int64(len(b)-n):
		return nil, nil
	case length < 0:
		return nil, b[n:]
	}
	return b[n : n+int(length)], b[n+int(length):]
}

func appendBytes(dst, b []byte) []byte {
	if b == nil {
		return append(dst, 1) // -1
	}
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}
