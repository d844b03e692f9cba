package partial

import (
	"math"
	"math/rand"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"time"
)

type everything struct {
	Yes    bool
	Small  int8
	Large  uint64
	Single float32
	Text   string
	Pair   [2]int
	Lists  [][]byte
	Sets   map[string]map[int16]struct{}
	Maybe  *struct{ X, Y float64 }
}

type tree struct {
	time.Time
	weight      float64
	left, right *tree
	counts      map[[2]string][]int
}

func roundTrip[T any](t *testing.T, want T) (size int) {
	t.Helper()
	codec, err := For(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	stored, size, err := codec.Append(nil, &want)
	var got T
	if read, unread := codec.Read(stored, &got); err != nil || unread != nil || read != size || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v of size %d, want %+v of size %d: %v, %v", got, read, want, size, err, unread)
	}
	if _, err := codec.Read(stored[:len(stored)-1], new(T)); err == nil {
		t.Fatalf("%+v is read from too few bytes", want)
	}
	return size
}

func TestValuesAreReadAsTheyWereStored(t *testing.T) {
	dice := rand.New(rand.NewSource(1))
	for range 50 {
		v, _ := quick.Value(reflect.TypeFor[everything](), dice)
		roundTrip(t, v.Interface().(everything))
	}
	roundTrip(t, everything{})
	roundTrip(t, everything{Lists: [][]byte{{}, nil}, Sets: map[string]map[int16]struct{}{"": {}, "a": nil}})
	roundTrip(t, tree{Time: time.Unix(5, 6).UTC(), weight: math.Inf(-1), right: &tree{counts: map[[2]string][]int{{"\xff", ""}: {math.MinInt}}}})
	if size := roundTrip(t, make([]int64, 1000)); size != 8024 {
		t.Errorf("1,000 integers take %d bytes", size)
	}
}

func TestShapes(t *testing.T) {
	type count int64
	for want, v := range map[string]any{
		"int64 flat": count(0), "{n int; name string} flat": struct {
			n    int
			name string
		}{},
		"{Time binary; weight float64; left *level 0; right *level 0; counts map[[2]string][]int}": tree{},
	} {
		codec, err := For(reflect.TypeOf(v))
		if shape, flat := strings.CutSuffix(want, " flat"); err != nil || codec.Shape != shape || codec.Flat != flat {
			t.Errorf("got %+v, want %s: %v", codec, want, err)
		}
	}
	for _, v := range []any{[]any{}, struct{ f func() }{}, map[string]chan int{}, uintptr(0)} {
		if _, err := For(reflect.TypeOf(v)); err == nil {
			t.Errorf("%T is accepted", v)
		}
	}
}

func TestACycleIsAnError(t *testing.T) {
	codec, _ := For(reflect.TypeFor[tree]())
	loop := new(tree)
	loop.left, loop.right = loop, loop
	if _, _, err := codec.Append(nil, loop); err == nil {
		t.Error("it was stored")
	}
}

func FuzzRead(f *testing.F) {
	codec, _ := For(reflect.TypeFor[everything]())
	seed, _, _ := codec.Append(nil, &everything{Text: "a", Lists: [][]byte{{1}}, Sets: map[string]map[int16]struct{}{"b": {2: {}}}})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, stored []byte) {
		var v everything
		if _, err := codec.Read(stored, &v); err == nil {
			again, _, _ := codec.Append(nil, &v)
			if _, err := codec.Read(again, new(everything)); err != nil {
				t.Error(err)
			}
		}
	})
}
