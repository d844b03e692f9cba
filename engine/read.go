package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/sql"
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
	last       time.Time // when a stream's record last came
	order      []lanePartition
	pieces     []pipeline.Piece
	taken      []taken // for each piece
	clocks     []pipeline.Clock
	tablesWent bool
	// strays count the records whose schemas are nowhere to be had.
	strays map[pipeline.Need]int
}

type lanePartition struct{ lane, partition int }

type taken struct {
	from *lane
	next int64
}

type partitionReading struct {
	fed bool // it has given a record
	// clipped means that its start has been deleted, and so perhaps records that the history lacks.
	clipped bool
	paused  bool
	ahead   []stretch
}

// stretch is some records that have been read, and their least event time.
type stretch struct {
	least int64
	size  int
}

// slowest is the least event time among the partitions that are worth waiting for: those that
// have records to come, or will soon be idle if they have none.
func (s *session) slowest() int64 {
	slowest := window.Finished
	for _, l := range s.lanes {
		// Lanes in memory can have one writer, which a paused one would hold up.
		patient := !l.view.chained && (len(s.lanes) == 1 || len(l.links) == 0)
		for p, part := range l.view.parts {
			waited := part.Ready || part.Position < part.Stable || patient && (!l.marks[p].Silent || l.timing.Idle != window.Off && !l.marks[p].Idle)
			if waited && !l.view.done(p) && !l.isTable() && l.past == nil {
				slowest = min(slowest, l.marks[p].Greatest)
			}
		}
	}
	return slowest
}

func (s *session) pauseThoseAhead() {
	slowest := s.slowest()
	for _, l := range s.lanes {
		for p := range l.parts {
			part, ahead := &l.parts[p], 0
			part.ahead = slices.DeleteFunc(part.ahead, func(x stretch) bool { return x.least <= slowest })
			for _, x := range part.ahead {
				ahead += x.size
			}
			part.paused = ahead >= maxAhead
		}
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
	for _, l := range s.lanes {
		for p, part := range l.view.parts {
			if part.Position < min(part.Stable, l.view.goals[p]) && !l.parts[p].paused {
				return true
			}
		}
	}
	return s.shared != nil && s.shared.behind()
}

// choose takes a few chunks for each thread: of tables if they have any, and otherwise of the
// partitions furthest behind in event time first.
func (s *session) choose() {
	r := &s.reading
	r.order, r.pieces, r.taken = r.order[:0], r.pieces[:0], r.taken[:0]
	for i, l := range s.lanes {
		for p, part := range l.view.parts {
			if part.Ready && !l.view.done(p) && !l.parts[p].paused && l.past == nil && (l.isTable() || s.loading() == nil) {
				r.order = append(r.order, lanePartition{i, p})
			}
		}
	}
	behind := func(at lanePartition) int64 {
		if l := s.lanes[at.lane]; !l.isTable() {
			return max(l.marks[at.partition].Greatest, window.Unknown+1)
		}
		return window.Unknown
	}
	slices.SortStableFunc(r.order, func(a, b lanePartition) int { return cmp.Compare(behind(a), behind(b)) })
	// A table's changes go first, in a round of their own, but never twice running.
	if tables := slices.IndexFunc(r.order, func(at lanePartition) bool { return behind(at) != window.Unknown }); tables > 0 && !r.tablesWent {
		r.order, r.tablesWent = r.order[:tables], true
	} else {
		r.tablesWent = false
	}
	const maxPieces = 256
	room, wanted := min(s.trigger.Size-s.batch.Records, s.pipe.RoundLimit()), chunkRecords*chunksPerThread*s.pipe.Threads
	if s.bounded() || len(s.lanes) > len(s.inlets) {
		wanted *= 2 // threads wait for each other less often, and files have no fetch buffers to add to the memory
	}
	for took := true; took; {
		took = false
		for _, at := range r.order {
			if room <= 0 || wanted <= 0 || len(r.pieces) == maxPieces {
				return
			}
			l := s.lanes[at.lane]
			if records, size, next := l.feed.take(at.partition, chunkRecords, room); size > 0 {
				r.pieces, r.taken = append(r.pieces, pipeline.Piece{Records: records, Source: l.index, Partition: at.partition, Size: size}), append(r.taken, taken{l, next})
				// Counting a short chunk as half of one bounds the bytes, when records are large.
				room, wanted, took = room-size, wanted-max(size, chunkRecords/2), true
			}
		}
	}
}

// read processes one round of input, and reports whether there was any.
func (s *session) read(ctx context.Context, now time.Time) (bool, error) {
	r := &s.reading
	windowed := s.pipe.Timely()
	if windowed {
		s.pauseThoseAhead()
	}
	if s.choose(); len(r.pieces) == 0 {
		return false, nil
	}
	if s.shared != nil {
		s.shared.address(r.pieces, r.taken)
	}
	before := s.pipe.Counts.Read
	r.clocks = r.clocks[:0]
	for _, l := range s.lanes[:len(s.inlets)] {
		l = cmp.Or(l.past, l)
		r.clocks = append(r.clocks, pipeline.Clock{
			Now: s.run.now().UnixMilli(), Watermark: s.watermark.Value, Timing: l.timing, Partitions: l.marks,
			Chained: l.view.chained, Arrival: !l.readsTopic(), StandIn: !l.readsTopic() || s.run.rehearsal != nil, Span: l.span, Floors: l.promised,
		})
	}
	err := s.process(ctx)
	if stop := (*pipeline.Stop)(nil); errors.As(err, &stop) {
		last := &r.taken[stop.Piece]
		if r.pieces, last.next = r.pieces[:stop.Piece+1], stop.Letter.Offset; !last.from.readsTopic() {
			last.next-- // lines count from 1
		}
	} else if err != nil {
		return false, err
	}
	for i, piece := range r.pieces {
		l := r.taken[i].from
		part := &l.parts[piece.Partition]
		if piece.Foreign {
			s.batch.Records += piece.Size
		}
		if part.clipped {
			l.warnOfGap(piece)
		}
		part.fed, l.view.parts[piece.Partition].Position = true, r.taken[i].next
		if !l.isTable() {
			r.last = now
		}
		if windowed && !l.isTable() && piece.Least != window.Finished {
			part.note(stretch{piece.Least, piece.Size})
		}
	}
	s.batch.Open(now)
	s.batch.Records += int(s.pipe.Counts.Read - before)
	if windowed {
		s.explainEventTime()
	}
	if column := s.pipe.Seen.SmallColumn; column != "" {
		s.noticeOnce("column %s has times on 1 or 2 January 1970; a number below 100000000 is taken as milliseconds, unless the stream has a time_unit. Save a spreadsheet's dates as text", column)
	}
	return true, err
}

func (s *session) explainEventTime() {
	seen := s.pipe.Seen
	if seen == s.reporter.explained {
		return
	}
	s.reporter.explained = seen
	const fix = "; to use a column, declare %s WITH (%s)"
	untimed := s.query.Sources[max(0, slices.IndexFunc(s.query.Sources, func(s *sql.Source) bool { return s.TimeColumn < 0 && s.Role != sql.Latest }))]
	if seen.ArrivalTime {
		s.noticeOnce("event time is the time that each record is read"+fix, untimed.Name, untimed.LikelyTimestamp())
	}
	if seen.KafkaTime {
		s.noticeOnce("event time is each record's Kafka timestamp"+fix, untimed.Name, untimed.LikelyTimestamp())
	}
	if seen.SmallTime && slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.Options.Times.Unit == 0 }) {
		s.noticeOnce("event times are on 1 or 2 January 1970; a number below 100000000 is taken as milliseconds, unless the stream has a time_unit")
	}
}
