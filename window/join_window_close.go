package window

import (
	"bytes"
	"cmp"
	"slices"
)

// windowJoinCursor is a place among the steps of the window that is due. Keys and rows are put in
// an order that depends only on what they hold, so that the place means the same after a load.
type windowJoinCursor struct {
	key, step int64
	marks     []byte // as loaded, until the key's rows are listed

	open, listed bool
	keys         []uint64   // hash<<32 | key
	ids          [2][]int32 // the current key's rows, if listed
}

// Release implements Timed. It can return no rows, if Match turns many down or a window's last piece has none.
func (j *WindowJoin) Release(watermark int64, piece int) *Rows {
	for tried := 0; j.Due() <= watermark && j.Due() != Never; {
		begun := j.cursor.key > 0 || j.cursor.step > 0 || len(j.spills.at) > 0
		if j.spills.any() && (j.panes.empty() || j.spilledWindow() <= j.panes.window()) && !j.recall() {
			tried += j.releaseSpilled(watermark, piece)
		} else {
			tried += j.releaseHeld(watermark, piece)
		}
		if j.rows.Len > 0 || begun && !j.rows.Partial || tried >= joinPatience {
			return &j.rows
		}
	}
	return nil
}

// releaseHeld is releaseSpilled for a window that is all in memory.
func (j *WindowJoin) releaseHeld(watermark int64, piece int) (tried int) {
	c := &j.cursor
	if !c.open {
		j.openWindow()
	}
	for row := c.row; c.key < int64(len(c.keys)) && !j.full(piece); {
		if !c.listed {
			j.listKey()
		}
		if j.stepThrough(&c.step, [2]int64{int64(len(c.ids[0])), int64(len(c.ids[1]))}, piece, row) {
			c.key, c.step, c.listed = c.key+1, 0, false
		}
	}
	tried = len(j.steps)
	j.showing, j.progress.moved = j.panes.next, true
	j.results()
	if j.rows.Partial = c.key < int64(len(c.keys)); !j.rows.Partial {
		last := j.panes.next
		if len(j.active) == 0 {
			last = max(last, min(j.panes.lastAlike(watermark), j.spills.earliest-1))
		}
		j.panes.close(last, j.leave)
		c.open, c.key, c.step, c.marks = false, 0, 0, nil
		j.tidy()
	}
	return tried
}

func (c *windowJoinCursor) row(side int, i int64) int32 { return c.ids[side][i] }

func (j *WindowJoin) openWindow() {
	c := &j.cursor
	j.panes.open(j.enter)
	if c.open, c.keys = true, c.keys[:0]; j.panes.skipped() {
		return
	}
	for _, e := range j.active {
		c.keys = append(c.keys, uint64(j.keys.entries[e].hash)<<32|uint64(e))
	}
	slices.Sort(c.keys)
	for from, to := 0, 0; from < len(c.keys); from = to {
		for to < len(c.keys) && c.keys[to]>>32 == c.keys[from]>>32 {
			to++
		}
		if to-from > 1 {
			slices.SortFunc(c.keys[from:to], func(a, b uint64) int {
				x, y := j.keys.key(int32(a)), j.keys.key(int32(b))
				return cmp.Or(len(x)-len(y), bytes.Compare(x, y))
			})
		}
	}
}

func (j *WindowJoin) listKey() {
	c := &j.cursor
	for side, head := range j.groups[int32(c.keys[c.key])].heads {
		store, ids := &j.sides[side], c.ids[side][:0]
		for id := head; id != noHeld; id = j.links[side][id].next {
			ids = append(ids, id)
		}
		if c.ids[side] = ids; len(ids) > 1 {
			slices.SortFunc(ids, func(a, b int32) int { return bytes.Compare(store.row(a), store.row(b)) })
		}
		if j.config.Outer[side] {
			c.marks = store.takeMarks(c.marks, ids)
		}
	}
	c.listed, c.marks = true, nil
}

// stepThrough takes a key's steps, from one on, until the piece is full or they are done: its pairs,
// and then each row of an Outer side. row gives the number of one of a side's rows.
func (j *WindowJoin) stepThrough(step *int64, sizes [2]int64, piece int, row func(side int, i int64) int32) (done bool) {
	at, end := *step, sizes[0]*sizes[1]
	for at < end && !j.full(piece) {
		left, right := row(0, at/sizes[1]), at%sizes[1]
		for more := true; more; more = right < sizes[1] && !j.full(piece) {
			j.step(joinStep{ids: [2]int32{left, row(1, right)}})
			at, right = at+1, right+1
		}
	}
	if end == 0 || j.config.Match != nil {
		for side, size := range sizes {
			if !j.config.Outer[side] {
				continue
			}
			start := end
			for end += size; at < end && !j.full(piece); at++ {
				j.step(joinAlone(side, row(side, at-start)))
			}
		}
	}
	*step = at
	return at >= end
}
