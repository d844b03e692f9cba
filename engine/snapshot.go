package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// snapshot is what a query that is not running had committed.
type snapshot struct {
	query    *sql.Query
	pipe     *pipeline.Pipeline
	position *position // nil if it has never committed
	bytes    int64
	at       time.Time
	notes    []string
}

func loadSnapshot(q *sql.Query, store *state.Store, shards int) (*snapshot, error) {
	journals := newJournals(shards)
	config := pipeline.Config{Shards: shards, Threads: 1, Format: render.JSON, Blocks: journals.blocks(store)}
	s := &snapshot{query: q, pipe: pipeline.New(q, config), at: time.UnixMilli(store.Mark().Time)}
	var err error
	s.position, err = journals.load(store, s.pipe, func(stored chain.Definition) error { return checkDefinition(q, stored) })
	s.bytes = journals.bytes()
	return s, err
}

// snapshot lends use a stopped query's checkpoint with the changelog after it, and changes neither.
func (h *hosted) snapshot(ctx context.Context, use func(*snapshot)) error {
	select {
	case h.server.snapshots <- struct{}{}:
		defer func() { <-h.server.snapshots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	r, q := h.server.shared, h.entry.Plan
	changelog, err := r.client.Topic(ctx, r.name(changelogKind, q.Name))
	if err != nil {
		return err
	}
	lend := func(s *snapshot, err error) error {
		if err != nil {
			return err
		}
		return state.Catch(func() { use(s) })
	}
	scratch := r.scratchDisk()
	defer func() { _ = scratch.Close() }() // the next one removes what is left
	if !changelog.Exists() || changelog.ID() == h.entry.Void {
		store, _ := state.NewStore(scratch)
		store.Apply(nil, state.Mark{Time: time.Now().UnixMilli()})
		return lend(loadSnapshot(q, store, 1))
	}
	if happened(h.rested) && r.test.disk == nil {
		err = h.withDirectory(ctx, func() error {
			disk, err := state.OpenReader(r.stateDirOf(q.Name))
			if err != nil {
				return err
			}
			if err = disk.Damage(); err == nil {
				err = lend(replaySnapshot(ctx, r.client, changelog, q, disk))
			}
			return errors.Join(err, disk.Close())
		})
		if err == nil {
			return nil
		}
	}
	return lend(replaySnapshot(ctx, r.client, changelog, q, scratch))
}

func replaySnapshot(ctx context.Context, client *kafka.Client, changelog kafka.Topic, q *sql.Query, disk state.Disk) (*snapshot, error) {
	starts, err := client.Starts(ctx, changelog)
	if err != nil {
		return nil, err
	}
	ends, err := client.Ends(ctx, changelog, kafka.Committed)
	if err != nil {
		return nil, err
	}
	limits, err := client.Limits(ctx, changelog.Name)
	if err != nil {
		return nil, err
	}
	store, err := state.NewStore(disk)
	if err != nil {
		return nil, err
	}
	mark := store.Mark()
	_, scratch := disk.(*state.Scratch)
	if scratch {
		mark.Offsets = starts
	} else if flaw := checkMark(mark, changelog.ID(), starts, ends, limits.TombstoneLife); flaw != "" {
		return nil, errors.New("the checkpoint " + flaw)
	}
	if _, err := replay(ctx, client, changelog, store, mark, ends, func(_ []int64, waiting int) error {
		if scratch && waiting > mostLoad {
			return store.Checkpoint()
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return loadSnapshot(q, store, len(ends))
}

func (s *snapshot) status() *api.Query {
	if s.position == nil {
		return new(api.Query)
	}
	q := &api.Query{
		Records: api.Records(s.position.Counts), Watermark: pipeline.TimeOf(s.position.Watermark),
		StateSize: api.StateSize{Bytes: s.bytes, SpilledBytes: int64(s.pipe.Usage().Stored), Partials: s.pipe.Partials()},
	}
	for i, source := range s.query.Sources {
		timing, at := window.Timing{Lateness: source.Options.Lateness}, s.position.Inputs[i]
		if source.Options.Path != "" {
			continue
		} else if source.Role == sql.Latest {
			timing.Lateness = window.Off
		} else if timing.Lateness == sql.Default {
			timing.Lateness = defaultLateness
		}
		for p, offset := range at.Offsets {
			if offset == kafka.Unread {
				continue
			}
			own := pipeline.TimeOf(timing.Own(at.Greatest[p]))
			q.Partitions = addPartition(q.Partitions, api.Partition{Topic: source.Options.Topic, Partition: p, Offset: offset, End: offset, Watermark: own})
		}
	}
	return q
}

func (s *snapshot) inspect(options api.InspectOptions) (api.Inspection, error) {
	excerpt, err := s.pipe.Excerpt(probeOf(options))
	if err != nil {
		return api.Inspection{}, invalid{err}
	}
	in := inspection(excerpt, options, s.at)
	if in.Notes = append(s.notes, in.Notes...); s.position != nil {
		in.Watermark = pipeline.TimeOf(s.position.Watermark)
	}
	return in, nil
}

func probeOf(o api.InspectOptions) pipeline.Probe {
	return pipeline.Probe{Keys: o.Keys, Limit: cmp.Or(o.Limit, api.DefaultInspectRows), Stage: o.Stage, Panes: o.Panes}
}

func inspection(excerpt *pipeline.Excerpt, options api.InspectOptions, at time.Time) api.Inspection {
	in := excerpt.Inspection()
	if in.AsOf = clockTime(at); len(in.Rows) == 0 && len(in.Notes) == 0 && len(options.Keys) > 0 {
		in.Notes = append(in.Notes, "No open window or total has that key.")
	} else if len(in.Rows) == 0 && len(in.Notes) == 0 {
		in.Notes = append(in.Notes, "The query holds no open window or total.")
	}
	return in
}

func (b backend) Inspect(ctx context.Context, name string, options api.InspectOptions) (in api.Inspection, err error) {
	h, err := b.host(name)
	if err != nil {
		return in, err
	}
	if h.entry.Plan == nil || h.entry.Dropping {
		return in, api.Errorf(api.Conflict, "query %s cannot be inspected. %s", h.entry.Name, h.status().WaitingFor)
	}
	if h.diskless() || h.outage() != "" { // its session takes no visits, and has the state directory open
		return in, api.Errorf(api.Unavailable, "query %s can be inspected just now only if it is paused. %s", h.entry.Name, h.status().WaitingFor)
	}
	var excerpt *pipeline.Excerpt
	var watermark int64
	take := func(s *session) {
		s.publish()
		watermark = s.watermark.Value
		if unread := state.Catch(func() { excerpt, err = s.pipe.Excerpt(probeOf(options)) }); unread != nil {
			err = unread
		}
	}
	if await(ctx, h.settled) == nil && h.current() == api.Running && h.visit(ctx, take) {
		if err != nil {
			return in, api.Errorf(api.Invalid, "%v", err)
		}
		in = inspection(excerpt, options, time.Now())
		in.Live, in.Watermark = true, pipeline.TimeOf(watermark)
	} else if ctx.Err() != nil {
		return in, api.Errorf(api.Unavailable, "query %s did not get to the request in time. %s", h.entry.Name, h.status().WaitingFor)
	} else {
		if unread := h.snapshot(ctx, func(s *snapshot) { in, err = s.inspect(options) }); unread != nil {
			err = unread
		}
		if err != nil {
			return in, refusal(err)
		}
	}
	if status := h.status(); !in.Live || len(in.Rows) == 0 && len(options.Keys) == 0 {
		in.Notes = append(in.Notes, status.WaitingFor)
	}
	return in, nil
}
