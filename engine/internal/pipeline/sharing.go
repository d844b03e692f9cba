package pipeline

import (
	"slices"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// sharing is what a pipeline has if some of its shards are computed by other servers.
//
// Rows reach a step at a level: 0 if they come from records, and otherwise one more than the number
// of the step that gave them. Each server promises a watermark for each level.
type sharing struct {
	broadcast bool
	owned     []bool
	// heard is the least that all servers have promised at each level, of the rows received so far.
	heard []int64
	// closed is, under broadcast, the watermark that each shard had reached before.
	closed  []int64
	posts   []post
	inboxes []inbox
}

func (p *Pipeline) share() {
	p.sharing = &sharing{
		broadcast: p.Topology == sql.Broadcast, owned: make([]bool, p.Shards), heard: slices.Repeat([]int64{window.Unknown}, p.Levels()),
		closed: slices.Repeat([]int64{window.Unknown}, p.Shards), posts: make([]post, p.Shards), inboxes: make([]inbox, p.Shards),
	}
}

// Levels is how many watermarks a server promises the others.
func (p *Pipeline) Levels() int { return 1 + len(p.steps) }

// Exchanges reports whether servers have to send each other rows or watermarks.
func (p *Pipeline) Exchanges(topology sql.Topology) bool {
	return topology == sql.Shuffle || slices.ContainsFunc(p.steps, func(s *step) bool { return s.onward })
}

// Hear takes the least promise at each level.
func (p *Pipeline) Hear(promises []int64) {
	copy(p.sharing.heard, promises)
}

// heard is Finished where nothing comes from other servers.
func (p *Pipeline) heard(level int) int64 {
	if p.sharing == nil || level == 0 && p.sharing.broadcast {
		return window.Finished
	}
	return p.sharing.heard[level]
}

// Promises appends those of the levels after 0. It follows Watermark.
func (p *Pipeline) Promises(dst []int64) []int64 {
	for _, s := range p.steps {
		if s.onward {
			dst = append(dst, s.promise)
		} else {
			dst = append(dst, window.Finished)
		}
	}
	return dst
}

// SetClosed says what watermark a shard has reached, perhaps on another server.
func (p *Pipeline) SetClosed(shard int, watermark int64) { p.sharing.closed[shard] = watermark }

// disown leaves a piece's records to be counted, and its dead letters and direct results to be written, by others.
func (w *worker) disown() {
	if w.counts = (Counts{}); !w.query.Settings.FailOnError {
		w.rejects = w.rejects[:0]
	}
	if w.results != nil {
		w.results.reset()
	}
}

// keepOwn leaves of a broadcast piece the rows of the shards that take it.
//
// Every server has judged the records by their partitions' watermarks alone, and so alike. A shard's
// watermark can be further on, by idleness, and so its owner accounts for what is late by that.
func (w *worker) keepOwn(closed []int64) {
	for _, f := range w.flows {
		if f.port == nil {
			continue
		}
		for shard, rows := range f.port.input.ByShard {
			if w.floor = max(closed[shard], w.clock.Watermark); !w.piece.Takers[shard] {
				rows = rows[:0]
			}
			f.port.input.ByShard[shard] = f.port.keepOpen(w, rows)
		}
	}
	w.floor = window.Unknown
}

// keepOpen drops the rows, and the windows of rows, that the worker's floor has passed.
func (p *port) keepOpen(w *worker, rows []int32) []int32 {
	if w.floor == window.Unknown || len(rows) == 0 || p.placer == nil && !p.strict {
		return rows
	}
	in, open := &p.input, int64(0)
	if p.placer != nil {
		open = p.placer.Closed(w.floor) + 1 - p.shift
	}
	return slices.DeleteFunc(rows, func(row int32) bool {
		origin := p.batch.origin(row)
		if p.placer == nil {
			if in.Times[row] >= w.floor {
				return false
			}
		} else if r := &in.Windows[row]; r.First >= open {
			return false
		} else if r.Empty() {
			r.First = open
			return in.Reach[row] < open
		} else if r.Last >= open {
			if r.First = open; w.verdicts[origin]&missedSome == 0 {
				w.verdicts[origin] |= missedSome
				w.counts.PartlyLate++
			}
			return false
		}
		if w.verdicts[origin]&overtaken == 0 {
			w.verdicts[origin] |= overtaken
			w.rejectLate(origin)
		}
		return true
	})
}
