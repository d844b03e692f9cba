package workload

import (
	"encoding/binary"
	"testing"
)

func TestACrowdHasEveryKeyInOneWindow(t *testing.T) {
	for _, c := range []Crowd{{Seed: 1, Keys: 3000}, {Seed: 2, Keys: 3000, Hot: true}} {
		rows := naiveRowsOf(c.Records(), c.Event, CrowdQuery)
		if err := check(rows, c.tally().Digest()); err != nil || len(rows) != c.Keys {
			t.Errorf("%+v: %d rows, %v", c, len(rows), err)
		}
		hot, want := 0, 0.01
		for i := range c.Records() {
			if c.Event(i).Word%hotEvery == 0 {
				hot++
			}
		}
		if c.Hot {
			want = 0.9
		}
		if share := float64(hot) / float64(c.Records()); share < want-0.005 || share > want+0.005 {
			t.Errorf("%+v: 1%% of the keys have %.3f of the records, want %v", c, share, want)
		}
	}
}

func TestAHotCrowdIsSummedByLeadingDigits(t *testing.T) {
	c := Crowd{Seed: 1, Keys: 12_000, Hot: true}
	sums := map[string]row{}
	for _, text := range naiveRowsOf(c.Records(), c.Event, CrowdQuery) {
		f, _ := decodeRow([]byte(text))
		word := f.Word[:min(len(f.Word), 5)]
		s := sums[word]
		sums[word] = row{count: s.count + f.N, distinct: s.distinct + 1, total: s.total + f.Total, lo: s.lo + f.Lo, hi: s.hi + f.Hi}
	}
	want := Digest{}
	for text, s := range sums {
		word, _ := ParseWord(text)
		s.word, s.end = int64(word), StartMillis+3_600_000
		want.add(s)
	}
	if err := c.Expect().Compare(want); err != nil {
		t.Error(err)
	}
}

func TestStoredStateIsComparedWithTheInput(t *testing.T) {
	c := Crowd{Keys: 100}
	want := c.NewTally()
	for _, num := range []int32{5, 3} {
		if err := want.AddRecord(nil, Stream{}.AppendJSON(nil, Event{Word: 7, Num: num})); err != nil {
			t.Fatal(err)
		}
	}
	key := append(binary.BigEndian.AppendUint64([]byte("w7"), StartMillis), 0, 0, 0, 0)
	for stored, right := range map[[4]uint64]bool{{2, 8, 3, 5}: true, {1, 5, 5, 5}: false, {2, 8, 0, 5}: false} {
		got := c.NewTally()
		value, _ := binary.Append(nil, binary.BigEndian, stored)
		if err := got.SetStored(key, value); err != nil {
			t.Fatal(err)
		}
		if err := got.Digest().Compare(want.Digest()); (err == nil) != right {
			t.Errorf("%v: %v", stored, err)
		}
	}
}

func TestScanningAgreesWithDecoding(t *testing.T) {
	for _, text := range naiveRows(Stream{Seed: 1, Records: 500, Keys: 20, Rate: 10}, Query{Window: 20, Slide: 10}) {
		got, ok := scanRow([]byte(text))
		if want, err := decodeRow([]byte(text)); !ok || err != nil || got != want {
			t.Fatalf("%s: got %+v, %v; want %+v, %v", text, got, ok, want, err)
		}
	}
}
