package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/state"
)

// leaveOldStreams takes a query that is being reset off the streams that its new SQL no longer
// uses. Left on them, it would hold its old readers back, and stop its old writers being reset.
func (o *topicOutput) leaveOldStreams(ctx context.Context) error {
	old, err := o.oldDefinition(ctx)
	if err != nil {
		return err
	}
	t := o.task
	for aspect, keys := range map[string][][]byte{"source": chain.ReaderKeys(t.query.Name), "target": chain.WriterKeys(t.query.Name)} {
		stream := old.Meaning[aspect]
		if stream == "" || stream == t.query.Meaning()[aspect] {
			continue
		}
		progress, err := o.client.Topic(ctx, t.run.name(progressKind, stream))
		if err != nil {
			return err
		}
		if !progress.Exists() {
			continue
		}
		tombstones := kafka.NewBatch(kafka.Address{Topic: progress.Name})
		for _, key := range keys {
			tombstones.Add(time.Now().UnixMilli(), key, nil, nil)
		}
		if err := o.plain.Send(ctx, []*kafka.Batch{tombstones}); err != nil {
			return err
		}
	}
	return nil
}

// oldDefinition is empty if the changelog has none that can be read, since a reset is also the cure for damage.
func (o *topicOutput) oldDefinition(ctx context.Context) (definition chain.Definition, err error) {
	starts, err := o.client.Starts(ctx, o.changelog)
	if err != nil {
		return definition, err
	}
	ends, err := o.client.Ends(ctx, o.changelog, kafka.Committed)
	if err != nil {
		return definition, err
	}
	journal := state.NewJournal(0)
	err = o.client.Scan(ctx, o.changelog, starts, ends[:1], kafka.Committed, func(_ int, records *record.List) error {
		for _, r := range records.Records {
			if key := records.Bytes(r.Key); state.ShardOf(key) == 0 && bytes.HasPrefix(key[2:], definitionKey) {
				_ = journal.Restore(key, records.Bytes(r.Value), func(_, value []byte) error { return json.Unmarshal(value, &definition) })
			}
		}
		return nil
	})
	return definition, err
}
