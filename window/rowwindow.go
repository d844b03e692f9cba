package window

import (
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
)

// RowWindows is one shard of an aggregation over windows of so many rows. Its columns are the keys,
// the calls, and the times of the window's first and last rows.
//
// A key's rows are cut into panes where windows start and end, which is at most twice in each slide.
type RowWindows struct {
	sequencer
	config      Config
	size, slide int64
	types       []value.Type
	book        *keyBook
	trail       *trail

	cells, lifted []int32 // scratch, as is the rest
	ends          []rowWindowEnd
}

var _ Spiller = (*RowWindows)(nil)

// rowWindowEnd is a row that ends a window.
type rowWindowEnd struct {
	key, pane   int32
	count, time int64
}

// NewRowWindows returns an empty shard that gives, after every slide-th row of a key, its last size.
func NewRowWindows(c Config, size, slide int64) *RowWindows {
	w := &RowWindows{config: c, size: min(size, shelfFarthest), slide: min(slide, shelfFarthest), types: boundedTypes(c)}
	var columns []int
	for i := range c.Calls {
		columns = append(columns, len(c.Keys)+i)
	}
	w.start(&c, len(w.types), func() {
		w.newQueue(c.Args, nil)
		w.book = w.newBook(c.Salt, lifeOf(c.TTL), true)
		w.trail = w.newTrail(w.book, trailOfSlices, newFrameAnswers(c.Calls, &w.rows, columns))
	})
	startSequenced(&w.rows, w.types, 0) // a pause has no rows, but needs their types
	return w
}

// Add implements Operator.
func (w *RowWindows) Add(in *Input, rows []int32) {
	w.settle()
	w.queue.push(in, rows)
	w.added()
}

// Release implements Timed.
func (w *RowWindows) Release(watermark int64, piece int) *Rows {
	return w.release(watermark, piece, w.step)
}

func (w *RowWindows) step(watermark int64, piece int) {
	w.take(watermark, piece)
	w.fillPanes()
	startSequenced(&w.rows, w.types, len(w.ends))
	t, overlap := w.trail, w.size > w.slide
	for row, e := range w.ends {
		first := e.pane
		if overlap {
			t.answer(e.key, e.count-w.size, e.count-1, row)
			first = t.keys[e.key].head
		} else {
			t.ask(e.pane, row)
		}
		w.setRow(row, w.book.bytes(e.key), t.panes[first].first, e.time)
	}
	if !overlap {
		t.deliver(false)
	}
	t.flush()
	for _, e := range w.ends {
		t.trim(e.key, e.count+w.slide-w.size)
	}
	t.flush()
}

// fillPanes lifts the rows that have been taken, and lists those that end windows.
func (w *RowWindows) fillPanes() {
	w.cells, w.lifted, w.ends = w.cells[:0], w.lifted[:0], w.ends[:0]
	odd := w.size % w.slide
	for row, id := range w.taken {
		r := &w.queue.rows[id]
		encoded, _ := w.queue.split(id)
		key := w.book.of(encoded, r.hash, r.time)
		w.book.touch(key, r.time)
		before := w.book.keys[key].count
		w.book.keys[key].count++
		into := before % w.slide
		if w.slide-into > w.size {
			continue // between windows
		}
		place := before - into
		if into >= w.slide-odd {
			place += w.slide - odd
		}
		pane := w.trail.paneAt(key, place, r.time)
		w.cells, w.lifted = append(w.cells, pane), append(w.lifted, int32(row))
		if into == w.slide-1 {
			w.ends = append(w.ends, rowWindowEnd{key, pane, before + 1, r.time})
		}
	}
	w.queue.read(w.taken, w.args, nil)
	w.trail.set.Lift(w.cells, w.args, w.lifted)
}

func (w *RowWindows) setRow(row int, key []byte, start, end int64) {
	columns := w.rows.Columns
	value.ReadKey(key, columns[:len(w.config.Keys)], row)
	columns[len(columns)-2].SetInt(row, start)
	columns[len(columns)-1].SetInt(row, end)
	w.rows.Times[row] = end
}

// Peek implements Timed. It shows what each key's next window has so far, without the rows that
// wait for the watermark. The end is NULL, and so is all else for a key that has only such rows.
func (w *RowWindows) Peek(keys KeyFilter, limit int, visit func(*Rows)) {
	w.settle()
	seen := map[string]bool{}
	if w.peekPanes(keys, limit, seen, visit); w.book.cold.size() > 0 {
		w.spilledCopy(keys, limit-len(seen)).peekPanes(keys, limit-len(seen), seen, visit)
	}
	var waiting [][]byte
	var times []int64
	w.peekQueue(keys, func(r queuedRow, data []byte) bool {
		encoded, _ := splitQueued(data)
		key := w.book.lookUp(encoded)
		if len(seen) < limit && !seen[string(encoded)] && (key == noItem || w.trail.keys[key].head == noItem) {
			seen[string(encoded)], waiting, times = true, append(waiting, slices.Clone(encoded)), append(times, r.time)
		}
		return len(seen) < limit
	})
	w.startPeeked(len(waiting))
	for row, key := range waiting {
		value.ReadKey(key, w.rows.Columns[:len(w.config.Keys)], row)
	}
	if copy(w.rows.Times, times); len(waiting) > 0 {
		visit(&w.rows)
	}
}

// spilledCopy returns a shard that holds some of the spilled keys.
func (w *RowWindows) spilledCopy(keys KeyFilter, limit int) *RowWindows {
	config := w.config
	config.Cold = nil
	c := NewRowWindows(config, w.size, w.slide)
	w.book.copySpilled(c.book, keys, limit)
	return c
}

func (w *RowWindows) startPeeked(n int) {
	startSequenced(&w.rows, w.types, n)
	for i := range w.rows.Columns {
		setAllNull(&w.rows.Columns[i])
	}
}

// peekPanes shows keys that have panes in memory, and adds them to seen.
func (w *RowWindows) peekPanes(keys KeyFilter, limit int, seen map[string]bool, visit func(*Rows)) {
	t, budget := w.trail, queuePeekScan
	var sums []int32 // cells past those of the panes
	var shown []trailPane
	w.book.picked(keys, func(key int32) bool {
		k := t.keys[key]
		if len(shown) >= limit || k.head == noItem {
			return len(shown) < limit
		}
		sum := int32(len(t.panes) + len(sums))
		t.set.Number(int(sum) + 1)
		sums = append(sums, sum)
		for id := k.head; id != noItem; id = t.panes[id].next {
			if budget--; budget < 0 {
				t.set.Clear(sums[len(sums)-1:])
				sums[len(sums)-1] = noItem
				break
			}
			t.set.Merge(sum, id)
		}
		shown = append(shown, trailPane{key: key, first: t.panes[k.head].first, last: t.panes[k.tail].last})
		return budget > 0
	})
	w.startPeeked(len(shown))
	for row, p := range shown {
		seen[string(w.book.bytes(p.key))] = true
		if w.setRow(row, w.book.bytes(p.key), p.first, p.last); sums[row] != noItem {
			t.ask(sums[row], row)
		}
	}
	t.deliver(false)
	t.set.Clear(slices.DeleteFunc(sums, func(sum int32) bool { return sum == noItem }))
	if setAllNull(&w.rows.Columns[len(w.types)-1]); w.rows.Len > 0 {
		visit(&w.rows)
	}
}

func setAllNull(c *value.Column) {
	for row := range c.Null {
		c.Null[row] = true
	}
}

// Layout shows how a key is held. A pane's bounds are its first and last rows' times. Where the key
// has no trees yet, they are shown as its next window will find them.
func (w *RowWindows) Layout(key []byte) (l Layout) {
	w.settle()
	t, group := w.trail, w.book.lookUp(key)
	if group == noItem && w.book.cold.size() > 0 {
		return w.spilledCopy(KeyFilter{Only: [][]byte{key}}, 1).Layout(key)
	} else if group == noItem {
		return l
	}
	count, overlap := w.book.keys[group].count, w.size > w.slide
	var cells []int32
	entered := 0
	for id := t.keys[group].head; id != noItem; id = t.panes[id].next {
		p := &t.panes[id]
		cells, l.Panes = append(cells, id), append(l.Panes, PaneLayout{p.first, p.last, overlap && p.place < count-count%w.slide})
		if l.Panes[len(cells)-1].Entered {
			entered++
		}
	}
	l.Values = make([]value.Column, len(w.config.Calls))
	t.set.LowerCells(cells, l.Values, nil)
	if t.keys[group].entered > 0 {
		l.Trees = t.set.Trees(group)
	} else if overlap {
		if entered > 0 {
			cells = cells[:entered]
		}
		l.Trees = w.treesOf(cells)
	}
	return l
}

func (w *RowWindows) treesOf(cells []int32) []aggregator.Tree {
	set := aggregator.NewSet(w.config.Calls)
	set.Number(len(cells))
	moves := make([]aggregator.Move, len(cells))
	for i, cell := range cells {
		loadNumberedCell(&reader{rest: w.trail.set.Store(nil, cell)}, set, int32(i))
		moves[i] = aggregator.Move{Cell: int32(i), Leaf: int32(i), OwnLeaf: true}
	}
	set.Enter(moves, 1)
	return set.Trees(0)
}
