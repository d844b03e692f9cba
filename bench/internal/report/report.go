// Package report turns measurements into statistics, Markdown and plots.
package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Table is one section of the report.
type Table struct {
	Title, Note string
	Header      []string
	Rows        [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Markdown renders the table, with every column but the first aligned right.
func (t Table) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n\n", t.Title)
	if t.Note != "" {
		fmt.Fprintf(&b, "%s\n\n", t.Note)
	}
	fmt.Fprintf(&b, "| %s |\n|---|%s\n", strings.Join(t.Header, " | "), strings.Repeat("--:|", len(t.Header)-1))
	for _, row := range t.Rows {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
	}
	return b.String() + "\n"
}

// Targets lists measured figures beside their goals.
type Targets struct{ rows [][]string }

// AtLeast records a figure that should reach the goal.
func (t *Targets) AtLeast(measure string, got, goal float64, unit string) {
	t.add(measure, got, unit, fmt.Sprintf("at least %g%s", goal, unit), got >= goal)
}

// AtMost records a figure that should not pass the goal.
func (t *Targets) AtMost(measure string, got, goal float64, unit string) {
	t.add(measure, got, unit, fmt.Sprintf("at most %g%s", goal, unit), got <= goal)
}

func (t *Targets) add(measure string, got float64, unit, goal string, met bool) {
	figure, verdict := strconv.FormatFloat(got, 'f', 2, 64)+unit, "missed"
	switch {
	case math.IsNaN(got) || math.IsInf(got, 0) || got < 0:
		figure, verdict = "too small to measure", "unknown"
	case met:
		verdict = "met"
	}
	t.rows = append(t.rows, []string{measure, figure, goal, verdict})
}

// Latest describes the figure that was recorded last.
func (t *Targets) Latest() string {
	row := t.rows[len(t.rows)-1]
	return fmt.Sprintf("%s: %s, target %s: %s", row[0], row[1], row[2], row[3])
}

// Markdown renders the targets, or nothing if there are none.
func (t *Targets) Markdown() string {
	if len(t.rows) == 0 {
		return ""
	}
	return Table{Title: "Targets", Header: []string{"Measure", "Measured", "Target", "Verdict"}, Rows: t.rows}.Markdown()
}

// Count rounds a number and groups its thousands.
func Count[T ~int | ~int64 | ~float64](n T) string {
	text := strconv.FormatFloat(float64(n), 'f', 0, 64)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
