package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/state"
)

// checkpointBytes is how much committed state may wait in memory before a checkpoint comes early.
const checkpointBytes = 64 << 20

func (t *task) stateDir() string { return t.run.stateDirOf(t.query.Name) }

func (t *task) openDisk() (state.Disk, error) {
	if open := t.run.test.disk; open != nil {
		return open(t.stateDir())
	}
	disk, err := state.OpenBadger(t.stateDir())
	if err != nil {
		return nil, fmt.Errorf("cannot open the state directory %s: %w", t.stateDir(), err)
	}
	if disk.Damage != nil {
		t.notice("the state directory %s was damaged (%v); rebuilding it from the changelog", t.stateDir(), disk.Damage)
	}
	return disk, nil
}

// restore brings the store up to the changelog's end, and makes a session from it. If the
// checkpoint turns out to be damaged, it starts again without.
func (o *topicOutput) restore(ctx context.Context, disk state.Disk, config pipeline.Config) (s *session, stored *position, err error) {
	t := o.task
	starts, err := o.client.Starts(ctx, o.changelog)
	if err != nil {
		return nil, nil, err
	}
	ends, err := o.client.Ends(ctx, o.changelog, kafka.Uncommitted)
	if err != nil {
		return nil, nil, err
	}
	limits, err := o.client.Limits(ctx, o.changelog.Name)
	if err != nil {
		return nil, nil, err
	}
	if o.store, err = state.NewStore(disk); err != nil {
		return nil, nil, fmt.Errorf("state directory %s: %w", t.stateDir(), err)
	}
	flaw := checkMark(o.store.Mark(), o.changelog.ID(), starts, ends, limits.TombstoneLife)
	for {
		mark := o.store.Mark()
		if flaw != "" {
			if !o.store.Empty() && !t.run.Reset {
				t.notice("the checkpoint in %s %s; rebuilding it from the changelog", t.stateDir(), flaw)
			}
			if err := o.store.Clear(); err != nil {
				return nil, nil, fmt.Errorf("cannot empty the state directory %s: %w", t.stateDir(), err)
			}
			mark = state.Mark{Changelog: o.changelog.ID(), Offsets: starts, Time: time.Now().UnixMilli()}
		}
		if o.mark, err = replay(ctx, o.client, o.changelog, o.store, mark, ends, o.checkpoint); err != nil {
			return nil, nil, err
		}
		s = newSession(t, t.query, config, o)
		// Only the whole changelog can show that a query has never committed.
		o.journals = newJournals(config.Shards)
		stored, err = o.journals.load(o.store, s.pipe, t.checkDefinition)
		switch damaged := errors.Is(err, state.ErrDamaged); {
		case damaged && flaw != "":
			return nil, nil, fmt.Errorf("topic %s: %w\nGive --reset to drop the state and start again", o.changelog.Name, err)
		case !damaged && (err != nil || stored != nil || flaw != ""):
			return s, stored, err
		}
		flaw = "is damaged"
	}
}

// checkMark says why a checkpoint cannot be built on, or nothing if it can.
func checkMark(mark state.Mark, changelog string, starts, ends []int64, tombstoneLife time.Duration) string {
	switch {
	case mark.Changelog == "":
		return "is incomplete"
	case mark.Changelog != changelog || len(mark.Offsets) != len(ends):
		return "belongs to another changelog topic"
	case time.Since(time.UnixMilli(mark.Time)) > tombstoneLife/2:
		return "is so old that compaction may have removed deletions made since"
	}
	for p, offset := range mark.Offsets {
		if offset < starts[p] || offset > ends[p] {
			return "is at offsets that the changelog does not have"
		}
	}
	return ""
}

// replay brings a store from a mark up to the changelog's ends, and calls full whenever it holds enough for a checkpoint.
func replay(ctx context.Context, client *kafka.Client, changelog kafka.Topic, store *state.Store, mark state.Mark, ends []int64, full func()) (state.Mark, error) {
	from := mark.Offsets
	mark.Offsets = append([]int64(nil), from...)
	var changes []state.Change
	err := client.Scan(ctx, changelog, from, ends, kafka.Committed, func(shard int, records *record.List) error {
		changes = changes[:0]
		for _, r := range records.Records {
			changes = append(changes, state.Change{Shard: shard, Key: records.Bytes(r.Key), Value: bytes.Clone(records.Bytes(r.Value))})
			mark.Offsets[shard] = r.Offset + 1
		}
		if store.Apply(changes, mark) > checkpointBytes {
			full()
		}
		return nil
	})
	if err == nil {
		mark = state.Mark{Changelog: mark.Changelog, Offsets: ends, Time: time.Now().UnixMilli()}
		store.Apply(nil, mark)
	}
	return mark, err
}
