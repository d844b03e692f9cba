package window

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

const (
	rankingKind = 'r'
	// A Ranking's own columns are the three rankers, and then the window's bounds.
	rankingBounds, rankingColumns = 3, 5
)

// Ranking is one shard of the operator that a RankingConfig describes.
//
// Each pane is sorted once, when its first window closes, and a window is a merge of its panes and
// of its spilled rows, which are in the same order.
type Ranking struct {
	config RankingConfig
	store  heldRows
	shapes []rankingShape // by row
	panes  heldPanes[rankingPane]
	oldest int64 // with no Spec, no row has an earlier time

	grouped int // the memory of the panes' groups

	room    *recallRoom
	spilled *datedSpill // dated by their last windows

	merge    rankingMerge
	progress heldProgress
	loaded   []Range // by row, until restore

	rows     Rows
	values   [][]byte
	order    []byte
	recalled []byte
	ids      []int32
	sorting  []rankingRow
	scratch  [2]value.Column
}

var (
	_ Timed   = (*Ranking)(nil)
	_ Spiller = (*Ranking)(nil)
)

type rankingPane struct {
	// ids are its rows, in order once it has entered. With a Limit, they are in groups until then.
	ids     []int32
	keys    heldKeys
	groups  []rankingGroup
	grouped int // their memory
}

// rankingGroup is a list of the rows of one pane and key that may be within the limit. It is
// pruned whenever it has doubled.
type rankingGroup struct {
	head       int32
	size, kept int32 // now, and when last pruned
	// bar is the last row within the limit, if the limit had been reached when it was last pruned.
	bar int32
}

// NewRanking returns a shard that holds nothing.
func NewRanking(c RankingConfig) *Ranking {
	c.Salt |= 1
	room := newRecallRoom(c.Cold)
	return &Ranking{
		room: room, spilled: room.spill(rankedSpill, false, leadingVarint),
		config: c, store: newHeldRows(rankingKind), panes: newHeldPanes[rankingPane](c.Spec), oldest: Never,
		rows: Rows{Columns: make([]value.Column, rankingColumns+len(c.Carried))},
	}
}

// Add implements Operator.
func (r *Ranking) Add(in *Input, rows []int32) {
	r.restore()
	c := &r.config
	if c.Limit == 0 {
		return
	}
	for _, row := range rows {
		var windows Range
		if c.Spec != nil {
			if windows = in.Windows[row]; windows.Empty() {
				continue
			}
		}
		route := &in.routes[row]
		key, p := in.keys[route.key.Start:route.key.End], r.panes.pane(windows)
		r.order = appendRankingOrder(r.order[:0], c.Sort, in.Args, int(row))
		sortSize := len(r.order)
		g := r.group(p, key, route.hash)
		against := -1
		if g != nil && g.bar != noHeld {
			if against = bytes.Compare(r.order, r.row(g.bar).sort()); against > 0 {
				continue
			}
		}
		r.order = appendRankingOrder(r.order, c.Ties, in.Args, int(row))
		if against == 0 && c.LimitBy == RowNumber && bytes.Compare(r.order, r.row(g.bar).order()) > 0 {
			continue
		}
		stored := r.store.begin()
		start := len(stored)
		if c.Spec != nil {
			stored = appendHeldRange(stored, windows)
		} else {
			stored, r.oldest = binary.AppendVarint(stored, in.Times[row]), min(r.oldest, in.Times[row])
		}
		stored, shape := appendRankingRow(stored, start, key, r.order, sortSize)
		id := r.store.add(appendHeldValues(stored, in.Carried, int(row)))
		setHeld(&r.shapes, id, shape)
		r.keep(p, g, id)
	}
	r.store.tidy()
}

// group returns nil if there is no Limit.
func (r *Ranking) group(p *heldPane[rankingPane], key []byte, hash uint64) *rankingGroup {
	if r.config.Limit < 0 {
		return nil
	}
	e, fresh := p.held.keys.hold(key, uint32(hash*r.config.Salt>>32))
	if fresh {
		p.held.groups = append(p.held.groups, rankingGroup{head: noHeld, bar: noHeld})
		p.held.grouped, r.grouped = p.held.grouped+rankedGroupBytes+len(key), r.grouped+rankedGroupBytes+len(key)
	}
	return &p.held.groups[e]
}

func (r *Ranking) keep(p *heldPane[rankingPane], g *rankingGroup, id int32) {
	if p.size++; g == nil {
		p.held.ids = append(p.held.ids, id)
		return
	}
	r.shapes[id].next, g.head = g.head, id
	if g.size++; int64(g.size) >= r.config.Limit && g.size/2 >= g.kept {
		r.prune(p, g)
	}
}

// prune drops the rows of a group that are past the limit, and returns the rest, in order.
func (r *Ranking) prune(p *heldPane[rankingPane], g *rankingGroup) []int32 {
	ids := r.ids[:0]
	for id := g.head; id != noHeld; id = r.shapes[id].next {
		ids = append(ids, id)
	}
	if r.ids = ids; g.size == g.kept {
		return ids
	}
	r.sort(ids)
	var counts rankingCounts
	kept := 0
	for ; kept < len(ids); kept++ {
		next := counts
		next.count(kept > 0 && bytes.Equal(r.row(ids[kept]).sort(), r.row(ids[kept-1]).sort()))
		if next[r.config.LimitBy] > r.config.Limit {
			break
		}
		counts = next
	}
	for _, id := range ids[kept:] {
		r.store.drop(id)
	}
	p.size -= len(ids) - kept
	*g = rankingGroup{head: noHeld, size: int32(kept), kept: int32(kept), bar: noHeld}
	if counts.count(false); kept > 0 && counts[r.config.LimitBy] > r.config.Limit {
		g.bar = ids[kept-1]
	}
	for _, id := range slices.Backward(ids[:kept]) {
		r.shapes[id].next, g.head = g.head, id
	}
	return ids[:kept]
}

func (r *Ranking) empty() bool { return r.panes.empty() && r.spilled.Len() == 0 }

// window is the next that has rows, of which there must be some.
func (r *Ranking) window() int64 {
	if r.panes.empty() {
		return r.spilled.earliest()
	}
	return min(r.panes.window(), r.spilled.earliest())
}

// Due implements Timed.
func (r *Ranking) Due() int64 {
	if r.restore(); r.empty() {
		return Never
	}
	return r.panes.end(r.window())
}

// Awaited implements Timed. With no Spec it is Finished, if any row is held.
func (r *Ranking) Awaited() int64 {
	if r.restore(); r.spilled.Len() == 0 {
		return r.panes.awaited()
	}
	return max(r.panes.awaited(), r.panes.end(r.spilled.newest()))
}

// Hold implements Timed.
func (r *Ranking) Hold() int64 {
	switch due := r.Due(); {
	case r.empty():
		return Never
	case r.config.Spec == nil:
		return r.oldest
	default:
		return due - 1
	}
}

// Horizon implements Timed. It stops at the first window that has spilled rows.
func (r *Ranking) Horizon(watermark int64, budget int) int64 {
	if r.restore(); r.spilled.Len() > 0 {
		watermark = min(watermark, r.panes.end(r.spilled.earliest()))
	}
	return r.panes.horizon(watermark, budget)
}

// Partials implements Timed.
func (r *Ranking) Partials() int {
	r.restore()
	return r.store.size() + r.spilled.Len()
}

// Unsaved implements Operator.
func (r *Ranking) Unsaved() int {
	r.restore()
	return r.store.unsaved() + r.progress.unsaved()
}

// Discard implements Timed.
func (r *Ranking) Discard() {
	r.store.discard()
	r.progress.moved = false
}

// Save implements Operator.
func (r *Ranking) Save(w state.Writer) {
	r.restore()
	r.store.save(w, false)
	now := r.progress.scratch
	if !r.empty() {
		if now = binary.AppendVarint(now, r.panes.next); r.config.Spec == nil {
			now = binary.AppendVarint(now, r.oldest)
		}
		now = r.merge.store(now)
	}
	r.progress.save(w, now)
}

// Load implements Operator.
func (r *Ranking) Load(key, stored []byte) error {
	if bytes.Equal(key, heldProgressKey) {
		from := reader{rest: stored}
		if r.panes.next = from.int(); r.config.Spec == nil {
			r.oldest = min(r.oldest, from.int())
		}
		r.merge.load(&from)
		return r.progress.loaded(stored, !from.bad && len(from.rest) == 0)
	}
	return r.store.load(key, stored, func(id int32, row []byte) bool {
		from := reader{rest: row}
		var windows Range
		if r.config.Spec != nil {
			windows = from.heldRange()
		} else {
			r.oldest = min(r.oldest, from.int())
		}
		setHeld(&r.shapes, id, from.rankingShape(len(row)))
		setHeld(&r.loaded, id, windows)
		from.heldValues(r.config.Carried, &r.scratch[0])
		return !from.bad && len(from.rest) == 0
	})
}

// restore puts loaded rows in their panes. Those that were past the limit are so again.
func (r *Ranking) restore() {
	if r.loaded == nil {
		return
	}
	for i, windows := range r.loaded {
		id := int32(i)
		if windows.Last < r.panes.next {
			r.store.drop(id)
			continue
		}
		p, key := r.panes.pane(windows), r.row(id).key()
		r.keep(p, r.group(p, key, xxhash.Sum64(key)), id)
	}
	r.loaded = nil
	r.store.endLoading()
}
