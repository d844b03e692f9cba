package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Partitions is how many each topic has.
const Partitions = 4

// NewTopic creates a topic whose name has not been used before.
func (b *Broker) NewTopic(ctx context.Context, prefix string) (string, error) {
	b.topics++
	topic := fmt.Sprintf("%s_%d", prefix, b.topics)
	// The peers stamp results with event time, which is past any default retention.
	config := map[string]*string{"retention.ms": kadm.StringPtr("-1")}
	if _, err := b.admin.CreateTopic(ctx, Partitions, 1, config, topic); err != nil {
		return "", fmt.Errorf("creating %s: %w", topic, err)
	}
	// Waiting for leaders keeps a client's retries out of the measurements.
	for {
		ends, err := b.admin.ListEndOffsets(ctx, topic)
		if err == nil && ends.Error() == nil && len(ends[topic]) == Partitions {
			return topic, nil
		}
		select {
		case <-ctx.Done():
			return "", fmt.Errorf("waiting for %s: %w", topic, context.Cause(ctx))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// DeleteTopicsExcept clears away what a run wrote, its engine's own topics
// included, so that compacting them is not charged to the next run.
func (b *Broker) DeleteTopicsExcept(ctx context.Context, keep []string) error {
	topics, err := b.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(topics.Names(), func(name string) bool { return slices.Contains(keep, name) })
	if len(names) == 0 {
		return nil
	}
	deleted, err := b.admin.DeleteTopics(ctx, names...)
	if err != nil {
		return err
	}
	return deleted.Error()
}
