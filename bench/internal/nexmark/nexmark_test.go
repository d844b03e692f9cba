package nexmark

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"
)

func TestEventsFollowTheDescription(t *testing.T) {
	const events = 50_000
	var kinds [3]int
	var hotAuction, hotBidder, hotSeller, extra float64
	for i := range events {
		text, _ := Stream{Seed: 1}.AppendEvent(nil, i)
		var e struct {
			Kind    int `json:"event_type"`
			Auction struct{ Seller int }
			Bid     struct {
				Auction, Bidder, Price int
				Extra                  string
			}
		}
		if err := json.Unmarshal(text, &e); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		kinds[e.Kind]++
		if e.Kind == auction && e.Auction.Seller%hotRun == 0 {
			hotSeller++
		}
		if e.Kind != bid {
			continue
		}
		if e.Bid.Price < 100 || e.Bid.Price > 1e8 {
			t.Fatalf("the price is out of range: %s", text)
		}
		if extra += float64(len(e.Bid.Extra)); e.Bid.Auction%hotRun == 0 {
			hotAuction++
		}
		if e.Bid.Bidder%hotRun == 1 {
			hotBidder++
		}
	}
	if kinds != [3]int{1000, 3000, 46_000} {
		t.Errorf("people, auctions and bids: %v", kinds)
	}
	got := []float64{hotAuction / 46_000, hotBidder / 46_000, hotSeller / 3000, extra / 46_000 / 68}
	if want := []float64{0.5, 0.75, 0.75, 1}; !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 0.03 }) {
		t.Errorf("shares of hot auctions, bidders and sellers, and of the padding: %v, want %v", got, want)
	}
}

func TestTheSeedDecidesTheEvents(t *testing.T) {
	event := func(seed uint64) []byte {
		text, _ := Stream{Seed: seed}.AppendEvent(nil, 77)
		return text
	}
	if first := event(1); !bytes.Equal(first, event(1)) || bytes.Equal(first, event(2)) {
		t.Errorf("seed 1 gives %s, and seed 2 %s", first, event(2))
	}
}

func TestRowsCompareAsMultisets(t *testing.T) {
	const a, b, c = `{"k":1,"v":"a,b"}`, `{"k":2,"v":"x"}`, `{"k":1,"v":"c"}`
	for _, test := range []struct {
		keyFields    int
		ours, theirs []string
		equal        bool
	}{
		{0, []string{a, b}, []string{b, a}, true},
		{0, []string{a, a, b}, []string{a, b, b}, false},
		{0, []string{`{"t":"2025-03-10T10:00:10.000Z","n":1.500}`}, []string{`{"t":"2025-03-10T10:00:10","n":1.5}`}, true},
		{0, []string{`{"t":"2025-03-10T10:00:10.010Z"}`}, []string{`{"t":"2025-03-10T10:00:10.1Z"}`}, false},
		{0, []string{`{"n":100}`}, []string{`{"n":10}`}, false},
		{0, []string{`{"n":10.0}`}, []string{`{"n":1}`}, false},
		{0, []string{`{"s":"1.50"}`}, []string{`{"s":"1.5"}`}, false},
		{1, []string{a, b, c}, []string{c, b}, true},
		{1, []string{a, c}, []string{c, a}, false},
	} {
		rows := func(texts []string) *Rows {
			r := NewRows(test.keyFields)
			for _, text := range texts {
				_ = r.Add([]byte(text))
			}
			return r
		}
		ours, theirs := rows(test.ours), rows(test.theirs)
		if (ours.Digest() == theirs.Digest()) != test.equal || (len(Surplus(ours.Sorted(), theirs.Sorted())) == 0) != test.equal {
			t.Errorf("%v and %v: want equal to be %t", test.ours, test.theirs, test.equal)
		}
	}
}
