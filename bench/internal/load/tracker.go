package load

import (
	"fmt"
	"sort"
	"time"

	"github.com/goccy/go-json"

	"github.com/weir/weir/bench/internal/workload"
)

// Select is the query whose rows a Tracker reads. It has no window, so the
// trigger alone decides when a result appears.
const Select = "SELECT word, COUNT(*) AS n, SUM(num) AS total FROM words GROUP BY word"

// A Tracker checks the rows of a running total against a schedule. A word's
// records keep their order, so a row with count n answers the word's first n.
type Tracker struct {
	sends    []Send
	words    map[int32]*word
	delays   []time.Duration // by place in sends
	answered int
	backlog  int
	from     time.Duration
}

type word struct {
	sends    []int
	answered int
	total    int64
}

// NewTracker returns a Tracker whose figures leave out the time before from.
func NewTracker(sends []Send, from time.Duration) *Tracker {
	t := &Tracker{sends: sends, words: map[int32]*word{}, delays: make([]time.Duration, len(sends)), from: from}
	for i, send := range sends {
		w := t.words[send.Event.Word]
		if w == nil {
			w = &word{}
			t.words[send.Event.Word] = w
		}
		w.sends = append(w.sends, i)
	}
	return t
}

// Observe takes a row that became visible at the given time of the run.
func (t *Tracker) Observe(text []byte, now time.Duration) error {
	var row struct {
		Word  string `json:"word"`
		N     int    `json:"n"`
		Total int64  `json:"total"`
	}
	if err := json.Unmarshal(text, &row); err != nil {
		return fmt.Errorf("row %q: %w", text, err)
	}
	id, err := workload.ParseWord(row.Word)
	if err != nil {
		return fmt.Errorf("row %s: %w", text, err)
	}
	w := t.words[id]
	switch {
	case w == nil || row.N > len(w.sends):
		return fmt.Errorf("wrong output: row %s counts more records than were sent", text)
	case row.N <= w.answered:
		return fmt.Errorf("wrong output: row %s follows one with a count of %d", text, w.answered)
	}
	if now >= t.from {
		t.backlog = max(t.backlog, t.dueBefore(now)-t.answered)
	}
	for _, i := range w.sends[w.answered:row.N] {
		w.total += int64(t.sends[i].Event.Num)
		t.delays[i] = now - t.sends[i].Due
	}
	t.answered += row.N - w.answered
	w.answered = row.N
	if row.Total != w.total {
		return fmt.Errorf("wrong output: row %s should have a total of %d", text, w.total)
	}
	return nil
}

func (t *Tracker) dueBefore(at time.Duration) int {
	return sort.Search(len(t.sends), func(i int) bool { return t.sends[i].Due >= at })
}

// Unanswered counts the records that no row has included yet.
func (t *Tracker) Unanswered() int { return len(t.sends) - t.answered }

// Backlog returns the most records that were ever due but not yet answered.
func (t *Tracker) Backlog() int { return t.backlog }

// Delays returns the delay of each record that was due in [from, to).
func (t *Tracker) Delays(from, to time.Duration) []time.Duration {
	return t.delays[t.dueBefore(from):t.dueBefore(to)]
}
