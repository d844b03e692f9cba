package govalue

import (
	"encoding/json"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/value"
)

type (
	Inner  struct{ A, Shadowed int }
	Named  struct{ B int }
	Absent struct{ C int }
	hidden struct{ D int }
	outer  struct {
		Inner
		Named `json:"named"`
		*Absent
		hidden
		Shadowed string
		Renamed  *float32 `json:"r"`
		Skipped  int      `json:"-"`
		Omitted  int      `json:",omitempty"`
		Bytes    []byte
		Address  netip.Addr
		Large    *big.Int
		Exact    json.Number
		Any      any
		_        int
	}
)

func TestJSONAgreesWithTheStandardLibrary(t *testing.T) {
	for _, v := range []any{
		nil, uint64(math.MaxUint64), "a\"\né", []string(nil), [2]bool{true}, map[string][]int{"b": {}, "a": {1}}, json.RawMessage(` [1] `), struct{}{},
		time.Date(2025, 1, 2, 3, 4, 5, 6, time.UTC), outer{Exact: "0"},
		&outer{Inner{1, 2}, Named{3}, &Absent{4}, hidden{5}, "s", new(float32(0.1)), 6, 7, []byte{8}, netip.IPv6Loopback(), big.NewInt(9), "1.10", []any{1e21}, 0},
	} {
		ours, err := AppendJSON(nil, v)
		theirs, _ := json.Marshal(v)
		var got, want any
		if err != nil || json.Unmarshal(ours, &got) != nil || json.Unmarshal(theirs, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s: %v", ours, theirs, err)
		}
	}
}

func TestResultsConvertOnlyIfNothingIsLost(t *testing.T) {
	loop := map[string]any{}
	loop["self"] = loop
	for _, test := range []struct {
		from any
		to   value.Type
		want string
	}{
		{struct{ D time.Duration }{90 * time.Second}, value.MapOf(value.Interval), `{"D":"00:01:30"}`},
		{float32(math.NaN()), value.Double, "NaN"},
		{3, value.Double, "3"},
		{2.0, value.Bigint, "2"},
		{"1.5", value.DecimalOf(4, 2), "1.50"},
		{time.Date(2025, 1, 1, 1, 0, 0, 0, time.FixedZone("", 3601)), value.Timestamp, "2024-12-31T23:59:59.000Z"},
		{0.125, value.DecimalOf(4, 2), "too many digits"},
		{uint64(math.MaxUint64), value.Bigint, "is not a BIGINT"},
		{"\xff", value.String, "not UTF-8"},
		{json.RawMessage("{"), value.JSON, "unexpected end"},
		{json.Number("one"), value.Number, "invalid number"},
		{map[int]int{}, value.JSON, "are not strings"},
		{loop, value.JSON, "refers to itself"},
	} {
		var c value.Column
		c.Reset(test.to, 1)
		if err := Set(&c, 0, test.from); err == nil && string(c.AppendText(nil, 0)) != test.want || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%T to %s: got %s, want %s: %v", test.from, test.to, c.AppendText(nil, 0), test.want, err)
		}
	}
	if v, err := FromJSON([]byte(`"200000 days"`), value.Interval); err == nil {
		t.Errorf("500 years are %v", v)
	}
}
