package engine

import (
	"context"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

// The kinds of internal name. A progress topic belongs to a stream, and the rest to a query.
const (
	changelogKind   = "changelog"
	deadLetterKind  = "dead-letter"
	progressKind    = "progress"
	shuffleKind     = "shuffle"
	groupKind       = "group"
	transactionKind = "transaction"
	// catalogKind is the topic, and the transactional id, of a cluster's one catalog.
	catalogKind = "catalog"
	// serversKind is the group of a cluster's servers.
	serversKind = "servers"
)

func (r *run) name(kind, owner string) string {
	const maxTopicName = 249
	name := r.Cluster + "." + kind
	if kind != catalogKind && kind != serversKind && kind != scaleKind {
		name += "." + owner
	}
	if len(name) > maxTopicName {
		name = fmt.Sprintf("%s-%016x", name[:maxTopicName-17], xxhash.Sum64String(name))
	}
	return name
}

// internalConfig overrides whatever of the broker's defaults could lose or refuse internal records.
func internalConfig(kind string) map[string]string {
	config := map[string]string{
		"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1",
		"max.message.bytes": strconv.Itoa(kafka.DefaultMaxBatchBytes),
	}
	if kind == shuffleKind {
		// Only whole segments leave the disk.
		config["max.message.bytes"], config["segment.bytes"] = strconv.Itoa(pipeline.MaxParcelBytes+kafka.DefaultMaxBatchBytes), "33554432"
	} else if kind != deadLetterKind {
		// The newest segment is never compacted, so small ones keep a rebuild short.
		config["cleanup.policy"], config["segment.bytes"], config["delete.retention.ms"] = "compact", "33554432", "86400000"
	}
	if kind == progressKind {
		// A reader that is behind closes its windows in step only while it has the old promises.
		config["segment.bytes"], config["min.compaction.lag.ms"] = "8388608", "3600000"
	}
	return config
}

// readBoard reads a progress topic to its present end, or to least if that is further, and returns that offset.
func readBoard(ctx context.Context, client *kafka.Client, topic kafka.Topic, isolation kafka.Isolation, least int64) (*chain.Board, int64, error) {
	board := chain.NewBoard()
	if !topic.Exists() {
		return board, 0, nil
	}
	starts, err := client.Starts(ctx, topic)
	if err != nil {
		return nil, 0, err
	}
	ends, err := client.Ends(ctx, topic, isolation)
	if err != nil {
		return nil, 0, err
	}
	ends[0] = max(ends[0], least)
	return board, ends[0], client.Scan(ctx, topic, starts, ends, isolation, func(_ int, records *record.List) error {
		return applyAll(board, topic, records)
	})
}

func applyAll(board *chain.Board, topic kafka.Topic, records *record.List) error {
	for _, r := range records.Records {
		if err := board.Apply(records.Bytes(r.Key), records.Bytes(r.Value)); err != nil {
			return fmt.Errorf("topic %s, offset %d: %w", topic.Name, r.Offset, err)
		}
	}
	return nil
}

// dropped lists the queries whose changelog topics have been deleted, by a drop or by hand.
func (r *run) dropped(ctx context.Context, client *kafka.Client, queries []string) (gone []string, err error) {
	for _, query := range queries {
		changelog, err := client.Topic(ctx, r.name(changelogKind, query))
		if err != nil {
			return nil, err
		}
		if !changelog.Exists() {
			gone = append(gone, query)
		}
	}
	return gone, nil
}

// liveBoard is what is known of a stream's writers and readers, less those that have been dropped.
func (r *run) liveBoard(ctx context.Context, topic string) (*chain.Board, error) {
	progress, err := r.client.Topic(ctx, r.name(progressKind, topic))
	if err != nil {
		return nil, err
	}
	board, _, err := readBoard(ctx, r.client, progress, kafka.Committed, 0)
	if err != nil {
		return nil, err
	}
	gone, err := r.dropped(ctx, r.client, board.Queries())
	for _, query := range gone {
		board.Drop(query)
	}
	return board, err
}
