package workload

import (
	"encoding/binary"
	"fmt"
	"io"
)

// CrowdQuery has all of a Crowd in one window.
var CrowdQuery = Query{Window: 3600, Slide: 3600}

const (
	crowdMillis = 50 * 60 * 1000
	// scatter is a prime above any number of keys, so its multiples visit each key once.
	scatter = 2_654_435_761
	// hotEvery is how many keys there are to each hot one.
	hotEvery = 100
)

// A Crowd is a repeatable sequence of events in which every one of many keys comes at least once.
// Two records in three go through the keys in a scattered order, and the third goes to any key.
// If it is Hot, one in ten goes through the keys, and nine go to a hot 1% of them.
type Crowd struct {
	Seed uint64
	Keys int // a multiple of 100
	Hot  bool
}

// Records is how many events it has.
func (c Crowd) Records() int {
	if c.Hot {
		return c.Keys * 10
	}
	return c.Keys / 2 * 3
}

// Event returns the i'th event.
func (c Crowd) Event(i int) Event {
	random, keys := mix(mix(c.Seed)+uint64(i)), uint64(c.Keys)
	below := func(n uint64) uint64 { return random >> 32 * n >> 32 }
	var word uint64
	switch {
	case c.Hot && i%10 == 0:
		word = uint64(i/10) * scatter % keys
	case c.Hot:
		word = below(keys/hotEvery) * hotEvery
	case i%3 < 2:
		word = uint64(i-i/3) * scatter % keys
	default:
		word = below(keys)
	}
	return Event{Word: int32(word), Num: int32(uint32(random) % numValues), Millis: StartMillis + int64(i)*crowdMillis/int64(c.Records())}
}

// WriteLines writes the whole crowd as JSON lines.
func (c Crowd) WriteLines(w io.Writer) error { return Stream{}.writeLines(w, c.Records(), c.Event) }

// Select returns CrowdQuery. For a Hot crowd its rows are summed by the first four digits of their words:
// weir sorts a printed window unless it has spilled, and sorting them all would handicap unlimited memory.
func (c Crowd) Select() string {
	if !c.Hot {
		return CrowdQuery.Select()
	}
	return fmt.Sprintf(`SELECT LEFT(t.word, 5) AS word, window_end, SUM(t.n) AS n, COUNT(*) AS nums, SUM(t.total) AS total,
  SUM(t.total) / SUM(t.n) AS mean, SUM(t.lo) AS lo, SUM(t.hi) AS hi
FROM (%s) AS t GROUP BY LEFT(t.word, 5)`, CrowdQuery.Select())
}

// Expect computes the answer to Select.
func (c Crowd) Expect() Digest {
	if c.Hot {
		return c.tally().summed()
	}
	return c.tally().Digest()
}

func (c Crowd) tally() Tally {
	t := c.NewTally()
	for i := range c.Records() {
		e := c.Event(i)
		t[e.Word].add(e.Num)
	}
	return t
}

// A Tally has the aggregates of each word in a Crowd's window. A hot word has about 900 records, so they are small.
type Tally []tallied

type tallied struct{ count, total, lo, hi int32 }

// NewTally returns one with no records.
func (c Crowd) NewTally() Tally { return make(Tally, c.Keys) }

func (t *tallied) add(num int32) {
	if t.count == 0 {
		t.lo = num
	}
	*t = tallied{t.count + 1, t.total + num, min(t.lo, num), max(t.hi, num)}
}

func (t Tally) at(word []byte) (*tallied, error) {
	i, err := ParseWord(string(word))
	if err != nil || int(i) >= len(t) {
		return nil, fmt.Errorf("%q is not one of the %d words", word, len(t))
	}
	return &t[i], nil
}

// AddRecord counts a record of the input topic.
func (t Tally) AddRecord(_, value []byte) error {
	s := scanner{rest: value}
	entry, err := t.at(s.field(`{"word":"`, '"'))
	num := s.integer(`","num":`, ',')
	if err != nil || s.failed {
		return fmt.Errorf("%q is not a generated record", value)
	}
	entry.add(int32(num))
	return nil
}

// SetStored takes a record of Kafka Streams' changelog. Its key is the word, the window's start and
// a sequence number, and its value is the count, total, least and greatest.
func (t Tally) SetStored(key, value []byte) error {
	const suffixBytes, valueBytes = 8 + 4, 4 * 8
	wordBytes := len(key) - suffixBytes
	if wordBytes < 0 || len(value) != valueBytes || binary.BigEndian.Uint64(key[wordBytes:]) != StartMillis {
		return fmt.Errorf("unexpected changelog record %q: %x", key, value)
	}
	entry, err := t.at(key[:wordBytes])
	if err != nil {
		return err
	}
	field := func(i int) int32 { return int32(binary.BigEndian.Uint64(value[8*i:])) }
	*entry = tallied{field(0), field(1), field(2), field(3)}
	return nil
}

// Digest returns the rows that closing the window would give.
func (t Tally) Digest() Digest {
	d, end := Digest{}, StartMillis+CrowdQuery.windowMillis()
	for word, v := range t {
		if v.count > 0 {
			d.add(row{word: int64(word), end: end, count: int64(v.count), total: int64(v.total), lo: int64(v.lo), hi: int64(v.hi)})
		}
	}
	return d
}

func (t Tally) summed() Digest {
	sums := make([]row, min(len(t), 10_000))
	for word, v := range t {
		for word >= len(sums) {
			word /= 10
		}
		s := &sums[word]
		s.distinct++
		s.count, s.total, s.lo, s.hi = s.count+int64(v.count), s.total+int64(v.total), s.lo+int64(v.lo), s.hi+int64(v.hi)
	}
	d := Digest{}
	for word, s := range sums {
		s.word, s.end = int64(word), StartMillis+CrowdQuery.windowMillis()
		d.add(s)
	}
	return d
}
