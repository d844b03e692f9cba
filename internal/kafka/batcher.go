package kafka

import "github.com/weir/weir/internal/record"

// batchBytes is where a batch is cut, unless its topic's limit is lower. A request holds one batch for each
// partition and waits for the one before, so small batches cost round trips.
const batchBytes = 256 << 10

// Batcher deals records for one topic into batches that fit its size limit.
type Batcher struct {
	topic string
	limit int
	open  []*Batch // by partition
	all   []*Batch
	size  int
}

// NewBatcher returns a batcher for a topic.
func NewBatcher(topic string, partitions, maxBatchBytes int) *Batcher {
	return &Batcher{topic: topic, limit: min(maxBatchBytes, batchBytes), open: make([]*Batch, partitions)}
}

// Add appends a record, which must fit the topic's limit with record.Overhead to spare.
func (b *Batcher) Add(partition int, timestamp int64, key, value, headers []byte) {
	size := len(key) + len(value) + len(headers)
	batch := b.open[partition]
	if batch == nil || batch.Size()+size+record.Overhead > b.limit {
		batch = NewBatch(Address{b.topic, partition})
		b.open[partition], b.all = batch, append(b.all, batch)
	}
	batch.Add(timestamp, key, value, headers)
	b.size += size + 8
}

// Size is about how many bytes have been added since the last Drain.
func (b *Batcher) Size() int { return b.size }

// Drain appends the batches, each partition's in order, and starts afresh.
func (b *Batcher) Drain(dst []*Batch) []*Batch {
	dst = append(dst, b.all...)
	clear(b.open)
	clear(b.all)
	b.all, b.size = b.all[:0], 0
	return dst
}
