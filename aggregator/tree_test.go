package aggregator

import (
	"math/rand/v2"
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

func TestEveryTreeHasTheAnswerAtItsRoot(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, kind := range testTypes {
		s := newTestSet(kind)
		for leaf := range int32(3) {
			s.Enter([]Move{{Cell: liftValues(s, []any{randomValue(r, kind), randomValue(r, kind)}), Leaf: leaf, OwnLeaf: true}}, 1)
		}
		trees, want := s.Trees(0), answers(s, s.LowerGroups, 0)
		for i, c := range s.calls {
			if c.invertible() {
				continue
			}
			nodes := &trees[0].Nodes
			if trees[0].Call != i || string(nodes.AppendText(nil, 0)) != want[i] || !nodes.Null[6] {
				t.Errorf("%s: got %+v, want %s at the root and an empty last leaf", c.Name, trees[0], want[i])
			}
			trees = trees[1:]
		}
	}
}
