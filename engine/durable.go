package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

// stopGrace is how long a clean stop waits for its last commit.
const stopGrace = 7 * time.Second

var errFenced = errors.New("another copy of this query has started, so this one has been fenced and stops; no row is lost or doubled")

// runDurable is one session of a query that writes to Kafka: take over, restore, register, run.
func (t *task) runDurable(ctx context.Context, disk state.Disk) (err error) {
	defer pipeline.CatchLimit(&err) // the first commit, before the loop, can read a spill
	client, err := kafka.New(t.run.kafkaOptions(t.query.Name + ": "))
	if err != nil {
		return err
	}
	defer client.Close()
	t.client.Store(client)
	if t.run.Reset && !t.wasReset { // the old state is not dropped for files that cannot replace it
		if err := t.surveyHistories(ctx); err != nil {
			return err
		}
	}
	t.starting("it is starting")
	if err := t.findWriters(ctx); err != nil {
		return err
	}
	sources, err := t.findSources(ctx, client)
	defer sources.close()
	if err != nil {
		return err
	}
	t.starting("it is taking over its transactions, and restoring its state")
	o := &topicOutput{task: t, client: client, sources: sources, asked: map[string]int64{}}
	config, err := o.takeOver(ctx)
	if err != nil {
		return err
	}
	if t.tenure != nil {
		if split, err := o.confirmSplit(ctx); split || err != nil {
			return err
		}
	}
	s, stored, err := o.restore(ctx, disk, config)
	if err != nil {
		return err
	}
	if stored != nil {
		s.resume(stored)
	}
	if o.folder != nil {
		defer o.folder.close()
		if err := o.folder.recover(stored); err != nil {
			return err
		}
	}
	defer s.closeLanes()
	if err := s.startLanes(ctx, sources, stored); err != nil {
		return err
	}

	defer o.startCommitting(ctx)()
	if err := o.register(ctx, s, stored); err != nil {
		return err
	}
	if o.folder != nil {
		o.folder.sweep()
	}
	if s.finished && !t.started {
		t.notice("it finished in an earlier run; only --reset starts it again")
	}
	if err := t.announce(ctx, o.progressEnd, o.progress.Ends); err != nil {
		return err
	}
	if t.host != nil {
		t.host.server.wakeReaders(t.query.Target.Options.Topic)
	}
	if err := t.awaitWriters(ctx, client, t.query.Target.Options.Topic); err != nil {
		return err
	}
	if err = s.loop(ctx); err == nil && ctx.Err() == nil && t.tenure != nil && !s.finished {
		return o.split(ctx, s)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		t.notice("the last batch could not be committed in time, so the next run reads it again")
	}
	return err
}

func (s *session) resume(stored *position) {
	s.pipe.Counts, s.pipe.Newest = stored.Counts, stored.Newest
	s.watermark.Value, s.inputEnded, s.finished = stored.Watermark, stored.Ended, stored.Finished
	s.pipe.Wake()
}

// announce lets the script's readers of the stream start.
func (t *task) announce(ctx context.Context, progressEnd int64, targetEnds []int64) error {
	if t.started {
		return nil
	}
	t.started, t.registeredAt, t.firstEnds = true, progressEnd, slices.Clone(targetEnds)
	close(t.registered)
	for _, other := range t.run.tasks {
		// No writer begins until readers know of them all, or one's watermark could pass another's rows.
		if other.durable() && other.query.Target.Options.Topic == t.query.Target.Options.Topic {
			if err := await(ctx, other.registered); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeOver makes this the only copy of the query that can commit, and creates its topics.
// The claim comes before the fence, so that the copy being fenced can see why and give way.
// It also comes before the target, so that whoever finds the target knows that a query writes it.
func (o *topicOutput) takeOver(ctx context.Context) (config pipeline.Config, err error) {
	t, client := o.task, o.client
	q, name := t.query, t.run.name
	shards := cmp.Or(q.Settings.Shards, sql.DefaultShards)
	if o.progressTopic, err = client.Ensure(ctx, name(progressKind, q.Target.Options.Topic), 1, internalConfig(progressKind)); err != nil {
		return config, err
	}
	if o.changelog, err = o.findChangelog(ctx, shards); err != nil {
		return config, err
	}
	if o.plain, err = client.Producer(ctx); err != nil {
		return config, err
	}
	if err := o.claim(ctx); err != nil {
		return config, err
	}
	if o.transactional, err = client.Fence(ctx, name(transactionKind, q.Name)); err != nil {
		return config, err
	}
	if err := o.fenceHolders(ctx); err != nil {
		return config, err
	}
	if t.run.Reset && !t.wasReset && t.mayVoid(o.changelog) {
		if err := client.Delete(ctx, name(shuffleKind, q.Name)); err != nil {
			return config, err
		}
		if err := t.run.leaveFolder(ctx, client, q.Name, o.changelog); err != nil {
			return config, err
		}
		if err := t.run.leaveStreams(ctx, client, o.plain, q.Name, o.changelog, q.Meaning()); err != nil {
			return config, err
		}
		if o.changelog, err = client.Recreate(ctx, o.changelog, shards, internalConfig(changelogKind)); err != nil {
			return config, err
		}
		t.wasReset = true
	}
	return o.openTargets(ctx, o.sources.partitions(q))
}

// fenceHolders stops the servers that share the query, if any do. It follows the claim.
func (o *topicOutput) fenceHolders(ctx context.Context) error {
	board, name := o.board, o.task.query.Name
	if board.Definitions[name].Topology.Shared() || len(board.Holders[name]) > 0 { // one may have come since the board was read
		var err error
		if board, _, err = readBoard(ctx, o.client, o.progressTopic, kafka.Uncommitted, o.boardEnd); err != nil {
			return err
		}
	}
	return fenceHolders(ctx, o.client, o.plain, o.progressTopic, name, board.Holders[name], "")
}

// openTargets creates the topics that results go to, unless they exist.
func (o *topicOutput) openTargets(ctx context.Context, partitions int) (config pipeline.Config, err error) {
	q, name, client := o.task.query, o.task.run.name, o.client
	deadLetters, err := client.Ensure(ctx, name(deadLetterKind, q.Name), 1, internalConfig(deadLetterKind))
	if err != nil {
		return config, err
	}
	o.letters = kafka.NewBatcher(deadLetters.Name, 1, kafka.DefaultMaxBatchBytes)
	if q.Folder() != "" {
		return o.openFolder(ctx)
	}
	targetConfig := compactedIf(q.Changes() && q.Last() != nil || len(q.Target.PrimaryKey) > 0)
	if o.target, err = client.Ensure(ctx, q.Target.Options.Topic, cmp.Or(q.Target.Options.Partitions, partitions), targetConfig); err != nil {
		return config, kafka.Needing(kafka.Write, err)
	}
	limits, err := client.Limits(ctx, o.target.Name)
	o.rows = kafka.NewBatcher(o.target.Name, len(o.target.Leaders), limits.MaxBatchBytes)
	return o.task.writers.apply(pipeline.Config{
		Shards: len(o.changelog.Leaders), Format: render.JSON,
		Partitions: len(o.target.Leaders), MaxRowBytes: limits.MaxBatchBytes - record.Overhead, NeedsKey: limits.Compacted,
	}), err
}

// findChangelog never recreates the changelog of a query that is running: that would quietly start it again, empty.
func (o *topicOutput) findChangelog(ctx context.Context, shards int) (kafka.Topic, error) {
	t, name := o.task, o.task.run.name(changelogKind, o.task.query.Name)
	if !t.started {
		return o.client.Ensure(ctx, name, shards, internalConfig(changelogKind))
	}
	topic, err := o.client.Topic(ctx, name)
	if err == nil && (!topic.Exists() || topic.ID() != t.generation) {
		return topic, fmt.Errorf("%w: its changelog topic %s has been deleted or recreated, which drops the query", kafka.ErrInterrupted, name)
	}
	return topic, err
}

func (o *topicOutput) claim(ctx context.Context) (err error) {
	t := o.task
	if err := t.mayClaim(ctx); err != nil {
		return err
	}
	if o.board, o.boardEnd, err = readBoard(ctx, o.client, o.progressTopic, kafka.Uncommitted, 0); err != nil {
		return err
	}
	if t.claimed && o.board.Claims[t.query.Name] == t.claim {
		return nil
	}
	if t.claimed && o.board.Claims[t.query.Name] != "" {
		return errFenced
	}
	claim := chain.Claim(t.query.Name, t.claim)
	o.boardEnd, err = o.plain.SendOne(ctx, kafka.Address{Topic: o.progressTopic.Name}, time.Now().UnixMilli(), claim.Key, claim.Value)
	t.claimed = err == nil
	return err
}

// register makes the session's first commit, which tells readers of the target about the query.
func (o *topicOutput) register(ctx context.Context, s *session, stored *position) (err error) {
	t := o.task
	t.generation, o.progress.Generation = o.changelog.ID(), o.changelog.ID()
	// Since the fence, all that the query ever wrote is below these.
	if o.folder == nil {
		if o.progress.Ends, err = o.client.Ends(ctx, o.target, kafka.Uncommitted); err != nil {
			return err
		}
	}
	if stored != nil {
		o.progress.Starts = stored.Starts
	} else if earlier := o.board.Writers[t.query.Name]; earlier != nil && (earlier.Latest.Generation != t.generation || len(earlier.Latest.Starts) > 0) {
		o.progress.Starts = append([]int64(nil), o.progress.Ends...)
		t.notice("its state and positions have been dropped; the rows already in %s stay, and will repeat", t.query.Target.Location())
	}
	o.definition = t.newDefinition(len(o.journals))
	if err := s.commit(); err != nil {
		return err
	}
	return o.settle()
}

func (t *task) newDefinition(shards int) *chain.Definition {
	return &chain.Definition{Meaning: t.query.Meaning(), Shards: shards, Changes: t.query.Changes(), Query: &t.query.Definition}
}
