package jsonrow

import (
	"bytes"
	"testing"
)

func TestPlainRunStopsAtEachByteInEachPlace(t *testing.T) {
	const size = 60
	text := bytes.Repeat([]byte("a"), size)
	for c := range 256 {
		plain := c >= ' ' && c < 0x80 && c != '"' && c != '\\'
		for place := range size {
			text[place] = byte(c)
			for end := range size + 1 {
				want := end
				if !plain {
					want = min(place, end)
				}
				if got := plainRun(text[:end], min(c%3, want)); got != want {
					t.Fatalf("byte %#x at %d of %d: stopped at %d", c, place, end, got)
				}
			}
			text[place] = 'a'
		}
	}
}
