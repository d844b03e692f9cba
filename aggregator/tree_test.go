package aggregator

import (
	"testing"

	"github.com/weir/weir/internal/value"
)

func TestTreesShowEveryNode(t *testing.T) {
	s := NewSet([]Call{{Func: Sum, Arg: value.Bigint}, {Func: Min, Arg: value.Bigint}})
	if trees := s.Trees(0); trees != nil {
		t.Errorf("a group that never had a cell has the trees %v", trees)
	}
	var cells []int32
	for i, n := range []int64{4, 7, 3, 2} {
		cells = append(cells, liftValues(s, []any{n}))
		s.Enter([]Move{{Cell: cells[i], Leaf: int32(i), OwnLeaf: true}}, 1)
	}
	s.Leave([]Move{{Cell: cells[0], OwnLeaf: true}})
	trees := s.Trees(0)
	if len(trees) != 1 || trees[0].Call != 1 || trees[0].Front != 1 || trees[0].Count != 3 {
		t.Fatalf("got %+v", trees)
	}
	var got []byte
	for row, null := range trees[0].Nodes.Null {
		if null {
			got = append(got, '-')
		} else {
			got = trees[0].Nodes.AppendText(got, row)
		}
	}
	if want := "272-732"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
