package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/engine/internal/govalue"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

// InspectOptions say what to look at. Set its fields by name; more may be added.
type InspectOptions struct {
	// Keys must all match a group. Each is VALUE, for any GROUP BY column, or COLUMN=VALUE.
	Keys []string
	// Limit is the most rows. 0 is 1,000.
	Limit int
	// Stage is one of the query's operations that keep state, counted from 1 with the innermost first. 0 is the last that holds anything.
	Stage int
}

// Inspection is a query's state at one moment. More fields may be added.
type Inspection struct {
	// Watermark is the event time up to which windows have closed. It is zero if there is none.
	Watermark time.Time
	// Rows are what the open windows would give if they closed now, or the running totals, or the rows that a join holds.
	// Only a window's have a Time, and they have its bounds, selected or not. NaN and the infinities are nil here.
	Rows []Row
	// HeldBack lists the places in Rows of those that HAVING would not pass as they are.
	HeldBack []int
	// Truncated means that there are more rows than the limit.
	Truncated bool
	// Notes are sentences for people: why there are no rows, or what to bear in mind about them.
	Notes []string
}

// Inspect looks at a running query's state, including what is not yet committed. Rows that have been sent are sure to be in it only after Flush.
func (j *Job) Inspect(ctx context.Context, query string, options InspectOptions) (Inspection, error) {
	at := slices.IndexFunc(j.run.tasks, func(t *task) bool { return t.query.Name == query })
	if at < 0 {
		var names []string
		for _, t := range j.run.tasks {
			names = append(names, t.query.Name)
		}
		return Inspection{}, invalidf("the script has no query %q; it has %s", query, strings.Join(names, ", "))
	}
	asked := options.document()
	err := checkInspectOptions(asked)
	if err != nil {
		return Inspection{}, err
	}
	var excerpt *pipeline.Excerpt
	var watermark int64
	var unread error
	t, done := j.run.tasks[at], make(chan struct{})
	select {
	case t.visits <- func(s *session) {
		defer close(done)
		watermark, unread = s.watermark.Value, state.Catch(func() { excerpt, err = s.pipe.Excerpt(probeOf(asked)) })
	}:
		<-done
	case <-t.gone:
		return Inspection{}, j.stopped(ctx, "query "+query+" is", []*task{t})
	case <-ctx.Done():
		return Inspection{}, ctx.Err()
	}
	if unread != nil {
		return Inspection{}, unread
	} else if err != nil {
		return Inspection{}, invalid{err}
	}
	document := inspection(excerpt, asked, time.Now())
	document.Watermark = pipeline.TimeOf(watermark)
	return inspectionOf(document)
}

// Inspect reads the last checkpoint of a query that writes to Kafka and is not running, whether it stopped or was killed.
// It needs no broker: of the Config it uses StateDir, Cluster and Functions.
func Inspect(ctx context.Context, query string, config Config, options InspectOptions) (Inspection, error) {
	if ctx.Err() != nil {
		return Inspection{}, ctx.Err()
	}
	r := &run{Config: Config{StateDir: config.StateDir, Cluster: config.Cluster, Functions: config.Functions}}
	document, err := r.inspectCheckpoint(query, options.document())
	if err != nil {
		return Inspection{}, err
	}
	return inspectionOf(document)
}

func (o InspectOptions) document() api.InspectOptions {
	return api.InspectOptions{Keys: o.Keys, Limit: o.Limit, Stage: o.Stage}
}

func checkInspectOptions(o api.InspectOptions) error {
	if o.Limit < 0 || o.Limit > api.MaxInspectRows || o.Stage < 0 {
		return invalidf("the limit must be from 1 to %d, and the stage at least 1", api.MaxInspectRows)
	}
	return nil
}

func inspectionOf(document api.Inspection) (Inspection, error) {
	in := Inspection{Watermark: parseTime(document.Watermark), HeldBack: document.HeldBack, Truncated: document.Truncated, Notes: document.Notes}
	var names []string
	var fields []value.Field
	for _, column := range document.Columns {
		t, err := sql.ParseType(column.Type)
		if err != nil {
			return Inspection{}, fmt.Errorf("column %s: %w", column.Name, err)
		}
		names, fields = append(names, column.Name), append(fields, value.Field{Name: column.Name, Type: t})
	}
	for _, text := range document.Rows {
		values, err := govalue.Fields(text, fields)
		if err != nil {
			return Inspection{}, err
		}
		in.Rows = append(in.Rows, Row{Query: document.Query, Columns: names, Values: values})
	}
	var times []time.Time
	for _, w := range document.Windows {
		times = append(times, slices.Repeat([]time.Time{parseTime(w.End).Add(-time.Millisecond)}, w.Rows)...)
	}
	for i := 0; len(times) == len(in.Rows) && i < len(times); i++ {
		in.Rows[i].Time = times[i]
	}
	return in, nil
}

// parseTime gives the zero time for none.
func parseTime(text api.Time) time.Time {
	t, _ := time.Parse(time.RFC3339, string(text))
	return t
}
