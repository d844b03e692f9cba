package value

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var plainNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?(\d+))?$`)

func FuzzBigint(f *testing.F) {
	for _, s := range []string{
		"0", "-0", "12.0", "1.2e1", "120e-1", "12.5", "-0.5", " 7 ", "+.5e1", "9223372036854775807", "9223372036854775808",
		"-9223372036854775808", "-9223372036854775809", "18446744073709551616", "1e18", "1e19", "0e999", "1e-999", "", ".", "1e", "0x10", "1_0",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseBigint([]byte(text))
		parts := plainNumber.FindStringSubmatch(strings.TrimSpace(text))
		if (parts == nil) != errors.Is(err, ErrNotNumber) {
			t.Fatalf("%q: got %d, %v", text, got, err)
		}
		if parts == nil || len(parts[3]) > 3 { // math/big would write a long exponent out
			return
		}
		exact, _ := new(big.Rat).SetString(parts[0])
		if fits := exact.IsInt() && exact.Num().IsInt64(); fits != (err == nil) || fits && got != exact.Num().Int64() {
			t.Fatalf("%q: got %d, %v; it is %v", text, got, err, exact)
		}
	})
}

func TestParseDouble(t *testing.T) {
	for text, want := range map[string]string{
		"1.50": "1.5", " -2e3 ": "-2000", "1e21": "1e+21", "1e-7": "1e-07", "NaN": "NaN", "-Infinity": "-Inf",
		"1e400": ErrOutOfRange.Error(), "0x1p2": ErrNotNumber.Error(), "1_0": ErrNotNumber.Error(), "1,5": ErrNotNumber.Error(), "": ErrNotNumber.Error(),
	} {
		f, err := ParseDouble([]byte(text))
		got := string(AppendDouble(nil, f))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "2 seconds": 2000, "2s": 2000, " 1 MINUTE ": 60000, "1.5h": 5400000, "1m 30s": 90000, "1h30m": 5400000,
		"500ms": 500, ".25 s": 250, "1 week": 604800000, "36525 days": MaxDuration,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
		if again, err := ParseDuration(FormatDuration(want)); again != want || err != nil {
			t.Errorf("%d is written %q, which reads as %d, %v", want, FormatDuration(want), again, err)
		}
	}
	for text, want := range map[string]string{
		"": "not a duration", "5": "not a duration", "s": "not a duration", "-1s": "not a duration", "1 month": "not a duration", "1..2s": "not a duration",
		"0.5ms": "whole number", "36526d": "100 years", "36525d 1ms": "100 years", "99999999999999999999s": "100 years",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// compareRows is SQL's order: NULL last, NaN after every number, and the zeros equal.
func compareRows(columns []*Column, i, j int) (order int) {
	for _, c := range columns {
		switch {
		case c.Null[i] || c.Null[j]:
			order = cmp.Compare(rank(c.Null[i]), rank(c.Null[j]))
		case c.Type == String:
			order = bytes.Compare(c.Text(i), c.Text(j))
		case c.Type == Double:
			order = -cmp.Compare(-c.Floats[i], -c.Floats[j])
		default:
			order = cmp.Compare(c.Ints[i], c.Ints[j])
		}
		if order != 0 {
			break
		}
	}
	return order
}

func rank(last bool) int {
	if last {
		return 1
	}
	return 0
}

func TestKeysSortAsValuesAndReadBack(t *testing.T) {
	ints := []int64{math.MinInt64, -1, 0, 1, 256, math.MaxInt64}
	floats := []float64{math.Inf(-1), -2.5, -5e-324, math.Copysign(0, -1), 0, 1, math.Inf(1), math.NaN()}
	texts := []string{"", "\x00", "\x00\x00", "\x00\x01", "a", "a\x00", "a\x01", "ab", "é"}
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		stored := make([]Column, 1+r.IntN(3))
		var columns []*Column
		for i := range stored {
			c := &stored[i]
			c.Reset([]Type{Bigint, Double, String, Timestamp}[r.IntN(4)], 3)
			for row := range 2 {
				switch c.Type {
				case String:
					c.SetText(row, []byte(texts[r.IntN(len(texts))]))
				case Double:
					c.SetFloat(row, floats[r.IntN(len(floats))])
				default:
					c.SetInt(row, ints[r.IntN(len(ints))])
				}
				c.Null[row] = r.IntN(5) == 0
			}
			columns = append(columns, c)
		}
		a, b := AppendKey(nil, columns, 0), AppendKey(nil, columns, 1)
		if got, want := bytes.Compare(a, b), compareRows(columns, 0, 1); got != want {
			t.Fatalf("seed %d: keys %x and %x compare as %d, their values as %d", seed, a, b, got, want)
		}
		if ReadKey(a, stored, 2); compareRows(columns, 0, 2) != 0 {
			t.Fatalf("seed %d: key %x reads back as other values", seed, a)
		}
	}
}

func TestKeyBytesAreStable(t *testing.T) {
	var text, number Column
	text.Reset(String, 1)
	text.SetText(0, []byte("a\x00"))
	number.Reset(Bigint, 1)
	number.SetInt(0, 5)
	const want = "\x01a\x00\x01\x00\x00" + "\x01\x80\x00\x00\x00\x00\x00\x00\x05" + "\x01a\x00"
	if got := AppendKey(nil, []*Column{&text, &number, &text}, 0); string(got) != want {
		t.Errorf("got %x, want %x", got, want)
	}
}
