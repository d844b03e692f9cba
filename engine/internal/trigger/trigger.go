package trigger

import "time"

// Batch is the work since the last commit.
type Batch struct {
	Opened  time.Time // zero until there is something to commit
	Records int
	// Awaited means that the batch has results, and CaughtUp that the input has had no backlog
	// at some moment since it opened.
	Awaited, CaughtUp bool
	Busy              time.Duration
}

// Open starts the batch's timer, unless it is running.
func (b *Batch) Open(now time.Time) {
	if b.Opened.IsZero() {
		b.Opened = now
	}
}

// Trigger closes a batch at a number of records or after a delay, whichever is first.
type Trigger struct {
	Size  int
	Delay time.Duration // unused if Auto is set
	Auto  *Controller
}

// Full reports whether the batch holds as many records as it may.
func (t *Trigger) Full(b *Batch) bool { return b.Records >= t.Size }

// Deadline is when an open batch closes. Under Auto, one that nobody is waiting for runs to the
// ceiling, since committing it sooner would only rewrite state.
func (t *Trigger) Deadline(b *Batch) time.Time {
	switch {
	case t.Auto == nil:
		return b.Opened.Add(t.Delay)
	case b.Awaited && b.CaughtUp:
		return b.Opened.Add(t.Auto.Interval())
	}
	return b.Opened.Add(t.Auto.Ceiling)
}

// Interval is how long a result may wait for its commit.
func (t *Trigger) Interval() time.Duration {
	if t.Auto == nil {
		return t.Delay
	}
	return t.Auto.Interval()
}
