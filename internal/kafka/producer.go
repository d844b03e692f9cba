package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/record"
)

const maxRequestBytes = 8 << 20

// Address is one partition of a topic.
type Address struct {
	Topic     string
	Partition int
}

// Batch is records for one partition.
type Batch struct {
	Address
	record.Builder
	// End is the offset after its last record, once it has been sent.
	End int64
	// Appended is its leader's clock when it took the batch, in milliseconds, if the topic has LogAppendTime.
	Appended int64

	sealed record.Batch
	sent   bool
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch.
func NewBatch(to Address) *Batch {
	b := batches.Get().(*Batch)
	b.Address, b.sealed, b.sent = to, b.sealed[:0], false
	b.Reset()
	return b
}

// Recycle gives a batch's storage to a later one. Only a Send that succeeded has finished with it.
func (b *Batch) Recycle() { batches.Put(b) }

// Producer writes batches in order, and each once however often it retries.
// It is for one goroutine, and after an error it must not be used again.
type Producer struct {
	client    *Client
	writer    record.Writer
	sequences map[Address]int32
	topics    map[string]Topic

	transactionID string
	coordinators  map[string]int32
	joined        map[Address]bool // in the open transaction
	committed     bool             // the last transaction to end was
}

func (c *Client) newProducer(transactionID string) *Producer {
	return &Producer{
		client: c, transactionID: transactionID, writer: record.Writer{Transactional: transactionID != ""},
		sequences: map[Address]int32{}, topics: map[string]Topic{}, coordinators: map[string]int32{}, joined: map[Address]bool{},
	}
}

// Producer returns a producer whose records are visible as soon as they are sent. Only a client that may write to some topic gets one.
func (c *Client) Producer(ctx context.Context) (*Producer, error) {
	p := c.newProducer("")
	return p, c.retry(ctx, "get a producer id", func() error {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionTimeoutMillis = math.MaxInt32
		response, err := request.RequestWith(ctx, c.raw)
		if err != nil {
			return err
		}
		if response.ErrorCode == kerr.ClusterAuthorizationFailed.Code {
			return &Denied{ACL: onTopic(Write, c.options.Prefix+"*")}
		}
		p.writer.ID, p.writer.Epoch = response.ProducerID, response.ProducerEpoch
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// interrupting are the answers that concern the producer's identity or its view of a topic,
// and not what it writes.
var interrupting = []error{
	kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.InvalidTxnState, kerr.UnknownProducerID,
	kerr.OutOfOrderSequenceNumber, kerr.DuplicateSequenceNumber, kerr.TransactionAbortable, kerr.TransactionCoordinatorFenced,
	kerr.MessageTooLarge, kerr.UnknownServerError,
}

func classify(err error) error {
	if slices.ContainsFunc(interrupting, func(target error) bool { return errors.Is(err, target) }) {
		return fmt.Errorf("%w: %w", ErrInterrupted, err)
	}
	return err
}

// Send writes the batches and waits until all the in-sync replicas have them.
func (p *Producer) Send(ctx context.Context, all []*Batch) error {
	if p.writer.Transactional {
		if err := p.Join(ctx, all); err != nil {
			return err
		}
	}
	for waiting := slices.Clone(all); len(waiting) > 0; {
		// A request holds at most one batch for a partition.
		var round []*Batch
		included, size := map[Address]bool{}, 0
		for _, b := range waiting {
			if !included[b.Address] && size < maxRequestBytes {
				b.sealed = b.Seal(b.sealed, p.writer, p.sequences[b.Address])
				p.sequences[b.Address] = (p.sequences[b.Address] + int32(b.Count())) & math.MaxInt32
				round, included[b.Address], size = append(round, b), true, size+len(b.sealed)
			}
		}
		missing := 0
		if err := p.client.retry(ctx, "write to Kafka", func() error { return p.sendRound(ctx, round, &missing) }, onTransaction(p.transactionID)); err != nil {
			return classify(err)
		}
		waiting = slices.DeleteFunc(waiting, func(b *Batch) bool { return b.sent })
	}
	return nil
}

func (p *Producer) leader(ctx context.Context, to Address, missing *int) (int32, error) {
	topic := p.topics[to.Topic]
	if !topic.Exists() {
		var err error
		if topic, err = lookUp(ctx, p.client.raw, to.Topic); err != nil {
			return 0, err
		}
	}
	if to.Partition >= len(topic.Leaders) {
		if *missing++; *missing >= missingTries {
			return 0, errGone(to.Topic)
		}
	} else if leader := topic.Leaders[to.Partition]; leader >= 0 {
		p.topics[to.Topic] = topic
		return leader, nil
	}
	delete(p.topics, to.Topic)
	return 0, fmt.Errorf("topic %s, partition %d: %w", to.Topic, to.Partition, kerr.LeaderNotAvailable)
}

func (p *Producer) sendRound(ctx context.Context, round []*Batch, missing *int) error {
	byLeader := map[int32][]*Batch{}
	for _, b := range round {
		if b.sent {
			continue
		}
		leader, err := p.leader(ctx, b.Address, missing)
		if err != nil {
			return err
		}
		byLeader[leader] = append(byLeader[leader], b)
	}
	results := make(chan error, len(byLeader))
	for leader, some := range byLeader {
		go func() { results <- p.sendTo(ctx, leader, some) }()
	}
	var worst error
	for range byLeader {
		worst = worse(worst, <-results)
	}
	if worst != nil {
		clear(p.topics)
	}
	return worst
}

func worse(a, b error) error {
	if a == nil || b != nil && passing(a) {
		return b
	}
	return a
}

func (p *Producer) sendTo(ctx context.Context, leader int32, some []*Batch) error {
	request := kmsg.NewPtrProduceRequest()
	request.Acks = -1
	if p.writer.Transactional {
		request.TransactionID = &p.transactionID
	}
	unanswered := map[Address]*Batch{}
	for _, b := range some {
		i := slices.IndexFunc(request.Topics, func(t kmsg.ProduceRequestTopic) bool { return t.Topic == b.Topic })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.ProduceRequestTopic{Topic: b.Topic})
		}
		partition := kmsg.ProduceRequestTopicPartition{Partition: int32(b.Partition), Records: b.sealed}
		request.Topics[i].Partitions, unanswered[b.Address] = append(request.Topics[i].Partitions, partition), b
	}
	response, err := request.RequestWith(ctx, p.client.raw.Broker(int(leader)))
	if err != nil {
		return err
	}
	for _, t := range response.Topics {
		for _, result := range t.Partitions {
			at := Address{t.Topic, int(result.Partition)}
			if failed := answer(result.ErrorCode, result.ErrorMessage); failed != nil {
				err = worse(err, fmt.Errorf("topic %s, partition %d: %w", at.Topic, at.Partition, denial(failed, onTopic(Write, at.Topic))))
			} else if b := unanswered[at]; b != nil {
				b.End, b.Appended, b.sent = result.BaseOffset+int64(b.Count()), result.LogAppendTime, true
			}
			delete(unanswered, at)
		}
	}
	if err == nil && len(unanswered) > 0 {
		return errIncomplete
	}
	return err
}

// SendOne writes one record, and returns the offset after it.
func (p *Producer) SendOne(ctx context.Context, to Address, timestamp int64, key, value []byte) (int64, error) {
	b := NewBatch(to)
	b.Add(timestamp, key, value, nil)
	if err := p.Send(ctx, []*Batch{b}); err != nil {
		return 0, err
	}
	defer b.Recycle()
	return b.End, nil
}
