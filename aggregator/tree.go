package aggregator

import "github.com/weir/weir/internal/value"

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
	copyTree(group int32, c Call) (t Tree, ok bool)
}

// Trees copies a group's FlatFATs, in the order of the calls. Calls that slide in another way
// have none, nor has a group that is empty.
func (s *Set) Trees(group int32) []Tree {
	var trees []Tree
	for i, c := range s.calls {
		if b, ok := s.banks[s.bankOf[i]].(treeHolder); ok {
			if t, ok := b.copyTree(group, c); ok {
				t.Call = i
				trees = append(trees, t)
			}
		}
	}
	return trees
}

func (b *trees[P]) copyTree(group int32, c Call) (Tree, bool) {
	if int(group) >= len(b.groups) || b.groups[group].count == 0 {
		return Tree{}, false
	}
	fat := &b.groups[group]
	t := Tree{Front: fat.front, Count: fat.count}
	result, _ := c.Func.Result(c.Arg)
	t.Nodes.Reset(result, len(fat.nodes)-1)
	for row := range len(fat.nodes) - 1 {
		b.fn.lower(&fat.nodes[row+1], c.Func, &t.Nodes, row)
	}
	return t, true
}
