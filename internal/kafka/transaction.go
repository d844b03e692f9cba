package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TransactionTimeout is how long the broker lets a transaction stay open.
const TransactionTimeout = 60 * time.Second

const (
	groupCoordinator       = 0
	transactionCoordinator = 1
)

// Fence returns a producer that writes in transactions. By then every earlier producer with that id
// can write no more, and its last transaction has been committed or aborted in every partition.
func (c *Client) Fence(ctx context.Context, transactionID string) (*Producer, error) {
	p := c.newProducer(transactionID)
	return p, p.coordinate(ctx, "start transactions as "+transactionID, transactionCoordinator, transactionID, func(broker kmsg.Requestor) error {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID, request.TransactionTimeoutMillis = &transactionID, int32(TransactionTimeout.Milliseconds())
		response, err := request.RequestWith(ctx, broker)
		if err != nil {
			return err
		}
		p.writer.ID, p.writer.Epoch = response.ProducerID, response.ProducerEpoch
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// coordinate retries a request to a coordinator. The client's own routing would also repeat a
// commit whose answer was lost, which Commit must know about.
func (p *Producer) coordinate(ctx context.Context, what string, kind int8, key string, try func(broker kmsg.Requestor) error, needs ...ACL) error {
	name := fmt.Sprint(kind, key)
	return classify(p.client.retry(ctx, what, func() error {
		broker, known := p.coordinators[name]
		if !known {
			request := kmsg.NewPtrFindCoordinatorRequest()
			request.CoordinatorType, request.CoordinatorKey, request.CoordinatorKeys = kind, key, []string{key}
			response, err := request.RequestWith(ctx, p.client.raw)
			if err != nil {
				return err
			}
			if broker, err = response.NodeID, answer(response.ErrorCode, response.ErrorMessage); len(response.Coordinators) > 0 {
				found := response.Coordinators[0]
				broker, err = found.NodeID, answer(found.ErrorCode, found.ErrorMessage)
			}
			if err != nil {
				return err
			}
			p.coordinators[name] = broker
		}
		err := try(p.client.raw.Broker(int(broker)))
		if err != nil && !errors.Is(err, kerr.ConcurrentTransactions) {
			delete(p.coordinators, name)
		}
		return err
	}, append(needs, onTransaction(p.transactionID))...))
}

// Join adds the batches' partitions, and any more, to the transaction, opening one if need be.
// Send does so too; naming them all at once saves requests.
func (p *Producer) Join(ctx context.Context, batches []*Batch, more ...Address) error {
	request := kmsg.NewPtrAddPartitionsToTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = p.transactionID, p.writer.ID, p.writer.Epoch
	for _, b := range batches {
		more = append(more, b.Address)
	}
	for _, at := range more {
		if p.joined[at] {
			continue
		}
		i := slices.IndexFunc(request.Topics, func(t kmsg.AddPartitionsToTxnRequestTopic) bool { return t.Topic == at.Topic })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: at.Topic})
		}
		request.Topics[i].Partitions, p.joined[at] = append(request.Topics[i].Partitions, int32(at.Partition)), true
	}
	if len(request.Topics) == 0 {
		return nil
	}
	missing := 0
	return p.coordinate(ctx, "open a transaction", transactionCoordinator, p.transactionID, func(broker kmsg.Requestor) error {
		response, err := request.RequestWith(ctx, broker)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			for _, result := range t.Partitions {
				if result.ErrorCode == kerr.UnknownTopicOrPartition.Code && missing >= missingTries {
					return errGone(t.Topic)
				}
				if result.ErrorCode != 0 && result.ErrorCode != kerr.OperationNotAttempted.Code {
					err = worse(err, fmt.Errorf("topic %s: %w", t.Topic, denial(kerr.ErrorForCode(result.ErrorCode), onTopic(Write, t.Topic))))
				}
			}
		}
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			missing++
		}
		return err
	})
}

// SendOffsets commits a group's offsets with the transaction.
func (p *Producer) SendOffsets(ctx context.Context, group string, offsets map[string][]int64) error {
	what := "commit the offsets of group " + group
	err := p.coordinate(ctx, what, transactionCoordinator, p.transactionID, func(broker kmsg.Requestor) error {
		request := kmsg.NewPtrAddOffsetsToTxnRequest()
		request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Group = p.transactionID, p.writer.ID, p.writer.Epoch, group
		response, err := request.RequestWith(ctx, broker)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	}, onGroup(Read, group))
	if err != nil {
		return err
	}
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Group = p.transactionID, p.writer.ID, p.writer.Epoch, group
	for _, name := range slices.Sorted(maps.Keys(offsets)) {
		topic := kmsg.TxnOffsetCommitRequestTopic{Topic: name}
		for partition, offset := range offsets[name] {
			if offset != Unread {
				topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: int32(partition), Offset: offset, LeaderEpoch: -1})
			}
		}
		request.Topics = append(request.Topics, topic)
	}
	return p.coordinate(ctx, what, groupCoordinator, group, func(broker kmsg.Requestor) error {
		response, err := request.RequestWith(ctx, broker)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			for _, result := range t.Partitions {
				if result.ErrorCode != kerr.UnknownTopicOrPartition.Code { // the reader deals with a topic that has gone
					err = worse(err, denial(kerr.ErrorForCode(result.ErrorCode), onTopic(Read, t.Topic)))
				}
			}
		}
		return err
	}, onGroup(Read, group))
}

// Commit ends the transaction. If the answer is lost the outcome is unknown, and it does not ask
// again: the first request could still arrive, and commit half of the next transaction.
func (p *Producer) Commit(ctx context.Context) error {
	err := p.end(ctx, true)
	p.committed = err == nil
	return err
}

// Finish is a producer's last call. It aborts an open transaction, so that readers need not wait
// for its timeout, and returns once readers can see the last commit in every partition.
func (p *Producer) Finish(ctx context.Context) error {
	switch {
	case len(p.joined) > 0:
		return p.end(ctx, false)
	case p.committed:
		// Kafka answers a commit before it writes the markers, but a repeat of it only afterwards.
		return p.end(ctx, true)
	}
	return nil
}

func (p *Producer) end(ctx context.Context, commit bool) error {
	clear(p.joined)
	return p.coordinate(ctx, "end a transaction", transactionCoordinator, p.transactionID, func(broker kmsg.Requestor) error {
		request := kmsg.NewPtrEndTxnRequest()
		request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = p.transactionID, p.writer.ID, p.writer.Epoch, commit
		response, err := request.RequestWith(ctx, broker)
		if err != nil {
			return final{fmt.Errorf("%w: its outcome is unknown: %w", ErrInterrupted, err)}
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// Fenced reports whether the broker refused because a later producer has the id. A commit that it refuses so has not happened.
func Fenced(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch)
}
