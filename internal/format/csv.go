package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// cellReader splits a record that is one row of CSV.
type cellReader struct {
	delimiter byte
	cells     []csvrow.Cell
	unquoted  []byte
}

func (r *cellReader) split(record []byte) (err error) {
	r.cells, err = csvrow.SplitRecord(r.cells[:0], bytes.TrimPrefix(record, []byte("\ufeff")), cmp.Or(r.delimiter, ','))
	return err
}

// text is nil for a cell that is NULL, and valid until the next call.
func (r *cellReader) text(i int) []byte {
	cell := r.cells[i]
	switch {
	case len(cell.Text) == 0 && !cell.Quoted:
		return nil
	case !cell.Quoted || bytes.IndexByte(cell.Text, '"') < 0:
		return cell.Text
	}
	r.unquoted = r.unquoted[:0]
	for at := 0; at < len(cell.Text); at++ {
		if r.unquoted = append(r.unquoted, cell.Text[at]); cell.Text[at] == '"' {
			at++
		}
	}
	return r.unquoted
}

// csvDecoder takes cells by position, and hands the wanted ones to the JSON decoder.
type csvDecoder struct {
	cellReader
	width   int
	decimal byte
	wanted  []wantedCell
	json    *jsonrow.Decoder
	object  []byte
}

type wantedCell struct {
	value.Field
	place int
	lead  []byte
}

func newCSVDecoder(spec Spec, wanted Wanted, json *jsonrow.Decoder) *csvDecoder {
	d := &csvDecoder{cellReader: cellReader{delimiter: spec.Delimiter}, width: len(wanted.Declared), decimal: spec.Decimal, json: json}
	for i, f := range wanted.Declared {
		if slices.ContainsFunc(wanted.Parts, func(p jsonrow.Part) bool { return p.Path[0].Name == f.Name }) {
			d.wanted = append(d.wanted, wantedCell{f, i, append(jsonrow.AppendString(nil, []byte(f.Name)), ':')})
		}
	}
	return d
}

func (d *csvDecoder) Decode(record []byte, row int) error {
	if err := d.split(record); err != nil {
		return err
	} else if len(d.cells) != d.width {
		return fmt.Errorf("the stream has %d columns, but the number of cells in the record is %d", d.width, len(d.cells))
	}
	d.object = append(d.object[:0], '{')
	for i := range d.wanted {
		c := &d.wanted[i]
		d.object = append(d.object, c.lead...)
		if err := d.appendCell(c.Type, d.text(c.place)); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
		d.object = append(d.object, ',')
	}
	d.object = jsonrow.Close(d.object, '}')
	return d.json.Decode(d.object, row)
}

func (d *csvDecoder) appendCell(t value.Type, text []byte) error {
	switch start := len(d.object); {
	case text == nil, len(text) == 0 && t != value.String:
		d.object = append(d.object, "null"...)
	case !utf8.Valid(text):
		return value.ErrNotUTF8
	case t.Nested() && jsonrow.Valid(text):
		d.object = append(d.object, text...)
	case t.Numeric() && d.decimal == ',':
		if bytes.IndexByte(text, '.') >= 0 {
			return errors.New("it has a point, but the stream has decimal = ','")
		}
		d.object = jsonrow.AppendString(d.object, text)
		replaceByte(d.object[start:], ',', '.')
	default:
		d.object = jsonrow.AppendString(d.object, text)
	}
	return nil
}

func replaceByte(text []byte, old, with byte) {
	if at := bytes.IndexByte(text, old); at >= 0 {
		text[at] = with
	}
}

// csvEncoder writes NULL as an empty cell, and the empty string as "".
type csvEncoder struct {
	delimiter, decimal byte
	text               []byte
}

func (e *csvEncoder) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	for i, c := range columns {
		if i > 0 {
			dst = append(dst, e.delimiter)
		}
		if isNull(c, row) {
			continue
		}
		if e.text = c.AppendText(e.text[:0], row); e.decimal == ',' && c.Type.Numeric() {
			replaceByte(e.text, '.', ',')
		}
		if !e.needsQuotes(e.text) {
			dst = append(dst, e.text...)
			continue
		}
		dst = append(dst, '"')
		for _, b := range e.text {
			if dst = append(dst, b); b == '"' {
				dst = append(dst, b)
			}
		}
		dst = append(dst, '"')
	}
	return dst, nil
}

func (e *csvEncoder) needsQuotes(text []byte) bool {
	if len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' ' {
		return true
	}
	for _, b := range text {
		if b < ' ' || b == '"' || b == e.delimiter {
			return true
		}
	}
	return false
}
