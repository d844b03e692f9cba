package window

import (
	"encoding/binary"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
)

// lagFunction keeps the last few values of each key.
type lagFunction struct {
	*trail
	Analytic
	column  *value.Column
	encoded []byte
}

func (f *lagFunction) apply(p *analyticPiece) {
	for row, key := range p.counted {
		f.encoded = p.args[f.Arg].AppendStored(f.encoded[:0], row)
		id := f.newPane(trailPane{place: p.numbers[row], first: p.times[row], key: key})
		f.values = setItem(f.values, id, f.data.put(f.encoded))
		f.link(id)
		wanted := p.numbers[row] - f.Back
		switch head := f.keys[key].head; {
		case f.panes[head].place <= wanted:
			if stored := f.data.bytes(f.values[head]); f.fits(f.column, int32(row), len(stored)) {
				f.column.ReadStored(stored, row)
			}
			f.trim(key, wanted+1)
		case f.Default >= 0:
			f.column.Copy(row, p.args[f.Default], row)
		default:
			f.column.Null[row] = true
		}
	}
	f.flush()
}

// numberingFunction is ROW_NUMBER, which the book counts, or a rank, which it keeps for each key.
type numberingFunction struct {
	ranker Ranker
	column *value.Column
	book   *keyBook
	last   []lastRank
}

type lastRank struct{ time, rank int64 }

func newNumbering(book *keyBook, ranker Ranker, column *value.Column) *numberingFunction {
	f := &numberingFunction{ranker: ranker, column: column, book: book}
	if ranker != RowNumber {
		book.parts = append(book.parts, f)
	}
	return f
}

func (f *numberingFunction) apply(p *analyticPiece) {
	for row, n := range p.numbers {
		if f.ranker != RowNumber {
			last := &f.last[p.counted[row]]
			if f.ranker == DenseRank {
				n = last.rank + 1
			}
			if last.rank == 0 || last.time != p.times[row] {
				*last = lastRank{p.times[row], n}
			}
			n = last.rank
		}
		f.column.SetInt(row, n)
	}
}

func (f *numberingFunction) open(key int32) {
	f.last = setItem(f.last, key, lastRank{time: f.book.keys[key].stamp})
}

func (f *numberingFunction) forget(int32) {}
func (f *numberingFunction) flush()       {}
func (f *numberingFunction) memory() int  { return heldSize(f.last) }

// appendPart stores the time as its distance from the key's stamp, which is nearly always none.
func (f *numberingFunction) appendPart(dst []byte, key int32) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, f.book.keys[key].stamp-f.last[key].time), f.last[key].rank)
}

func (f *numberingFunction) loadPart(from *reader, key int32) {
	f.last[key] = lastRank{f.book.keys[key].stamp - from.int(), readCount(from)}
}

// boundedFrame slides aggregates over so many rows, or so much time.
type boundedFrame struct {
	*trail
	back  int64
	cells []int32
}

func (f *boundedFrame) placesOf(p *analyticPiece) (keys []int32, places []int64) {
	if f.holding == trailOfTimes {
		return p.ranged, p.times
	}
	return p.counted, p.numbers
}

func (f *boundedFrame) gather(p *analyticPiece) {
	keys, places := f.placesOf(p)
	f.cells = value.Resize(f.cells, len(keys))
	for row, key := range keys {
		f.cells[row] = f.paneAt(key, places[row], p.times[row])
	}
	f.set.Lift(f.cells, p.args, p.all[:len(keys)])
}

func (f *boundedFrame) apply(p *analyticPiece) {
	if !p.gathered || f.holding != trailOfTimes {
		f.gather(p)
	}
	keys, places := f.placesOf(p)
	for row, key := range keys {
		f.answer(key, places[row]-f.back, places[row], row)
	}
	f.flush()
}

// needsIndex reports whether a cell's answer takes a pass over all that it holds, where a group's does not.
func needsIndex(c aggregator.Call) bool {
	return c.Func == aggregator.Percentile || c.Func == aggregator.ApproxPercentile
}

// unboundedFrame keeps a cell of all of each key's rows, which is stored with the key.
//
// If it is indexed, a group gives the answers. Each row then also passes into the group through a
// second cell, which these aggregates do not look at again.
type unboundedFrame struct {
	frameAnswers
	byTime, indexed bool
	waves           []uint64 // by key: in which it was last asked about
	wave            uint64

	cells []int32
	moves []aggregator.Move
}

func newUnboundedFrame(book *keyBook, answers frameAnswers, byTime, indexed bool) *unboundedFrame {
	f := &unboundedFrame{frameAnswers: answers, byTime: byTime, indexed: indexed, wave: 1}
	book.parts = append(book.parts, f)
	return f
}

func (f *unboundedFrame) total(key int32) int32 {
	if f.indexed {
		return 2 * key
	}
	return key
}

func (f *unboundedFrame) open(key int32) {
	f.waves = setItem(f.waves, key, 0)
	if f.set.Number(int(f.total(key + 1))); f.indexed {
		f.set.Enter(nil, len(f.waves))
	}
}

func (f *unboundedFrame) forget(key int32) {
	f.cells = append(f.cells[:0], f.total(key))
	if f.set.Clear(f.cells); f.indexed {
		f.moves = append(f.moves[:0], aggregator.Move{Group: key, Last: true})
		f.set.Leave(f.moves)
	}
}

func (f *unboundedFrame) flush() {}

func (f *unboundedFrame) memory() int { return f.set.Bytes() + heldSize(f.waves) }

func (f *unboundedFrame) appendPart(dst []byte, key int32) []byte {
	return f.set.Store(dst, f.total(key))
}

func (f *unboundedFrame) loadPart(from *reader, key int32) {
	if loadNumberedCell(from, f.set, f.total(key)); f.indexed && !from.bad {
		f.moves = append(f.moves[:0], aggregator.Move{Group: key, Cell: f.total(key)})
		f.set.Enter(f.moves, len(f.waves))
	}
}

func (f *unboundedFrame) gather(p *analyticPiece) { f.lift(p, 0, len(p.counted)) }

func (f *unboundedFrame) lift(p *analyticPiece, from, to int) {
	keys, rows := p.counted[from:to], p.all[from:to]
	if !f.indexed {
		f.set.Lift(keys, p.args, rows)
		return
	}
	f.cells, f.moves = f.cells[:0], f.moves[:0]
	for _, key := range keys {
		f.cells = append(f.cells, f.total(key))
	}
	f.set.Lift(f.cells, p.args, rows)
	f.wave++
	for i, key := range keys {
		if f.cells[i]++; f.waves[key] != f.wave {
			f.waves[key], f.moves = f.wave, append(f.moves, aggregator.Move{Group: key, Cell: f.cells[i]})
		}
	}
	f.set.Lift(f.cells, p.args, rows)
	f.set.Enter(f.moves, len(f.waves))
	f.set.Clear(f.cells)
}

// apply works on stretches of rows in which each key needs only one answer.
func (f *unboundedFrame) apply(p *analyticPiece) {
	for from, to := 0, 0; from < len(p.counted); from = to {
		f.wave++
		for to < len(p.counted) {
			end, fresh := to+1, f.waves[p.counted[to]] != f.wave
			for ; f.byTime && end < len(p.counted) && p.times[end] == p.times[to]; end++ {
				fresh = fresh && f.waves[p.counted[end]] != f.wave
			}
			if !fresh {
				break
			}
			for ; to < end; to++ {
				f.waves[p.counted[to]] = f.wave
				f.ask(p.counted[to], to)
			}
		}
		if !p.gathered || !f.byTime {
			f.lift(p, from, to)
		}
		f.deliver(f.indexed)
	}
}
