package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

const (
	// trafficPatience bounds all that is measured for one script. What it cuts short is assumed.
	trafficPatience = 5 * time.Second
	// A topic's rate is that of the last trafficSpan. If its timestamps are older, it is watched for trafficWatch.
	trafficSpan  = time.Minute
	trafficWatch = 250 * time.Millisecond
	// Keys are counted in a topic's last trafficRecords, or as many as fit in trafficBytes.
	trafficRecords = 20_000
	trafficBytes   = 16 << 20
)

// traffic is what a topic is being sent.
type traffic struct {
	partitions int
	rate       float64
	latest     record.List
}

// measureTraffic gives nil for a topic that does not exist.
func measureTraffic(ctx context.Context, client *kafka.Client, name string) (*traffic, error) {
	topic, err := client.Topic(ctx, name)
	if err != nil || !topic.Exists() {
		return nil, err
	}
	starts, err := client.Starts(ctx, topic)
	if err != nil {
		return nil, err
	}
	ends, err := client.Ends(ctx, topic, kafka.Committed)
	t := &traffic{partitions: len(ends)}
	if err != nil || slices.Equal(starts, ends) {
		return t, err
	}
	if t.rate, err = arrivalRate(ctx, client, topic, ends); err != nil {
		return nil, err
	}
	return t, t.sample(ctx, client, topic, starts, ends)
}

func arrivalRate(ctx context.Context, client *kafka.Client, topic kafka.Topic, ends []int64) (float64, error) {
	began := time.Now()
	recent, err := client.OffsetsAt(ctx, topic, began.Add(-trafficSpan).UnixMilli())
	if err != nil {
		return 0, err
	} else if n := between(recent, ends); n > 0 {
		return n / trafficSpan.Seconds(), nil
	}
	kafka.Sleep(ctx, trafficWatch)
	later, err := client.Ends(ctx, topic, kafka.Committed)
	if err != nil {
		return 0, err
	}
	return between(ends, later) / time.Since(began).Seconds(), nil
}

func between(from, to []int64) (offsets float64) {
	for p := range from {
		offsets += float64(max(to[p]-from[p], 0))
	}
	return offsets
}

// sample takes from each partition in proportion to what it holds, since one may have all of a hot key.
func (t *traffic) sample(ctx context.Context, client *kafka.Client, topic kafka.Topic, starts, ends []int64) error {
	from, share := make([]int64, len(ends)), trafficRecords/between(starts, ends)
	for p := range from {
		from[p] = max(starts[p], ends[p]-int64(share*float64(ends[p]-starts[p]))-1)
	}
	errFull := errors.New("the sample is full")
	err := client.Scan(ctx, topic, from, ends, kafka.Committed, func(_ int, list *record.List) error {
		for _, r := range list.Records {
			if t.latest.Add(r.Offset, r.Timestamp, list.Bytes(r.Key), list.Bytes(r.Value), list.Bytes(r.Headers)); len(t.latest.Data) > trafficBytes {
				return errFull
			}
		}
		return nil
	})
	if errors.Is(err, errFull) {
		return nil
	}
	return err
}
