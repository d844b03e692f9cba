package chain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// maxPending bounds the promises kept for a reader that is behind. Past it every other one is
// dropped, which only makes the watermark move in longer steps.
const maxPending = 4096

// Board is the contents of a progress topic, by query.
type Board struct {
	Claims      map[string]string
	Definitions map[string]Definition
	Writers     map[string]*Writer
	Readers     map[string]int64 // what each awaits
	// Holders are by query, and then by session.
	Holders map[string]map[string]Holder
	// shared are the live keys that have a #.
	shared map[string]bool
}

// Writer is one writer's promises.
type Writer struct {
	Latest Progress
	// shards has one element until the query is shared.
	shards []promises
}

type promises struct {
	reached int64 // the watermark of the last promise whose ends the reader has passed
	pending []*Progress
	resting bool
}

// NewBoard returns an empty board.
func NewBoard() *Board {
	return &Board{map[string]string{}, map[string]Definition{}, map[string]*Writer{}, map[string]int64{}, map[string]map[string]Holder{}, map[string]bool{}}
}

// Apply takes the topic's next record. A tombstone removes what its key had said.
func (b *Board) Apply(key, sealed []byte) (err error) {
	kind, query, _ := strings.Cut(string(key), "/")
	query, part, isShared := strings.Cut(query, "#")
	if delete(b.shared, string(key)); isShared && sealed != nil {
		b.shared[string(key)] = true
	}
	switch kind {
	case ownerKind:
		var o owner
		if delete(b.Claims, query); sealed != nil {
			err = unseal(key, sealed, &o)
			b.Claims[query] = o.Claim
		}
	case definitionKind:
		var d Definition
		if delete(b.Definitions, query); sealed != nil {
			err = unseal(key, sealed, &d)
			b.Definitions[query] = d
		}
	case readerKind:
		var r reader
		others, known := b.Readers[query]
		if delete(b.Readers, query); sealed != nil {
			err = unseal(key, sealed, &r)
			if b.Readers[query] = r.Awaited; isShared && known {
				b.Readers[query] = max(r.Awaited, others)
			}
		}
	case holderKind:
		var h Holder
		if delete(b.Holders[query], part); sealed != nil {
			if err = unseal(key, sealed, &h); b.Holders[query] == nil {
				b.Holders[query] = map[string]Holder{}
			}
			b.Holders[query][part] = h
		}
	case progressKind:
		var p Progress
		if sealed == nil {
			delete(b.Writers, query)
		} else if err = unseal(key, sealed, &p); err == nil {
			err = b.promise(query, &p)
		}
	}
	return err
}

func (b *Board) promise(query string, p *Progress) error {
	if p.Of > sql.MaxShards || slices.ContainsFunc(p.Shards, func(shard int) bool { return shard < 0 || shard >= p.Of }) {
		return fmt.Errorf("%w: a promise of query %s names shards that it cannot have", state.ErrDamaged, query)
	}
	w := b.Writers[query]
	if w == nil || w.Latest.Generation != p.Generation {
		w = &Writer{shards: []promises{{reached: window.Unknown}}}
		b.Writers[query] = w
	}
	for len(w.shards) < p.Of { // what it promised before it was shared holds for all
		w.shards = append(w.shards, promises{reached: w.shards[0].reached, pending: slices.Clone(w.shards[0].pending)})
	}
	w.Latest = *p
	for shard := range w.shards {
		if len(p.Shards) == 0 || slices.Contains(p.Shards, shard) {
			w.shards[shard].add(p)
		}
	}
	return nil
}

func (s *promises) add(p *Progress) {
	if len(s.pending) == maxPending {
		for i := range maxPending / 2 {
			s.pending[i] = s.pending[2*i+1]
		}
		s.pending = s.pending[:maxPending/2]
	}
	s.pending, s.resting = append(s.pending, p), p.Resting || p.Finished
}

// Drop forgets a query that no longer exists.
func (b *Board) Drop(query string) {
	delete(b.Claims, query)
	delete(b.Definitions, query)
	delete(b.Writers, query)
	delete(b.Readers, query)
}

// Queries lists every query that the board knows.
func (b *Board) Queries() []string {
	names := slices.Concat(slices.Collect(maps.Keys(b.Claims)), slices.Collect(maps.Keys(b.Writers)), slices.Collect(maps.Keys(b.Readers)))
	slices.Sort(names)
	return slices.Compact(names)
}

// Written reports whether any query writes the stream, or is about to.
func (b *Board) Written() bool { return len(b.Claims)+len(b.Writers) > 0 }

// Awaited is the furthest that any reader needs the watermark to go.
func (b *Board) Awaited() int64 {
	awaited := window.Unknown
	for _, t := range b.Readers {
		awaited = max(awaited, t)
	}
	return awaited
}

// Standing is what a stream's writers allow a reader.
type Standing struct {
	Watermark int64
	Holder    string // the writer with the least
	// Behind means that the holder has promised more, in records not yet read.
	Behind bool
	// Resting means that every writer is, and the reader has all their rows.
	Resting bool
}

// Standing applies the promises that a reader at these positions has reached.
func (b *Board) Standing(positions []int64) Standing {
	if len(b.Writers) == 0 {
		return Standing{Watermark: window.Unknown}
	}
	s := Standing{Watermark: window.Finished, Resting: true}
	for query, w := range b.Writers {
		for i := range w.shards {
			p := &w.shards[i]
			for len(p.pending) > 0 && passed(positions, p.pending[0].Ends) {
				p.reached, p.pending = max(p.reached, p.pending[0].Watermark), p.pending[1:]
			}
			s.Resting = s.Resting && len(p.pending) == 0 && p.resting
			if p.reached < s.Watermark || p.reached == s.Watermark && query < s.Holder {
				s.Watermark, s.Holder, s.Behind = p.reached, query, len(p.pending) > 0
			}
		}
	}
	return s
}

func passed(positions, ends []int64) bool {
	for p, end := range ends {
		if end > 0 && (p >= len(positions) || positions[p] < end) {
			return false
		}
	}
	return true
}
