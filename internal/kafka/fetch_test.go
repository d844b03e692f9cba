package kafka

import (
	"slices"
	"testing"
)

func TestReaderNeverGoesBackToAnOlderLeader(t *testing.T) {
	// With a fetcher for each broker already, assign starts none.
	r := &Reader{fetchers: map[int32]chan struct{}{1: make(chan struct{}), 2: make(chan struct{})}}
	for i, step := range []struct{ leaders, epochs, want []int32 }{
		{[]int32{1, 1}, []int32{0, 0}, []int32{1, 1}},
		{[]int32{2, 1}, []int32{1, 0}, []int32{2, 1}},
		{[]int32{1, 2}, []int32{0, 1}, []int32{2, 2}},
		{[]int32{2, 2}, []int32{3, 1}, []int32{2, 2}},
		{[]int32{1, 2, 1}, []int32{2, 1, 0}, []int32{2, 2, 1}},
	} {
		r.assign(t.Context(), Topic{Leaders: step.leaders, epochs: step.epochs})
		if !slices.Equal(r.topic.Leaders, step.want) {
			t.Fatalf("after answer %d the leaders are %v, want %v", i, r.topic.Leaders, step.want)
		}
	}
}
