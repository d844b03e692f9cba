package engine

import (
	"context"
	"fmt"
	"io"

	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// answer prints what a script's SHOW, DESCRIBE and EXPLAIN statements ask for.
func (r *run) answer(ctx context.Context, script *sql.Script) error {
	for _, a := range script.Answers {
		if err := r.list(ctx, script, &a); err != nil {
			return err
		}
		var err error
		if len(a.Columns) == 0 {
			_, err = io.WriteString(r.Output, render.Safe(a.Text))
		} else {
			err = r.printTable(a.Columns, a.Rows)
		}
		if err != nil {
			return fmt.Errorf("cannot print results: %w", err)
		}
	}
	return nil
}

// list fills in an answer that the compiler cannot give.
func (r *run) list(ctx context.Context, script *sql.Script, a *sql.Answer) (err error) {
	var names []string
	switch {
	case a.Subject == "":
		return nil
	case a.Subject == sql.Queries:
		for _, q := range script.Queries {
			names = append(names, q.Name)
		}
	case len(r.Brokers) == 0:
		return invalidf("SHOW TOPICS needs --brokers")
	default:
		if err = r.connect(ctx); err == nil {
			names, err = r.client.TopicNames(ctx)
		}
	}
	a.Columns = []string{"name"}
	for _, name := range names {
		a.Rows = append(a.Rows, []string{name})
	}
	return err
}

func (r *run) printTable(names []string, rows [][]string) error {
	fields, columns := make([]value.Field, len(names)), make([]*value.Column, len(names))
	for i, name := range names {
		fields[i], columns[i] = value.Field{Name: name, Type: value.String}, new(value.Column)
	}
	result, encoder := r.printer.NewResult(fields), render.Format(r.Format).NewEncoder(names)
	for _, row := range rows {
		for i, c := range columns {
			c.Reset(value.String, 1)
			c.SetText(0, []byte(row[i]))
		}
		result.Add(encoder.Append(nil, columns, 0))
	}
	return result.Flush()
}
