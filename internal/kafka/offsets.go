package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Isolation says whether records of open and aborted transactions are seen.
type Isolation int8

// The isolation levels, as Kafka numbers them.
const (
	Uncommitted Isolation = iota
	Committed
)

// Starts returns each partition's first offset.
func (c *Client) Starts(ctx context.Context, topic Topic) ([]int64, error) {
	return c.offsets(ctx, topic, -2, Uncommitted)
}

// Ends returns the offset after each partition's last record that can be read at this isolation.
func (c *Client) Ends(ctx context.Context, topic Topic, isolation Isolation) ([]int64, error) {
	return c.offsets(ctx, topic, -1, isolation)
}

// OffsetsAt returns each partition's first offset with a timestamp of at least millis, or else its end.
func (c *Client) OffsetsAt(ctx context.Context, topic Topic, millis int64) ([]int64, error) {
	ends, err := c.Ends(ctx, topic, Committed)
	if err != nil {
		return nil, err
	}
	offsets, err := c.offsets(ctx, topic, max(millis, 0), Committed)
	for p, offset := range offsets {
		if offset < 0 {
			offsets[p] = ends[p]
		}
	}
	return offsets, err
}

// missingTries is how often in a row a topic must be missing to be believed deleted. A broker that
// has just heard of a topic, or has just started, can be behind the others.
const missingTries = 18

func errGone(topic string) error {
	return final{fmt.Errorf("%w: topic %s has been deleted or recreated", ErrInterrupted, topic)}
}

func (c *Client) offsets(ctx context.Context, topic Topic, timestamp int64, isolation Isolation) ([]int64, error) {
	offsets, leaders, missing := make([]int64, len(topic.Leaders)), topic.Leaders, 0
	err := c.retry(ctx, "list the offsets of topic "+topic.Name, func() error {
		err := c.listOffsets(ctx, topic.Name, leaders, timestamp, isolation, offsets)
		if err == nil {
			return nil
		}
		switch now, failed := lookUp(ctx, c.raw, topic.Name); {
		case failed != nil:
		case now.id == topic.id && len(now.Leaders) >= len(offsets):
			leaders, missing = now.Leaders[:len(offsets)], 0
		default:
			if missing++; missing == missingTries {
				return errGone(topic.Name)
			}
		}
		return err
	}, onTopic(Describe, topic.Name))
	return offsets, err
}

func (c *Client) listOffsets(ctx context.Context, topic string, leaders []int32, timestamp int64, isolation Isolation, into []int64) error {
	byLeader := map[int32][]kmsg.ListOffsetsRequestTopicPartition{}
	for p, leader := range leaders {
		if leader < 0 {
			return fmt.Errorf("partition %d: %w", p, kerr.LeaderNotAvailable)
		}
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = int32(p), timestamp
		byLeader[leader] = append(byLeader[leader], partition)
	}
	for leader, partitions := range byLeader {
		request := kmsg.NewPtrListOffsetsRequest()
		request.IsolationLevel = int8(isolation)
		request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: partitions}}
		response, err := request.RequestWith(ctx, c.raw.Broker(int(leader)))
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != len(partitions) {
			return errIncomplete
		}
		for _, p := range response.Topics[0].Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("partition %d: %w", p.Partition, err)
			}
			into[p.Partition] = p.Offset
		}
	}
	return nil
}

var errIncomplete = errors.New("the broker's answer is incomplete")

// DeleteGroup removes a group's offsets, if it has any and nobody has joined it.
func (c *Client) DeleteGroup(ctx context.Context, group string) error {
	return c.retry(ctx, "delete group "+group, func() error {
		request := kmsg.NewPtrDeleteGroupsRequest()
		request.Groups = []string{group}
		response, err := request.RequestWith(ctx, c.raw)
		if err != nil {
			return err
		}
		for _, g := range response.Groups {
			if g.ErrorCode != kerr.GroupIDNotFound.Code && g.ErrorCode != kerr.NonEmptyGroup.Code {
				err = kerr.ErrorForCode(g.ErrorCode)
			}
		}
		return err
	}, onGroup(Delete, group))
}
