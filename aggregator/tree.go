package aggregator

import "github.com/weir/weir/internal/value"

// selective is a function with no inverse, that can combine two sides without changing either. Most pick one of them.
type selective[P comparable] interface {
	function[P]
	pick(a, b P) P
	commutes() bool
}

// trees slides with a FlatFAT for each group.
type trees[P comparable] struct {
	cellBank[P]
	pick     func(a, b P) P
	commutes bool
	groups   []flatFAT[P]
	nodes    int // of all the groups
	answer   P
}

func treeBank[P comparable](fn selective[P]) bank {
	return &trees[P]{cellBank: newCellBank[P](fn), pick: fn.pick, commutes: fn.commutes()}
}

func (b *trees[P]) growGroups(n int) { b.groups = grow(b.groups, n) }

// warm reads the paths that the moves will update. An update waits for each node before it
// decides to go on, so it would take its cache misses one at a time; here they overlap.
func (b *trees[P]) warm(moves []Move) {
	const levels = 4
	for _, m := range moves {
		if t := &b.groups[m.Group]; len(t.nodes) > 0 {
			for level, node := 0, t.leaf(int(m.Leaf)); level < levels; level++ {
				b.answer = t.nodes[node>>level]
			}
		}
	}
}

func (b *trees[P]) enter(moves []Move) {
	b.warm(moves)
	for _, m := range moves {
		t, p := &b.groups[m.Group], b.cells[m.Cell]
		if m.OwnLeaf {
			b.nodes -= len(t.nodes)
			t.insert(int(m.Leaf), p, b.pick)
			b.nodes += len(t.nodes)
		} else {
			t.set(int(m.Leaf), b.pick(t.get(int(m.Leaf)), p), b.pick)
		}
	}
}

func (b *trees[P]) leave(moves []Move) {
	b.warm(moves)
	for _, m := range moves {
		if t := &b.groups[m.Group]; m.OwnLeaf {
			b.nodes -= len(t.nodes)
			t.pop(b.pick)
			b.nodes += len(t.nodes)
		}
	}
}

func (b *trees[P]) lowerGroups(groups []int32, c *Call, out *value.Column, failed []int32) []int32 {
	for row, g := range groups {
		if b.commutes && b.groups[g].count > 0 {
			b.answer = b.groups[g].root()
		} else {
			b.answer = b.groups[g].ordered(b.pick)
		}
		if !b.fn.lower(&b.answer, c, out, row) {
			failed = append(failed, int32(row))
		}
	}
	return failed
}

// Tree is a copy of the FlatFAT with which one call slides in one group.
type Tree struct {
	Call int
	// Nodes holds each node's answer in heap order: the root is row 0, the children of row i are
	// rows 2i+1 and 2i+2, and the last (len+1)/2 rows are the leaves. A node over no values is NULL.
	Nodes value.Column
	// The leaves in use are Count from the leaf numbered Front, and wrap around.
	Front, Count int
}

// treeHolder is a bank that slides with FlatFAT.
type treeHolder interface {
	copyTree(group int32, c *Call) (t Tree, ok bool)
}

// Trees copies a group's FlatFATs, in the order of the calls. Calls that slide in another way
// have none, nor has a group that is empty.
func (s *Set) Trees(group int32) []Tree {
	var trees []Tree
	for i := range s.calls {
		if b, ok := s.banks[s.bankOf[i]].(treeHolder); ok {
			if t, ok := b.copyTree(group, &s.calls[i]); ok {
				t.Call = i
				trees = append(trees, t)
			}
		}
	}
	return trees
}

func (b *trees[P]) copyTree(group int32, c *Call) (Tree, bool) {
	if int(group) >= len(b.groups) || b.groups[group].count == 0 {
		return Tree{}, false
	}
	fat := &b.groups[group]
	t := Tree{Front: fat.front, Count: fat.count}
	t.Nodes.Reset(c.Result(), len(fat.nodes)-1)
	for row := range len(fat.nodes) - 1 {
		b.fn.lower(&fat.nodes[row+1], c, &t.Nodes, row)
	}
	b.takeReasons() // such a node is shown as NULL
	return t, true
}
