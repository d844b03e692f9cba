package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/state"
)

func (t *task) stateDir() string { return t.run.stateDirOf(t.query.Name) }

func (t *task) openDisk(ctx context.Context) (state.Disk, error) {
	return t.openDiskAt(ctx, t.stateDir())
}

func (t *task) openDiskAt(ctx context.Context, dir string) (state.Disk, error) {
	if open := t.run.test.disk; open != nil {
		return open(dir)
	}
	var disk *state.Badger
	if err := t.awaitRoom(ctx, func() (err error) {
		disk, err = state.OpenBadger(dir)
		return err
	}); err != nil {
		return nil, fmt.Errorf("cannot open the state directory %s: %w", dir, err)
	}
	if disk.Damage != nil {
		t.notice("the state directory %s was damaged (%v); rebuilding it from the changelog", dir, disk.Damage)
	}
	return disk, nil
}

// awaitRoom repeats some work on the state directory for as long as it fails for want of room.
func (t *task) awaitRoom(ctx context.Context, work func() error) (err error) {
	stopped := t.awaitDisk(ctx, "the state directory "+t.stateDir(), func() error {
		if err = work(); errors.Is(err, state.ErrDiskFull) {
			return err
		}
		return nil
	})
	return cmp.Or(stopped, err)
}

// blameDisk has a spilled block that cannot be read rebuilt from the changelog, unless that is where it has just come from.
func (t *task) blameDisk(err error, committed bool) error {
	again := t.distrusted && !committed
	if t.distrusted = errors.As(err, new(state.Fault)); !t.distrusted {
		return err
	} else if again {
		return fmt.Errorf("topic %s: %w\nGive --reset to drop the state and start again", t.run.name(changelogKind, t.query.Name), err)
	}
	return fmt.Errorf("%w: state directory %s: %s", kafka.ErrInterrupted, t.stateDir(), err.Error())
}

// restore brings the store up to the changelog's end, and makes a session from it. If the
// checkpoint turns out to be damaged, it starts again without.
func (o *topicOutput) restore(ctx context.Context, disk state.Disk, config pipeline.Config) (s *session, stored *position, err error) {
	t := o.task
	defer t.restoring.Store(nil)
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
	store, err := state.NewStore(disk)
	if o.store = store; err != nil {
		return nil, nil, fmt.Errorf("state directory %s: %w", t.stateDir(), err)
	}
	flaw := checkMark(store.Mark(), o.changelog.ID(), starts, ends, limits.TombstoneLife)
	if t.distrusted || store.Damage() != nil {
		flaw = "is damaged"
	}
	for {
		mark := store.Mark()
		if flaw != "" {
			if !store.Empty() && !t.run.Reset {
				t.notice("the checkpoint in %s %s; rebuilding it from the changelog", t.stateDir(), flaw)
			}
			if err := t.awaitRoom(ctx, store.Clear); err != nil {
				return nil, nil, fmt.Errorf("cannot empty the state directory %s: %w", t.stateDir(), err)
			}
			mark = state.Mark{Changelog: o.changelog.ID(), Offsets: starts, Time: time.Now().UnixMilli()}
		}
		if o.mark, err = replay(ctx, o.client, o.changelog, store, mark, ends, o.replayed(ctx, mark.Offsets, ends)); err != nil {
			return nil, nil, err
		}
		o.journals = newJournals(config.Shards)
		config.Blocks = o.journals.blocks(store)
		s = newSession(t, t.query, config, o)
		s.room.stow = o.stow
		// Only the whole changelog can show that a query has never committed.
		stored, err = o.journals.load(store, s.pipe, t.checkDefinition)
		switch damaged := errors.Is(err, state.ErrDamaged); {
		case damaged && flaw != "":
			return nil, nil, fmt.Errorf("topic %s: %w\nGive --reset to drop the state and start again", o.changelog.Name, err)
		case !damaged && (err != nil || stored != nil || flaw != ""):
			return s, stored, err
		}
		flaw = "is damaged"
	}
}

// replayed returns what keeps a replay within memory, and says how far it has come.
func (o *topicOutput) replayed(ctx context.Context, from, ends []int64) func(at []int64, waiting int) error {
	const noticeEvery = 5 * time.Second
	t, said := o.task, time.Now()
	return func(at []int64, waiting int) error {
		var done, all int64
		for p := range ends {
			done, all = done+min(at[p], ends[p])-from[p], all+ends[p]-from[p]
		}
		t.starting("it is restoring its state from the changelog, and has read %d%% of %s records", 100*done/max(all, 1), humanize.Comma(all))
		t.restoring.Store(&api.Restore{Read: done, Total: all})
		if time.Since(said) >= noticeEvery {
			said = time.Now()
			t.notice("%s", *t.preparing.Load())
		}
		patient := waiting <= t.allow(0)/4
		if waiting <= 2*int(t.load.Load()) || patient && o.checkpointFails.Load() {
			return nil
		} else if o.checkpoint(); patient || !o.checkpointFails.Load() {
			return nil
		}
		return t.awaitDisk(ctx, "the state directory "+t.stateDir(), o.store.Checkpoint)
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

// replay brings a store from a mark up to the changelog's ends, and tells step of the offsets and of the bytes that await a checkpoint.
func replay(ctx context.Context, client *kafka.Client, changelog kafka.Topic, store *state.Store, mark state.Mark, ends []int64, step func(at []int64, waiting int) error) (state.Mark, error) {
	from := mark.Offsets
	mark.Offsets = append([]int64(nil), from...)
	var changes []state.Change
	err := client.Scan(ctx, changelog, from, ends, kafka.Committed, func(shard int, records *record.List) error {
		changes = changes[:0]
		for _, r := range records.Records {
			changes = append(changes, state.Change{Shard: shard, Key: records.Bytes(r.Key), Value: bytes.Clone(records.Bytes(r.Value))})
			mark.Offsets[shard] = r.Offset + 1
		}
		return step(mark.Offsets, store.Apply(changes, mark))
	})
	if err == nil {
		mark = state.Mark{Changelog: mark.Changelog, Offsets: ends, Time: time.Now().UnixMilli()}
		store.Apply(nil, mark)
	}
	return mark, err
}
