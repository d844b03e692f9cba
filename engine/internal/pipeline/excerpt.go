package pipeline

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// Excerpt is a copy of part of a pipeline's state. It shares nothing that the pipeline changes.
type Excerpt struct {
	query *sql.Query
	plan  *sql.Aggregation // nil if the query has no state
	stage int
	limit int

	parts   []window.Excerpt
	through int64
	more    bool
	layouts []keyLayout
	notes   []string
}

type keyLayout struct {
	key []byte
	window.Layout
}

func (x *Excerpt) note(format string, args ...any) {
	x.notes = append(x.notes, fmt.Sprintf(format, args...))
}

func (x *Excerpt) final() bool { return x.plan == x.query.Last() }

// shown gives the query's own columns and HAVING, or for an inner stage its keys and aggregates.
func (x *Excerpt) shown() (outputs []sql.Output, having *expr.Expr) {
	q := x.query
	if x.plan != nil && !x.final() {
		q = q.UpTo(x.stage)
		x.note("These are the groups of aggregation %d of %d, whose rows go on to the next when their windows close.", x.stage+1, len(x.query.Aggregations))
	}
	return q.WithNamedBounds().Outputs, q.Filter
}

type inspectedRow struct {
	key, text []byte
	heldBack  bool
}

// Inspection computes the rows that the open windows would give if they closed now.
func (x *Excerpt) Inspection() api.Inspection {
	outputs, having := x.shown()
	in := api.Inspection{Query: x.query.Name, Columns: Columns(outputs), Truncated: x.more}
	if x.plan == nil {
		x.note("The query has no window or total, so it keeps no state.")
	}
	projection, filter := newProjection(outputs), newSelection(having)
	encoder, failed := jsonrow.NewEncoder(projection.names), ""
	for {
		k := int64(window.Never)
		for _, part := range x.parts {
			k = min(k, part.Due())
		}
		if k == window.Never || k > x.through {
			break
		}
		if len(in.Rows) == x.limit {
			in.Truncated = true
			break
		}
		var found []inspectedRow
		for _, part := range x.parts {
			if part.Due() != k {
				continue
			}
			rows := part.Next()
			columns, all := pointers(nil, rows.Columns), everyRow(new([]int32), rows.Len)
			passed := slices.Clone(filter.begin(columns, rows.Len, all, rows.Failures))
			values := projection.eval(&filter.frame, all)
			if failures := slices.Concat(rows.Failures, filter.frame.Failures); len(failures) > 0 {
				failed = failures[0].Err.Error()
			}
			for _, row := range all {
				_, passes := slices.BinarySearch(passed, row)
				key := value.AppendKey(nil, columns[:len(x.plan.Keys)], int(row))
				found = append(found, inspectedRow{key, encoder.Append(nil, values, int(row)), having != nil && !passes})
			}
		}
		x.addWindow(&in, k, found)
	}
	if failed != "" {
		x.note("Some values are null because they cannot be computed: %s.", failed)
	}
	for _, l := range x.layouts {
		in.Groups = append(in.Groups, x.group(l))
	}
	in.Notes = x.notes
	return in
}

func (x *Excerpt) addWindow(in *api.Inspection, k int64, rows []inspectedRow) {
	slices.SortFunc(rows, func(a, b inspectedRow) int { return bytes.Compare(a.key, b.key) })
	if room := x.limit - len(in.Rows); len(rows) > room {
		rows, in.Truncated = rows[:room], true
	}
	for _, row := range rows {
		if row.heldBack {
			in.HeldBack = append(in.HeldBack, len(in.Rows))
		}
		in.Rows = append(in.Rows, row.text)
	}
	if x.plan.Window != nil && len(rows) > 0 {
		spec := window.Spec(*x.plan.Window)
		in.Windows = append(in.Windows, api.Window{Start: TimeOf(spec.Start(k)), End: TimeOf(spec.End(k)), Rows: len(rows)})
	}
}

func (x *Excerpt) group(l keyLayout) api.Group {
	keys := make([]value.Column, len(x.plan.Keys))
	for i, k := range x.plan.Keys {
		keys[i].Reset(k.Expr.Type, 1)
	}
	value.ReadKey(l.key, keys, 0)
	g := api.Group{Key: []byte("{}")}
	if len(keys) > 0 {
		g.Key = jsonrow.NewEncoder(x.keyNames()).Append(nil, pointers(nil, keys), 0)
	}
	for _, c := range x.plan.Calls {
		g.Aggregates = append(g.Aggregates, c.Name)
	}
	for row, p := range l.Panes {
		pane := api.Pane{Start: TimeOf(p.Start), End: TimeOf(p.End), Entered: p.Entered}
		for i := range l.Values {
			pane.Values = append(pane.Values, textOf(&l.Values[i], row))
		}
		g.Panes = append(g.Panes, pane)
	}
	for _, t := range l.Trees {
		nodes := len(t.Nodes.Null)
		tree := api.Tree{Aggregate: x.plan.Calls[t.Call].Name, Front: t.Front, Back: (t.Front + t.Count - 1) % ((nodes + 1) / 2)}
		for width := 1; width <= nodes; width *= 2 {
			level := make([]*string, width)
			for i := range level {
				level[i] = textOf(&t.Nodes, width-1+i)
			}
			tree.Levels = append(tree.Levels, level)
		}
		g.Trees = append(g.Trees, tree)
	}
	return g
}

func textOf(c *value.Column, row int) *string {
	if c.Null[row] {
		return nil
	}
	return new(string(c.AppendText(nil, row)))
}

// TimeOf is empty for a watermark that is not a time.
func TimeOf(millis int64) api.Time {
	if millis == window.Unknown || millis == window.Finished {
		return ""
	}
	return api.Time(value.FormatTime(millis))
}

// Columns describes outputs.
func Columns(outputs []sql.Output) (columns []api.Column) {
	for _, o := range outputs {
		columns = append(columns, api.Column{Name: o.Name, Type: o.Expr.Type.String()})
	}
	return columns
}
