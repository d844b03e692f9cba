package archive

import (
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/parquetrow"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// Format is how a stream's rows are encoded, and then made into files.
type Format struct {
	stream *sql.Stream
	names  []string
	// timed means that the stream has the event time among its own columns.
	timed  bool
	layout *parquetrow.Layout // nil for JSON lines
}

// NewFormat takes a stream that has a folder and columns.
func NewFormat(s *sql.Stream) (f *Format, err error) {
	f, columns := &Format{stream: s}, slices.Clone(s.Columns)
	at := slices.IndexFunc(columns, func(c value.Field) bool { return strings.EqualFold(c.Name, sql.TimeColumn) })
	if f.timed = at >= 0; f.timed {
		columns[at].Name = sql.TimeColumn
	} else {
		columns = append(columns, value.Field{Name: sql.TimeColumn, Type: value.Timestamp})
	}
	for _, c := range columns {
		f.names = append(f.names, c.Name)
	}
	if s.Options.File.Format == "parquet" {
		f.layout, err = parquetrow.NewLayout(columns)
	}
	return f, err
}

func (f *Format) extension() string {
	if f.layout != nil {
		return ".parquet"
	}
	return ".jsonl"
}

// NewEncoder is pipeline.Config.NewFileEncoder.
func (f *Format) NewEncoder() pipeline.FileEncoder {
	e := &encoder{timed: f.timed}
	if f.layout != nil {
		e.parquet = f.layout.NewEncoder()
	} else {
		e.json = jsonrow.NewEncoder(f.names)
	}
	return e
}

type encoder struct {
	json    *jsonrow.Encoder
	parquet *parquetrow.Encoder
	timed   bool
	times   value.Column
	columns []*value.Column
}

func (e *encoder) Append(dst []byte, columns []*value.Column, row int, time int64) ([]byte, error) {
	if !e.timed {
		if row >= len(e.times.Null) {
			e.times.Reset(value.Timestamp, 2*row+1)
		}
		e.times.SetInt(row, time)
		e.columns = append(append(e.columns[:0], columns...), &e.times)
		columns = e.columns
	}
	if e.parquet != nil {
		return e.parquet.Append(dst, columns, row)
	}
	return append(e.json.Append(dst, columns, row), '\n'), nil
}

// fileWriter makes files of encoded rows, one after another.
type fileWriter interface {
	Begin(to io.Writer)
	Write(rows []byte) error
	End() error
}

func (f *Format) newWriter() fileWriter {
	if f.layout != nil {
		return f.layout.NewWriter()
	}
	return new(linesWriter)
}

type linesWriter struct{ to io.Writer }

func (w *linesWriter) Begin(to io.Writer) { w.to = to }
func (*linesWriter) End() error           { return nil }

func (w *linesWriter) Write(rows []byte) error {
	_, err := w.to.Write(rows)
	return err
}
