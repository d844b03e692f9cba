package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

const transactions = "transactions"

// checkWithScratch makes the checks that write. producer is nil if there can be no transaction.
func (e *exam) checkWithScratch(ctx context.Context, producer *kafka.Producer, mayCommit bool) {
	defer e.removeScratch(ctx, mayCommit)
	var topic kafka.Topic
	err := e.step(ctx, func(ctx context.Context) (err error) {
		// A partition for each broker, so that each stamps a record with its own clock.
		topic, err = e.client.Ensure(ctx, e.scratch, max(len(e.brokers), 1), map[string]string{"message.timestamp.type": "LogAppendTime"})
		return err
	})
	if err != nil {
		e.report(ctx, e.failure(ctx, transactions, err))
		e.report(ctx, Check{clock, Skipped, needsScratch, ""})
		return
	}
	if producer == nil {
		e.report(ctx, Check{transactions, Skipped, "it needs a transactional id", ""})
	} else {
		e.report(ctx, e.checkTransaction(ctx, topic, producer, mayCommit))
	}
	e.report(ctx, e.checkClock(ctx, topic))
}

// removeScratch runs after an interruption too.
func (e *exam) removeScratch(ctx context.Context, group bool) {
	ctx = context.WithoutCancel(ctx)
	err := e.step(ctx, func(ctx context.Context) error {
		if err := e.client.Delete(ctx, e.scratch); err != nil || !group {
			return err
		}
		return e.client.DeleteGroup(ctx, e.scratch)
	})
	if err != nil {
		c := e.failure(ctx, "cleaning up", err)
		c.Result, c.Fix = Warning, "Delete the topic and the group named "+e.scratch+"."
		e.report(ctx, c)
	}
}

// checkTransaction does what a query's commit does, and reads the result back.
func (e *exam) checkTransaction(ctx context.Context, topic kafka.Topic, producer *kafka.Producer, withOffsets bool) Check {
	var took time.Duration
	read := 0
	err := e.step(ctx, func(ctx context.Context) error {
		began, starts := time.Now(), make([]int64, len(topic.Leaders))
		ends, err := e.commit(ctx, topic, producer, withOffsets)
		if took = time.Since(began); err != nil {
			return err
		}
		return e.client.Scan(ctx, topic, starts, ends, kafka.Committed, func(_ int, list *record.List) error {
			read += len(list.Records)
			return nil
		})
	})
	if err != nil {
		return e.failure(ctx, transactions, err)
	} else if read != len(topic.Leaders) {
		return Check{transactions, Failed, fmt.Sprintf("%d records were committed, and %d read back", len(topic.Leaders), read), "weir needs brokers that have Kafka's transactions."}
	}
	return Check{transactions, OK, fmt.Sprintf("one was committed in %d ms, and read back", took.Milliseconds()), ""}
}

// commit writes a record to each partition, and returns the offsets after them.
func (e *exam) commit(ctx context.Context, topic kafka.Topic, producer *kafka.Producer, withOffsets bool) (ends []int64, err error) {
	batches := e.samples(topic)
	if err = producer.Send(ctx, batches); err == nil && withOffsets {
		err = producer.SendOffsets(ctx, e.scratch, map[string][]int64{topic.Name: slices.Repeat([]int64{0}, len(batches))})
	}
	if err == nil {
		err = producer.Commit(ctx)
	}
	if finished := producer.Finish(ctx); err == nil {
		err = finished
	}
	for _, b := range batches {
		ends = append(ends, b.End)
	}
	return ends, err
}

func (e *exam) samples(topic kafka.Topic) (batches []*kafka.Batch) {
	for p := range topic.Leaders {
		b := kafka.NewBatch(kafka.Address{Topic: topic.Name, Partition: p})
		b.Add(e.now().UnixMilli(), []byte("doctor"), []byte("{}"), nil)
		batches = append(batches, b)
	}
	return batches
}
