package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/sqltest"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// rehearsal runs a test file's steps. Its queries are real sessions that behave as they would on
// Kafka, but they take turns on one goroutine, and their topics and clock are make-believe.
type rehearsal struct {
	run    *run
	script *sqltest.Script
	clock  int64
	// sessions have a stream's writers before its readers.
	sessions []*session
	topics   []*mockTopic
	// fed gives each step of input its topic and records.
	fed     map[int]feeding
	records int

	outcome sqltest.Outcome
	results int
}

// now is the time by which records are judged.
func (r *run) now() time.Time {
	if r.rehearsal != nil {
		return time.UnixMilli(r.rehearsal.clock)
	}
	return time.Now()
}

// rehearse returns an error if the test cannot be run. One that the test may expect is in the outcome.
func rehearse(ctx context.Context, script *sqltest.Script) (*rehearsal, error) {
	r := &rehearsal{script: script, clock: script.Clock, fed: map[int]feeding{}}
	r.run = &run{rehearsal: r}
	compiled, err := r.compile(ctx)
	if mistake := (*sql.Error)(nil); errors.As(err, &mistake) {
		if script.ExpectsError() {
			r.outcome.Err, r.outcome.Refused = err, true
			return r, nil
		}
		path, line := script.Place(mistake.Line)
		if mistake.Line = line; path != script.Path {
			return nil, invalidf("%s: its SQL is refused\n%s:%w", script.Path, path, mistake)
		}
		return nil, invalidf("%s:%w", path, mistake)
	}
	if err == nil {
		err = r.wire(ctx, compiled)
	}
	if err != nil {
		return nil, invalid{err}
	}
	err = r.play(ctx)
	if stop := (*pipeline.Stop)(nil); errors.As(err, &stop) {
		r.outcome.Err = err
	} else if err != nil {
		return nil, script.Mistakef(script.Steps[max(r.outcome.Done-1, 0)].Line, "%w", err)
	}
	return r, nil
}

func (r *rehearsal) compile(ctx context.Context) (*sql.Script, error) {
	in := &rehearsedInference{rehearsal: r, ctx: ctx}
	env := sql.Env{Defaults: sql.NewDefaults(), Infer: in.columns, ReadFile: r.readSchemaFile, StandsIn: func(*sql.Stream) bool { return true }}
	if err := env.Defaults.SetAll(r.script.Set); err != nil {
		return nil, r.script.SetMistake(err)
	}
	compiled, err := env.Compile(r.script.SQL)
	if in.fault != nil {
		return nil, in.fault
	} else if err != nil {
		return nil, err
	} else if len(compiled.Queries) == 0 {
		return nil, fmt.Errorf("%s: %w", r.script.Path, errNoQuery)
	}
	for _, q := range compiled.Queries {
		if q.NeedsEnd != nil && !r.script.Ends() {
			return nil, q.NeedsEnd
		}
	}
	return compiled, nil
}

// start gives a query its session. With one shard, rows come in an order that no hash decides.
func (r *rehearsal) start(q *sql.Query, target *mockTopic) *session {
	config := pipeline.Config{Shards: 1, Format: render.JSON, Printed: q.Target == nil && !q.Changes()}
	if q.Target != nil {
		config = standInWriters(q).apply(config)
		config.Partitions, config.MaxRowBytes, config.NeedsKey = 1, kafka.DefaultMaxBatchBytes-record.Overhead, q.Target.Changes()
	}
	out := &mockOutput{rehearsal: r, query: q, target: target, promise: promise{watermark: window.Unknown}}
	target.writers = append(target.writers, out)
	s := newSession(newTask(r.run, q), q, config, out)
	s.trigger.Size = math.MaxInt // a step is one batch
	for i, in := range s.inlets {
		s.lanes = append(s.lanes, &lane{source: &source{inlet: in}, index: i, timing: in.timing(), feed: &mockFeed{rehearsal: r, inlet: in, topic: r.topic(in.Stream)}})
	}
	s.watermark.Timing = s.lanes[slices.IndexFunc(s.lanes, func(l *lane) bool { return !l.isTable() })].timing
	return s
}

func (r *rehearsal) play(ctx context.Context) error {
	if err := r.settle(ctx, false); err != nil {
		return err
	}
	for i, step := range r.script.Steps {
		r.outcome.Done = i + 1
		var err error
		switch step.Kind {
		case sqltest.Input:
			err = r.feed(ctx, r.fed[i])
		case sqltest.Watermark:
			r.raiseWatermarks(r.fed[i].topic, step.Time)
		case sqltest.Wait:
			err = r.wait(ctx, step.Time)
		case sqltest.End:
			for _, t := range r.topics {
				t.ended = true
			}
		}
		if err == nil {
			err = r.settle(ctx, true)
		}
		if err != nil {
			return err
		}
		for _, s := range r.sessions {
			if sentence := s.waitingFor(); sentence != "" {
				s.out.(*mockOutput).target.output.Waiting[i] = "Query " + s.query.Name + ": " + sentence
			}
		}
	}
	return nil
}

// feed has the records read in the order that they are written, whatever their partitions.
func (r *rehearsal) feed(ctx context.Context, f feeding) error {
	for i, next := range f.records {
		f.topic.add(next, r.clock)
		if i+1 < len(f.records) && f.records[i+1].Partition != next.Partition {
			if err := r.settle(ctx, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// raiseWatermarks acts on one topic, or with nil on all that the test feeds.
func (r *rehearsal) raiseWatermarks(only *mockTopic, to int64) {
	for _, s := range r.sessions {
		for _, l := range s.lanes {
			if t := l.feed.(*mockFeed).topic; t == only || only == nil && len(t.writers) == 0 {
				for p := range l.marks {
					l.marks[p].Greatest = max(l.marks[p].Greatest, to+l.timing.Lateness)
				}
			}
		}
	}
}

// wait moves the clock in ticks, since chained queries answer each other. Ticks lengthen while
// nothing comes out, so that a year takes no time, but never pass the moment that a window is due.
func (r *rehearsal) wait(ctx context.Context, until int64) error {
	const shortestTick, growth = 100, 16
	for calmSince, longest := r.clock, int64(math.MaxInt64); r.clock < until; {
		r.clock = min(until, r.clock+max(min((r.clock-calmSince)/growth, longest), shortestTick))
		results, before := r.results, make([]int64, len(r.sessions))
		for i, s := range r.sessions {
			before[i] = s.watermark.Value
		}
		if err := r.settle(ctx, true); err != nil {
			return err
		}
		if longest = math.MaxInt64; r.results > results {
			calmSince = r.clock
		}
		for i, s := range r.sessions {
			first, _ := s.pipe.Waiting()
			for _, due := range []int64{first, s.out.awaited()} {
				if at := s.watermark.Value; at > before[i] && due > at && due != window.Finished {
					longest = min(longest, due-at)
				}
			}
		}
	}
	return nil
}

// settle lets each query do all that it can, and then perhaps close its batch.
func (r *rehearsal) settle(ctx context.Context, commit bool) error {
	for _, s := range r.sessions {
		if s.finished {
			continue
		}
		err := s.catchUp(ctx, r.run.now())
		s.finished = err == nil && (s.inputEnded || s.pipe.Satisfied())
		if stop := (*pipeline.Stop)(nil); err == nil && (commit || s.finished) || errors.As(err, &stop) && stop.Piece >= 0 {
			err = errors.Join(err, s.commit())
		}
		if err != nil {
			return fmt.Errorf("query %s: %w", s.query.Name, err)
		}
	}
	return ctx.Err()
}

// catchUp is loop, with no trigger, for as long as there is input.
func (s *session) catchUp(ctx context.Context, now time.Time) error {
	for took := true; took && ctx.Err() == nil; {
		if err := s.poll(); err != nil {
			return err
		}
		s.advance(now)
		err := s.closeWindows(ctx, now)
		if err != nil {
			return err
		}
		if took, err = s.read(ctx, now); err != nil {
			s.advance(now)
			return errors.Join(s.closeWindows(ctx, now), err)
		}
	}
	return ctx.Err()
}
