package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// awaitSplit returns once each shard has a state and a position of its own. Whoever is assigned shard 0 sees to that.
func (h *holder) awaitSplit(ctx context.Context) (err error) {
	name := h.query.Name
	for since := time.Now(); !happened(h.ended); {
		if h.progress, err = h.client.Topic(ctx, h.run.name(progressKind, h.query.Target.Options.Topic)); err != nil {
			return err
		}
		board, _, err := readBoard(ctx, h.client, h.progress, kafka.Committed, 0)
		if err != nil {
			return err
		}
		changelog, err := h.client.Topic(ctx, h.run.name(changelogKind, name))
		if err != nil {
			return err
		}
		void := changelog.Exists() && changelog.ID() == h.host.entry.Void
		if h.definition = board.Definitions[name]; changelog.Exists() && !void && h.definition.Topology.Shared() && h.definition.Split == board.Claims[name] {
			h.generation, h.task.claim = changelog.ID(), h.definition.Split
			h.copies.use(changelog)
			return h.checkDefinition(h.definition)
		}
		h.tenure.hold(assignment{})
		if err := h.tenure.member.confirm(ctx); err != nil {
			return err
		}
		if slices.Contains(h.tenure.assigned().own, 0) {
			h.run.Reset, h.wasReset = void, false
			if err := h.setUp(ctx); err != nil {
				return err
			}
			continue
		}
		if h.starting("it waits for the server that has shard 0 to set it up"); time.Since(since) > statusPatience {
			h.host.become(api.Starting)
		}
		if !h.poll(ctx, since) {
			return ctx.Err()
		}
	}
	return nil
}

// setUp starts the query as if it ran alone, which resets it, registers it and reads its history, and then splits its state.
func (h *holder) setUp(ctx context.Context) error {
	h.task.claim, h.claimed = serverClaim+rand.Text(), false
	h.tenure.hold(assignment{own: []int{0}})
	disk, err := h.openDisk(ctx)
	if err != nil {
		return err
	}
	patient, stop := context.WithCancel(ctx)
	defer stop()
	stopWatching := every(warmEvery, func() {
		if !slices.Contains(h.tenure.assigned().own, 0) {
			stop()
		}
	})
	err = h.runDurable(patient, disk)
	stopWatching()
	h.task.client.Store(h.client)
	if split := err == nil && patient.Err() == nil && !happened(h.ended); split {
		return errors.Join(disk.Clear(), disk.Close(), os.RemoveAll(h.stateDir()))
	}
	_ = disk.Close() // at worst the next start replays more
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return unlessStopped(patient, err)
}

// confirmSplit reports whether the state is split already, and if so tells the other servers that they may go on.
func (o *topicOutput) confirmSplit(ctx context.Context) (bool, error) {
	t := o.task
	definition, err := readDefinition(ctx, o.client, o.changelog)
	if err != nil || !definition.Topology.Shared() {
		return false, err
	}
	definition.Split = t.claim
	r := definition.Record(t.query.Name)
	if _, err = o.transactional.SendOne(ctx, kafka.Address{Topic: o.progressTopic.Name}, time.Now().UnixMilli(), r.Key, r.Value); err == nil {
		err = o.transactional.Commit(ctx)
	}
	return true, errors.Join(err, o.transactional.Finish(ctx))
}

// split is the last commit of a session that has had all the shards.
func (o *topicOutput) split(ctx context.Context, s *session) error {
	t, shards := o.task, len(o.journals)
	o.definition = t.newDefinition(shards)
	o.definition.Topology, o.definition.Split, o.definition.Readers = t.host.entry.Topology, t.claim, shards
	if o.definition.Topology == sql.Shuffle {
		most := 1
		for _, l := range s.lanes {
			if !l.isTable() {
				most = max(most, len(l.view.parts))
			}
		}
		o.definition.Readers = min(most, shards)
	}
	if s.pipe.Exchanges(o.definition.Topology) {
		old, err := o.client.Topic(ctx, t.run.name(shuffleKind, t.query.Name))
		if err == nil {
			old.Name = t.run.name(shuffleKind, t.query.Name)
			_, err = o.client.Recreate(ctx, old, shards, internalConfig(shuffleKind))
		}
		if err != nil {
			return err
		}
	}
	if err := s.commit(); err != nil {
		return err
	}
	return o.settle()
}

// putSplit gives each shard the whole query's position, and drops the tables, which each server will read for itself.
func (o *topicOutput) putSplit(s *session) error {
	whole, deal := o.position(s), dealing{o.definition.Topology, o.definition.Readers}
	for shard, journal := range o.journals {
		journal.DeleteFunc(s.pipe.IsTable)
		p := *whole
		if p.Shard, p.Inputs = &(shardPosition{Floor: p.Watermark}), slices.Clone(p.Inputs); shard > 0 {
			p.Counts = pipeline.Counts{}
		}
		for i, l := range s.lanes {
			at := &p.Inputs[i]
			at.Offsets, at.Greatest = slices.Clone(at.Offsets), slices.Clone(at.Greatest)
			deal.mask(at, l.inlet, shard, len(at.Offsets))
		}
		if err := errors.Join(putJSON(journal, definitionKey, o.definition), putJSON(journal, positionKey, p.counted(journal))); err != nil {
			return err
		}
	}
	return nil
}

// dealing is how a shared query's input partitions go to its shards.
type dealing struct {
	topology sql.Topology
	readers  int
}

// home is the shard that counts a partition's records, and writes its dead letters.
func (d dealing) home(in *inlet, partition int) int {
	if in.isTable() {
		return 0
	}
	return partition % d.readers
}

// follows reports whether a shard has a position in a partition.
func (d dealing) follows(in *inlet, partition, shard int) bool {
	return d.topology == sql.Broadcast && !in.isTable() || d.home(in, partition) == shard
}

// mask makes a shard's position one of at least so many partitions, and only of those that it follows.
func (d dealing) mask(at *inputPosition, in *inlet, shard, partitions int) {
	for len(at.Offsets) < partitions {
		at.Offsets = append(at.Offsets, 0)
	}
	for len(at.Greatest) < len(at.Offsets) {
		at.Greatest = append(at.Greatest, window.Unknown)
	}
	for p := range at.Offsets {
		if !d.follows(in, p, shard) {
			at.Offsets[p], at.Greatest[p] = kafka.Unread, window.Unknown
		}
	}
}

// checkUnshared refuses state that only servers can use.
func (t *task) checkUnshared(stored chain.Definition) error {
	if !stored.Topology.Shared() || t.tenure != nil {
		return nil
	}
	return invalid{fmt.Errorf("its stored state is shared among servers, with topology = '%s'.\nSubmit it with that topology, or give --reset to drop the state and start again", stored.Topology)}
}
