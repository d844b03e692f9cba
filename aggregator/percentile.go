package aggregator

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir/weir/internal/value"
)

// histogram counts doubles, each as the integer that sorts the same way.
type histogram struct {
	bins []bin // in order
	// pending values are sorted in once there are as many as bins, which keeps a value's cost logarithmic.
	pending []int64
}

type bin struct{ key, count int64 }

func (b bin) compare(key int64) int { return cmp.Compare(b.key, key) }

const (
	minPending = 64
	// maxScratchBins bounds the memory that no cell accounts for.
	maxScratchBins = 4096
)

func (h *histogram) size() (n int64) {
	for _, b := range h.bins {
		n += b.count
	}
	return n
}

func (h *histogram) at(rank int64) int64 {
	i := 0
	for ; rank >= h.bins[i].count; i++ {
		rank -= h.bins[i].count
	}
	return h.bins[i].key
}

// significantBits is what APPROX_PERCENTILE keeps of a value: rounding moves it by at most 1 in 128.
const significantBits = 7

// bucket rounds x to one of 64 values in its power of two. These are DDSketch's logarithmic
// buckets (Masson et al., VLDB 2019), found without a logarithm, whose last bit would differ
// between processors. Integers up to 128 have a bucket each.
func bucket(x float64) float64 {
	const dropped = 53 - significantBits
	switch size := math.Abs(x); {
	case size == 0 || math.IsInf(x, 0) || math.IsNaN(x):
		return x
	case size < 0x1p-1022: // subnormal, so its leading bit is not in the usual place
		return bucket(x*0x1p64) * 0x1p-64
	}
	rounded := (math.Float64bits(x) + 1<<(dropped-1)) &^ (1<<dropped - 1)
	if math.IsInf(math.Float64frombits(rounded), 0) {
		rounded -= 1 << dropped
	}
	return math.Float64frombits(rounded)
}

// percentile is MEDIAN and PERCENTILE or, over buckets in place of values, APPROX_PERCENTILE.
type percentile struct {
	approximate   bool
	fractions     []float64 // of its calls
	total, seen   int64     // of the cell that is being tallied
	fresh, merged []bin     // scratch
}

func (f *percentile) lift(partials []histogram, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if in.Null[row] {
			continue
		}
		h, x := &partials[cells[i]], in.Float(int(row))
		if f.approximate {
			x = bucket(x)
		}
		if h.pending == nil {
			h.pending = make([]int64, 0, 4)
		}
		if h.pending = append(h.pending, value.OrderFloat(x)); len(h.pending) >= max(len(h.bins), minPending) {
			f.settle(h)
		}
	}
}

// settle sorts the pending values into the bins.
func (f *percentile) settle(h *histogram) {
	if len(h.pending) == 0 {
		return
	}
	slices.Sort(h.pending)
	f.fresh = f.fresh[:0]
	for i, key := range h.pending {
		if i == 0 || key != h.pending[i-1] {
			f.fresh = append(f.fresh, bin{key: key})
		}
		f.fresh[len(f.fresh)-1].count++
	}
	h.pending = h.pending[:0]
	f.addBins(h, f.fresh)
}

func (f *percentile) addBins(h *histogram, more []bin) {
	merged, have := f.merged[:0], h.bins
	for _, b := range more {
		for ; len(have) > 0 && have[0].key <= b.key; have = have[1:] {
			if have[0].key == b.key {
				b.count += have[0].count
			} else {
				merged = append(merged, have[0])
			}
		}
		merged = append(merged, b)
	}
	f.merged = append(merged, have...)
	h.bins = append(h.bins[:0], f.merged...)
	if cap(f.merged) > maxScratchBins {
		f.fresh, f.merged = nil, nil
	}
}

func (f *percentile) combine(into, from *histogram) {
	if len(from.bins) > 0 {
		f.addBins(into, from.bins)
	}
	if into.pending = append(into.pending, from.pending...); len(into.pending) >= max(len(into.bins), minPending) {
		f.settle(into)
	}
}

func (*percentile) enter(g *ranking, h *histogram) { h.addTo(g, 1) }
func (*percentile) leave(g *ranking, h *histogram) { h.addTo(g, -1) }

func (h *histogram) addTo(g *ranking, sign int64) {
	for _, b := range h.bins {
		g.add(b.key, sign*b.count)
	}
	for _, key := range h.pending {
		g.add(key, sign)
	}
}

func (f *percentile) lower(h *histogram, c *Call, out *value.Column, row int) bool {
	f.settle(h)
	return f.answer(h, c, out, row)
}

func (f *percentile) lowerGroup(g *ranking, c *Call, out *value.Column, row int) bool {
	return f.answer(g, c, out, row)
}

type ranked interface {
	size() int64
	at(rank int64) int64
}

func (f *percentile) answer(values ranked, c *Call, out *value.Column, row int) bool {
	n := values.size()
	if n == 0 {
		out.Null[row] = true
		return true
	}
	rank, part := math.Modf(c.Fraction * float64(n-1))
	x := value.UnorderFloat(values.at(int64(rank)))
	if part > 0 && !f.approximate {
		x = interpolate(x, value.UnorderFloat(values.at(int64(rank)+1)), part)
	}
	out.SetFloat(row, x)
	return true
}

// interpolate goes part of the way from a to b. The conversions forbid fused multiplication,
// which only some processors have.
func interpolate(a, b, part float64) float64 {
	switch gap := b - a; {
	case a == b:
		return a
	case math.IsInf(gap, 0):
		return float64(a*(1-part)) + float64(b*part)
	default:
		return a + float64(gap*part)
	}
}

func (f *percentile) store(dst []byte, h *histogram) []byte {
	f.settle(h)
	dst = binary.AppendVarint(dst, int64(len(h.bins)))
	for _, b := range h.bins {
		dst = binary.AppendVarint(appendShortFloat(dst, value.UnorderFloat(b.key)), b.count)
	}
	return dst
}

func (*percentile) load(r *reader, h *histogram) {
	h.bins = make([]bin, r.count())
	for i := range h.bins {
		h.bins[i] = bin{value.OrderFloat(r.shortFloat()), r.between(1, math.MaxInt64)}
		r.bad = r.bad || i > 0 && h.bins[i].key <= h.bins[i-1].key
	}
}
