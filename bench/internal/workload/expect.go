package workload

import (
	"cmp"
	"slices"
)

// Expect computes the query's answer over the stream. Window must be a
// multiple of Slide. It uses no panes, unlike the engines: it moves the two
// edges of a window along each word's sorted events.
func Expect(s Stream, q Query) Digest {
	digest := Digest{}
	var inside bag
	for word, events := range byWord(s) {
		slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Millis, b.Millis) })
		var end int64
		for first, next := 0, 0; first < len(events); {
			end += q.slideMillis()
			for ; first < next && events[first].Millis < end-q.windowMillis(); first++ {
				inside.remove(events[first].Num)
			}
			if first == len(events) {
				break
			}
			if first == next {
				// Skip the empty windows before the next event.
				end = max(end, (events[next].Millis/q.slideMillis()+1)*q.slideMillis())
			}
			for ; next < len(events) && events[next].Millis < end; next++ {
				inside.add(events[next].Num)
			}
			r := row{word: int64(word), end: end, count: inside.size, total: inside.total}
			r.lo, r.hi = inside.bounds()
			if q.Distinct {
				r.distinct = inside.distinct
			}
			digest.add(r)
		}
	}
	return digest
}

func byWord(s Stream) [][]Event {
	counts := make([]int, s.Keys)
	for i := range s.Records {
		counts[s.Event(i).Word]++
	}
	words, space := make([][]Event, s.Keys), make([]Event, s.Records)
	for word, n := range counts {
		words[word], space = space[:0:n], space[n:]
	}
	for i := range s.Records {
		e := s.Event(i)
		words[e.Word] = append(words[e.Word], e)
	}
	return words
}

// A bag is a multiset of nums.
type bag struct {
	copies                [numValues]int32
	size, distinct, total int64
	lo, hi                int32 // enclose every member; bounds tightens them
}

func (b *bag) add(num int32) {
	if b.size == 0 {
		b.lo, b.hi = num, num
	}
	b.lo, b.hi = min(b.lo, num), max(b.hi, num)
	if b.copies[num] == 0 {
		b.distinct++
	}
	b.copies[num]++
	b.size++
	b.total += int64(num)
}

func (b *bag) remove(num int32) {
	b.copies[num]--
	if b.copies[num] == 0 {
		b.distinct--
	}
	b.size--
	b.total -= int64(num)
}

// bounds returns the least and greatest member of a bag that is not empty.
func (b *bag) bounds() (lo, hi int64) {
	for b.copies[b.lo] == 0 {
		b.lo++
	}
	for b.copies[b.hi] == 0 {
		b.hi--
	}
	return int64(b.lo), int64(b.hi)
}
