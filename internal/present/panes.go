package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
)

const (
	// maxPanes is how many of a group's panes are drawn: the oldest and the newest.
	maxPanes = 40
	// maxValueWidth is where a pane's or a node's value is cut.
	maxValueWidth = 24
)

func (o Output) group(g api.Group) string {
	title := "The only group"
	if key, err := marshal(g.Key); err == nil && !slices.Contains([]string{"null", "{}"}, string(key)) {
		title = "Group " + string(key)
	}
	text := fmt.Sprintf("%s, with %s\n", title, count(int64(len(g.Panes)), "pane", "panes")) + o.panes(g)
	for _, t := range g.Trees {
		text += "\n" + indented(drawTree(t, o.Width-2), "  ")
	}
	timed := slices.ContainsFunc(g.Panes, func(p api.Pane) bool { return p.Start != "" })
	if timed && len(g.Trees) > 0 && !slices.ContainsFunc(g.Panes, func(p api.Pane) bool { return p.Entered }) {
		text += wrap("No pane has entered yet. This is what the group's first window will hold when it closes.", "  ", o.Width)
	} else if timed && len(g.Trees) == 0 {
		text += wrap("It has no FlatFAT now. One holds the entered panes of an aggregate that slides and cannot subtract, such as MIN or MAX.", "  ", o.Width)
	}
	return text
}

func (o Output) panes(g api.Group) string {
	var columns []api.Column
	timed := slices.ContainsFunc(g.Panes, func(p api.Pane) bool { return p.Start != "" })
	if timed {
		columns = named("start", "end", "pane")
	}
	for _, name := range g.Aggregates {
		columns = append(columns, api.Column{Name: shorten(name, 2*maxValueWidth), Type: "BIGINT"})
	}
	if len(columns) == 0 {
		return ""
	}
	shown := g.Panes
	if len(shown) > maxPanes {
		shown = slices.Concat(shown[:maxPanes/2], shown[len(shown)-maxPanes/2:])
	}
	var cells [][]any
	for _, p := range shown {
		var row []any
		if timed {
			row = []any{string(p.Start), endOf(p), map[bool]string{true: "entered", false: "waiting"}[p.Entered]}
		}
		for i := range g.Aggregates {
			row = append(row, nil)
			if i < len(p.Values) && p.Values[i] != nil {
				row[len(row)-1] = shorten(*p.Values[i], maxValueWidth)
			}
		}
		cells = append(cells, row)
	}
	lines := slices.Collect(strings.Lines(table(columns, cells, "  ")))
	if left := len(g.Panes) - len(shown); left > 0 {
		lines = slices.Insert(lines, len(lines)-maxPanes/2, fmt.Sprintf("  … %s, which --output json gives\n", count(int64(left), "more pane", "more panes")))
	}
	return strings.Join(lines, "")
}

// endOf leaves out a date that the pane's start has already given.
func endOf(p api.Pane) string {
	day, _, _ := strings.Cut(string(p.Start), "T")
	return strings.TrimPrefix(string(p.End), day+"T")
}
