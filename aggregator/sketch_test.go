package aggregator

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/value"
)

// liftRange lifts n integers, from first on, into a cell.
func liftRange(s *Set, cell int32, first, n int) int32 {
	var c value.Column
	c.Reset(value.Bigint, n)
	rows := make([]int32, n)
	for i := range rows {
		c.SetInt(i, int64(first+i))
		rows[i] = int32(i)
	}
	s.Lift(slices.Repeat([]int32{cell}, n), []*value.Column{&c}, rows)
	return cell
}

func TestApproxCountDistinctError(t *testing.T) {
	const trials = 20
	s := NewSet([]Call{testCall(ApproxCountDistinct, value.Bigint)})
	for n, allowed := range map[int]float64{100: 0, maxSparse: 0.0005, maxSparse + 10: 0.011, 8000: 0.011, 40_000: 0.011, 200_000: 0.011} {
		squares := 0.0
		for trial := range trials {
			cell := liftRange(s, s.Extend(nil)[0], trial<<32, n)
			got, _ := strconv.ParseFloat(answers(s, s.LowerCells, cell)[0], 64)
			squares += (got/float64(n) - 1) * (got/float64(n) - 1)
			if size := len(s.Store(nil, cell)); size > numRegisters+1 || n <= maxSparse && size > 5*n {
				t.Fatalf("%d values are stored in %d bytes", n, size)
			}
		}
		if standard := math.Sqrt(squares / trials); standard > allowed {
			t.Errorf("%d values: the standard error is %.4f", n, standard)
		}
	}
}

// The window swells and ebbs across the size at which sketches turn dense.
func TestSlidingSketchesMatchMergedOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	s := NewSet([]Call{testCall(ApproxCountDistinct, value.Bigint), testCall(ApproxPercentile, value.Bigint), testCall(Percentile, value.Bigint)})
	var cells []int32
	var ranges [][2]int
	seen := map[[2]bool]bool{}
	for step := range 120 {
		first, n := r.IntN(3000)-1000, r.IntN([]int{40, 700, 2500}[step/10%3])
		cell := s.Extend(nil)[0]
		if _, err := s.Load(s.Store(nil, liftRange(s, s.Extend(nil)[0], first, n)), cell); err != nil {
			t.Fatal(err)
		}
		s.Enter([]Move{{Cell: cell}}, 1)
		if cells, ranges = append(cells, cell), append(ranges, [2]int{first, n}); len(cells) > 5 {
			i := r.IntN(3)
			s.Leave([]Move{{Cell: cells[i]}})
			cells, ranges = slices.Delete(cells, i, i+1), slices.Delete(ranges, i, i+1)
		}
		merged, lifted := s.Extend(nil)[0], s.Extend(nil)[0]
		for i, j := range r.Perm(len(cells)) {
			s.Merge(merged, cells[j])
			liftRange(s, lifted, ranges[i][0], ranges[i][1])
		}
		want := answers(s, s.LowerCells, lifted)
		if slid, merged := answers(s, s.LowerGroups, 0), answers(s, s.LowerCells, merged); !slices.Equal(slid, want) || !slices.Equal(merged, want) {
			t.Fatalf("step %d: slid %s and merged %s, want %s", step, slid, merged, want)
		}
		g := &s.banks[0].(*indexed[sketch, slidingSketch]).groups[0]
		seen[[2]bool{g.large(), g.dense > 0}] = true
	}
	if len(seen) != 3 {
		t.Errorf("of a small union, a large one of sparse sketches, and one with a dense sketch, only these occurred: %v", seen)
	}
}

func TestBucketsAreWithinOnePercent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for i := range 100_000 {
		x := math.Float64frombits(r.Uint64() >> pick(r, 0, 0, r.IntN(64)))
		if i < 2 {
			x = math.MaxFloat64 * float64(1-2*i)
		}
		if math.IsNaN(x) || x == 0 {
			continue
		}
		if got := bucket(x); !(math.Abs(got/x-1) < 0.01) || bucket(math.Nextafter(x, math.Inf(1))) < got {
			t.Fatalf("the bucket of %g is %g", x, got)
		}
	}
}

func TestApproxPercentileIsBounded(t *testing.T) {
	s := NewSet([]Call{testCall(ApproxPercentile, value.Bigint)})
	cell := liftRange(s, s.Extend(nil)[0], 0, 1<<18)
	if h := s.banks[0].(*indexed[histogram, ranking]).cells[cell]; len(h.bins) > 64*18 || cap(h.pending) > 2*64*18 {
		t.Errorf("18 powers of two take %d bins and %d pending values", len(h.bins), cap(h.pending))
	}
}
