package window

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/weir/weir/state"
)

const (
	// heldSmallPiece is the size below which a piece is written again with the next rows, so that
	// frequent commits do not leave a record for each row.
	heldSmallPiece = 1 << 10
	// A stored key is the kind, the piece's number, and one of these.
	heldRowsPart, heldMarksPart = 0, 1
	heldKeySize                 = 1 + 8 + 1
)

// heldPieces is the stored side of heldRows. A piece has the rows that a block gained between two
// saves, and is deleted with its block. Dropping a row writes nothing, so after a load the owner
// must work out again which rows it had dropped.
type heldPieces struct {
	kind       byte
	next       uint64  // the number of the next piece
	dirty      []int32 // blocks
	deleted    []heldPiece
	fresh      int // rows and marks that are not saved
	key, value []byte

	// While loading, a piece and its marks wait here for each other.
	loadedBlocks map[uint64]int32
	loadedMarks  map[uint64][]byte
}

type heldPiece struct {
	number   uint64
	from, to int32 // in its block's ids
	small    bool
	// Marks are stored apart, as a bit for each row, so that setting one does not rewrite the rows.
	hasMarks, newMarks bool
}

func (s *heldRows) changed(block int32) {
	if b := &s.blocks[block]; !b.listed {
		b.listed, s.dirty = true, append(s.dirty, block)
	}
}

// mark sets a row's flag in a way that is stored.
func (s *heldRows) mark(id int32) {
	s.marked[id] = true
	p := s.places[id]
	if b := &s.blocks[p.block]; p.index < b.saved {
		b.pieces[sort.Search(len(b.pieces), func(i int) bool { return b.pieces[i].to > p.index })].newMarks = true
		s.changed(p.block)
		s.fresh++
	}
}

func (s *heldRows) unsaved() int { return s.fresh + len(s.deleted) }

func (s *heldRows) pieceKey(number uint64, part byte) []byte {
	s.key = append(binary.BigEndian.AppendUint64(append(s.key[:0], s.kind), number), part)
	return s.key
}

// save writes what has changed: with marks, the rows' flags too.
func (s *heldRows) save(w state.Writer, marks bool) {
	for _, piece := range s.deleted {
		if w.Delete(s.pieceKey(piece.number, heldRowsPart)); piece.hasMarks {
			w.Delete(s.pieceKey(piece.number, heldMarksPart))
		}
	}
	for _, at := range s.dirty {
		b := &s.blocks[at]
		if slices.ContainsFunc(b.ids[b.saved:], func(id int32) bool { return id != noHeld }) {
			s.saveRows(w, b)
		}
		for i := range b.pieces {
			if marks && b.pieces[i].newMarks {
				s.saveMarks(w, b, &b.pieces[i])
			}
		}
	}
	s.discard()
}

func (s *heldRows) saveRows(w state.Writer, b *heldBlock) {
	if n := len(b.pieces); n == 0 || !b.pieces[n-1].small {
		b.pieces = append(b.pieces, heldPiece{number: s.next, from: b.saved})
		s.next++
	}
	piece := &b.pieces[len(b.pieces)-1]
	stored, kept := s.value[:0], b.ids[:piece.from]
	for _, id := range b.ids[piece.from:] {
		if id != noHeld {
			row := s.row(id)
			stored = append(binary.AppendUvarint(stored, uint64(len(row))), row...)
			s.places[id].index, kept = int32(len(kept)), append(kept, id)
		}
	}
	b.ids, b.saved, s.value = kept, int32(len(kept)), stored
	piece.to, piece.small, piece.newMarks = b.saved, len(stored) < heldSmallPiece, true
	w.Put(s.pieceKey(piece.number, heldRowsPart), stored)
}

func (s *heldRows) saveMarks(w state.Writer, b *heldBlock, piece *heldPiece) {
	s.value = s.appendMarks(s.value[:0], b.ids[piece.from:piece.to])
	if piece.hasMarks = piece.hasMarks || len(bytes.TrimLeft(s.value, "\x00")) > 0; piece.hasMarks {
		w.Put(s.pieceKey(piece.number, heldMarksPart), s.value)
	}
	piece.newMarks = false
}

// appendMarks counts a dropped row as marked, so that after a load it is not taken for a twin that is still unmarked.
func (s *heldRows) appendMarks(dst []byte, ids []int32) []byte {
	for i, id := range ids {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		if id == noHeld || s.marked[id] {
			dst[len(dst)-1] |= 1 << (i % 8)
		}
	}
	return dst
}

// takeMarks undoes appendMarks, and returns the bytes that follow.
func (s *heldRows) takeMarks(marks []byte, ids []int32) (rest []byte) {
	for i, id := range ids {
		s.marked[id] = i/8 < len(marks) && marks[i/8]>>(i%8)&1 != 0
	}
	return marks[min((len(ids)+7)/8, len(marks)):]
}

func (s *heldRows) discard() {
	for _, at := range s.dirty {
		s.blocks[at].listed = false
	}
	s.dirty, s.deleted, s.fresh = s.dirty[:0], s.deleted[:0], 0
}

// load takes one stored entry. accept is given each row, and says whether it is sound.
func (s *heldRows) load(key, stored []byte, accept func(id int32, row []byte) bool) error {
	if len(key) != heldKeySize || key[0] != s.kind || key[heldKeySize-1] > heldMarksPart {
		return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
	}
	if s.loadedBlocks == nil {
		s.loadedBlocks, s.loadedMarks = map[uint64]int32{}, map[uint64][]byte{}
	}
	number := binary.BigEndian.Uint64(key[1:])
	s.next = max(s.next, number+1)
	if key[heldKeySize-1] == heldMarksPart {
		s.loadedMarks[number] = bytes.Clone(stored)
	} else if err := s.loadRows(number, stored, accept); err != nil {
		return err
	}
	at, hasRows := s.loadedBlocks[number]
	if marks, hasMarks := s.loadedMarks[number]; hasRows && hasMarks {
		b := &s.blocks[at]
		if len(marks) != (len(b.ids)+7)/8 {
			return fmt.Errorf("%w: %d held rows have %d bytes of marks", state.ErrDamaged, len(b.ids), len(marks))
		}
		s.takeMarks(marks, b.ids)
		b.pieces[0].hasMarks = true
	}
	return nil
}

func (s *heldRows) loadRows(number uint64, stored []byte, accept func(id int32, row []byte) bool) error {
	if _, twice := s.loadedBlocks[number]; twice || len(stored) == 0 {
		return fmt.Errorf("%w: a piece of held rows is empty, or comes twice", state.ErrDamaged)
	}
	at := s.emptyBlock()
	b := &s.blocks[at]
	b.bytes = make([]byte, 0, len(stored))
	for from := (reader{rest: stored}); len(from.rest) > 0; {
		row := from.heldText()
		id := s.newID()
		if s.place(id, at, append(b.bytes, row...)); from.bad || !accept(id, s.row(id)) {
			return fmt.Errorf("%w: a held row cannot be read", state.ErrDamaged)
		}
	}
	b.saved = int32(len(b.ids))
	s.measure(b)
	b.pieces, s.loadedBlocks[number] = []heldPiece{{number: number, to: b.saved}}, at
	return nil
}

func (s *heldRows) endLoading() { s.loadedBlocks, s.loadedMarks = nil, nil }

// heldProgress is the entry that says how far an operator has come, and so which stored rows are spent.
type heldProgress struct {
	stored, scratch []byte // stored is empty if there is no entry
	moved           bool
}

var heldProgressKey = []byte{progressKind}

// save writes the entry if it differs. An empty one is deleted.
func (p *heldProgress) save(w state.Writer, now []byte) { p.saveAs(w, heldProgressKey, now) }

func (p *heldProgress) saveAs(w state.Writer, key, now []byte) {
	switch {
	case bytes.Equal(now, p.stored):
	case len(now) == 0:
		w.Delete(key)
	default:
		w.Put(key, now)
	}
	p.stored, p.scratch, p.moved = now, p.stored[:0], false
}

func (p *heldProgress) unsaved() int {
	if p.moved {
		return 1
	}
	return 0
}

// loaded notes an entry, which its owner has read to the end and found sound or not.
func (p *heldProgress) loaded(stored []byte, sound bool) error {
	if !sound {
		return fmt.Errorf("%w: an operator's progress cannot be read", state.ErrDamaged)
	}
	p.stored = bytes.Clone(stored)
	return nil
}
