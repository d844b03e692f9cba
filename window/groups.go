package window

import (
	"slices"
	"unsafe"

	"github.com/weir/weir/aggregator"
)

// groups is the current window of a sliding operator: the keys that have a pane in it.
// It is derived from the panes, and never stored.
type groups struct {
	byKey map[string]int32
	all   []group
	live  []int32
	free  []int32
	moves []aggregator.Move
	held  int // the memory of the keys and leaves
}

func (gs *groups) bytes() int {
	const mapEntry = 40
	return cap(gs.all)*int(unsafe.Sizeof(group{})) + len(gs.all)*mapEntry + 4*(cap(gs.live)+cap(gs.free)) + 16*cap(gs.moves) + gs.held
}

type group struct {
	key   string
	hash  uint32
	place int32 // in live
	cells int32
	// leaves[front:] has, for each leaf of the group's trees, the last window that holds it.
	leaves []int64
	front  int
}

// keyBytes must not be written to.
func (g *group) keyBytes() []byte { return unsafe.Slice(unsafe.StringData(g.key), len(g.key)) }

func (gs *groups) find(key []byte, hash uint32) int32 {
	if id, ok := gs.byKey[string(key)]; ok {
		return id
	}
	id := int32(len(gs.all))
	if n := len(gs.free); n > 0 {
		id, gs.free = gs.free[n-1], gs.free[:n-1]
	} else {
		gs.all = append(gs.all, group{})
	}
	g := &gs.all[id]
	*g = group{key: string(key), hash: hash, place: int32(len(gs.live)), leaves: g.leaves[:0]}
	gs.byKey[g.key], gs.live, gs.held = id, append(gs.live, id), gs.held+len(key)
	return id
}

func (gs *groups) remove(id int32) {
	g, moved := &gs.all[id], gs.live[len(gs.live)-1]
	gs.live[g.place], gs.all[moved].place = moved, g.place
	gs.live, gs.free = gs.live[:len(gs.live)-1], append(gs.free, id)
	delete(gs.byKey, g.key)
	g.key, gs.held = "", gs.held-len(g.key)
}

// reserve returns a group that belongs to no key, and is never part of the window.
func (gs *groups) reserve() int32 {
	gs.all = append(gs.all, group{})
	return int32(len(gs.all) - 1)
}

// entering finds a leaf of a group for a cell that will leave after window last.
func (gs *groups) entering(id, cell int32, last int64) aggregator.Move {
	g := &gs.all[id]
	g.cells++
	if len(g.leaves) == cap(g.leaves) && g.front > len(g.leaves)/4 {
		g.leaves, g.front = slices.Delete(g.leaves, 0, g.front), 0
	}
	leaves := g.leaves[g.front:]
	leaf, shared := len(leaves), false
	if leaf > 0 && leaves[leaf-1] >= last { // stragglers, or the second pane of a slide
		leaf, shared = slices.BinarySearch(leaves, last)
	}
	if !shared {
		gs.held -= 8 * cap(g.leaves)
		g.leaves = slices.Insert(g.leaves, g.front+leaf, last)
		gs.held += 8 * cap(g.leaves)
	}
	return aggregator.Move{Group: id, Cell: cell, Leaf: int32(leaf), OwnLeaf: !shared}
}

// leaving undoes entering. Cells leave in the order of their last windows.
func (gs *groups) leaving(id, cell int32, last int64) aggregator.Move {
	g := &gs.all[id]
	ownLeaf := g.front < len(g.leaves) && g.leaves[g.front] == last
	if ownLeaf {
		g.front++
	}
	g.cells--
	return aggregator.Move{Group: id, Cell: cell, OwnLeaf: ownLeaf, Last: g.cells == 0}
}

// enter adds a pane to the window.
func (gs *groups) enter(p *pane, set *aggregator.Set) {
	gs.moves, p.groups = gs.moves[:0], p.groups[:0]
	for e, cell := range p.cells {
		id := gs.find(p.key(int32(e)), p.entries[e].hash)
		p.groups, gs.moves = append(p.groups, id), append(gs.moves, gs.entering(id, cell, p.Last))
	}
	set.Enter(gs.moves, len(gs.all))
}

// leave takes a pane out of the window, and with it the keys that have nothing else there.
func (gs *groups) leave(p *pane, set *aggregator.Set) {
	gs.moves = gs.moves[:0]
	for e, id := range p.groups {
		move := gs.leaving(id, p.cells[e], p.Last)
		if gs.moves = append(gs.moves, move); move.Last {
			gs.remove(id)
		}
	}
	set.Leave(gs.moves)
}
