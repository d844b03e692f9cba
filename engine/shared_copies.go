package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/state"
)

// shardCopy is one shard's committed state on this server, in a directory of its own.
type shardCopy struct {
	shard int
	disk  state.Disk
	// store is nil until the copy has been checked against the changelog.
	store *state.Store
	// mark has an offset for each partition, and all but its own are Unread.
	mark state.Mark
	// rebuilt means that all of it has come from the changelog, in this process.
	rebuilt      bool
	checkpointed time.Time
}

// copies are the shards that a server has of one query, whether it owns them or keeps them warm.
// They belong to the holder's goroutine, but for those that it has lent to a session.
type copies struct {
	*task
	changelog kafka.Topic
	open      map[int]*shardCopy
}

func newCopies(t *task) *copies { return &copies{task: t, open: map[int]*shardCopy{}} }

func (r *run) shardDirOf(query string, shard int) string {
	return fmt.Sprint(r.stateDirOf(query), "#", shard)
}

// use starts afresh from what is on the disk, since a session that failed may have left uncommitted blocks in a store.
func (c *copies) use(changelog kafka.Topic) {
	c.changelog = changelog
	for _, own := range c.open {
		own.store = nil
	}
}

// keep closes all but some shards. Their directories stay, in case they come back.
func (c *copies) keep(shards []int) {
	for shard, own := range c.open {
		if slices.Contains(shards, shard) {
			continue
		}
		if own.store != nil {
			_ = own.store.Checkpoint() // at worst more is replayed
		}
		if delete(c.open, shard); own.disk.Close() != nil {
			c.notice("cannot close the state directory of shard %d, so its next start may take longer", shard)
		}
	}
}

func (c *copies) close() { c.keep(nil) }

func onlyAt(offsets []int64, shard int) []int64 {
	only := slices.Repeat([]int64{kafka.Unread}, len(offsets))
	only[shard] = offsets[shard]
	return only
}

// check opens a shard's copy, and empties it if it cannot be built on.
func (c *copies) check(ctx context.Context, shard int, starts, ends []int64, tombstoneLife time.Duration, flaw string) (err error) {
	own, dir := c.open[shard], c.run.shardDirOf(c.query.Name, shard)
	if own == nil {
		own = &shardCopy{shard: shard}
		if own.disk, err = c.openDiskAt(ctx, dir); err != nil {
			return err
		}
		c.open[shard] = own
	}
	store, err := state.NewStore(own.disk)
	if err != nil {
		return fmt.Errorf("state directory %s: %w", dir, err)
	}
	if own.mark = store.Mark(); store.Damage() != nil {
		flaw = "is damaged"
	} else if flaw == "" {
		flaw = checkMark(own.mark, c.changelog.ID(), onlyAt(starts, shard), onlyAt(ends, shard), tombstoneLife)
	}
	if own.rebuilt, own.checkpointed = flaw != "", time.Now(); own.rebuilt {
		if !store.Empty() && own.mark.Changelog == c.changelog.ID() {
			c.notice("the checkpoint in %s %s; rebuilding it from the changelog", dir, flaw)
		}
		if err := c.awaitRoom(ctx, store.Clear); err != nil {
			return fmt.Errorf("cannot empty the state directory %s: %w", dir, err)
		}
		own.mark = state.Mark{Changelog: c.changelog.ID(), Offsets: onlyAt(starts, shard), Time: time.Now().UnixMilli()}
	}
	own.store, own.mark.Offsets = store, slices.Clone(own.mark.Offsets)
	return nil
}

func (c *copies) checkAll(ctx context.Context, client *kafka.Client, shards []int, flaw string) error {
	if len(shards) == 0 {
		return nil
	}
	starts, err := client.Starts(ctx, c.changelog)
	if err != nil {
		return err
	}
	ends, err := client.Ends(ctx, c.changelog, kafka.Uncommitted)
	if err != nil {
		return err
	}
	limits, err := client.Limits(ctx, c.changelog.Name)
	for _, shard := range shards {
		if err == nil {
			err = c.check(ctx, shard, starts, ends, limits.TombstoneLife, flaw)
		}
	}
	return err
}

// catchUp replays some shards up to their partitions' ends, which it returns.
func (c *copies) catchUp(ctx context.Context, client *kafka.Client, shards []int, upTo kafka.Isolation) (ends []int64, err error) {
	unchecked := slices.DeleteFunc(slices.Clone(shards), func(shard int) bool { return c.open[shard] != nil && c.open[shard].store != nil })
	if err := c.checkAll(ctx, client, unchecked, ""); err != nil {
		return nil, err
	}
	if ends, err = client.Ends(ctx, c.changelog, upTo); err != nil {
		return nil, err
	}
	from, progress := slices.Repeat([]int64{kafka.Unread}, len(ends)), api.Restore{}
	for _, shard := range shards {
		from[shard] = c.open[shard].mark.Offsets[shard]
		ends[shard] = max(ends[shard], from[shard])
		progress.Total += ends[shard] - from[shard]
	}
	defer c.restoring.Store(nil)
	var changes []state.Change
	err = client.Scan(ctx, c.changelog, from, ends, kafka.Committed, func(shard int, records *record.List) error {
		own, before := c.open[shard], c.open[shard].mark.Offsets[shard]
		changes = changes[:0]
		for _, r := range records.Records {
			changes = append(changes, state.Change{Shard: shard, Key: records.Bytes(r.Key), Value: bytes.Clone(records.Bytes(r.Value))})
			own.mark.Offsets[shard] = r.Offset + 1
		}
		if progress.Read += own.mark.Offsets[shard] - before; upTo == kafka.Uncommitted {
			c.restoring.Store(new(progress))
		}
		if own.store.Apply(changes, own.mark) <= 2*int(c.load.Load())/len(shards) {
			return nil
		}
		return c.awaitRoom(ctx, own.store.Checkpoint)
	})
	for _, shard := range shards {
		if own := c.open[shard]; err == nil {
			own.mark.Offsets[shard], own.mark.Time = ends[shard], time.Now().UnixMilli()
			if own.store.Apply(nil, own.mark); time.Since(own.checkpointed) > millis(c.query.Settings.CheckpointInterval) && upTo == kafka.Committed {
				own.checkpointed, _ = time.Now(), own.store.Checkpoint() // it is tried again, and needed only when memory is short
			}
		}
	}
	return ends, err
}

// arrival is a shard that has been restored, and is ready for a session.
type arrival struct {
	*shardCopy
	state    *pipeline.Shard
	journal  *state.Journal
	position *position
}

// restore loads shards whose earlier owners have been fenced.
func (c *copies) restore(ctx context.Context, client *kafka.Client, shards []int, pipe *pipeline.Pipeline) (arrivals []arrival, err error) {
	defer pipeline.CatchLimit(&err)
	if c.distrusted {
		if err := c.checkAll(ctx, client, shards, "is damaged"); err != nil {
			return nil, err
		}
	}
	for len(shards) > 0 {
		if _, err := c.catchUp(ctx, client, shards, kafka.Uncommitted); err != nil {
			return nil, err
		}
		var damaged []int
		for _, shard := range shards {
			switch a, err := c.open[shard].load(pipe); {
			case err == nil:
				arrivals = append(arrivals, a)
			case !errors.Is(err, state.ErrDamaged):
				return nil, err
			case c.open[shard].rebuilt:
				return nil, fmt.Errorf("topic %s, partition %d: %w\nReset the query to drop the state and start again", c.changelog.Name, shard, err)
			default:
				damaged = append(damaged, shard)
			}
		}
		if shards, err = damaged, c.checkAll(ctx, client, damaged, "is damaged"); err != nil {
			return nil, err
		}
	}
	return arrivals, nil
}

func (own *shardCopy) load(pipe *pipeline.Pipeline) (arrival, error) {
	a, all := arrival{shardCopy: own}, newJournals(len(own.mark.Offsets))
	a.journal = all[own.shard]
	a.state = pipe.NewShard(own.shard, func(step byte) state.BlockStore { return own.store.Blocks(a.journal, step) })
	_, positions, err := all.loadOwn(own.store)
	if err == nil {
		err = all.scan(own.store, func(_ int, own bool) bool { return !own }, func(_ int, key, value []byte) error { return a.state.Load(key, value) })
	}
	if err == nil {
		err = a.state.Loaded()
	}
	if a.position = positions[own.shard]; err != nil {
		return a, err
	} else if a.position == nil || a.position.Shard == nil {
		return a, fmt.Errorf("%w: the shard's position is missing", state.ErrDamaged)
	}
	return a, a.position.check(pipe.Sources(), all.entries())
}

// lentCopies are those that a session commits to. They implement storage.
type lentCopies struct {
	mu     sync.Mutex
	shards map[int]*shardCopy
	// checkpointing is held while any is being written, so that it is not taken back meanwhile.
	checkpointing sync.Mutex
}

func (l *lentCopies) change(arrivals []arrival, leaving []int) {
	if len(leaving) > 0 {
		l.checkpointing.Lock()
		defer l.checkpointing.Unlock()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	shards := map[int]*shardCopy{}
	maps.Copy(shards, l.shards)
	for _, a := range arrivals {
		shards[a.shard] = a.shardCopy
	}
	maps.DeleteFunc(shards, func(shard int, _ *shardCopy) bool { return slices.Contains(leaving, shard) })
	l.shards = shards
}

// all is never changed in place.
func (l *lentCopies) all() map[int]*shardCopy {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.shards
}

// eachShard visits a commit's changes, which are in order of their shards.
func (l *lentCopies) eachShard(changes []state.Change, visit func(*shardCopy, []state.Change)) {
	for shards := l.all(); len(changes) > 0; {
		n := slices.IndexFunc(changes, func(c state.Change) bool { return c.Shard != changes[0].Shard })
		if n < 0 {
			n = len(changes)
		}
		visit(shards[changes[0].Shard], changes[:n])
		changes = changes[n:]
	}
}

func (l *lentCopies) Lend(changes []state.Change) {
	l.eachShard(changes, func(own *shardCopy, changes []state.Change) { own.store.Lend(changes) })
}

func (l *lentCopies) Apply(changes []state.Change, mark state.Mark) (pendingBytes int) {
	l.eachShard(changes, func(own *shardCopy, changes []state.Change) {
		own.mark.Offsets[own.shard], own.mark.Time = mark.Offsets[own.shard], mark.Time
		pendingBytes += own.store.Apply(changes, own.mark)
	})
	return pendingBytes
}

func (l *lentCopies) Waiting() (bytes int) {
	for _, own := range l.all() {
		bytes += own.store.Waiting()
	}
	return bytes
}

func (l *lentCopies) Fresh() (fresh bool) {
	for _, own := range l.all() {
		fresh = fresh || own.store.Fresh()
	}
	return fresh
}

func (l *lentCopies) Checkpoint() (err error) {
	l.checkpointing.Lock()
	defer l.checkpointing.Unlock()
	for _, own := range l.all() {
		if failed := own.store.Checkpoint(); err == nil {
			err = failed
		}
	}
	return err
}
