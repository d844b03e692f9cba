package state

import (
	"slices"
	"sort"
)

// Verdict is what Find is to do after an entry.
type Verdict uint8

// The verdicts. After Enough, which keeps the entry, no more of that hash are visited.
const (
	Keep Verdict = iota
	Remove
	Enough
)

// finder is one call of Find.
type finder struct {
	*Spill
	hashes []uint32
	visit  func(i int, key, value []byte) Verdict
	// passed are the places of the hashes that may be in a block.
	passed       []int32
	read, enough []bool
	key          []byte
}

// Find visits the entries that start with any of some hashes, which must be ascending and all
// different; i is the hash's place. A block is read once for all of them, and not at all if its
// filter has none. A hash's entries come in order within each run, but the runs in any order.
//
// visit must not use the spill or keep the bytes. Several goroutines may Find at once, if none removes.
func (s *Spill) Find(hashes []uint32, visit func(i int, key, value []byte) Verdict) {
	if s.entries == 0 || len(hashes) == 0 {
		return
	}
	flags := make([]bool, 2*len(hashes))
	f := &finder{Spill: s, hashes: hashes, visit: visit, read: flags[:len(hashes)], enough: flags[len(hashes):]}
	search := f.search
	for _, r := range s.runs {
		next := 0
		for _, b := range r.blocks[sort.Search(len(r.blocks), func(i int) bool { return hashOf(r.blocks[i].last) >= hashes[0] }):] {
			first, last := hashOf(b.first), hashOf(b.last)
			for next < len(hashes) && hashes[next] < first {
				next++
			}
			if next == len(hashes) {
				break
			}
			f.passed = f.passed[:0]
			for i := next; i < len(hashes) && hashes[i] <= last && b.live > 0; i++ {
				if b.filter.passes(hashes[i]) && !f.enough[i] {
					f.passed, f.read[i] = append(f.passed, int32(i)), true
				}
			}
			if len(f.passed) > 0 {
				s.cold.read(b, search)
			}
		}
	}
	s.cold.misses.Add(int64(len(slices.DeleteFunc(f.read, func(read bool) bool { return !read }))))
}

func (f *finder) search(p pages) {
	for _, i := range f.passed {
		hash := f.hashes[i]
		for page, more := p.pageBefore(hash), true; more && page < p.pages && p.hash(page) <= hash; page++ {
			more = f.searchPage(p, page, int(i))
		}
	}
}

// pageBefore is the last page to start below a hash, or the first. Hashes are spread evenly, so a guess is near.
func (p pages) pageBefore(hash uint32) int {
	const near = 4
	first, last := uint64(hashOf(p.first)), uint64(hashOf(p.last))
	guess := int((uint64(hash) - first) * uint64(p.pages) / (last - first + 1))
	low, high := max(guess-near, 0), min(guess+near, p.pages-1)
	if p.hash(low) >= hash {
		low = 0
	}
	if p.hash(high) < hash {
		high = p.pages - 1
	}
	return low + sort.Search(high-low, func(i int) bool { return p.hash(low+i+1) >= hash })
}

// searchPage reports whether the next page may have more.
func (f *finder) searchPage(p pages, page, i int) bool {
	var value []byte
	for rest, index := p.page(page), p.index(page); len(rest) > 0; index++ {
		f.key, value, rest = nextEntry(rest, f.key)
		if hash := hashOf(f.key); hash > f.hashes[i] {
			return false
		} else if hash < f.hashes[i] || p.isDead(index) {
			continue
		}
		switch f.visit(i, f.key, value) {
		case Remove:
			f.remove(p.block, index)
		case Enough:
			f.enough[i] = true
			return false
		}
	}
	return true
}
