package sql

import (
	"fmt"

	"github.com/weir/weir/internal/value"
)

// Window describes time windows, in milliseconds.
type Window struct {
	Size, Slide int64
	// Inherited means that the rows come from these windows, and each stays in its own.
	Inherited bool
}

func (w *Window) String() string {
	switch {
	case w == nil:
		return ""
	case w.Inherited:
		return "the windows of its input"
	case w.Size == w.Slide:
		return value.FormatDuration(w.Size)
	}
	return value.FormatDuration(w.Size) + ", sliding by " + value.FormatDuration(w.Slide)
}

func (w *Window) explainPanes() string {
	odd := w.Size % w.Slide
	switch {
	case w.Inherited:
		return "one pane each"
	case w.Size <= w.Slide:
		return "one pane of " + value.FormatDuration(w.Size)
	case odd == 0:
		return fmt.Sprintf("%d panes of %s", w.Size/w.Slide, value.FormatDuration(w.Slide))
	}
	return fmt.Sprintf("%d panes, of %s and %s in turn", 2*(w.Size/w.Slide)+1, value.FormatDuration(odd), value.FormatDuration(w.Slide-odd))
}

// window is the clause as a plan has it.
func (w *windowClause) window() *Window { return &Window{Size: w.size, Slide: w.slide} }

// inherited is the windows that an aggregation's rows are in.
func (w Window) inherited() *Window {
	w.Inherited = true
	return &w
}

// slides reports whether a row can be in several of the windows, which may be nil.
func (w *Window) slides() bool { return w != nil && !w.Inherited && w.Size > w.Slide }
