package chain

import (
	"maps"
	"slices"
	"strings"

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
}

// Writer is one writer's promises.
type Writer struct {
	Latest  Progress
	reached int64 // the watermark of the last promise whose ends the reader has passed
	pending []Progress
}

// NewBoard returns an empty board.
func NewBoard() *Board {
	return &Board{map[string]string{}, map[string]Definition{}, map[string]*Writer{}, map[string]int64{}}
}

// Apply takes the topic's next record. A tombstone removes what its key had said.
func (b *Board) Apply(key, sealed []byte) (err error) {
	kind, query, _ := strings.Cut(string(key), "/")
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
		if delete(b.Readers, query); sealed != nil {
			err = unseal(key, sealed, &r)
			b.Readers[query] = r.Awaited
		}
	case progressKind:
		var p Progress
		if sealed == nil {
			delete(b.Writers, query)
		} else if err = unseal(key, sealed, &p); err == nil {
			b.promise(query, p)
		}
	}
	return err
}

func (b *Board) promise(query string, p Progress) {
	w := b.Writers[query]
	if w == nil || w.Latest.Generation != p.Generation {
		w = &Writer{reached: window.Unknown}
		b.Writers[query] = w
	}
	if w.Latest = p; len(w.pending) == maxPending {
		for i := range maxPending / 2 {
			w.pending[i] = w.pending[2*i+1]
		}
		w.pending = w.pending[:maxPending/2]
	}
	w.pending = append(w.pending, p)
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
		for len(w.pending) > 0 && passed(positions, w.pending[0].Ends) {
			w.reached, w.pending = max(w.reached, w.pending[0].Watermark), w.pending[1:]
		}
		s.Resting = s.Resting && len(w.pending) == 0 && (w.Latest.Resting || w.Latest.Finished)
		if w.reached < s.Watermark || w.reached == s.Watermark && query < s.Holder {
			s.Watermark, s.Holder, s.Behind = w.reached, query, len(w.pending) > 0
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
