package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Trim deletes the records of some partitions that are before an offset. It tries once.
func (c *Client) Trim(ctx context.Context, topic string, before map[int]int64) error {
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic}}
	for p, offset := range before {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: int32(p), Offset: offset})
	}
	response, err := request.RequestWith(ctx, c.raw)
	if err == nil {
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				err = worse(err, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	}
	return c.explain(err, onTopic(Delete, topic))
}
