package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/state"
)

// The query's own entries, in shard 0. Operators' keys start with a lower byte.
var (
	definitionKey = []byte("\xffdefinition")
	positionKey   = []byte("\xffposition")
)

// checkpointBytes is how much committed state may wait in memory before a checkpoint comes early.
const checkpointBytes = 64 << 20

// position is what every commit stores beside the operators' state.
type position struct {
	Input     string          `json:"input"`
	Offsets   []int64         `json:"offsets"`
	Greatest  []int64         `json:"greatest"`
	Watermark int64           `json:"watermark"`
	Newest    int64           `json:"newest"`
	Counts    pipeline.Counts `json:"counts"`
	// Entries counts the live entries of all shards, this one aside.
	Entries int `json:"entries"`
	// Ended means that the input has, and Finished that every window has closed since.
	Ended    bool `json:"ended,omitempty"`
	Finished bool `json:"finished,omitempty"`
	// Starts is where the output since the last reset begins.
	Starts   []int64           `json:"starts,omitempty"`
	Upstream map[string]string `json:"upstream,omitempty"`
}

func (t *task) stateDir() string { return filepath.Join(t.run.StateDir, t.run.Cluster, t.query.Name) }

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
		if err := o.replay(ctx, mark, ends); err != nil {
			return nil, nil, err
		}
		s = newSession(t, t.query, config, o)
		// Only the whole changelog can show that a query has never committed.
		stored, err = o.load(s)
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

func (o *topicOutput) replay(ctx context.Context, mark state.Mark, ends []int64) error {
	from := mark.Offsets
	mark.Offsets = append([]int64(nil), from...)
	var changes []state.Change
	err := o.client.Scan(ctx, o.changelog, from, ends, kafka.Committed, func(shard int, records *record.List) error {
		changes = changes[:0]
		for _, r := range records.Records {
			changes = append(changes, state.Change{Shard: shard, Key: records.Bytes(r.Key), Value: bytes.Clone(records.Bytes(r.Value))})
			mark.Offsets[shard] = r.Offset + 1
		}
		if o.store.Apply(changes, mark) > checkpointBytes {
			o.checkpoint()
		}
		return nil
	})
	if err == nil {
		o.mark = state.Mark{Changelog: mark.Changelog, Offsets: ends, Time: time.Now().UnixMilli()}
		o.store.Apply(nil, o.mark)
	}
	return err
}

// load fills a session from the store. The position is nil for a query that has never committed.
func (o *topicOutput) load(s *session) (*position, error) {
	o.journals = nil
	for shard := range s.pipe.Shards {
		o.journals = append(o.journals, state.NewJournal(shard))
	}
	var definition *chain.Definition
	var stored *position
	// The definition goes first, since the operators' entries mean nothing to different SQL.
	err := o.scan(true, func(_ int, key, value []byte) error {
		var into any = &stored
		if bytes.Equal(key, definitionKey) {
			into = &definition
		}
		if json.Unmarshal(value, into) != nil {
			return fmt.Errorf("%w: the entry %q cannot be read", state.ErrDamaged, key[1:])
		}
		return nil
	})
	if err == nil && definition != nil {
		err = o.task.checkDefinition(*definition)
	}
	if err == nil {
		err = o.scan(false, s.pipe.Load)
	}
	switch {
	case err != nil:
		return nil, err
	case stored == nil && o.entries() == 0:
		return nil, nil
	case stored == nil || definition == nil || len(stored.Offsets) == 0 || len(stored.Offsets) != len(stored.Greatest):
		return nil, fmt.Errorf("%w: the query's definition or position is missing", state.ErrDamaged)
	case definition.Shards != len(o.journals):
		return nil, fmt.Errorf("%w: the query has %d shards, but its changelog has %d partitions", state.ErrDamaged, definition.Shards, len(o.journals))
	case stored.Entries != o.entries()-1:
		return nil, fmt.Errorf("%w: the last commit left %d entries, but %d were found", state.ErrDamaged, stored.Entries, o.entries()-1)
	}
	return stored, nil
}

// scan visits either the query's own entries or the operators'.
func (o *topicOutput) scan(own bool, visit func(shard int, key, value []byte) error) error {
	return o.store.Scan(func(key, sealed []byte) error {
		shard := state.ShardOf(key)
		if shard < 0 || shard >= len(o.journals) {
			return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
		}
		if own != (key[2] == positionKey[0]) {
			return nil
		}
		return o.journals[shard].Restore(key, sealed, func(key, value []byte) error { return visit(shard, key, value) })
	})
}

func (o *topicOutput) entries() (n int) {
	for _, j := range o.journals {
		n += j.Entries()
	}
	return n
}
