// Package workload generates the benchmark's input and knows what the right
// answer is. It shares no code with any engine that it judges.
package workload

import (
	"bufio"
	"io"
	"strconv"
)

const (
	// StartMillis is 2025-03-10T10:00:00Z, where every stream begins.
	StartMillis = 1741600800000
	// DisorderMillis bounds how far an event is behind its place in the stream.
	DisorderMillis = 1500
	// LatenessMillis is what every engine waits for stragglers, so none is late.
	LatenessMillis = 2000

	numValues = 10_000
	wideBytes = 1000
)

// A Stream is a repeatable sequence of events. Streams that differ only in
// Records are prefixes of one another.
type Stream struct {
	Seed       uint64
	Records    int
	Keys       int
	Rate       int  // records per second of event time
	HotPercent int  // the share of records that go to key 0 on top of its own
	Wide       bool // pad records to 1 KB with fields that no query uses
}

// An Event is one input record.
type Event struct {
	Word, Num int32
	Millis    int64
}

// Event returns the i'th event.
func (s Stream) Event(i int) Event {
	a := mix(mix(s.Seed) + uint64(i))
	b := mix(a)
	c := mix(b)
	e := Event{
		Word:   int32(a % uint64(s.Keys)),
		Num:    int32(b % numValues),
		Millis: s.nominalMillis(i) - int64(c%DisorderMillis),
	}
	if int(mix(c)%100) < s.HotPercent {
		e.Word = 0
	}
	return e
}

func (s Stream) nominalMillis(i int) int64 {
	return StartMillis + int64(i)*1000/int64(s.Rate)
}

// AppendKey appends the event's word, which is also its Kafka key.
func (e Event) AppendKey(b []byte) []byte {
	return strconv.AppendInt(append(b, 'w'), int64(e.Word), 10)
}

// AppendJSON appends the event as this stream writes it.
func (s Stream) AppendJSON(b []byte, e Event) []byte {
	start := len(b)
	b = e.AppendKey(append(b, `{"word":"`...))
	b = strconv.AppendInt(append(b, `","num":`...), int64(e.Num), 10)
	if s.Wide {
		// Before ts, so that a reader cannot stop ahead of the padding.
		b = appendPadding(b, start+wideBytes-len(`,"ts":1741600800000}`), e.paddingSeed())
	}
	b = strconv.AppendInt(append(b, `,"ts":`...), e.Millis, 10)
	return append(b, '}')
}

// appendPadding adds strings, numbers and objects until b is at least size long.
func appendPadding(b []byte, size int, random uint64) []byte {
	for field := int64(0); len(b) < size; field++ {
		random = mix(random)
		b = append(strconv.AppendInt(append(b, `,"field_`...), field, 10), `":`...)
		switch field % 3 {
		case 0:
			b = append(appendPath(append(b, '"'), random), '"')
		case 1:
			b = strconv.AppendUint(b, random%1_000_000, 10)
		default:
			b = append(strconv.AppendUint(append(b, `{"ok":true,"tags":["a","b"],"id":`...), random%1000, 10), '}')
		}
	}
	return b
}

// WriteLines writes the whole stream as JSON lines.
func (s Stream) WriteLines(w io.Writer) error { return s.writeLines(w, s.Records, s.Event) }

func (s Stream) writeLines(w io.Writer, n int, event func(int) Event) error {
	out := bufio.NewWriterSize(w, 1<<20)
	var line []byte
	for i := range n {
		line = append(s.AppendJSON(line[:0], event(i)), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// mix is the SplitMix64 step. Hashing an index, unlike advancing a generator,
// gives any event without those before it.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
