package window

import (
	"sort"
	"time"

	"github.com/weir/weir/internal/value"
)

const (
	hour = 3600 * 1000
	day  = 24 * hour
)

// position is where t lies among the windows: the greatest reading of the local clock so far, less
// the offset, in milliseconds or whole months since 1970. So it stands still while an hour is
// repeated. days may be nil.
func (s *Spec) position(t int64, days *zoneDays) int64 {
	if s.Zone != nil {
		t = s.changeBefore(t, days).reading(t)
	}
	if t -= s.Offset; !s.Months {
		return t
	}
	year, month, _ := time.UnixMilli(t).UTC().Date()
	return int64(year-1970)*12 + int64(month-1) - s.OffsetMonths
}

// instant is the first time that has at least the given position.
func (s *Spec) instant(position int64) int64 {
	if s.Months {
		position = time.Date(1970, time.Month(1+position+s.OffsetMonths), 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	}
	reading := position + s.Offset
	if s.Zone == nil {
		return reading
	}
	c := s.changeBetween(reading-day, reading+day)
	if reading-c.before < c.at {
		return reading - c.before
	}
	return max(reading-c.after, c.at)
}

// ahead is how far the local clock is ahead of UTC at t. Windows that start at least hourly leave
// out whole slides, so that they go on through a repeated hour and do not stretch over it.
func (s *Spec) ahead(t int64) int64 {
	_, seconds := time.UnixMilli(t).In(s.Zone).Zone()
	ahead := int64(seconds) * 1000
	if !s.Months && s.Slide <= hour {
		ahead -= value.FloorDiv(ahead, s.Slide) * s.Slide
	}
	return ahead
}

// clockChange is how far ahead the local clock is before a time, and from then on.
type clockChange struct{ at, before, after int64 }

func (c clockChange) reading(t int64) int64 {
	if t < c.at {
		return t + c.before
	}
	return max(t+c.after, c.at-1+c.before)
}

// changeBetween relies on no zone changing its clocks twice in two days. It searches, because
// time.ZoneBounds gives bounds that leave out the last day of a leap year.
func (s *Spec) changeBetween(from, to int64) clockChange {
	c := clockChange{at: from, before: s.ahead(from), after: s.ahead(to)}
	if c.before != c.after {
		c.at += int64(sort.Search(int(to-from), func(i int) bool { return s.ahead(from+int64(i)) != c.before }))
	}
	return c
}

// zoneDays remembers changeBefore for days of UTC, so that records need no look-up in the zone
// even when they come in no order.
type zoneDays [512]struct {
	known bool
	day   int32
	clockChange
}

// changeBefore is the change of the clocks on t's day or the one before. None repeats more than a day.
func (s *Spec) changeBefore(t int64, days *zoneDays) clockChange {
	n := value.FloorDiv(t, day)
	if days == nil {
		return s.changeBetween((n-1)*day, (n+1)*day)
	}
	slot := &days[n&int64(len(days)-1)]
	if !slot.known || slot.day != int32(n) {
		slot.known, slot.day, slot.clockChange = true, int32(n), s.changeBefore(t, nil)
	}
	return slot.clockChange
}
