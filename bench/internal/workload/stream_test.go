package workload

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestStreamKeepsItsPromises(t *testing.T) {
	s := Stream{Seed: 1, Records: 50_000, Keys: 100, Rate: 10_000}
	words, newest, worst := map[int32]bool{}, int64(0), int64(0)
	for i := range s.Records {
		e := s.Event(i)
		words[e.Word], newest = true, max(newest, e.Millis)
		worst = max(worst, newest-e.Millis)
	}
	if len(words) != s.Keys {
		t.Errorf("saw %d words, want %d", len(words), s.Keys)
	}
	if worst >= DisorderMillis || worst < DisorderMillis*9/10 {
		t.Errorf("greatest disorder is %d ms, want just under %d", worst, DisorderMillis)
	}
	if span := newest - StartMillis; span < 4900 || span >= 5000 {
		t.Errorf("the stream spans %d ms, want about 5000", span)
	}
}

func TestOnlyTheSeedChangesEvents(t *testing.T) {
	s := Stream{Seed: 1, Records: 10, Keys: 1000, Rate: 10_000}
	longer, other := s, s
	longer.Records, other.Seed = 1000, 2
	if s.Event(7) != longer.Event(7) {
		t.Error("a longer stream does not start with the shorter one")
	}
	if s.Event(7) == other.Event(7) {
		t.Error("another seed gave the same event")
	}
}

func TestHotKey(t *testing.T) {
	s, hot := Stream{Keys: 1000, Rate: 10_000, HotPercent: 90}, 0
	for i := range 10_000 {
		if s.Event(i).Word == 0 {
			hot++
		}
	}
	if hot < 8800 || hot > 9200 {
		t.Errorf("%d of 10,000 records have the hot key, want about 9,000", hot)
	}
}

func TestLinesHoldTheEvents(t *testing.T) {
	for _, wide := range []bool{false, true} {
		s := Stream{Records: 200, Keys: 50, Rate: 100, Wide: wide}
		var file bytes.Buffer
		if err := s.WriteLines(&file); err != nil {
			t.Fatal(err)
		}
		i := 0
		for line := range bytes.Lines(file.Bytes()) {
			var got struct {
				Word string
				Num  int32
				TS   int64
			}
			if err := json.Unmarshal(line, &got); err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			if e := s.Event(i); got.Word != string(e.AppendKey(nil)) || got.Num != e.Num || got.TS != e.Millis {
				t.Fatalf("line %d is %s, want %+v", i, line, e)
			}
			if wide && (len(line) < 1000 || len(line) > 1070) {
				t.Fatalf("a wide line has %d bytes", len(line))
			}
			i++
		}
		if i != s.Records {
			t.Errorf("wrote %d lines, want %d", i, s.Records)
		}
	}
}

func TestEachSlideAfterACutClosesOneWindow(t *testing.T) {
	s := Stream{Seed: 3, Keys: 1000, Rate: 10_000}
	for _, q := range []Query{{Window: 20, Slide: 1}, {Window: 60, Slide: 60}} {
		cut := q.Cut(s, 123_456)
		closed := q.Closed(s, cut)
		var newest int64
		for i := range cut {
			newest = max(newest, s.Event(i).Millis)
		}
		if past := newest - LatenessMillis - closed; past < 0 || past >= q.slideMillis() {
			t.Errorf("%+v: the watermark is %d ms past the last closed window", q, past)
		}
		if next := q.Closed(s, cut+q.WholeSlides(s, 1)); next != closed+q.slideMillis() {
			t.Errorf("%+v: one more slide closes up to %d, after %d", q, next, closed)
		}
	}
}
