package value

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestAppendIntAgreesWithStrconv(t *testing.T) {
	numbers := []int64{math.MinInt64, math.MaxInt64}
	for n := range int64(10_000) {
		numbers = append(numbers, n, n*10_001)
	}
	for power := int64(10); power < 1e18; power *= 10 {
		numbers = append(numbers, power-1, power, power+1, -power)
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		numbers = append(numbers, r.Int64()>>r.IntN(63))
	}
	for _, n := range numbers {
		if got := string(AppendInt(append(make([]byte, 0, 12+r.IntN(20)), 'x'), n)); got != "x"+strconv.FormatInt(n, 10) {
			t.Fatalf("%d is written %s", n, got)
		}
	}
}

func TestAppendQuotedEscapesAtEveryPlace(t *testing.T) {
	for char, want := range map[string]string{
		`"`: `\"`, `\`: `\\`, "\n": `\n`, "\x00": `\u0000`, "\x1f": `\u001f`, "\x7f": `\u007f`, "\u0085": `\u0085`, " ": " ", "~": "~", "é": "é", "\u00a0": "\u00a0",
	} {
		for i := range 20 * 20 {
			before, after := strings.Repeat("a", i/20), strings.Repeat("b", i%20)
			if got := string(AppendQuoted(nil, []byte(before+char+after))); got != `"`+before+want+after+`"` {
				t.Fatalf("%q is written %s", before+char+after, got)
			}
		}
	}
}
