package parquetrow

import (
	"encoding/binary"
	"io"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

const (
	// rowGroupBytes of encoded rows make a row group, which stays in memory, compressed, until it is whole.
	rowGroupBytes = 32 << 20
	// pendingBytes of them are gathered before they are handed to the library.
	pendingBytes = 128 << 10
)

// Writer writes Parquet files, one after another, in the plain encoding that every reader knows, compressed with Zstandard.
type Writer struct {
	layout  *Layout
	file    *parquet.GenericWriter[any]
	pending [][]parquet.Value // by leaf
	grouped int
}

// NewWriter returns a writer that has yet to Begin.
func (l *Layout) NewWriter() *Writer {
	file := parquet.NewGenericWriter[any](io.Discard, l.schema,
		parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest}), parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1),
		parquet.PageBufferSize(min(max(rowGroupBytes/len(l.kinds), 4<<10), 256<<10)), parquet.DataPageStatistics(false))
	return &Writer{layout: l, file: file, pending: make([][]parquet.Value, len(l.kinds))}
}

// Begin starts a file, and abandons any that has not ended.
func (w *Writer) Begin(to io.Writer) {
	w.file.Reset(to)
	if w.grouped = 0; len(w.layout.numbers) > 0 {
		w.file.SetKeyValueMetadata(numbersKey, strings.Join(w.layout.numbers, ","))
	}
}

// Write takes whole rows, as an Encoder of the same layout gave them.
func (w *Writer) Write(rows []byte) error {
	for left := len(rows); len(rows) > 0; {
		head, n := binary.Uvarint(rows)
		leaf, repetition, definition := int(head/2), int(rows[n]), int(rows[n+1])
		if leaf == 0 && repetition == 0 && left-len(rows) >= pendingBytes { // a row starts here
			if err := w.hand(); err != nil {
				return err
			}
			left = len(rows)
		}
		var v parquet.Value
		size := 0
		if rows = rows[n+2:]; head%2 == 1 {
			v, size = encodedValue(w.layout.kinds[leaf], rows)
		}
		rows, w.grouped = rows[size:], w.grouped+n+2+size
		w.pending[leaf] = append(w.pending[leaf], v.Level(repetition, definition, leaf))
	}
	return w.hand()
}

func encodedValue(kind parquet.Kind, encoded []byte) (v parquet.Value, size int) {
	switch kind {
	case parquet.Boolean:
		return parquet.BooleanValue(encoded[0] != 0), 1
	case parquet.Int32:
		return parquet.Int32Value(int32(binary.LittleEndian.Uint64(encoded))), 8
	case parquet.Int64:
		return parquet.Int64Value(int64(binary.LittleEndian.Uint64(encoded))), 8
	case parquet.Double:
		return parquet.DoubleValue(math.Float64frombits(binary.LittleEndian.Uint64(encoded))), 8
	case parquet.FixedLenByteArray:
		return parquet.FixedLenByteArrayValue(encoded[:wideDecimalBytes]), wideDecimalBytes
	}
	length, n := binary.Uvarint(encoded)
	return parquet.ByteArrayValue(encoded[n : n+int(length)]), n + int(length)
}

// hand empties pending even if it fails.
func (w *Writer) hand() (err error) {
	for leaf, column := range w.file.ColumnWriters() {
		if err == nil && len(w.pending[leaf]) > 0 {
			_, err = column.WriteRowValues(w.pending[leaf])
		}
		w.pending[leaf] = w.pending[leaf][:0]
	}
	if err != nil || w.grouped < rowGroupBytes {
		return err
	}
	w.grouped = 0
	return w.file.Flush()
}

// End writes the rest of the file.
func (w *Writer) End() error { return w.file.Close() }
