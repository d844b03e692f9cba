package engine

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/connectrow"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/infer"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/sql"
)

const (
	// sampleRecords is how many of a topic's first records show its columns. Tombstones do not count.
	sampleRecords = 1000
	samplePoll    = 200 * time.Millisecond
	subjectPoll   = 5 * time.Second
)

// fromTopic waits until the topic has a record, if it may.
func (in *inference) fromTopic(ctx context.Context, s *sql.Stream) (infer.Result, error) {
	spec := s.ValueFormat()
	if spec.NeedsRegistry() && in.registry == nil {
		return infer.Result{}, in.failed(errNoRegistry(s, spec))
	}
	if err := in.failed(in.connect(ctx)); err != nil {
		return infer.Result{}, err
	}
	name, said := s.Options.Topic, ""
	patient := in.patient && s.Options.History == "" // which has records to go by
	var seen []int64
	var askedRegistry time.Time
	for {
		topic, err := in.client.Topic(ctx, name)
		if err == nil && !topic.Exists() && s.Options.Partitions > 0 && s.Declared && patient {
			topic, err = in.client.Ensure(ctx, name, s.Options.Partitions, nil)
		}
		if err != nil {
			return infer.Result{}, in.failed(kafka.Needing(kafka.Read, err))
		}
		state := "is empty"
		if !topic.Exists() {
			if state = "does not exist"; !s.Declared {
				return infer.Result{}, in.missingTopic(ctx, s)
			}
		} else {
			sample := &topicSample{Inferrer: infer.New(s.Options.Times.Format), spec: spec, unregistered: in.registry == nil}
			if seen, err = sample.take(ctx, in.client, topic, seen); err != nil {
				return infer.Result{}, in.failed(err)
			} else if sample.taken > 0 {
				return in.fromSample(ctx, s, sample)
			}
		}
		if time.Since(askedRegistry) >= subjectPoll {
			if columns, err := in.fromSubject(ctx, s, patient || in.postpones); len(columns) > 0 || err != nil {
				return infer.Result{Columns: columns}, err
			}
			askedRegistry = time.Now()
		}
		if !patient && !topic.Exists() {
			return infer.Result{}, in.missingTopic(ctx, s)
		} else if !patient {
			return infer.Result{}, &sql.NoRecords{Topic: name, Expected: true}
		}
		if said != state {
			in.wereEmpty = append(in.wereEmpty, name)
			in.notice(fmt.Sprintf("waiting for the first record of topic %s, which %s, to infer its columns", name, state))
		}
		if said = state; !kafka.Sleep(ctx, samplePoll) {
			return infer.Result{}, in.failed(ctx.Err())
		}
	}
}

// spell is sql.Env.Spell. A name stays as it is unless exactly one topic has it, in any case.
func (in *inference) spell(ctx context.Context, name string) string {
	_, isFile := in.inputName(&sql.Stream{Name: name}, nil)
	if isFile || len(in.Brokers) == 0 || sql.CheckTopic(name) != nil || in.fault != nil || in.failed(in.connect(ctx)) != nil {
		return name
	}
	// A denial may be of this spelling alone.
	if topic, err := in.client.Topic(ctx, name); !kafka.IsDenied(err) && in.failed(err) != nil || topic.Exists() {
		return name
	}
	names, _ := in.client.TopicNames(ctx) // failing that, the topic is reported as missing
	if names = slices.DeleteFunc(names, func(other string) bool { return !strings.EqualFold(other, name) }); len(names) == 1 {
		return names[0]
	}
	return name
}

func (in *inference) missingTopic(ctx context.Context, s *sql.Stream) error {
	const shown = 10
	names, err := in.client.TopicNames(ctx)
	if err != nil {
		return in.failed(err)
	}
	missing := &sql.NoRecords{Topic: s.Options.Topic, Missing: true, Expected: s.Declared}
	names = in.withoutInternal(names)
	if near := suggest.Nearest(missing.Topic, names); near != "" {
		missing.Hint = "; did you mean " + near + "?"
	} else if len(names) > 0 && len(names) <= shown {
		missing.Hint = "; the brokers have " + strings.Join(names, ", ")
	}
	return missing
}

// withoutInternal leaves the topics that are worth suggesting.
func (r *run) withoutInternal(names []string) []string {
	return slices.DeleteFunc(names, func(n string) bool { return strings.HasPrefix(n, "__") || strings.HasPrefix(n, r.Cluster+".") })
}

// topicSample takes an equal share from the start of each partition, and more from the others where
// one has too few. So it depends on what the partitions hold, and not on which answers first.
type topicSample struct {
	*infer.Inferrer
	taken int
	first []byte // the start of the first value

	spec format.Spec
	// unregistered means that there is no registry. frames are the starts of framed records.
	unregistered bool
	frames       [][]byte
	csv          bytes.Buffer
	envelopes    connectrow.Survey

	reader *kafka.Reader
	wake   chan struct{}
	ends   []int64
}

// take returns the ends that it read up to. It reads nothing if they are those of last time.
func (s *topicSample) take(ctx context.Context, client *kafka.Client, topic kafka.Topic, last []int64) (_ []int64, err error) {
	starts, err := client.Starts(ctx, topic)
	if err != nil {
		return nil, err
	}
	if s.ends, err = client.Ends(ctx, topic, kafka.Committed); err != nil || slices.Equal(s.ends, last) {
		return s.ends, err
	}
	var live []int
	for p := range starts {
		if starts[p] < s.ends[p] {
			live = append(live, p)
		}
	}
	if len(live) == 0 {
		return s.ends, nil
	}
	s.wake = make(chan struct{}, 1)
	if s.reader, err = client.Read(topic, starts, kafka.Committed, s.wake); err != nil {
		return nil, err
	}
	defer s.reader.Close()
	for len(live) > 0 && s.taken < sampleRecords {
		share := max((sampleRecords-s.taken)/len(live), 1)
		live = slices.DeleteFunc(live, func(p int) (ended bool) {
			if err == nil {
				ended, err = s.takeFrom(ctx, p, min(s.taken+share, sampleRecords))
			}
			return ended || err != nil
		})
	}
	return s.ends, err
}

// takeFrom reads a partition until the sample has so many records.
func (s *topicSample) takeFrom(ctx context.Context, p, until int) (ended bool, err error) {
	var slice record.Slice
	var list record.List
	for s.taken < until {
		parts, err := s.reader.Poll(nil)
		if err != nil || parts[p].Position >= s.ends[p] {
			return true, err
		}
		if !parts[p].Ready {
			if err := await(ctx, s.wake); err != nil {
				return true, err
			}
			continue
		}
		s.reader.Take(p, until-s.taken, until-s.taken, s.ends[p], &slice)
		list.Reset()
		if err := slice.Unpack(&list); err != nil {
			return true, err
		}
		for _, r := range list.Records {
			if r.Value == record.Null {
				continue
			}
			value := list.Bytes(r.Value)
			if s.taken++; s.taken == 1 {
				s.first = slices.Clone(value[:min(len(value), 60)])
			}
			s.add(value)
		}
	}
	return false, nil
}

func (s *topicSample) result(topic string) (infer.Result, error) {
	text := strings.ToValidUTF8(string(s.first), "")
	switch {
	case s.Records > 0:
		result, err := s.Result()
		if err != nil {
			err = fmt.Errorf("cannot infer the columns of topic %s: %w", topic, err)
		}
		return result, err
	case len(s.first)-len(text) >= utf8.UTFMax || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }):
		return infer.Result{}, fmt.Errorf("the records of topic %s are binary; for Avro or Protobuf with no registry's framing, declare the stream WITH (schema = 'FILE')", topic)
	}
	return infer.Result{}, fmt.Errorf("none of the first %d records of topic %s is a JSON object; the first starts with %q. For other text, declare the stream WITH (format = 'csv') or 'raw'", s.taken, topic, text)
}
