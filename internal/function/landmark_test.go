package function

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestLandmarksChangeNoMatch(t *testing.T) {
	atoms := []string{"a", "ab", "é", "b=", "&", "^", "$", `\y`, `\Y`, ".", ".?", "a*", "b+?", "[^&]*", "(&|^)", "(a|é=)", "(ab)", "(ab)?", "é{1,3}", "a{2,}", "(?i:ab)", "|", `\n`}
	letters := []string{"a", "b", "ab", "é", "=", "&", " ", "\n", "A"}
	r := rand.New(rand.NewPCG(1, 2))
	some := func(from []string, most int) (text string) {
		for range r.IntN(most + 1) {
			text += from[r.IntN(len(from))]
		}
		return text
	}
	skipped := 0
	for range 3000 {
		key := []string{"", "", "m", "i"}[r.IntN(4)] + "\x00" + some(atoms, 4)
		p, err := compileRegexp(key)
		if err != nil {
			t.Fatalf("%q: %v", key, err)
		}
		for range 20 {
			text, n := []byte(some(letters, 16)), 1+r.IntN(3)
			got, want := p.FindAllSubmatchIndex(text, n), p.Regexp.FindAllSubmatchIndex(text, n)
			if !reflect.DeepEqual(got, want) || p.Match(text) != (want != nil) {
				t.Fatalf("%q in %q: got %v, want %v", key, text, got, want)
			}
			if want != nil && p.landmark.start(text) > 0 {
				skipped++
			}
		}
	}
	if skipped < 1000 {
		t.Errorf("only %d matches were found by skipping ahead", skipped)
	}
}
