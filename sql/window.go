package sql

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/value"
)

const (
	dayMillis  = 24 * 3600 * 1000
	weekMillis = 7 * dayMillis
	// mondayOffset is from the start of 1970, a Thursday, to the Monday of that week.
	mondayOffset = -3 * dayMillis
)

// Window describes time windows. Clauses that mean the same windows give the same Window.
type Window struct {
	// Size and Slide are milliseconds, or months if Months is set.
	Size, Slide int64
	Months      bool
	// Offset, in milliseconds, and OffsetMonths move every window later.
	Offset, OffsetMonths int64
	Zone                 *time.Location // nil for UTC
	// Fill is how long after a record its group is given empty windows: milliseconds, or months.
	Fill       int64
	FillMonths bool
	// Inherited means that the rows come from these windows, and each stays in its own.
	Inherited bool
	// Changes means EMIT CHANGES.
	Changes bool
	// Gap, unless it is 0, makes them sessions. Rows makes Size and Slide numbers of rows.
	Gap  int64
	Rows bool
}

// timed reports whether the windows are the same for every group.
func (w *Window) timed() bool { return w.Gap == 0 && !w.Rows }

// same reports whether two lots of rows are in the same windows, or both in none.
func (w *Window) same(other *Window) bool {
	if w == nil || other == nil {
		return w == other
	}
	a, b := *w, *other
	a.Inherited, b.Inherited = false, false
	return a.String() == b.String()
}

func formatLength(n int64, months bool) string {
	unit := "month"
	switch {
	case n < 0:
		return "-" + formatLength(-n, months)
	case !months:
		return value.FormatDuration(n)
	case n%12 == 0:
		n, unit = n/12, "year"
	}
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

func (w *Window) String() string {
	if w == nil {
		return ""
	}
	if w.Inherited {
		return "the windows of its input"
	}
	if w.Gap > 0 {
		return "sessions with a gap of " + formatLength(w.Gap, false)
	} else if w.Rows {
		return fmt.Sprintf("%d rows, sliding by %d", w.Size, w.Slide)
	}
	text, offset := formatLength(w.Size, w.Months), w.Offset
	if w.Size != w.Slide {
		text += ", sliding by " + formatLength(w.Slide, w.Months)
	}
	if !w.Months && w.Slide%weekMillis == 0 && offset != 0 {
		text, offset = text+", from Monday", floorMod(offset-mondayOffset, w.Slide)
	}
	if offset != 0 {
		text += ", offset by " + formatLength(offset, false)
	}
	if w.OffsetMonths != 0 {
		text += ", offset by " + formatLength(w.OffsetMonths, true)
	}
	if w.Zone != nil {
		text += ", in time zone " + w.Zone.String()
	}
	if w.Fill != 0 {
		text += ", filled for " + formatLength(w.Fill, w.FillMonths)
	}
	return text
}

func floorMod(n, by int64) int64 { return n - value.FloorDiv(n, by)*by }

func (w *Window) explainPanes() string {
	if w.Gap > 0 {
		return "one partial result each, merged when a record joins two"
	}
	odd := w.Size % w.Slide
	switch {
	case w.Rows:
		return "per group, in event-time order"
	case w.Inherited:
		return "one pane each"
	case w.Size <= w.Slide:
		return "one pane of " + formatLength(w.Size, w.Months)
	case odd == 0:
		return fmt.Sprintf("%d panes of %s", w.Size/w.Slide, formatLength(w.Slide, w.Months))
	}
	return fmt.Sprintf("%d panes, of %s and %s in turn", 2*(w.Size/w.Slide)+1, formatLength(odd, w.Months), formatLength(w.Slide-odd, w.Months))
}

// inherited is the windows that an aggregation's rows are in. Its empty rows are rows like any other.
func (w Window) inherited() *Window {
	w.Inherited, w.Fill, w.FillMonths = true, 0, false
	return &w
}

// slides reports whether a row can be in several of the windows, which may be nil.
func (w *Window) slides() bool { return w != nil && !w.Inherited && w.Size > w.Slide }

// changes reports whether each of the aggregation's rows replaces an earlier one. a may be nil.
func (a *Aggregation) changes() bool { return a != nil && (a.Window == nil || a.Window.Changes) }
