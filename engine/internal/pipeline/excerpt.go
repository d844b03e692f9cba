package pipeline

import (
	"bytes"
	"cmp"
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
	node  *sql.Node // nil if the query has no state
	keys  []sql.Output
	// outputs and having are over the node's rows.
	outputs []sql.Output
	having  *expr.Expr
	now     int64
	peeked  []inspectedRow
	failure string
	limit   int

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

// show chooses the query's own columns if they can be had from an operation's rows, and otherwise the operation's.
func (x *Excerpt) show(n *sql.Node) {
	x.node, x.keys = n, n.Inputs[0].Keys
	var own bool
	if x.outputs, x.having, own = x.query.Over(n); own && n.Op != sql.Lookup {
		return
	}
	stage, stages := slices.Index(x.query.Stateful, n)+1, len(x.query.Stateful)
	if x.outputs, x.having = shownColumns(n), nil; n.Op != sql.Lookup {
		x.note("This is stage %d of %d, the %s, in its own columns. Its rows go on when the watermark lets them.", stage, stages, n.Op)
		return
	}
	x.outputs = nil
	for i, e := range n.Inputs[1].Carried {
		x.outputs = append(x.outputs, sql.Output{Name: e.String(), Expr: expr.NewInput(i, e.String(), e.Type)})
	}
	x.note("This is stage %d of %d, what the query uses of table %s.", stage, stages, n.Inputs[1].From.Source.Name)
}

type inspectedRow struct {
	// start and end are its window's. A row that has none has its time as its end.
	start, end int64
	key, text  []byte
	heldBack   bool
}

func (a inspectedRow) compare(b inspectedRow) int {
	return cmp.Or(cmp.Compare(a.end, b.end), bytes.Compare(a.key, b.key))
}

// renderer returns what encodes the node's rows.
func (x *Excerpt) renderer() func(*window.Rows) []inspectedRow {
	projection, filter := newProjection(x.outputs), (&Pipeline{now: x.now}).newSelection(x.having)
	encoder := jsonrow.NewEncoder(projection.names)
	start := slices.IndexFunc(x.node.Own, func(f value.Field) bool { return f.Name == "window_start" })
	if x.node.Op == sql.Aggregate && start >= 0 && x.node.Aggregation.Window != nil {
		start = len(x.node.Own) - 2
	} else if x.node.Inputs[0].Window == nil {
		start = -1
	}
	return func(rows *window.Rows) (found []inspectedRow) {
		columns, all := pointers(nil, rows.Columns), everyRow(new([]int32), rows.Len)
		passed := slices.Clone(filter.begin(columns, rows.Len, all, rows.Failures))
		values := projection.eval(&filter.frame, all)
		if failures := slices.Concat(rows.Failures, filter.frame.Failures); len(failures) > 0 {
			x.failure = failures[0].Err.Error()
		}
		for _, row := range all {
			_, passes := slices.BinarySearch(passed, row)
			r := inspectedRow{start: window.Unknown, text: []byte("{}"), heldBack: x.having != nil && !passes && x.node.Op == sql.Aggregate}
			if len(values) > 0 {
				r.text = encoder.Append(nil, values, int(row))
			}
			if x.node.Op == sql.Aggregate {
				r.key = value.AppendKey(nil, columns[:len(x.keys)], int(row))
			}
			if start >= 0 && !columns[start].Null[row] {
				r.start, r.end = columns[start].Ints[row], columns[start+1].Ints[row]
			} else if len(rows.Times) > int(row) {
				r.end = rows.Times[row]
			}
			found = append(found, r)
		}
		return found
	}
}

// Inspection computes the rows that the open windows would give if they closed now.
func (x *Excerpt) Inspection() api.Inspection {
	in := api.Inspection{Query: x.query.Name, Columns: Columns(x.outputs), Truncated: x.more}
	if x.node == nil {
		in.Notes = []string{"The query has no window or total, so it keeps no state."}
		return in
	}
	in.Stage = slices.Index(x.query.Stateful, x.node) + 1
	x.add(&in, x.peeked)
	render := x.renderer()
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
			if part.Due() == k {
				found = append(found, render(part.Next())...)
			}
		}
		slices.SortFunc(found, inspectedRow.compare)
		x.add(&in, found)
	}
	if x.failure != "" {
		x.note("Some values are null because they cannot be computed: %s.", x.failure)
	}
	for _, l := range x.layouts {
		in.Groups = append(in.Groups, x.group(l))
	}
	in.Notes = x.notes
	return in
}

func (x *Excerpt) add(in *api.Inspection, rows []inspectedRow) {
	if room := x.limit - len(in.Rows); len(rows) > room {
		rows, in.Truncated = rows[:room], true
	}
	for _, row := range rows {
		if row.heldBack {
			in.HeldBack = append(in.HeldBack, len(in.Rows))
		}
		if in.Rows = append(in.Rows, row.text); row.start == window.Unknown {
			continue
		}
		start, end := TimeOf(row.start), TimeOf(row.end)
		if n := len(in.Windows); n == 0 || in.Windows[n-1].Start != start || in.Windows[n-1].End != end {
			in.Windows = append(in.Windows, api.Window{Start: start, End: end})
		}
		in.Windows[len(in.Windows)-1].Rows++
	}
}

func (x *Excerpt) group(l keyLayout) api.Group {
	keys := make([]value.Column, len(x.keys))
	for i, k := range x.keys {
		keys[i].Reset(k.Expr.Type, 1)
	}
	value.ReadKey(l.key, keys, 0)
	g := api.Group{Key: []byte("{}")}
	if len(keys) > 0 {
		g.Key = jsonrow.NewEncoder(x.keyNames()).Append(nil, pointers(nil, keys), 0)
	}
	for _, c := range x.node.Aggregation.Calls {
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
		tree := api.Tree{Aggregate: x.node.Aggregation.Calls[t.Call].Name, Front: t.Front, Back: (t.Front + t.Count - 1) % ((nodes + 1) / 2)}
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
