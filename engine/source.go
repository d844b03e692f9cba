package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// source is one of a query's inputs, found but not yet being read.
type source struct {
	*inlet
	client   *kafka.Client
	topic    kafka.Topic
	upstream *upstream // nil for a file
	progress string    // its progress topic, once the query has registered there
	// rewound means that a table is read again from its start, since its topic now has other records at the same offsets.
	rewound bool
}

type sources []*source

// findSources gives those that it has found, to be closed, even with an error.
func (t *task) findSources(ctx context.Context, client *kafka.Client) (found sources, err error) {
	for _, in := range t.inlets {
		if err := t.awaitWriters(ctx, client, in.Options.Topic); err != nil {
			return found, err
		}
		s, err := in.find(ctx, client)
		if err != nil {
			return found, err
		}
		found = append(found, s)
	}
	return found, nil
}

// find waits for the topic to exist, or creates it if the stream says with how many partitions.
func (in *inlet) find(ctx context.Context, client *kafka.Client) (s *source, err error) {
	t := in.task
	if s = (&source{inlet: in, client: client}); !in.readsTopic() {
		return s, nil
	}
	options := in.Options
	for since := time.Now(); ; {
		if s.topic, err = client.Topic(ctx, options.Topic); err != nil {
			return nil, kafka.Needing(kafka.Read, err)
		}
		if !s.topic.Exists() && options.Partitions > 0 && t.durable() && !t.started {
			if s.topic, err = client.Ensure(ctx, options.Topic, options.Partitions, compactedIf(len(in.PrimaryKey) > 0 && in.Role != sql.Versions)); err != nil {
				return nil, err
			}
		}
		if s.topic.Exists() {
			break
		}
		if err := in.sayTopicMissing(ctx, client); err != nil {
			return nil, err
		}
		if !t.poll(ctx, since) {
			return nil, ctx.Err()
		}
	}
	s.upstream, err = in.watchUpstream(ctx, client)
	return s, err
}

func compactedIf(keyed bool) map[string]string {
	if keyed {
		return map[string]string{"cleanup.policy": "compact"}
	}
	return nil
}

func (in *inlet) sayTopicMissing(ctx context.Context, client *kafka.Client) error {
	t := in.task
	const format = "waiting for topic %s, which does not exist%s"
	if said := t.preparing.Load(); len(in.writers) > 0 || said != nil && strings.HasPrefix(*said, "it waits for topic "+in.Options.Topic+",") {
		return nil
	}
	names, err := client.TopicNames(ctx)
	topic, hint := in.Options.Topic, ""
	if near := suggest.Nearest(topic, t.run.withoutInternal(names)); near != "" && near != topic {
		hint = "; did you mean " + near + "?"
	}
	t.noticeOnce(fmt.Sprintf(format, topic, "%s"), hint)
	t.starting("it waits for topic %s, which does not exist%s", topic, hint)
	if t.host != nil {
		t.host.become(api.Starting)
	}
	return err
}

func (all sources) close() {
	for _, s := range all {
		if s.upstream != nil {
			s.upstream.close()
		}
	}
}

// partitions is how many the stream that the SQL names first has.
func (all sources) partitions(q *sql.Query) int {
	first := q.From
	for first.Op != sql.Scan {
		first = first.Inputs[0].From
	}
	return max(len(all[slices.Index(q.Sources, first.Source)].topic.Leaders), 1)
}

// identity tells this input from another of the same name.
func (s *source) identity() string {
	switch file := s.file; {
	case file != nil && file.pipe == nil:
		return file.identity
	case !s.readsTopic():
		return "a pipe"
	}
	return s.topic.ID()
}

// startLanes begins reading where a stored position says, or with none, where the streams' options do.
func (s *session) startLanes(ctx context.Context, sources sources, stored *position) (err error) {
	for i, source := range sources {
		l := &lane{source: source, index: i, timing: source.timing()}
		var at *inputPosition
		if s.lanes = append(s.lanes, l); stored != nil && stored.Inputs[i].History == nil {
			at, l.resumed = &stored.Inputs[i], stored.Counts.Read > 0 && (slices.Max(stored.Inputs[i].Offsets) > 0 || source.history != nil)
			for _, greatest := range at.Greatest {
				l.marks = append(l.marks, window.Partition{Greatest: greatest})
			}
		}
		if l.feed, err = source.start(ctx, at, s.inputEnded); err != nil {
			l.feed = nil
			return err
		}
		if source.rewound {
			s.pipe.ClearTable(i)
			l.marks = nil
		}
	}
	if err := s.startHistories(ctx, stored); err != nil {
		return err
	}
	s.watermark.Timing = s.lanes[slices.IndexFunc(s.lanes, func(l *lane) bool { return !l.isTable() })].timing
	return s.poll()
}

func (s *source) start(ctx context.Context, stored *inputPosition, ended bool) (feed, error) {
	if !s.readsTopic() {
		return s.startFile(ctx, stored)
	}
	var from []int64
	var err error
	if stored == nil {
		from, err = s.firstOffsets(ctx)
	} else {
		from, err = s.resumedOffsets(ctx, stored, ended)
		s.upstream.expect(stored.Upstream)
	}
	if err != nil {
		return nil, err
	}
	return s.readFrom(ctx, from, ended)
}

func (s *source) readFrom(ctx context.Context, from []int64, ended bool) (feed, error) {
	ends, err := s.client.Ends(ctx, s.topic, kafka.Committed)
	if err != nil {
		return nil, err
	}
	if s.ends == nil {
		s.ends = ends
	}
	reader, err := s.client.Read(s.topic, from, kafka.Committed, s.task.wake)
	return &topicFeed{inlet: s.inlet, reader: reader, upstream: s.upstream, ended: ended, loadedAt: ends}, err
}

func (s *source) startFile(ctx context.Context, stored *inputPosition) (feed, error) {
	position, other := int64(0), stored != nil && stored.Input != s.identity()
	if other && s.Options.Folder != "" && s.file != nil {
		if was := s.task.resumedFiles(s.file, stored.Input); was != nil {
			s.file, other = was, false
		}
	}
	if stored != nil && !other {
		position = stored.Offsets[0]
	}
	switch {
	case s.isTable() && s.file != nil && s.file.pipe == nil:
		return newTableFeed(ctx, s, position, other)
	case other && s.feeder != nil:
		return nil, invalidf("its stored state comes from a topic or a file, and not from rows sent to %s; set Reset to start again", s.Name)
	case other:
		return nil, invalidf("its stored state comes from different input than %s; give --reset to start again", s.file.path)
	}
	return newLinkFeed(ctx, s.inlet, position), nil
}

func (s *source) firstOffsets(ctx context.Context) (from []int64, err error) {
	switch start := s.Options.Start; {
	case s.isTable(), start.Latest && slices.Contains(s.task.run.wereEmpty, s.topic.Name):
		from, err = s.client.Starts(ctx, s.topic)
	case start.Latest && len(s.writers) > 0: // they have begun already
		from = make([]int64, len(s.topic.Leaders))
		copy(from, s.writers[0].firstEnds)
	case start.Latest:
		from, err = s.client.Ends(ctx, s.topic, kafka.Committed)
	case start.At != nil:
		from, err = s.client.OffsetsAt(ctx, s.topic, *start.At)
	case start.Ago != nil:
		at := time.Now().UnixMilli() - *start.Ago
		s.task.notice("starting from %s", value.FormatTime(at))
		from, err = s.client.OffsetsAt(ctx, s.topic, at)
	default:
		from, err = s.client.Starts(ctx, s.topic)
	}
	for writer, starts := range s.upstream.restarts() {
		s.task.notice("query %s has been reset, so reading starts at its new output", writer)
		for p := range min(len(from), len(starts)) {
			from[p] = max(from[p], starts[p])
		}
	}
	return from, err
}

func (s *source) bounds(ctx context.Context) (starts, ends []int64, err error) {
	if starts, err = s.client.Starts(ctx, s.topic); err == nil {
		ends, err = s.client.Ends(ctx, s.topic, kafka.Uncommitted)
	}
	return starts, ends, err
}

func (s *source) resumedOffsets(ctx context.Context, stored *inputPosition, ended bool) ([]int64, error) {
	starts, ends, err := s.bounds(ctx)
	if err != nil {
		return nil, err
	}
	return s.resumeWithin(stored, starts, ends, ended)
}

// resumeWithin checks that the log still holds everything after the stored position.
func (s *source) resumeWithin(stored *inputPosition, starts, ends []int64, ended bool) ([]int64, error) {
	if stored.Input != s.identity() {
		stored.Upstream, s.rewound = nil, s.isTable() && !ended
		return starts, s.task.lose(fmt.Sprintf("topic %s has been recreated, and what the old one got after offsets %v is lost", s.topic.Name, stored.Offsets))
	}
	if len(stored.Offsets) > len(starts) {
		return nil, fmt.Errorf("%w: the brokers list too few partitions of topic %s", kafka.ErrInterrupted, s.topic.Name)
	}
	from := slices.Concat(stored.Offsets, make([]int64, len(starts)-len(stored.Offsets)))
	gaps := ""
	for p, offset := range from {
		if offset == kafka.Unread {
			continue
		} else if from[p] = min(max(offset, starts[p]), ends[p]); offset < starts[p] {
			gaps += fmt.Sprintf("\n  partition %d: offsets %d to %d were deleted before they were read", p, offset, starts[p]-1)
		} else if offset > ends[p] {
			s.rewound = s.isTable() && !ended
			gaps += fmt.Sprintf("\n  partition %d: it had been read to offset %d, but now ends at %d", p, offset, ends[p])
		}
	}
	if s.rewound {
		from = starts
	}
	if gaps != "" && !ended {
		return from, s.task.lose("topic " + s.topic.Name + " has lost records:" + gaps)
	}
	return from, nil
}

// lostInput says what was deleted before the query read it.
type lostInput string

func (e lostInput) Error() string {
	return string(e) + "\nRun it with --accept-loss to go on without them, or with --reset to start again"
}

// lose stops the query unless the user has accepted the loss. That covers only what is lost at the start.
func (t *task) lose(what string) error {
	if !t.run.AcceptLoss || t.started {
		return lostInput(what)
	}
	t.notice("%s\nGoing on, as --accept-loss allows", what)
	return nil
}
