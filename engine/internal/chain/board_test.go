package chain

import (
	"errors"
	"slices"
	"testing"

	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

func post(t *testing.T, b *Board, records ...Record) {
	t.Helper()
	for _, r := range records {
		if err := b.Apply(r.Key, r.Value); err != nil {
			t.Fatal(err)
		}
	}
}

func TestStanding(t *testing.T) {
	b := NewBoard()
	for i, step := range []struct {
		writer    string
		progress  Progress
		positions []int64
		want      Standing
	}{
		{"", Progress{}, nil, Standing{Watermark: window.Unknown}},
		{"a", Progress{Watermark: 10, Ends: []int64{5, 3}}, []int64{5, 2}, Standing{window.Unknown, "a", true, false}},
		{"a", Progress{Watermark: 20, Ends: []int64{5, 3, 1}}, []int64{5, 3}, Standing{10, "a", true, false}}, // a partition that it has not seen
		{"b", Progress{Watermark: 20, Ends: []int64{0, 0, 0, 0}, Resting: true}, []int64{5, 3, 1}, Standing{20, "a", false, false}},
		{"a", Progress{Watermark: window.Finished, Finished: true}, nil, Standing{20, "b", false, true}},
		{"b", Progress{Watermark: 15}, nil, Standing{20, "b", false, false}},
		{"b", Progress{Watermark: 5, Generation: "after a reset"}, nil, Standing{5, "b", false, false}},
	} {
		if step.writer != "" {
			post(t, b, step.progress.Record(step.writer))
		}
		if got := b.Standing(step.positions); got != step.want {
			t.Errorf("step %d: got %+v, want %+v", i, got, step.want)
		}
	}
}

func TestReaderFarBehind(t *testing.T) {
	const promises = 2*maxPending + 1
	b := NewBoard()
	for n := range int64(promises) {
		post(t, b, Progress{Watermark: n, Ends: []int64{n}}.Record("a"))
	}
	if n := len(b.Writers["a"].shards[0].pending); n > maxPending {
		t.Errorf("%d promises are kept", n)
	}
	for position := int64(10); position < promises; position++ {
		if got := b.Standing([]int64{position}).Watermark; got > position || got < position-10 || position == promises-1 && got != position {
			t.Fatalf("at offset %d the watermark is %d", position, got)
		}
	}
}

func TestRecordsAndTombstones(t *testing.T) {
	b := NewBoard()
	records := []Record{Claim("a", "me"), Definition{Shards: 4}.Record("a"), Progress{}.Record("b"), Awaits("c", 70), Awaits("d", 30)}
	post(t, b, append(records, Record{[]byte("unknown/e"), []byte("?")})...)
	if !b.Written() || b.Claims["a"] != "me" || b.Definitions["a"].Shards != 4 || b.Awaited() != 70 || !slices.Equal(b.Queries(), []string{"a", "b", "c", "d"}) {
		t.Fatalf("got %+v", b)
	}
	b.Drop("d")
	for _, r := range records[:4] {
		post(t, b, Record{Key: r.Key})
	}
	if b.Written() || b.Awaited() != window.Unknown || len(b.Definitions)+len(b.Queries()) > 0 {
		t.Errorf("left: %+v", b)
	}
	for _, r := range records {
		for _, damaged := range [][]byte{r.Value[1:], state.Seal(r.Key, []byte("not JSON"))} {
			if err := b.Apply(r.Key, damaged); !errors.Is(err, state.ErrDamaged) {
				t.Errorf("%s: got %v", r.Key, err)
			}
		}
	}
}

func TestSharedWriterIsHeldByItsSlowestShard(t *testing.T) {
	b := NewBoard()
	for i, step := range []struct {
		progress Progress
		want     int64
	}{
		{Progress{Watermark: 5}, 5},
		{Progress{Watermark: 30, Shards: []int{0, 2}, Of: 3}, 5},
		{Progress{Watermark: 20, Shards: []int{1}, Of: 3}, 20},
		{Progress{Watermark: 20, Shards: []int{1, 2}, Of: 3}, 20},
		{Progress{Watermark: 40, Shards: []int{1}, Of: 3}, 30},
		{Progress{Watermark: 50, Shards: []int{0}, Of: 3, Generation: "reset"}, window.Unknown},
	} {
		if post(t, b, step.progress.Record("q")); b.Standing(nil).Watermark != step.want {
			t.Errorf("step %d: the watermark is %d, want %d", i, b.Standing(nil).Watermark, step.want)
		}
	}
	post(t, b, Awaits(Speaker("q", []int{1}), 9), Awaits(Speaker("q", []int{0}), 4), Holder{"id", []int{1}}.Record("q", "one"))
	if b.Awaited() != 9 || b.Holders["q"]["one"].Transaction != "id" {
		t.Errorf("the board is %+v", b)
	}
	for _, key := range append(b.WriterKeys("q"), b.ReaderKeys("q")...) {
		post(t, b, Record{Key: key})
	}
	if len(b.Queries())+len(b.Holders["q"])+len(b.shared) > 0 {
		t.Errorf("after its tombstones the board is %+v", b)
	}
}
