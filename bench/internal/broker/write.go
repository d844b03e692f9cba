package broker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/bench/internal/workload"
)

// Record encodes an event. It is keyed by word, and the default partitioner
// hashes keys as Java's does, which is the layout that suits Kafka Streams.
func Record(topic string, s workload.Stream, e workload.Event) *kgo.Record {
	key := e.AppendKey(make([]byte, 0, 64))
	return &kgo.Record{Topic: topic, Key: key, Value: s.AppendJSON(key[len(key):], e)}
}

// Load writes a whole stream to a topic.
func (b *Broker) Load(ctx context.Context, topic string, s workload.Stream) error {
	client, err := b.Client(kgo.ProducerBatchCompression(kgo.SnappyCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	return produce(ctx, client, topic, s, 0)
}

// A Held is part of a stream that is on the broker, but in an open transaction.
type Held struct{ client *kgo.Client }

// Hold writes a stream from the given record on, hidden from readers of
// committed records until Release. The caller must Close the result.
func (b *Broker) Hold(ctx context.Context, topic string, s workload.Stream, from int) (*Held, error) {
	return b.hold(fmt.Sprintf("hold-%s-%d", topic, from), func(client *kgo.Client) error { return produce(ctx, client, topic, s, from) })
}

// HoldValues is to LoadValues as Hold is to Load. A topic can have one such at a time.
func (b *Broker) HoldValues(ctx context.Context, topic string, n int, value Values) (*Held, error) {
	return b.hold("hold-"+topic, func(client *kgo.Client) error { return produceValues(ctx, client, topic, n, value) },
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
}

func (b *Broker) hold(id string, write func(*kgo.Client) error, opts ...kgo.Opt) (*Held, error) {
	client, err := b.Client(append(opts, kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.TransactionalID(id), kgo.TransactionTimeout(15*time.Minute))...)
	if err != nil {
		return nil, err
	}
	if err = client.BeginTransaction(); err == nil {
		err = write(client)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return &Held{client}, nil
}

// Release shows all the held records at once.
func (h *Held) Release(ctx context.Context) error {
	return h.client.EndTransaction(ctx, kgo.TryCommit)
}

// Close disconnects the producer.
func (h *Held) Close() { h.client.Close() }

// produce sends fixed chunks, so that batch sizes on the broker, and with them
// the cost of reading, depend little on how fast the loading went.
func produce(ctx context.Context, client *kgo.Client, topic string, s workload.Stream, from int) error {
	const chunk = 20_000
	records := make([]*kgo.Record, 0, chunk)
	for ; from < s.Records; from += chunk {
		records = records[:0]
		for i := from; i < min(from+chunk, s.Records); i++ {
			records = append(records, Record(topic, s, s.Event(i)))
		}
		if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

// LoadCrowd writes a crowd, keyed as Record does. It is sent by a producer for each core, whose
// chunks interleave: a crowd's answer does not depend on its order.
func (b *Broker) LoadCrowd(ctx context.Context, topic string, c workload.Crowd) error {
	failures := make([]error, runtime.NumCPU())
	var producers sync.WaitGroup
	for i := range failures {
		producers.Go(func() { failures[i] = b.loadChunks(ctx, topic, c, i, len(failures)) })
	}
	producers.Wait()
	return errors.Join(failures...)
}

func (b *Broker) loadChunks(ctx context.Context, topic string, c workload.Crowd, first, every int) error {
	client, err := b.Client(kgo.ProducerBatchCompression(kgo.SnappyCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	const chunk = 20_000
	space, records, text := make([]kgo.Record, chunk), make([]*kgo.Record, 0, chunk), []byte(nil)
	for from := first * chunk; from < c.Records(); from += every * chunk {
		records, text = records[:0], text[:0]
		now := time.Now()
		for i := range min(chunk, c.Records()-from) {
			e := c.Event(from + i)
			keyed := e.AppendKey(text)
			whole := workload.Stream{}.AppendJSON(keyed, e)
			space[i] = kgo.Record{Topic: topic, Key: keyed[len(text):], Value: whole[len(keyed):], Timestamp: now}
			records, text = append(records, &space[i]), whole
		}
		if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

// Values appends the i'th value, and says where it goes: to the partition of that number, modulo Partitions.
type Values func(dst []byte, i int) ([]byte, uint64)

// LoadValues writes n records with no key.
func (b *Broker) LoadValues(ctx context.Context, topic string, n int, value Values) error {
	client, err := b.Client(kgo.ProducerBatchCompression(kgo.SnappyCompression()), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	return produceValues(ctx, client, topic, n, value)
}

func produceValues(ctx context.Context, client *kgo.Client, topic string, n int, value Values) error {
	const chunk = 4000
	records, values := make([]*kgo.Record, 0, chunk), []byte(nil)
	for from := 0; from < n; from += chunk {
		records, values = records[:0], values[:0]
		for i := from; i < min(from+chunk, n); i++ {
			text, route := value(values, i)
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(route % Partitions), Value: text[len(values):]})
			values = text
		}
		if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}
