package engine

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// complete lists what a SHOW asks of the brokers.
func (r *run) complete(ctx context.Context, a sql.Answer) (sql.Answer, error) {
	if a.Subject == "" {
		return a, nil
	}
	if len(r.Brokers) == 0 {
		return a, invalidf("SHOW %s needs --brokers", a.Subject)
	}
	if err := r.connect(ctx); err != nil {
		return a, err
	}
	names, err := r.client.TopicNames(ctx)
	a.Columns = []string{"name"}
	for _, name := range names {
		if query, is := strings.CutPrefix(name, r.name(changelogKind, "")); is && a.Subject == sql.Queries {
			a.Rows = append(a.Rows, []string{query})
		} else if !r.internal(name) && a.Subject == sql.Topics {
			a.Rows = append(a.Rows, []string{name})
		}
	}
	return a, err
}

// internal reports whether a topic is Kafka's own, or this cluster's.
func (r *run) internal(topic string) bool {
	return strings.HasPrefix(topic, "__") || topic == r.name(catalogKind, "") || topic == r.name(scaleKind, "") ||
		slices.ContainsFunc([]string{changelogKind, progressKind, deadLetterKind, shuffleKind}, func(kind string) bool { return strings.HasPrefix(topic, r.name(kind, "")) })
}

func encodeRows(a sql.Answer, format render.Format) (rows [][]byte) {
	encoder, columns := format.NewEncoder(a.Columns), make([]*value.Column, len(a.Columns))
	for _, row := range a.Rows {
		for i, text := range row {
			columns[i] = new(value.Column)
			columns[i].Reset(value.String, 1)
			columns[i].SetText(0, []byte(text))
		}
		rows = append(rows, encoder.Append(nil, columns, 0))
	}
	return rows
}

func (r *run) printAnswers(ctx context.Context, answers []sql.Answer) error {
	for _, a := range answers {
		a, err := r.complete(ctx, a)
		if err != nil {
			return err
		}
		var fields []value.Field
		for _, name := range a.Columns {
			fields = append(fields, value.Field{Name: name, Type: value.String})
		}
		result := r.printer.NewResult(fields)
		for _, row := range encodeRows(a, render.Format(r.Format)) {
			result.Add(row)
		}
		if a.Text == "" && len(a.Rows) == 0 {
			r.notice("there are none to show")
		} else if a.Text == "" {
			err = result.Flush()
		} else {
			_, err = io.WriteString(r.Output, render.Safe(a.Text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func documentOf(a sql.Answer) api.Answer {
	document := api.Answer{Text: a.Text}
	for _, name := range a.Columns {
		document.Columns = append(document.Columns, api.Column{Name: name, Type: value.String.String()})
	}
	for _, row := range encodeRows(a, render.JSON) {
		document.Rows = append(document.Rows, row)
	}
	return document
}
