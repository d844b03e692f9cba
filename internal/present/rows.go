package present

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/value"
)

// rows prints JSON objects as weir run prints its rows.
type rows struct {
	format  render.Format
	columns []api.Column
	result  *render.Result
	encoder render.Encoder
	cell    value.Column
}

func newRows(to io.Writer, format render.Format, columns []api.Column) *rows {
	fields := make([]value.Field, len(columns))
	for i, c := range columns {
		fields[i] = value.Field{Name: c.Name, Type: value.String}
		if name, _, _ := strings.Cut(c.Type, "("); slices.Contains([]string{"BIGINT", "DOUBLE", "NUMBER", "DECIMAL"}, name) {
			fields[i].Type = value.Double // only its alignment depends on this
		}
	}
	return &rows{format: format, columns: columns, result: render.NewPrinter(to, format).NewResult(fields), encoder: format.NewEncoder(nil)}
}

// add takes a row. Only a table shows the remark.
func (r *rows) add(row json.RawMessage, remark string) error {
	if r.format == render.JSON {
		line, err := marshal(row)
		if err == nil {
			r.result.Add(line)
		}
		return err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(row, &fields); err != nil || len(r.columns) == 0 {
		return fmt.Errorf("the server sent a row that does not fit its columns: %.100s", row)
	}
	cells := make([]any, len(r.columns))
	for i, c := range r.columns {
		cells[i] = decodeCell(fields[c.Name])
	}
	r.addCells(remark, cells...)
	return nil
}

// decodeCell gives nil, a string, or a json.Number that keeps the digits it came with.
func decodeCell(raw json.RawMessage) any {
	var text string
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return nil
	case raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9':
		return json.Number(raw)
	case json.Unmarshal(raw, &text) == nil:
		return text
	}
	return string(raw)
}

// addCells takes a row of a table or of CSV. A string is text, nil is NULL, and anything else is a number.
func (r *rows) addCells(remark string, cells ...any) {
	separator, null := ",", ""
	if r.format == render.Table {
		separator, null = "\t", "NULL"
	}
	var line []byte
	for i, cell := range cells {
		if i > 0 {
			line = append(line, separator...)
		}
		switch cell := cell.(type) {
		case nil:
			line = append(line, null...)
		case string:
			r.cell.Reset(value.String, 1)
			r.cell.SetText(0, []byte(cell))
			line = r.encoder.Append(line, []*value.Column{&r.cell}, 0)
		default:
			line = fmt.Append(line, cell)
		}
	}
	if remark != "" && r.format == render.Table {
		line = append(append(line, '\t'), remark...)
	}
	r.result.Add(line)
}

func (r *rows) flush() error { return r.result.Flush() }

// named makes columns of names. Those that end in # hold numbers.
func named(names ...string) []api.Column {
	columns := make([]api.Column, len(names))
	for i, name := range names {
		if columns[i].Name = strings.TrimSuffix(name, "#"); columns[i].Name != name {
			columns[i].Type = "BIGINT"
		}
	}
	return columns
}

// table lays out cells as part of a longer text.
func table(columns []api.Column, cells [][]any, indent string) string {
	var text strings.Builder
	r := newRows(&text, render.Table, columns)
	for _, row := range cells {
		r.addCells("", row...)
	}
	_ = r.flush() // a strings.Builder does not fail
	return indented(text.String(), indent)
}
