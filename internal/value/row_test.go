package value

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// ascending lists values of each type in order. Those in one group are equal.
var ascending = map[Type][][]string{
	Number: {
		{"-Infinity"}, {"-1e19"}, {"-9223372036854775808"}, {"-9223372036854775807"}, {"-0.5"}, {"0", "-0.0"}, {"12", "12.0", "1.2e1"}, {"12.5"},
		{"9007199254740992", "9007199254740992.0"}, {"9007199254740993"}, {"9223372036854775807"}, {"9223372036854775808.0"}, {"NaN"},
	},
	DecimalOf(38, 2): {{"-999999999999999999999999999999999999.99"}, {"-0.01"}, {"0"}, {"0.1", "0.10"}, {"184467440737095516.16"}},
	Interval:         {{"-1 days -00:00:00.001"}, {"0"}, {"90 minutes", "1.5h", "01:30", "PT1H30M"}, {"1 day 02:00:00.25"}},
	JSON:             {{`""`}, {`"a"`}, {`"a b"`}, {"9"}, {"10", "10.0"}, {"10.5"}, {"1e999"}, {"false"}, {"true"}, {"[1]"}, {`{"a":1}`}},
	ArrayOf(String):  {{`["a"]`}, {`["b"]`}},
}

func TestRowsKeepOrderAndValue(t *testing.T) {
	for kind, groups := range ascending {
		var c Column
		var ranks []int
		c.Reset(kind, 0)
		for rank, group := range groups {
			for _, text := range group {
				if ranks = append(ranks, rank); kind.Nested() {
					c.SetText(c.Grow(), []byte(text))
				} else if err := c.Parse(c.Grow(), []byte(text), &TimeReader{}); err != nil {
					t.Fatalf("%s %s: %v", kind, text, err)
				}
			}
		}
		c.Grow()
		ranks = append(ranks, len(groups))
		key := func(row int) []byte { return AppendKey(nil, []*Column{&c, &c}, row) }
		for i := range ranks {
			for j := range ranks {
				want := max(min(ranks[i]-ranks[j], 1), -1)
				if got, byKey := Compare(&c, i, &c, j), bytes.Compare(key(i), key(j)); got != want || byKey != want {
					t.Errorf("%s: rows %d and %d compare as %d, and by key as %d", kind, i, j, got, byKey)
				}
			}
			back := make([]Column, 2)
			back[0].Reset(kind, 2)
			back[1].Reset(kind, 2)
			if ReadKey(key(i), back, 0); Compare(&c, i, &back[0], 0) != 0 || Compare(&c, i, &back[1], 0) != 0 {
				t.Errorf("%s: row %d changed in a key", kind, i)
			}
			stored := c.AppendStored(nil, i)
			rest, ok := back[0].ReadStored(append(slices.Clone(stored), 7), 1)
			if back[1].Copy(1, &back[0], 1); !ok || len(rest) != 1 || !bytes.Equal(back[1].AppendStored(nil, 1), stored) {
				t.Errorf("%s: row %d changed in store", kind, i)
			}
			for cut := range stored {
				if _, ok := back[0].ReadStored(stored[:cut], 1); ok {
					t.Errorf("%s: row %d was read from %d of its bytes", kind, i, cut)
				}
			}
		}
	}
}

func TestDecimalsAgreeWithBigNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	random := func() (Int128, *big.Int) {
		text := []byte{"+-"[r.IntN(2)]}
		for range 1 + r.IntN(MaxDigits) {
			text = append(text, "0012345567899"[r.IntN(13)])
		}
		x, _, err := ParseDecimal(text, DecimalOf(MaxDigits, 0))
		z, _ := new(big.Int).SetString(string(text), 10)
		if err != nil || x.Big(new(big.Int)).Cmp(z) != 0 {
			t.Fatalf("%s was read as %s: %v", text, x.Append(nil, 0), err)
		}
		return x, z
	}
	for range 5000 {
		x, a := random()
		y, b := random()
		same := func(op string, got Int128, ok bool, z *big.Int) {
			if want, fits := Int128OfBig(z); ok != fits || ok && got != want {
				t.Fatalf("%s %s %s gave %s, %t", a, op, b, got.Append(nil, 0), ok)
			}
		}
		sum, ok := x.Add(y)
		same("+", sum, ok, new(big.Int).Add(a, b))
		product, ok := x.Mul(y)
		same("*", product, ok, new(big.Int).Mul(a, b))
		if b.Sign() != 0 && b.BitLen() <= 64 {
			rounded, _ := new(big.Int).SetString(new(big.Rat).SetFrac(a, b).FloatString(0), 10)
			quotient, ok := x.Div(y)
			same("/", quotient, ok, rounded)
		}

		scale := r.IntN(MaxDigits + 1)
		exact := new(big.Rat).SetFrac(a, powersOfTen[scale].Big(new(big.Int)))
		text := x.Append(nil, scale)
		if want, _ := exact.Float64(); string(text) != exact.FloatString(scale) || x.Float(scale) != want {
			t.Fatalf("%s at scale %d is written %s, and as a DOUBLE %v", a, scale, text, x.Float(scale))
		}
		whole, _ := new(big.Int).SetString(exact.FloatString(0), 10)
		rounded, ok := x.Shift(-scale, HalfAway)
		same("rounded", rounded, ok, whole)
		rounded, _, err := ParseDecimal(text, DecimalOf(MaxDigits, 0))
		same("read rounded", rounded, err == nil, whole)
		floor, ok := x.Shift(-scale, Floor)
		same("floored", floor, ok, new(big.Int).Div(exact.Num(), exact.Denom()))
	}
}

func TestTypeNames(t *testing.T) {
	inner := StructOf([]Field{{"a", DecimalOf(10, 2)}, {`3: "x"`, MapOf(ArrayOf(JSON))}})
	if got, want := ArrayOf(inner).String(), `ARRAY<STRUCT<a DECIMAL(10,2), "3: ""x""" MAP<STRING, ARRAY<JSON>>>>`; got != want {
		t.Errorf("got %s", got)
	}
}
