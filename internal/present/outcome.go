package present

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/render"
)

// Outcome prints what a script or a control did, and the answers to its questions.
func (o Output) Outcome(outcome api.Outcome) error {
	if err := o.changes(outcome); err != nil {
		return err
	}
	return o.answers(outcome)
}

// Answers is Outcome for an output that holds only rows: the changes become notes.
func (o Output) Answers(outcome api.Outcome) error {
	for _, c := range outcome.Changes {
		o.Note("%s", sentence(c, outcome.DryRun))
	}
	return o.answers(outcome)
}

func (o Output) changes(outcome api.Outcome) error {
	switch o.Format {
	case render.JSON:
		type line struct {
			api.Change
			DryRun bool `json:"dry_run,omitempty"`
		}
		var lines []line
		for _, c := range outcome.Changes {
			lines = append(lines, line{c, outcome.DryRun})
		}
		return jsonLines(o, lines...)
	case render.CSV:
		r := newRows(o.To, o.Format, named("kind", "name", "action", "detail"))
		for _, c := range outcome.Changes {
			r.addCells("", c.Kind, c.Name, c.Action, orNull(c.Detail))
		}
		return r.flush()
	}
	var text strings.Builder
	for _, c := range outcome.Changes {
		text.WriteString(sentence(c, outcome.DryRun) + "\n")
	}
	return o.write(text.String())
}

func sentence(c api.Change, dryRun bool) string {
	text := safe(fmt.Sprintf("%s %s: %s", c.Kind, c.Name, c.Action))
	if dryRun && c.Action != "unchanged" {
		text = safe(fmt.Sprintf("%s %s: would be %s", c.Kind, c.Name, c.Action))
	}
	if c.Detail != "" {
		text += " (" + render.Safe(c.Detail) + ")"
	}
	return text
}

func (o Output) answers(outcome api.Outcome) error {
	for i, answer := range outcome.Answers {
		if i > 0 && o.Format == render.Table {
			if err := o.write("\n"); err != nil {
				return err
			}
		}
		if err := o.answer(answer); err != nil {
			return err
		}
	}
	for _, warning := range outcome.Warnings {
		o.Note("warning: %s", warning)
	}
	return nil
}

func (o Output) answer(a api.Answer) error {
	switch {
	case a.Text != "" && o.onlyJSON():
		return jsonLines(o, api.Answer{Text: a.Text})
	case a.Text != "":
		return o.write(indented(render.Safe(a.Text), ""))
	case len(a.Rows) == 0:
		o.Note("There are none.")
	}
	r := newRows(o.To, o.Format, a.Columns)
	for _, row := range a.Rows {
		if err := r.add(row, ""); err != nil {
			return err
		}
	}
	return r.flush()
}

func orNull[T ~string](text T) any {
	if text == "" {
		return nil
	}
	return string(text)
}

// TextAnswer makes an answer of a text, or of a table whose cells are all text.
func TextAnswer(text string, columns []string, cells [][]string) api.Answer {
	a := api.Answer{Text: text, Columns: named(columns...)}
	for _, row := range cells {
		object := []byte{'{'}
		for i, cell := range row {
			object = append(jsonrow.AppendString(object, []byte(columns[i])), ':')
			object = append(jsonrow.AppendString(object, []byte(cell)), ',')
		}
		a.Rows = append(a.Rows, append(object[:len(object)-1], '}'))
	}
	return a
}
