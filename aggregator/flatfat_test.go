package aggregator

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFlatFATKeepsOrder(t *testing.T) {
	join := func(a, b string) string { return a + b }
	seen := map[string]int{}
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		var tree flatFAT[string]
		var model []string
		for step := range 600 {
			leaves, letter := tree.leaves(), string(rune('a'+r.IntN(26)))
			wrapped := tree.front+tree.count > leaves
			switch pops := 30 + 40*(step/100%2); { // it swells and ebbs
			case len(model) > 0 && r.IntN(100) < pops:
				tree.pop(join)
				model = model[1:]
			case len(model) > 0 && r.IntN(5) == 0:
				i := r.IntN(len(model))
				tree.set(i, letter, join)
				model[i] = letter
			default:
				i := min(r.IntN(4*len(model)+1), len(model))
				if i < len(model) && wrapped {
					seen["inserted in the middle while wrapped"]++
				}
				tree.insert(i, letter, join)
				model = slices.Insert(model, i, letter)
			}
			if wrapped && tree.leaves() > leaves {
				seen["grew while wrapped"]++
			} else if wrapped && tree.leaves() < leaves {
				seen["shrank while wrapped"]++
			}
			if got, want := tree.ordered(join), strings.Join(model, ""); got != want || tree.leaves() > max(4*len(model), minLeaves) {
				t.Fatalf("seed %d, step %d: got %q in %d leaves, want %q", seed, step, got, tree.leaves(), want)
			}
		}
	}
	if len(seen) != 3 {
		t.Errorf("of three hard cases, only these occurred: %v", seen)
	}
}

func TestFlatFATReusesTheFirstSlot(t *testing.T) {
	const leastFirst = ^uint64(greatestFirst)
	var tree flatFAT[rank]
	least, of := extremeNumber{mask: leastFirst}.pick, func(n uint64) rank { return rank{n ^ leastFirst, 1} }
	for _, n := range []uint64{4, 7, 3, 2} {
		tree.insert(tree.count, of(n), least)
	}
	tree.pop(least)
	tree.insert(tree.count, of(9), least)
	if want := []rank{of(2), of(7), of(2), of(9), of(7), of(3), of(2)}; !slices.Equal(tree.nodes[1:], want) {
		t.Errorf("got %v, want %v", tree.nodes[1:], want)
	}
}
