// Package render prints results as JSON lines, CSV or a table.
//
// Encoding a row is separate from printing it, so that worker threads can do it.
package render

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Format is a way of printing rows.
type Format string

// The formats.
const (
	JSON  Format = "json"
	CSV   Format = "csv"
	Table Format = "table"
	// Stored is not for printing: it is each value in turn, as Column.AppendStored writes it.
	Stored Format = "stored"
)

// Encoder writes one row, with no line ending. Each thread needs its own.
type Encoder interface {
	Append(dst []byte, columns []*value.Column, row int) []byte
}

// NewEncoder returns an encoder of rows with these column names.
func (f Format) NewEncoder(names []string) Encoder {
	switch f {
	case CSV:
		return csvEncoder{}
	case Table:
		return cellEncoder{}
	case Stored:
		return storedEncoder{}
	}
	return jsonrow.NewEncoder(names)
}

type storedEncoder struct{}

func (storedEncoder) Append(dst []byte, columns []*value.Column, row int) []byte {
	for _, c := range columns {
		dst = c.AppendStored(dst, row)
	}
	return dst
}

type csvEncoder struct{}

func (csvEncoder) Append(dst []byte, columns []*value.Column, row int) []byte {
	for i, c := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case c.Null[row]:
		case c.Type == value.JSON && c.Text(row)[0] == '"':
			var scratch []byte
			dst = appendCSVText(dst, jsonrow.Unquote(c.Text(row), &scratch))
		case c.Type == value.JSON && c.Text(row)[0] == '-': // a number, not a formula
			dst = append(dst, c.Text(row)...)
		case c.Type.Textual():
			dst = appendCSVText(dst, c.Text(row))
		default:
			dst = c.AppendText(dst, row)
		}
	}
	return dst
}

// appendCSVText quotes the empty string, to tell it from NULL, and puts an apostrophe before text
// that a spreadsheet would run as a formula.
func appendCSVText(dst, text []byte) []byte {
	if len(text) > 0 && strings.IndexByte("=+-@\t\r", text[0]) >= 0 {
		text = append([]byte{'\''}, text...)
	}
	if len(text) > 0 && !bytes.ContainsAny(text, ",;\t\"\r\n") {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

// cellEncoder separates a table's cells with tabs, for the printer to align.
type cellEncoder struct{}

func (cellEncoder) Append(dst []byte, columns []*value.Column, row int) []byte {
	for i, c := range columns {
		if i > 0 {
			dst = append(dst, '\t')
		}
		switch {
		case c.Null[row]:
			dst = append(dst, "NULL"...)
		case c.Type.Textual():
			dst = AppendSafe(dst, c.Text(row))
		default:
			dst = c.AppendText(dst, row)
		}
	}
	return dst
}

// AppendSafe escapes whatever a terminal would act on instead of showing.
func AppendSafe(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(string(text[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

// Safe is AppendSafe for a message, whose line breaks it keeps.
func Safe(message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = string(AppendSafe(nil, []byte(line)))
	}
	return strings.Join(lines, "\n")
}
