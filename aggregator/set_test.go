package aggregator

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/value"
)

var (
	money     = value.DecimalOf(38, 2)
	testTypes = []value.Type{value.Bigint, value.Double, value.Number, money, value.String, value.Boolean, value.JSON}
)

func testCall(f Func, t value.Type) Call {
	return Call{Func: f, Arg: t, By: 1, Order: []int{2}, Fraction: 0.3, Name: fmt.Sprintf("function %d of %s", f, t)}
}

// newTestSet has every function that takes the type.
func newTestSet(t value.Type) *Set {
	var calls []Call
	for f := range Custom {
		if _, ok := f.Result(t); ok {
			calls = append(calls, testCall(f, t))
		}
	}
	return NewSet(calls)
}

func setValue(c *value.Column, row int, v any) {
	switch v := v.(type) {
	case nil:
		c.Null[row] = true
	case float64:
		if c.SetFloat(row, v); c.Type == value.Number {
			c.SetNumberFloat(row, v)
		}
	case nested:
		c.SetText(row, []byte(v))
	default:
		if err := c.Parse(row, []byte(show(v)), nil); err != nil {
			panic(err)
		}
	}
}

// liftRows lifts into a new cell.
func liftRows(s *Set, rows []testRow) (cell int32) {
	var x, by, times value.Column
	x.Reset(s.calls[0].Arg, len(rows))
	by.Reset(value.Number, len(rows))
	times.Reset(value.Timestamp, len(rows))
	cell = s.Extend(nil)[0]
	var every []int32
	for i, r := range rows {
		setValue(&x, i, r.x)
		setValue(&by, i, r.by)
		times.SetInt(i, r.time)
		every = append(every, int32(i))
	}
	s.Lift(slices.Repeat([]int32{cell}, len(rows)), []*value.Column{&x, &by, &times}, every)
	return cell
}

func liftValues(s *Set, values []any) (cell int32) {
	rows := make([]testRow, len(values))
	for i, v := range values {
		rows[i] = testRow{v, int64(i), int64(i)}
	}
	return liftRows(s, rows)
}

func answers(s *Set, lower func([]int32, []value.Column, []value.Failure) []value.Failure, which int32) (texts []string) {
	out := make([]value.Column, len(s.calls))
	failures := lower([]int32{which}, out, nil)
	for i, c := range s.calls {
		switch {
		case slices.ContainsFunc(failures, func(f value.Failure) bool { return strings.HasPrefix(f.Err.Error(), c.Name+" ") }):
			texts = append(texts, outOfRange)
		case out[i].Null[0]:
			texts = append(texts, "NULL")
		default:
			texts = append(texts, string(out[i].AppendText(nil, 0)))
		}
	}
	return texts
}

func within(got, want string, tolerance float64) bool {
	x, errGot := strconv.ParseFloat(got, 64)
	y, errWant := strconv.ParseFloat(want, 64)
	return got == want || tolerance > 0 && errGot == nil && errWant == nil && math.Abs(x-y) <= tolerance*math.Abs(y)
}

func pick[T any](r *rand.Rand, of ...T) T { return of[r.IntN(len(of))] }

func randomValue(r *rand.Rand, t value.Type) any {
	switch rare := r.IntN(40) == 0; {
	case r.IntN(8) == 0:
		return nil
	case t == value.Number:
		return randomValue(r, pick(r, value.Bigint, value.Bigint, value.Bigint, value.Double))
	case t == value.Boolean:
		return !rare
	case t == value.JSON:
		return nested(fmt.Sprintf(pick(r, `%d`, `"%d"`, `{"a":[%d]}`), r.IntN(30)))
	case t == value.String:
		return string(make([]byte, r.IntN(3))) + strings.Repeat(string(rune('!'+r.IntN(90))), pick(r, 0, 1, 1, 1, 70))
	case t == money && rare:
		return decimal(pick(r, "", "-") + strings.Repeat("9", pick(r, 17, 25, 36, 36)) + ".99")
	case t == money:
		return decimal(fmt.Sprintf("%.2f", float64(r.IntN(2000)-1000)/100))
	case t == value.Bigint && rare:
		return pick[int64](r, math.MaxInt64, math.MinInt64, 1<<53+1, 1<<53)
	case t == value.Bigint:
		return r.Int64N(200) - 100
	case rare && r.IntN(8) == 0:
		return pick(r, math.NaN(), math.Inf(1), math.Inf(-1))
	case rare:
		return pick(r, math.MaxFloat64, -math.MaxFloat64, 1e200, -1e200, 5e-324, 1e-100, 1<<53, 1<<63)
	}
	return float64(r.IntN(2000)-1000) / 10
}

func randomRows(r *rand.Rand, t value.Type, step int) []testRow {
	rows := make([]testRow, r.IntN(pick(r, 1, 4, 4, 20, 100)))
	for i := range rows {
		// No two rows have one time, and panes are not in order of it.
		rows[i] = testRow{randomValue(r, t), pick[any](r, nil, int64(1), 1.0, 1.5, int64(2)), r.Int64N(100)<<16 | int64(step<<8|i)}
	}
	return rows
}

// makePane lifts rows in two parts, merges those, and sometimes passes the result through its stored form.
func makePane(t *testing.T, r *rand.Rand, s *Set, rows []testRow) (cell int32) {
	cut, from := r.IntN(len(rows)+1), pick(r, s, NewSet(s.calls))
	cell, other := liftRows(from, rows[:cut]), liftRows(from, rows[cut:])
	from.Merge(cell, other)
	if from.Release([]int32{other}); from == s {
		return cell
	}
	stored := append(from.Store(nil, cell), '!')
	cell = s.Extend(nil)[0]
	if rest, err := s.Load(stored, cell); err != nil || string(rest) != "!" {
		t.Fatalf("loading leaves %q, %v", rest, err)
	}
	clear(stored)
	return cell
}

// A sliding group must match the recomputation, and to the last bit, one cell with its rows in another order.
func TestSlidingAgainstNaive(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(5 * len(testTypes)) {
		r, kind := rand.New(rand.NewPCG(seed, 0)), testTypes[int(seed)%len(testTypes)]
		s := newTestSet(kind)
		var cells []int32
		var panes [][]testRow
		for step := range 25 {
			panes = append(panes, randomRows(r, kind, step))
			cells = append(cells, makePane(t, r, s, panes[len(panes)-1]))
			s.Enter([]Move{{Cell: cells[len(cells)-1], Leaf: int32(len(cells) - 1), OwnLeaf: true}}, 1)
			s.Store(nil, pick(r, cells...)) // as a commit does, while they are in the group
			for len(cells) > 1+r.IntN(6) {
				s.Leave([]Move{{Cell: cells[0], OwnLeaf: true}})
				s.Release(cells[:1])
				cells, panes = cells[1:], panes[1:]
			}
			rows := slices.Concat(panes...)
			r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			got, whole, naive := answers(s, s.LowerGroups, 0), answers(s, s.LowerCells, liftRows(s, rows)), newNaiveWindow(rows, kind)
			for i, c := range s.calls {
				want, tolerance := naive.answer(c)
				if seen[kind.String()+" "+want] = true; !within(got[i], want, tolerance) || got[i] != whole[i] {
					t.Fatalf("seed %d, step %d: %s is %s, and in one cell %s; want %s", seed, step, c.Name, got[i], whole[i], want)
				}
			}
		}
	}
	for _, hard := range []string{
		"BIGINT " + outOfRange, "DOUBLE " + outOfRange, "NUMBER " + outOfRange, "DECIMAL(38,2) " + outOfRange,
		"DOUBLE NaN", "DOUBLE +Inf", "STRING NULL", "STRING 60", "BIGINT 60", "BOOLEAN false",
	} {
		if !seen[hard] {
			t.Errorf("%s never came up", hard)
		}
	}
}

func TestAnswers(t *testing.T) {
	const most = int64(math.MaxInt64)
	nines := decimal(strings.Repeat("9", 36) + ".99")
	for _, c := range []struct {
		kind   value.Type
		values []any
		want   map[Func]string
	}{
		{value.Bigint, []any{most, most, -most}, map[Func]string{Sum: "9223372036854775807", Avg: "3074457345618258400", SumDistinct: "0"}},
		{value.Bigint, []any{most, most}, map[Func]string{Sum: outOfRange, Avg: "9223372036854776000", VarSamp: "0"}},
		{value.Bigint, []any{most, most - 1, most - 2}, map[Func]string{VarSamp: "1", StddevSamp: "1"}},
		{value.Bigint, []any{int64(5)}, map[Func]string{VarSamp: "NULL", VarPop: "0", ApproxPercentile: "5"}},
		{value.Double, []any{1e100, 1.0, 1e-100, -1e100, -1.0}, map[Func]string{Sum: "1e-100", Avg: "2e-101"}},
		{value.Double, []any{1e308, 1e308, -1e308, nil}, map[Func]string{Sum: "1e+308", Avg: "3.333333333333333e+307"}},
		{value.Double, []any{1e308, -1e308}, map[Func]string{VarPop: outOfRange, StddevPop: "1e+308"}},
		{value.Double, slices.Repeat([]any{0.1}, 10), map[Func]string{Sum: "1", Avg: "0.1", VarSamp: "0", Percentile: "0.1"}},
		{value.Number, []any{int64(1<<53 + 1), 2.0}, map[Func]string{Sum: "9007199254740995", Min: "2", Max: "9007199254740993"}},
		{value.Number, []any{int64(12), 12.0, 12.5}, map[Func]string{Sum: "36.5", CountDistinct: "2", ApproxCountDistinct: "2", SumDistinct: "24.5"}},
		{value.JSON, []any{nested("12"), nested("12.0"), nested(`"12"`)}, map[Func]string{CountDistinct: "2", ArrayAggDistinct: `[12,"12"]`}},
		{money, []any{nines, nines, "-" + nines}, map[Func]string{Sum: string(nines), Avg: strings.Repeat("3", 36) + ".33"}},
		{value.DecimalOf(5, 2), []any{decimal("-1.00"), decimal("-1.00"), decimal("0.00")}, map[Func]string{Avg: "-0.6666666666666667"}},
	} {
		for f, want := range c.want {
			s := NewSet([]Call{testCall(f, c.kind)})
			if got := answers(s, s.LowerCells, liftValues(s, c.values))[0]; got != want {
				t.Errorf("%s over %v is %s, want %s", s.calls[0].Name, c.values, got, want)
			}
		}
	}
}

func TestRowsInOnePlaceGoByValue(t *testing.T) {
	s := NewSet([]Call{testCall(First, value.String), testCall(Last, value.String), testCall(MaxBy, value.String), testCall(ArrayAgg, value.String)})
	a, b := testRow{"a", 1.0, 7}, testRow{"b", 1.0, 7}
	for _, rows := range [][]testRow{{a, b}, {b, a}} {
		if got, want := answers(s, s.LowerCells, liftRows(s, rows)), []string{"a", "b", "a", `["a","b"]`}; !slices.Equal(got, want) {
			t.Errorf("%v: got %s, want %s", rows, got, want)
		}
	}
}

func TestNothingLifted(t *testing.T) {
	for _, kind := range testTypes {
		s := newTestSet(kind)
		cell := s.Extend(nil)[0]
		s.Enter([]Move{{Cell: cell, OwnLeaf: true}}, 2)
		for _, got := range [][]string{answers(s, s.LowerCells, cell), answers(s, s.LowerGroups, 0), answers(s, s.LowerGroups, 1)} {
			for i, c := range s.calls {
				if want, _ := new(naiveWindow).answer(c); got[i] != want {
					t.Errorf("%s is %s, want %s", c.Name, got[i], want)
				}
			}
		}
	}
}

func TestArraysHaveALimit(t *testing.T) {
	s := NewSet([]Call{testCall(ArrayAgg, value.String)})
	half := liftValues(s, []any{strings.Repeat("x", maxArrayBytes/2)})
	cells := []int32{s.Extend(nil)[0], s.Extend(nil)[0], liftValues(s, []any{"small"})}
	s.Merge(cells[0], half)
	s.Merge(cells[0], half)
	if _, err := s.Load(s.Store(nil, cells[0]), cells[1]); err != nil {
		t.Fatal(err)
	}
	s.Enter([]Move{{Cell: cells[1]}, {Cell: cells[2]}}, 1)
	failures := s.LowerGroups([]int32{0}, make([]value.Column, 1), nil)
	if len(failures) != 1 || !strings.Contains(failures[0].Err.Error(), "limit of 64 MB") {
		t.Errorf("got %v", failures)
	}
	if s.Leave([]Move{{Cell: cells[1]}}); answers(s, s.LowerGroups, 0)[0] != `["small"]` {
		t.Error("the large pane has left a trace")
	}
}

func TestLiftingAllocatesNothingForARecord(t *testing.T) {
	const n = 1000
	for _, kind := range testTypes {
		r, s := rand.New(rand.NewPCG(1, 0)), newTestSet(kind)
		var x, times value.Column
		x.Reset(kind, n)
		times.Reset(value.Timestamp, n)
		rows := make([]int32, n)
		for i := range rows {
			for x.Null[i] = true; x.Null[i] || kind.Numeric() && !(math.Abs(x.Float(i)-100) < 99); {
				setValue(&x, i, randomValue(r, kind))
			}
			rows[i] = int32(i)
		}
		cells := slices.Repeat(s.Extend(nil), n)
		allocations := testing.AllocsPerRun(10, func() {
			for i := range times.Ints {
				times.SetInt(i, times.Ints[n-1]+int64(i)+1)
			}
			s.Lift(cells, []*value.Column{&x, &times, &times}, rows)
		})
		if allocations > 3 { // ARRAY_AGG grows
			t.Errorf("%s: %v allocations for %d records", kind, allocations, n)
		}
	}
}

// Short bytes must be refused. Other damage may pass, since the envelope has a checksum, but must not panic here.
func TestDamagedBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, kind := range testTypes {
		s := newTestSet(kind)
		values := []any{randomValue(r, kind), randomValue(r, kind), randomValue(r, kind)}
		if kind == value.Double || kind == value.Number {
			values = append(values, 1e300)
		}
		stored := s.Store(nil, liftValues(s, values))
		for n := range len(stored) {
			if _, err := s.Load(stored[:n], s.Extend(nil)[0]); !errors.Is(err, errDamaged) {
				t.Errorf("%s, %d of %d bytes: got %v", kind, n, len(stored), err)
			}
			damaged := slices.Clone(stored)
			damaged[n] ^= byte(1 + r.IntN(255))
			if _, err := s.Load(damaged, s.Extend(nil)[0]); err != nil && !errors.Is(err, errDamaged) {
				t.Errorf("%s, byte %d: got %v", kind, n, err)
			}
		}
	}
}
