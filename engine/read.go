package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/window"
)

const (
	chunkRecords    = 2048
	chunksPerThread = 4
	// A partition is paused once maxAhead of its records are past the time of the slowest partition,
	// since they only sit in open windows.
	maxAhead = 16384
)

// reading is how a session shares its time among partitions.
type reading struct {
	parts  []partitionReading
	last   time.Time // when a record last came
	order  []int
	pieces []pipeline.Piece
	nexts  []int64
}

type partitionReading struct {
	fed    bool // it has given a record
	paused bool
	ahead  []stretch
}

// stretch is some records that have been read, and their least event time.
type stretch struct {
	least int64
	size  int
}

func (r *reading) grow(partitions int) {
	for len(r.parts) < partitions {
		r.parts = append(r.parts, partitionReading{})
	}
}

// slowest is the least event time among the partitions that are worth waiting for: those that
// have records to come, or will soon be idle if they have none.
func (s *session) slowest() int64 {
	slowest := window.Finished
	for p, part := range s.view.parts {
		waited := part.Ready || part.Position < part.Stable
		if !s.view.chained {
			waited = waited || !s.marks[p].Silent || s.watermark.Idle != window.Off && !s.marks[p].Idle
		}
		if waited && !s.view.done(p) {
			slowest = min(slowest, s.marks[p].Greatest)
		}
	}
	return slowest
}

func (s *session) pauseThoseAhead() {
	slowest := s.slowest()
	for p := range s.reading.parts {
		part, ahead := &s.reading.parts[p], 0
		part.ahead = slices.DeleteFunc(part.ahead, func(x stretch) bool { return x.least <= slowest })
		for _, x := range part.ahead {
			ahead += x.size
		}
		part.paused = ahead >= maxAhead
	}
}

func (part *partitionReading) note(x stretch) {
	// Small stretches are merged, so that the list stays short.
	if n := len(part.ahead); n > 0 && part.ahead[n-1].size < chunkRecords {
		part.ahead[n-1] = stretch{min(part.ahead[n-1].least, x.least), part.ahead[n-1].size + x.size}
	} else {
		part.ahead = append(part.ahead, x)
	}
}

// backlog reports whether records could be read now that have not been.
func (s *session) backlog() bool {
	for p, part := range s.view.parts {
		if part.Position < min(part.Stable, s.view.goals[p]) && !s.reading.parts[p].paused {
			return true
		}
	}
	return false
}

// choose takes a few chunks for each thread, the partitions furthest behind in event time first.
func (s *session) choose() {
	r := &s.reading
	r.order, r.pieces, r.nexts = r.order[:0], r.pieces[:0], r.nexts[:0]
	for p, part := range s.view.parts {
		if part.Ready && !s.view.done(p) && !r.parts[p].paused {
			r.order = append(r.order, p)
		}
	}
	slices.SortStableFunc(r.order, func(a, b int) int { return cmp.Compare(s.marks[a].Greatest, s.marks[b].Greatest) })
	const maxPieces = 256
	room, wanted := min(s.trigger.Size-s.batch.Records, s.pipe.RoundLimit()), chunkRecords*chunksPerThread*s.pipe.Threads
	if s.bounded() {
		wanted *= 2 // threads wait for each other less often, and files have no fetch buffers to add to the memory
	}
	for took := true; took; {
		took = false
		for _, p := range r.order {
			if room <= 0 || wanted <= 0 || len(r.pieces) == maxPieces {
				return
			}
			if source, size, next := s.feed.take(p, chunkRecords, room); size > 0 {
				r.pieces, r.nexts = append(r.pieces, pipeline.Piece{Source: source, Partition: p, Size: size}), append(r.nexts, next)
				// Counting a short chunk as half of one bounds the bytes, when records are large.
				room, wanted, took = room-size, wanted-max(size, chunkRecords/2), true
			}
		}
	}
}

// read processes one round of input, and reports whether there was any.
func (s *session) read(now time.Time) (bool, error) {
	r := &s.reading
	windowed := len(s.query.Aggregations) > 0 && s.query.Aggregations[0].Window != nil
	if windowed {
		s.pauseThoseAhead()
	}
	if s.choose(); len(r.pieces) == 0 {
		return false, nil
	}
	before := s.pipe.Counts.Read
	err := s.pipe.Process(r.pieces, s.marks, pipeline.Clock{
		Now: time.Now().UnixMilli(), Watermark: s.watermark.Value, Timing: s.watermark.Timing, Chained: s.view.chained, Arrival: !s.readsTopic(),
	})
	if stop := (*pipeline.Stop)(nil); errors.As(err, &stop) {
		r.pieces, r.nexts[stop.Piece] = r.pieces[:stop.Piece+1], stop.Letter.Offset
		if !s.readsTopic() {
			r.nexts[stop.Piece]-- // lines count from 1
		}
	}
	for i, piece := range r.pieces {
		part := &r.parts[piece.Partition]
		part.fed, s.view.parts[piece.Partition].Position = true, r.nexts[i]
		if windowed && piece.Least != window.Finished {
			part.note(stretch{piece.Least, piece.Size})
		}
	}
	r.last = now
	s.batch.Open(now)
	s.batch.Records += int(s.pipe.Counts.Read - before)
	if windowed {
		s.explainEventTime()
	}
	return true, err
}

func (s *session) explainEventTime() {
	seen := s.pipe.Seen
	if seen == s.reporter.explained {
		return
	}
	s.reporter.explained = seen
	const fix = "; to use a column, declare the stream WITH (timestamp = 'name')"
	if seen.ArrivalTime {
		s.noticeOnce("event time is the time that each record is read" + fix)
	}
	if seen.KafkaTime {
		s.noticeOnce("event time is each record's Kafka timestamp" + fix)
	}
	if seen.SmallTime && s.query.Source.Options.Times.Unit == 0 {
		s.noticeOnce("event times are on 1 or 2 January 1970; a number below 100000000 is taken as milliseconds, unless the stream has a time_unit")
	}
}
