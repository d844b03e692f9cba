package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

const (
	shownLetters = 5
	// localLetterBytes leaves room for the largest record, escaped.
	localLetterBytes = 128 << 20
)

// localOutput prints rows, hands them to the program, or passes them to the script's other queries.
// It commits nothing, so whatever a crash interrupts has to be run again from the start.
type localOutput struct {
	task  *task
	query *sql.Query
	// printed and handed are both nil if the rows are passed on.
	printed *render.Result
	handed  *handover
	passed  *record.List
	offset  int64
	sent    promise
	letters []byte
}

func newLocalOutput(t *task) *localOutput {
	o := &localOutput{task: t, query: t.query, passed: new(record.List)}
	if len(t.readers.links) > 0 {
		return o
	}
	if t.run.Results != nil {
		o.handed = newHandover(t)
		return o
	}
	if t.query.Target != nil {
		t.notice("there is no broker, and no query reads %s, so its rows are printed", t.query.Target.Name)
	}
	if render.Format(t.run.Format) == render.Table {
		o.query = t.query.WithBounds()
	}
	var fields []value.Field
	for _, column := range o.query.Outputs {
		fields = append(fields, value.Field{Name: column.Name, Type: column.Expr.Type})
	}
	o.printed = t.run.printer.NewResult(fields)
	onlyFinal := t.bounded() && !t.query.Windowed()
	o.printed.Deletes = t.query.Changes() && t.query.Filter != nil && !t.query.Once && !onlyFinal
	if slices.ContainsFunc(t.run.tasks, func(other *task) bool {
		return other != t && !other.durable() && other.query.Folder() == "" && len(other.readers.links) == 0
	}) {
		o.printed.Title = t.query.Name
	}
	return o
}

func (o *localOutput) config(shards int) pipeline.Config {
	if o.handed != nil {
		return pipeline.Config{Shards: shards, Format: render.Stored, Printed: true}
	} else if o.printed == nil {
		return standInWriters(o.query).apply(pipeline.Config{Shards: shards, Format: render.JSON})
	}
	return pipeline.Config{Shards: shards, Format: render.Format(o.task.run.Format), Printed: true}
}

// Row implements pipeline.Sink.
func (o *localOutput) Row(r pipeline.Row) {
	switch {
	case o.handed != nil:
		o.handed.add(r)
	case o.printed == nil:
		o.offset++
		o.passed.Add(o.offset, record.NoTimestamp, r.Key, r.Value, r.Headers)
	case r.Deleted:
		o.printed.AddDeleted(r.Value)
	default:
		o.printed.Add(r.Value)
	}
}

// DeadLetter implements pipeline.Sink.
func (o *localOutput) DeadLetter(d *pipeline.DeadLetter) {
	o.task.showLetter(d)
	if o.task.run.DeadLetters != nil {
		o.letters = append(d.AppendJSON(o.letters, localLetterBytes), '\n')
	}
}

func (t *task) showLetter(d *pipeline.DeadLetter) {
	if t.letters++; t.letters <= shownLetters {
		t.notice("dead letter (%s) at %s: %s", d.Reason, d.Place(), d.Detail)
	} else if t.letters == shownLetters+1 {
		t.notice("more dead letters will be counted, but not shown")
	}
}

func (o *localOutput) writeLetters() error {
	if run := o.task.run; len(o.letters) > 0 {
		run.deadLetters.Lock()
		_, err := run.DeadLetters.Write(o.letters)
		run.deadLetters.Unlock()
		if o.letters = o.letters[:0]; err != nil {
			return fmt.Errorf("cannot write dead letters: %w", err)
		}
	}
	return nil
}

func (o *localOutput) pass(s *session) (full bool, err error) {
	if err := o.writeLetters(); err != nil {
		return false, err
	}
	// Which rows of open windows have changed cannot be spilled, so they are given.
	full = s.room.spilled && s.pipe.PendingChanges() >= s.room.mostUnsaved()
	if o.handed != nil {
		return full, o.handed.flush()
	} else if o.printed != nil {
		if err := o.printed.Flush(); err != nil {
			return false, fmt.Errorf("cannot print results: %w", err)
		}
		return full, nil
	}
	if o.passed.Len() == 0 && o.sent == s.promise() {
		return full, nil
	}
	m := message{records: o.passed, promise: s.promise()}
	o.passed, o.sent = new(record.List), m.promise
	return full, o.task.readers.send(context.Background(), m)
}

func (o *localOutput) commit(s *session) error {
	s.pipe.Discard()
	_, err := o.pass(s)
	kafka.Signal(o.task.wake) // the batch may have met its LIMIT
	return err
}

func (*localOutput) busy() bool        { return false }
func (*localOutput) awaited() int64    { return window.Unknown }
func (*localOutput) stateBytes() int64 { return 0 }
func (*localOutput) ask(*lane, int64)  {}
func (*localOutput) settle() error     { return nil }
