package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/exchange"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// shardPosition is what a shard of a shared query stores beside the rest of its position.
type shardPosition struct {
	// Floor is the watermark that has been promised of its input partitions.
	Floor int64 `json:"floor"`
	// Exchanged is how far its partition of the shuffle topic has been read, and Heard what that has said.
	Exchanged int64            `json:"exchanged"`
	Heard     []*exchange.Note `json:"heard,omitempty"`
}

// place is how far one of a session's shards has got, which under broadcast can be further than the session.
type place struct {
	*position
	heard exchange.Heard
	// stored is its position as last written, and defined means that the query's present definition has been too.
	stored  []byte
	defined bool
}

// sharing is what a session has if other servers own some of its query's shards.
type sharing struct {
	dealing
	own    []int
	places []*place // by shard; nil where it is not owned
	// tables holds what they spill, since no shard stores them.
	tables *scratch
	// broken is why a change of shards was left half done.
	broken error
	takers []bool
	exchanging
}

func newSharing(d chain.Definition, tables *scratch) *sharing {
	return &sharing{dealing: dealing{d.Topology, d.Readers}, places: make([]*place, d.Shards), tables: tables}
}

func (g *sharing) close() {
	g.closeExchange()
	_ = g.tables.close() // the next scratch removes what is left
}

// checkInput makes sure that a stream still holds all that some shards have to read.
func (g *sharing) checkInput(ctx context.Context, s *source, arrivals []arrival) error {
	if s.isTable() || len(arrivals) == 0 {
		return nil
	}
	starts, ends, err := s.bounds(ctx)
	if err != nil {
		return err
	}
	i := slices.Index(s.task.inlets, s.inlet)
	for _, a := range arrivals {
		at := &a.position.Inputs[i]
		g.mask(at, s.inlet, a.shard, len(starts))
		if at.Offsets, err = s.resumeWithin(at, starts, ends, false); err != nil {
			return err
		}
		at.Offsets, at.Input = slices.Clone(at.Offsets), s.identity()
		at.Greatest = at.Greatest[:min(len(at.Greatest), len(at.Offsets))]
		g.mask(at, s.inlet, a.shard, len(starts))
	}
	return nil
}

func (g *sharing) adopt(s *session, a arrival) error {
	p := &place{position: a.position, heard: make(exchange.Heard, len(g.places))}
	for _, note := range p.Shard.Heard {
		if err := p.heard.Take(note, s.pipe.Levels()); err != nil {
			return err
		}
	}
	g.places[a.shard], s.pipe.Newest = p, max(s.pipe.Newest, p.Newest)
	s.pipe.SetClosed(a.shard, p.Watermark)
	return nil
}

// regroup follows a change to the places.
func (g *sharing) regroup(s *session) {
	g.own, s.pipe.Counts = nil, pipeline.Counts{}
	for shard, p := range g.places {
		if p != nil {
			g.own, s.pipe.Counts = append(g.own, shard), s.pipe.Counts.Plus(p.Counts, 1)
		}
	}
	g.said, g.stale = exchange.Note{}, true
}

func (g *sharing) leastWatermark() int64 {
	least := window.Finished
	for _, shard := range g.own {
		least = min(least, g.places[shard].Watermark)
	}
	return least
}

// startStream reads each partition from the least position that any of the shards has in it.
func (g *sharing) startStream(ctx context.Context, l *lane) (err error) {
	from := slices.Repeat([]int64{kafka.Unread}, len(l.topic.Leaders))
	l.marks = slices.Repeat([]window.Partition{{Greatest: window.Unknown}}, len(from))
	for _, shard := range g.own {
		at := &g.places[shard].Inputs[l.index]
		g.mask(at, l.inlet, shard, len(from))
		for p, offset := range at.Offsets[:len(from)] {
			if offset < from[p] {
				from[p], l.marks[p].Greatest, l.resumed = offset, at.Greatest[p], l.resumed || offset > 0
			}
		}
		l.upstream.expect(at.Upstream)
	}
	if l.resumed = l.resumed || g.topology == sql.Shuffle && g.leastWatermark() != window.Unknown; l.history != nil {
		l.span = &pipeline.Span{From: l.Options.HistoryUntil, Until: window.Finished}
	}
	l.feed, err = l.readFrom(ctx, from, false)
	return err
}

// reads reports whether the session has to read a partition.
func (g *sharing) reads(l *lane, partition int) bool {
	return g.topology == sql.Broadcast || l.isTable() || g.isHome(l, partition)
}

func (g *sharing) isHome(l *lane, partition int) bool {
	return g.places[g.home(l.inlet, partition)] != nil
}

// poll follows that of the lanes, and gives new partitions their places.
func (g *sharing) poll(s *session) error {
	for _, l := range s.lanes {
		for _, shard := range g.own {
			at := &g.places[shard].Inputs[l.index]
			if l.isTable() && (l.view.replaced || at.Input != l.identity()) {
				*at = inputPosition{Input: l.identity()}
			}
			if len(at.Offsets) < len(l.view.parts) {
				g.mask(at, l.inlet, shard, len(l.view.parts))
			}
		}
		l.promised = l.promised[:0]
		for p := range l.view.parts {
			floor := window.Unknown
			if part := &l.view.parts[p]; !g.reads(l, p) && part.Position != kafka.Unread {
				l.feed.(*topicFeed).reader.Leave(p)
				*part = kafka.Partition{Position: kafka.Unread}
			} else if g.topology == sql.Shuffle && !l.isTable() && g.isHome(l, p) {
				floor = g.places[g.home(l.inlet, p)].Shard.Floor
			}
			l.promised = append(l.promised, floor)
		}
	}
	if g.broken != nil {
		return g.broken
	}
	return g.pollExchange(s)
}

// boundary is the next offset at which a shard that is ahead in a partition starts to take its records. No round passes it.
func (g *sharing) boundary(l *lane, partition int) int64 {
	next := int64(kafka.Unread)
	for _, shard := range g.own {
		if offset := g.places[shard].Inputs[l.index].Offsets[partition]; offset > l.view.parts[partition].Position {
			next = min(next, offset)
		}
	}
	return next
}

// address says whom a round's pieces are for.
func (g *sharing) address(pieces []pipeline.Piece, taken []taken) {
	g.takers = g.takers[:0]
	for i := range pieces {
		piece, l := &pieces[i], taken[i].from
		takes := func(p *place) bool {
			return p != nil && p.Inputs[l.index].Offsets[piece.Partition] <= l.view.parts[piece.Partition].Position
		}
		if piece.Foreign = !takes(g.places[g.home(l.inlet, piece.Partition)]); g.topology == sql.Broadcast && !l.isTable() {
			for _, p := range g.places {
				g.takers = append(g.takers, takes(p))
			}
			piece.Takers = g.takers[len(g.takers)-len(g.places):]
		}
	}
}

// homeOffsets are a lane's, for lag tools, of the partitions that this server answers for.
func (g *sharing) homeOffsets(l *lane) []int64 {
	offsets := slices.Repeat([]int64{kafka.Unread}, len(l.committed))
	for p := range offsets {
		if g.isHome(l, p) {
			offsets[p] = g.places[g.home(l.inlet, p)].Inputs[l.index].Offsets[p]
		}
	}
	if slices.Min(offsets) == kafka.Unread {
		return nil
	}
	return offsets
}

// put writes each shard's position, if it has changed. The first shard takes all that has been counted since the last time.
func (g *sharing) put(s *session, o *topicOutput) error {
	counts := s.pipe.Counts
	for _, shard := range slices.Backward(g.own) {
		p, journal := g.places[shard], o.journals[shard]
		if shard == g.own[0] {
			p.Counts = counts
		}
		counts = counts.Plus(p.Counts, -1)
		p.Watermark, p.Newest, p.Shard.Heard = max(p.Watermark, s.watermark.Value), s.pipe.Newest, p.heard.Notes()
		s.pipe.SetClosed(shard, p.Watermark)
		for _, l := range s.lanes {
			at := &p.Inputs[l.index]
			for i, offset := range l.committed {
				if g.follows(l.inlet, i, shard) && offset >= at.Offsets[i] {
					at.Offsets[i], at.Greatest[i] = offset, l.marks[i].Greatest
				}
			}
			if l.upstream != nil {
				at.Upstream = l.upstream.read()
			}
		}
		if o.definition != nil && !p.defined {
			if err := putJSON(journal, definitionKey, o.definition); err != nil {
				return err
			}
			p.defined = true
		}
		stored, err := json.Marshal(p.counted(journal))
		if err != nil {
			return err
		} else if !bytes.Equal(stored, p.stored) {
			p.stored = stored
			journal.Put(positionKey, stored)
		}
	}
	s.pipe.SaveCold(g.tables.journals)
	if blocks := g.tables.journals.drain(); len(blocks) > 0 {
		g.tables.store.Apply(blocks, state.Mark{})
		return g.tables.store.Checkpoint()
	}
	return nil
}
