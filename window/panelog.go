package window

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/state"
)

const (
	segmentKeySize = 1 + 8 + 8 + 8
	// segmentBytes keeps a segment within one record.
	segmentBytes = 128 << 10
	// segmentCost is about how many keys take as long to store as a record does.
	segmentCost = 8
)

// paneLog is how a pane is stored: as numbered segments, each with the keys that one Save found
// changed, of which a key's last counts. So a change costs its own bytes, however large the pane.
// Once much of the log is outdated, a sweep writes the other keys again, a few with each Save,
// and then the segments from before it are deleted.
type paneLog struct {
	first, next uint64
	cost        int // of the segments, in keys

	// The entries below saved are in the log, and dirty has a bit for each that has changed since.
	saved int32
	dirty []uint64
	// forgotten has the stored form of the removals, and changes counts those and the dirty.
	forgotten []byte
	changes   int

	sweep paneSweep
}

// paneSweep is under way if end is not 0.
type paneSweep struct {
	at, end int32
	// from is its first segment, and outdated the cost of those before.
	from     uint64
	outdated int
}

// renumbered is the log of a pane whose entries have new numbers. It will be written anew.
func (l *paneLog) renumbered() paneLog { return paneLog{first: l.first, next: l.next} }

// touch notes a change to an entry, and reports whether that adds to what is unsaved. A new entry needs none.
func (l *paneLog) touch(e int32) bool {
	if e >= l.saved || l.dirty[e/64]>>(e%64)&1 != 0 {
		return false
	}
	l.dirty[e/64] |= 1 << (e % 64)
	l.changes++
	return true
}

// forget removes an entry.
func (p *pane) forget(e int32) {
	if l := &p.log; e < l.saved {
		l.touch(e)
		l.forgotten = append(binary.AppendUvarint(l.forgotten, uint64(len(p.key(e)))<<1|1), p.key(e)...)
	}
	p.remove(e)
}

func (p *pane) unsaved() int { return p.log.changes + len(p.entries) - int(p.log.saved) }

func (p *pane) markSaved() {
	l := &p.log
	clear(l.dirty)
	l.saved, l.forgotten, l.changes = int32(len(p.entries)), nil, 0
	l.dirty = append(l.dirty, make([]uint64, (len(p.entries)+63)/64-len(l.dirty))...)
}

func (b *base) segmentKey(r Range, number uint64) []byte {
	b.key = binary.BigEndian.AppendUint64(append(b.key[:0], b.kind), uint64(r.First))
	b.key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b.key, uint64(r.Last)), number)
	return b.key
}

func (b *base) deleteSegments(w state.Writer, r Range, from, to uint64) {
	for number := from; number < to; number++ {
		w.Delete(b.segmentKey(r, number))
	}
}

// segmentWriter appends to a pane's log. The segment is in base.value.
type segmentWriter struct {
	*base
	to    state.Writer
	pane  *pane
	count uint32
}

func (s *segmentWriter) start() { s.value, s.count = append(s.value[:0], 0, 0, 0, 0), 0 }

func (s *segmentWriter) add(e int32) {
	p := s.pane
	if p.gone(e) {
		return
	}
	key := p.key(e)
	s.value = append(binary.AppendUvarint(s.value, uint64(len(key))<<1), key...)
	s.value = s.set.Store(s.layout.store(s.value, &p.notes, e), p.cells[e])
	if s.count++; len(s.value) >= segmentBytes {
		s.flush()
	}
}

func (s *segmentWriter) flush() {
	if l := &s.pane.log; len(s.value) > 4 {
		binary.BigEndian.PutUint32(s.value, s.count)
		s.to.Put(s.segmentKey(s.pane.Range, l.next), s.value)
		l.next, l.cost = l.next+1, l.cost+int(s.count)+segmentCost
	}
	s.start()
}

// savePane writes the keys that have changed, or all of them if those are not many more.
func (b *base) savePane(w state.Writer, p *pane) {
	l, changed := &p.log, p.unsaved()
	if changed == 0 && (l.saved > 0 || l.first == l.next) {
		return
	}
	s := segmentWriter{base: b, to: w, pane: p}
	s.start()
	defer p.markSaved()
	if p.size() <= changed+changed/2+2*segmentCost {
		end := l.next
		l.next, l.cost, l.sweep = l.first, 0, paneSweep{}
		for e := range p.all {
			s.add(e)
		}
		s.flush()
		b.deleteSegments(w, p.Range, l.next, end)
		return
	}
	if l.sweep.end == 0 && l.cost > p.size()+p.size()/2+segmentCost {
		l.sweep = paneSweep{end: l.saved, from: l.next, outdated: l.cost}
	}
	for n := 2 * (changed + segmentCost); n > 0 && l.sweep.at < l.sweep.end; n-- {
		l.touch(l.sweep.at)
		l.sweep.at++
	}
	s.value = append(s.value, l.forgotten...)
	for i, word := range l.dirty {
		for ; word != 0; word &= word - 1 {
			s.add(int32(i*64 + bits.TrailingZeros64(word)))
		}
	}
	for e := l.saved; int(e) < len(p.entries); e++ {
		s.add(e)
	}
	if s.flush(); l.sweep.end > 0 && l.sweep.at == l.sweep.end {
		b.deleteSegments(w, p.Range, l.first, l.sweep.from)
		l.first, l.cost, l.sweep = l.sweep.from, l.cost-l.sweep.outdated, paneSweep{}
	}
}

// loadedSegment waits for the others of its pane, since they are loaded in any order.
type loadedSegment struct {
	Range
	number uint64
	stored []byte
}

func (b *base) loadSegment(key, stored []byte) error {
	if len(key) != segmentKeySize || key[0] != b.kind {
		return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
	}
	if len(stored) < 4 || uint64(binary.BigEndian.Uint32(stored)) > uint64(len(stored)) {
		return fmt.Errorf("%w: a pane's segment ends too soon", state.ErrDamaged)
	}
	r := Range{int64(binary.BigEndian.Uint64(key[1:])), int64(binary.BigEndian.Uint64(key[9:]))}
	b.segments = append(b.segments, loadedSegment{r, binary.BigEndian.Uint64(key[17:]), bytes.Clone(stored)})
	return nil
}

// replay gives the loaded segments to their panes.
func (b *base) replay(paneOf func(Range) *pane) error {
	all := b.segments
	b.segments = nil
	slices.SortFunc(all, func(x, y loadedSegment) int {
		return cmp.Or(cmp.Compare(x.First, y.First), cmp.Compare(x.Last, y.Last), cmp.Compare(x.number, y.number))
	})
	for len(all) > 0 {
		n, keys := 0, 0
		for ; n < len(all) && all[n].Range == all[0].Range; n++ {
			keys += int(binary.BigEndian.Uint32(all[n].stored))
		}
		if all[n-1].number-all[0].number != uint64(n-1) {
			return fmt.Errorf("%w: a pane lacks a segment", state.ErrDamaged)
		}
		p := paneOf(all[0].Range)
		p.reserve(keys/3 + 1)
		for _, s := range all[:n] {
			if err := b.replaySegment(p, s.stored[4:]); err != nil {
				return err
			}
		}
		p.log = paneLog{first: all[0].number, next: all[n-1].number + 1, cost: keys + n*segmentCost}
		p.markSaved()
		clear(all[:n])
		all = all[n:]
	}
	return nil
}

func (b *base) replaySegment(p *pane, stored []byte) (err error) {
	for len(stored) > 0 && err == nil {
		head, n := binary.Uvarint(stored)
		if n <= 0 || head>>1 > uint64(len(stored)-n) {
			return fmt.Errorf("%w: a pane's segment ends too soon", state.ErrDamaged)
		}
		key := stored[n : n+int(head>>1)]
		hash := b.tableHash(xxhash.Sum64(key))
		if stored = stored[n+len(key):]; head&1 == 0 {
			_, stored, err = b.loadEntry(p, key, hash, stored)
		} else if e := p.find(key, hash); e >= 0 {
			p.remove(e)
		}
	}
	return err
}

// loadEntry gives a key the notes and partial results at the start of stored, in place of any that it had.
func (b *base) loadEntry(p *pane, key []byte, hash uint32, stored []byte) (e int32, rest []byte, err error) {
	known := len(p.cells)
	e, cell := b.cell(p, key, hash)
	if int(e) < known {
		b.set.Clear(p.cells[e : e+1])
	}
	from := reader{rest: stored}
	if b.layout.load(&from, &p.notes, e); from.bad {
		return e, nil, fmt.Errorf("%w: a key's notes cannot be read", state.ErrDamaged)
	}
	if rest, err = b.set.Load(from.rest, cell); err != nil {
		return e, nil, fmt.Errorf("%w: %w", state.ErrDamaged, err)
	}
	return e, rest, nil
}
