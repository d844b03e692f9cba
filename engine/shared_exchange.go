package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/exchange"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// exchanging is a session's end of the shuffle topic, through which rows and watermarks go between servers.
type exchanging struct {
	topic   kafka.Topic // does not exist if the query needs none
	batcher *kafka.Batcher
	reader  *kafka.Reader
	parts   []kafka.Partition

	slices     []record.Slice
	deliveries []pipeline.Delivery

	// stale means that a note has been read since these were worked out: by level, the least promise
	// and whose it is, and the latest notes of the other servers that read input.
	stale    bool
	least    []int64
	holders  []int
	peers    []*exchange.Note
	awaited  int64
	quietAt  int64 // when all the peers were first known to be quiet, or 0
	peerHeld *exchange.Note

	// said is the session's last note, and saying room for the next.
	said, saying exchange.Note
	// sent means that rows have been, in this batch.
	sent bool
}

func (x *exchanging) findExchange(ctx context.Context, h *holder) (err error) {
	name := h.run.name(shuffleKind, h.query.Name)
	if x.topic, err = h.client.Topic(ctx, name); err == nil && len(x.topic.Leaders) != h.definition.Shards {
		err = fmt.Errorf("%w: topic %s is missing or has other partitions; if that lasts, reset the query", kafka.ErrInterrupted, name)
	}
	x.batcher = kafka.NewBatcher(name, h.definition.Shards, kafka.DefaultMaxBatchBytes)
	return err
}

func (g *sharing) restartExchange(client *kafka.Client, wake chan<- struct{}) (err error) {
	if g.closeExchange(); !g.topic.Exists() {
		return nil
	}
	from := slices.Repeat([]int64{kafka.Unread}, len(g.places))
	for _, shard := range g.own {
		from[shard] = g.places[shard].Shard.Exchanged
	}
	g.slices = make([]record.Slice, len(g.own))
	g.reader, err = client.Read(g.topic, from, kafka.Committed, wake)
	return err
}

func (x *exchanging) closeExchange() {
	if x.reader != nil {
		x.reader.Close()
		x.reader = nil
	}
}

func (g *sharing) pollExchange(s *session) (err error) {
	if g.reader == nil {
		g.awaited = window.Unknown
		return nil
	}
	if g.parts, err = g.reader.Poll(g.parts[:0]); err != nil || !g.stale {
		return err
	}
	g.stale, g.least, g.holders, g.peers, g.awaited = false, g.least[:0], g.holders[:0], g.peers[:0], window.Unknown
	for level := range s.pipe.Levels() {
		g.least, g.holders = append(g.least, window.Finished), append(g.holders, 0)
		for _, shard := range g.own {
			if least, holder := g.places[shard].heard.Least(level, g.readers); least < g.least[level] {
				g.least[level], g.holders[level] = least, holder
			}
		}
	}
	s.pipe.Hear(g.least)
	for shard, owned := range g.places {
		if owned != nil {
			continue
		}
		note := g.leastHeardOf(shard)
		g.awaited, s.pipe.Newest = max(g.awaited, note.Awaited), max(s.pipe.Newest, note.Newest)
		if shard < g.readers && g.topology == sql.Shuffle && !slices.Contains(g.peers, note) {
			g.peers = append(g.peers, note)
		}
	}
	return nil
}

// leastHeardOf is a peer's note as the shard that is furthest behind has it. A later one would move the
// watermark past rows that have yet to arrive, and state_ttl would forget their keys too soon.
func (g *sharing) leastHeardOf(peer int) (least *exchange.Note) {
	for _, shard := range g.own {
		n := g.places[shard].heard[peer]
		if n == nil {
			return &exchange.Note{Shards: []int{peer}, Reached: window.Unknown, Awaited: window.Unknown, Newest: window.Unknown}
		} else if least == nil || n.Reached < least.Reached || n.Reached == least.Reached && least.Idle && !n.Idle {
			least = n
		}
	}
	return least
}

// behind reports whether other servers have sent what has not been taken.
func (g *sharing) behind() bool {
	return g.reader != nil && slices.ContainsFunc(g.own, func(shard int) bool { return g.parts[shard].Position < g.parts[shard].Stable })
}

// receive takes one round of what has been sent to the session's shards, and reports whether there was any.
func (g *sharing) receive(s *session, now time.Time) (bool, error) {
	const parcelsAtOnce = 16
	g.deliveries = g.deliveries[:0]
	for i, shard := range g.own {
		if g.reader != nil && g.parts[shard].Ready && g.reader.Take(shard, parcelsAtOnce, parcelsAtOnce, kafka.Unread, &g.slices[i]) > 0 {
			g.deliveries = append(g.deliveries, pipeline.Delivery{Shard: shard, Records: &g.slices[i]})
			g.places[shard].Shard.Exchanged = g.slices[i].To
		}
	}
	if len(g.deliveries) == 0 {
		return false, nil
	}
	err := s.pipe.Receive(g.deliveries)
	for _, d := range g.deliveries {
		for _, note := range d.Others {
			if g.stale = true; err == nil {
				err = g.places[d.Shard].heard.Read(note[0], note[1], s.pipe.Levels())
			}
		}
		if s.batch.Records += d.Rows; d.Rows > 0 {
			s.batch.Open(now)
		}
	}
	if err != nil {
		return true, fmt.Errorf("topic %s, %w", g.topic.Name, err)
	}
	return true, nil
}

// The timings of a peer, as one partition whose Greatest is its watermark.
var (
	busyPeer = window.Timing{Idle: window.Off, Quiet: window.Off}
	idlePeer = window.Timing{Quiet: window.Off}
)

// appendPeers lets the other servers' partitions hold the session's watermark back, and lead it on, as its own do.
func (x *exchanging) appendPeers(partitions []window.Partition, now int64) []window.Partition {
	if x.quietAt == 0 || slices.ContainsFunc(x.peers, func(n *exchange.Note) bool { return !n.Quiet }) {
		x.quietAt = now
	}
	for _, n := range x.peers {
		p := window.Partition{Greatest: n.Reached, Timing: &busyPeer, Silent: n.Idle, SilentSince: x.quietAt, SilentUntil: now}
		if n.Quiet {
			p.Timing = &punctual
		} else if n.Idle {
			p.Timing = &idlePeer
		}
		partitions = append(partitions, p)
	}
	return partitions
}

// note is what the session would say now. It is valid until the next call.
func (g *sharing) note(s *session) *exchange.Note {
	n := &g.saying
	*n = exchange.Note{Shards: g.own, Promises: n.Promises[:0], Newest: s.pipe.Newest, Reached: window.Finished, Idle: true, Quiet: true}
	if _, n.Awaited = s.pipe.Waiting(); !slices.ContainsFunc(s.lanes, (*lane).expectsRows) {
		n.Awaited = s.pipe.AwaitedAtEnd()
	}
	// Records are judged by their own partitions' watermarks, so the least of those can be promised before the query's has got there.
	least, greatest := window.Finished, window.Unknown
	for _, l := range s.lanes {
		for p, mark := range l.marks {
			if l.isTable() || g.topology == sql.Broadcast || !g.isHome(l, p) {
				continue
			} else if l.view.chained {
				least = min(least, l.view.standing.Watermark)
				continue
			}
			own := l.timing.Own(mark.Greatest)
			if least, greatest = min(least, own), max(greatest, own); !mark.Idle {
				n.Reached, n.Idle = min(n.Reached, own), false
			}
			n.Quiet = n.Quiet && mark.Silent && l.timing.Idle != window.Off && l.timing.Quiet != window.Off && mark.SilentUntil-mark.SilentSince >= l.timing.Quiet
		}
	}
	if n.Idle = n.Idle || n.Quiet; n.Idle {
		n.Reached = greatest
	}
	if least == window.Finished {
		least = window.Unknown
	}
	s.pipe.Watermark(s.watermark.Value)
	n.Promises = s.pipe.Promises(append(n.Promises, max(least, s.watermark.Value)))
	return n
}

// hasNews reports whether the other servers are waiting for the session's next commit.
func (g *sharing) hasNews(s *session) bool {
	return g.reader != nil && (g.sent || !g.note(s).Equal(&g.said))
}

// post batches the parcels that are full. At a commit it batches all, and after them the session's note.
func (g *sharing) post(s *session, committing bool, now int64) {
	if g.reader == nil {
		return
	}
	s.pipe.Post(committing, func(shard int, parcel []byte) {
		g.sent = true
		g.batcher.Add(shard, now, nil, parcel, nil)
	})
	if !committing {
		return
	}
	if n := g.note(s); !n.Equal(&g.said) {
		sealed := n.Seal()
		for shard := range g.places {
			g.batcher.Add(shard, now, exchange.Key, sealed, nil)
		}
		for _, shard := range g.own {
			floor := &g.places[shard].Shard.Floor
			*floor = max(*floor, n.Promises[0])
		}
		g.said, g.saying = g.saying, g.said
	}
	g.sent = false
}

// exchanged is how far the shuffle topic has been read, or nil if there is none.
func (g *sharing) exchanged() *map[int]int64 {
	if g.reader == nil {
		return nil
	}
	offsets := map[int]int64{}
	for _, shard := range g.own {
		offsets[shard] = g.places[shard].Shard.Exchanged
	}
	return &offsets
}

// holderText names the other server that rows wait for, if that is what they do.
func (g *sharing) holderText(s *session) string {
	const format = "the server that owns shard %d, %s"
	first, _ := s.pipe.Waiting()
	if s.watermark.Value < first {
		if n := g.peerHeld; n != nil {
			return fmt.Sprintf(format, n.Shards[0], at(n.Reached))
		}
		return ""
	}
	for level, least := range g.least {
		if least >= first || level == 0 && g.topology == sql.Broadcast {
			continue
		} else if g.behind() || g.places[g.holders[level]] != nil {
			return "the rows that are on their way through topic " + g.topic.Name
		}
		return fmt.Sprintf(format, g.holders[level], at(least))
	}
	return ""
}
