package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

// leaveStreams takes a query that is being reset off the streams that its new SQL no longer
// uses. Left on them, it would hold its old readers back, and stop its old writers being reset.
func (r *run) leaveStreams(ctx context.Context, client *kafka.Client, producer *kafka.Producer, query string, changelog kafka.Topic, now sql.Meaning) error {
	old, err := readDefinition(ctx, client, changelog)
	if err != nil {
		return err
	}
	return r.leave(ctx, client, producer, query, old.Meaning, now)
}

func (r *run) leave(ctx context.Context, client *kafka.Client, producer *kafka.Producer, query string, old, now sql.Meaning) error {
	erase := func(stream string, keys func(*chain.Board, string) [][]byte) error {
		progress, err := client.Topic(ctx, r.name(progressKind, stream))
		if err != nil || !progress.Exists() {
			return err
		}
		board, _, err := readBoard(ctx, client, progress, kafka.Uncommitted, 0)
		if errors.Is(err, state.ErrDamaged) {
			board, err = chain.NewBoard(), nil
		}
		if err != nil {
			return err
		}
		// What a killed server has left open would hold the stream's consumers back.
		if err := fenceHolders(ctx, client, producer, progress, query, board.Holders[query], ""); err != nil {
			return err
		}
		tombstones := kafka.NewBatch(kafka.Address{Topic: progress.Name})
		for _, key := range keys(board, query) {
			tombstones.Add(time.Now().UnixMilli(), key, nil, nil)
		}
		return producer.Send(ctx, []*kafka.Batch{tombstones})
	}
	for _, source := range old.Sources() {
		if !slices.Contains(now.Sources(), source) {
			if err := erase(source, (*chain.Board).ReaderKeys); err != nil {
				return err
			}
		}
	}
	if target := old.Target(); target != "" && target != now.Target() {
		return erase(target, (*chain.Board).WriterKeys)
	}
	return nil
}

// readDefinition is empty if the changelog has none that can be read, since a reset is also the cure for damage.
func readDefinition(ctx context.Context, client *kafka.Client, changelog kafka.Topic) (chain.Definition, error) {
	return readEntry[chain.Definition](ctx, client, changelog, definitionKey)
}

// readEntry reads one of the query's own entries in shard 0.
func readEntry[T any](ctx context.Context, client *kafka.Client, changelog kafka.Topic, name []byte) (entry T, err error) {
	if !changelog.Exists() {
		return entry, nil
	}
	starts, err := client.Starts(ctx, changelog)
	if err != nil {
		return entry, err
	}
	ends, err := client.Ends(ctx, changelog, kafka.Committed)
	if err != nil {
		return entry, err
	}
	journal := state.NewJournal(0)
	err = client.Scan(ctx, changelog, starts, ends[:1], kafka.Committed, func(_ int, records *record.List) error {
		for _, r := range records.Records {
			if key := records.Bytes(r.Key); state.ShardOf(key) == 0 && bytes.HasPrefix(key[2:], name) {
				_ = journal.Restore(key, records.Bytes(r.Value), func(_, value []byte) error {
					entry = *new(T)
					return json.Unmarshal(value, &entry)
				})
			}
		}
		return nil
	})
	return entry, err
}
