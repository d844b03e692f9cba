package pipeline

import (
	"fmt"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/window"
)

// placeInWindows gives each row its open windows, and returns those that have some.
func (w *worker) placeInWindows(rows []int32, c *Clock) []int32 {
	in := w.intake
	placer := &in.placer
	// Being late comes before failing, so the rows whose filter failed are judged too.
	for row := range int32(len(in.failed.byRow)) {
		if !in.failed.has(row) {
			continue
		}
		if r := placer.Holding(w.times[row]); !r.Empty() && r.Last <= placer.Closed(w.watermark(row, c)) {
			w.rejectLate(row, c)
			in.failed.forget(row)
		}
	}
	windows, kept := value.Resize(in.input.Windows, len(w.times)), in.placed[:0]
	placer.Place(windows, w.times, rows)
	if placer.Fill > 0 {
		in.input.Reach = value.Resize(in.input.Reach, len(w.times))
		for _, row := range rows {
			in.input.Reach[row] = placer.Reach(w.times[row])
		}
	}
	for _, row := range rows {
		r, watermark := &windows[row], w.watermark(row, c)
		if r.Empty() { // between windows, where SLIDE is longer than WINDOW
			if r.First = max(r.First, placer.Closed(watermark)+1); placer.Fill == 0 || in.input.Reach[row] < r.First {
				continue
			}
		} else if watermark > w.times[row] { // or none of its windows can have closed
			if open := placer.Closed(watermark) + 1; open > r.Last {
				w.rejectLate(row, c)
				continue
			} else if open > r.First {
				r.First = open
				w.counts.PartlyLate++
			}
		}
		kept = append(kept, row)
	}
	in.input.Windows, in.placed = windows, kept
	return kept
}

func (w *worker) rejectLate(row int32, c *Clock) {
	watermark := "the input had ended"
	if t := w.watermark(row, c); t != window.Finished {
		watermark = "the watermark was " + value.FormatTime(t)
	}
	w.reject(int(row), Late, fmt.Sprintf("its time is %s, and %s, so its windows had closed", value.FormatTime(w.times[row]), watermark))
}

// othersReached is the least of the greatest event times of the other partitions that hold the query back.
func othersReached(partitions []window.Partition, own int, c *Clock) int64 {
	if c.Chained {
		return window.Unknown
	}
	least := window.Finished
	for i, p := range partitions {
		if i != own && !p.Idle && !p.Finished {
			least = min(least, p.Greatest)
		}
	}
	return least
}

// stamp gives rows their times for state_ttl. Now is the watermark as each row leaves it, and so a
// partition that happens to be read ahead of the others cannot make a key look old.
func (w *worker) stamp(rows []int32, c *Clock) {
	in, lateness := &w.intake.input, max(c.Timing.Lateness, 0)
	in.Times, in.Now = w.times, value.Resize(in.Now, len(w.times))
	for _, row := range rows {
		in.Now[row] = c.Watermark
		if w.others != window.Unknown {
			own := max(w.base, w.before[row], min(w.times[row], w.most))
			in.Now[row] = max(c.Watermark, min(own, w.others)-lateness)
		}
	}
}

// placeResults readies the stage for n rows of the stage before, of window k and event time t.
// It reports whether they have any part in it.
func (s *stage) placeResults(k, t int64, n int) bool {
	in := &s.intake.input
	if s.spec.Inherited {
		in.Windows = repeated(in.Windows, window.Range{First: k, Last: k}, n)
		return true
	}
	r := s.spec.Holding(t)
	if in.Windows = repeated(in.Windows, r, n); s.spec.Fill == 0 {
		return !r.Empty()
	}
	reach := s.intake.placer.Reach(t)
	in.Reach = repeated(in.Reach, reach, n)
	return reach >= r.First
}

func repeated[T any](into []T, v T, n int) []T {
	into = value.Resize(into, n)
	for i := range into {
		into[i] = v
	}
	return into
}
