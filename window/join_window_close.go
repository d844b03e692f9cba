package window

import (
	"bytes"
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
	j.restore()
	for c, tried := &j.cursor, 0; j.panes.closes(watermark); {
		if !c.open {
			j.openWindow()
		}
		begun := c.key > 0 || c.step > 0
		for c.key < int64(len(c.keys)) && !j.full(piece) {
			j.stepThroughKey(piece)
		}
		tried += len(j.steps)
		j.showing, j.progress.moved = j.panes.next, true
		j.results()
		if j.rows.Partial = c.key < int64(len(c.keys)); !j.rows.Partial {
			last := j.panes.next
			if len(j.active) == 0 {
				last = j.panes.lastAlike(watermark)
			}
			j.panes.close(last, j.leave)
			c.open, c.key, c.step, c.marks = false, 0, 0, nil
			j.tidy()
		}
		if j.rows.Len > 0 || begun && !j.rows.Partial || tried >= joinPatience {
			return &j.rows
		}
	}
	return nil
}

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
			slices.SortFunc(c.keys[from:to], func(a, b uint64) int { return bytes.Compare(j.keys.key(int32(a)), j.keys.key(int32(b))) })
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

// stepThroughKey takes steps until the piece is full or the key is done: its pairs, and then each row of an Outer side.
func (j *WindowJoin) stepThroughKey(piece int) {
	c := &j.cursor
	if !c.listed {
		j.listKey()
	}
	width := int64(len(c.ids[1]))
	end := int64(len(c.ids[0])) * width
	if c.step < end {
		for left, right := c.step/width, c.step%width; c.step < end && !j.full(piece); c.step++ {
			j.step(joinStep{ids: [2]int32{c.ids[0][left], c.ids[1][right]}})
			if right++; right == width {
				left, right = left+1, 0
			}
		}
	}
	if end == 0 || j.config.Match != nil {
		for side, ids := range c.ids {
			if !j.config.Outer[side] {
				continue
			}
			start := end
			for end += int64(len(ids)); c.step < end && !j.full(piece); c.step++ {
				j.step(joinAlone(side, ids[c.step-start]))
			}
		}
	}
	if c.step >= end {
		c.key, c.step, c.listed = c.key+1, 0, false
	}
}
