package pipeline

import (
	"unicode/utf8"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// hiddenColumn is a column that is filled from the records' envelopes.
type hiddenColumn struct {
	read    sql.Read
	column  value.Column
	headers *jsonrow.Converter
	text    []byte
}

// fillHidden sets the hidden columns of the rows in play, and sets aside those that do not convert.
func (w *worker) fillHidden() {
	for _, h := range w.hidden {
		c, kept := &h.column, w.rows[:0]
		c.Reset(h.read.Type, len(w.list.Records))
		for _, row := range w.rows {
			var err error
			switch r := &w.list.Records[row]; h.read.Hidden {
			case sql.HiddenTime:
				c.SetInt(int(row), w.times[row])
			case sql.HiddenPartition:
				c.SetInt(int(row), int64(w.piece.Partition))
			case sql.HiddenOffset:
				c.SetInt(int(row), r.Offset)
			case sql.HiddenPosition: // 5 bits, 15 and 43
				c.SetInt(int(row), int64(w.piece.Source)<<58|int64(w.piece.Partition)<<43+r.Offset)
			case sql.HiddenRawKey:
				c.SetText(int(row), w.list.Bytes(r.Key))
				c.Null[row] = r.Key == record.Null
			case sql.HiddenRawHeaders:
				c.SetText(int(row), w.list.Bytes(r.Headers))
			case sql.HiddenTimestamp:
				c.Ints[row], c.Null[row] = r.Timestamp, r.Timestamp < 0 || r.Timestamp > value.MaxTime
			case sql.HiddenKey:
				if w.keys != nil {
					err = w.keys.fill(c, int(row))
				} else if c.Null[row] = r.Key == record.Null; !c.Null[row] {
					err = c.Parse(int(row), w.list.Bytes(r.Key), nil)
				}
			case sql.HiddenHeaders:
				err = h.setHeaders(int(row), w.list.Bytes(r.Headers))
			}
			if err != nil {
				w.reject(int(row), Malformed, "column "+h.read.Name+": "+err.Error())
			} else {
				kept = append(kept, row)
			}
		}
		w.rows = kept
	}
}

// setHeaders gives NULL for a header that is not text, so that a binary one does not spoil the others.
func (h *hiddenColumn) setHeaders(row int, headers []byte) error {
	if h.headers == nil {
		h.headers = jsonrow.NewConverter(h.read.Type, value.TimeReader{})
	}
	h.text = append(h.text[:0], '{')
	record.EachHeader(headers, func(name, content []byte) {
		if !utf8.Valid(name) {
			return
		}
		h.text = append(value.AppendQuoted(h.text, name), ':')
		if content == nil || !utf8.Valid(content) {
			h.text = append(h.text, "null,"...)
		} else {
			h.text = append(value.AppendQuoted(h.text, content), ',')
		}
	})
	h.text = jsonrow.Close(h.text, '}')
	return h.headers.Convert(h.text, &h.column, row)
}
