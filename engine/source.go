package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// source is a query's input, found but not yet being read.
type source struct {
	task     *task
	client   *kafka.Client
	topic    kafka.Topic
	upstream *upstream // nil for a file
}

// findSource waits for the input topic to exist, or creates it if the stream says with how many partitions.
func (t *task) findSource(ctx context.Context, client *kafka.Client) (s *source, err error) {
	s = &source{task: t, client: client}
	if !t.readsTopic() {
		return s, nil
	}
	options := t.query.Source.Options
	for since := time.Now(); ; {
		if s.topic, err = client.Topic(ctx, options.Topic); err != nil {
			return nil, err
		}
		if !s.topic.Exists() && options.Partitions > 0 && t.durable() && !t.started {
			if s.topic, err = client.Ensure(ctx, options.Topic, options.Partitions, nil); err != nil {
				return nil, err
			}
		}
		if s.topic.Exists() {
			break
		}
		if err := t.sayTopicMissing(ctx, client); err != nil {
			return nil, err
		}
		if !t.poll(ctx, since) {
			return nil, ctx.Err()
		}
	}
	s.upstream, err = t.watchUpstream(ctx, client)
	return s, err
}

func (t *task) sayTopicMissing(ctx context.Context, client *kafka.Client) error {
	const format = "waiting for topic %s, which does not exist%s"
	if said := t.preparing.Load(); len(t.writers) > 0 || said != nil && strings.HasPrefix(*said, "it waits for topic") {
		return nil
	}
	names, err := client.TopicNames(ctx)
	topic, hint := t.query.Source.Options.Topic, ""
	if near := suggest.Nearest(topic, names); near != "" && near != topic {
		hint = "; did you mean " + near + "?"
	}
	t.noticeOnce(format, topic, hint)
	t.starting("it waits for topic %s, which does not exist%s", topic, hint)
	if t.host != nil {
		t.host.become(api.Starting)
	}
	return err
}

func (s *source) close() {
	if s.upstream != nil {
		s.upstream.close()
	}
}

func (s *source) partitions() int { return max(len(s.topic.Leaders), 1) }

// identity tells this input from another of the same name.
func (s *source) identity() string {
	switch file := s.task.file; {
	case file != nil && file.pipe == nil:
		return file.identity
	case !s.task.readsTopic():
		return "a pipe"
	}
	return s.topic.ID()
}

// start begins reading where a stored position says, or with none, where the stream's options do.
func (s *source) start(ctx context.Context, session *session, stored *position) (feed, error) {
	t := s.task
	if !t.readsTopic() {
		return s.startFile(ctx, stored)
	}
	var from []int64
	var err error
	if stored == nil {
		from, err = s.firstOffsets(ctx)
	} else {
		from, err = s.resumedOffsets(ctx, stored)
		s.upstream.expect(stored.Upstream)
	}
	if err != nil {
		return nil, err
	}
	ends, err := s.client.Ends(ctx, s.topic, kafka.Committed)
	if err != nil {
		return nil, err
	}
	if t.goals == nil {
		t.goals = ends
	}
	reader, err := s.client.Read(s.topic, from, kafka.Committed, t.wake)
	return &topicFeed{task: t, reader: reader, upstream: s.upstream, ended: session.inputEnded}, err
}

func (s *source) startFile(ctx context.Context, stored *position) (feed, error) {
	if stored == nil {
		return newLinkFeed(ctx, s.task, 0), nil
	}
	if stored.Input != s.identity() {
		return nil, invalidf("its stored state comes from different input than %s; give --reset to start again", s.task.file.path)
	}
	return newLinkFeed(ctx, s.task, stored.Offsets[0]), nil
}

func (s *source) firstOffsets(ctx context.Context) (from []int64, err error) {
	switch start := s.task.query.Source.Options.Start; {
	case start.Latest && len(s.task.writers) > 0: // they have begun already
		from = make([]int64, len(s.topic.Leaders))
		copy(from, s.task.writers[0].firstEnds)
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

// resumedOffsets checks that the log still holds everything after the stored position.
func (s *source) resumedOffsets(ctx context.Context, stored *position) ([]int64, error) {
	starts, err := s.client.Starts(ctx, s.topic)
	if err != nil {
		return nil, err
	}
	ends, err := s.client.Ends(ctx, s.topic, kafka.Uncommitted)
	if err != nil {
		return nil, err
	}
	if stored.Input != s.identity() {
		stored.Upstream = nil
		return starts, s.task.lose(fmt.Sprintf("topic %s has been recreated, and what the old one got after offsets %v is lost", s.topic.Name, stored.Offsets))
	}
	if len(stored.Offsets) > len(starts) {
		return nil, fmt.Errorf("%w: the brokers list too few partitions of topic %s", kafka.ErrInterrupted, s.topic.Name)
	}
	from := slices.Concat(stored.Offsets, make([]int64, len(starts)-len(stored.Offsets)))
	gaps := ""
	for p, offset := range from {
		if from[p] = min(max(offset, starts[p]), ends[p]); offset < starts[p] {
			gaps += fmt.Sprintf("\n  partition %d: offsets %d to %d were deleted before they were read", p, offset, starts[p]-1)
		} else if offset > ends[p] {
			gaps += fmt.Sprintf("\n  partition %d: it had been read to offset %d, but now ends at %d", p, offset, ends[p])
		}
	}
	if gaps != "" && !stored.Ended {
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
