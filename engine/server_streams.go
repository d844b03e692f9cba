package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// postProducers is how many requests can be writing events at once.
const postProducers = 8

// streams are those of a catalog: declared, written by its queries, or read by them with inferred columns.
func streamsOf(c *catalog.Catalog) map[string]*sql.Stream {
	streams := map[string]*sql.Stream{}
	objects := c.Env().Known
	for _, q := range c.Live() {
		objects = append(objects, q.Uses...)
	}
	for _, o := range objects {
		if known := streams[o.Name]; o.Kind == sql.StreamKind && (known == nil || len(known.Columns) == 0) {
			if s, err := o.Stream(); err == nil {
				streams[o.Name] = s
			}
		}
	}
	return streams
}

type streamList struct {
	of      *catalog.Catalog
	streams map[string]*sql.Stream
}

// streams keeps the list until the catalog changes, since every post needs it.
func (s *server) streams() *streamList {
	c, list := s.catalog.latest.Load(), s.streamList.Load()
	if list == nil || list.of != c {
		list = &streamList{c, streamsOf(c)}
		s.streamList.Store(list)
	}
	return list
}

func (l *streamList) document(s *sql.Stream) api.Stream {
	_, declared := l.of.Objects[s.Name]
	d := api.Stream{Name: s.Name, Topic: s.Location(), Declared: declared, SQL: s.Object().SQL}
	for _, f := range s.Columns {
		d.Columns = append(d.Columns, api.Column{Name: f.Name, Type: f.Type.String()})
	}
	for _, q := range l.of.Writers(d.Topic) {
		d.Writers = append(d.Writers, q.Name)
	}
	for _, q := range l.of.Readers(d.Topic) {
		d.Readers = append(d.Readers, q.Name)
	}
	return d
}

func (l *streamList) find(name string) *sql.Stream {
	if s := l.streams[name]; s != nil {
		return s
	}
	for _, other := range slices.Sorted(maps.Keys(l.streams)) {
		if strings.EqualFold(other, name) {
			return l.streams[other]
		}
	}
	return nil
}

func (l *streamList) missing(name string) error {
	hint := "Declare it with CREATE STREAM."
	if near := suggest.Nearest(name, slices.Sorted(maps.Keys(l.streams))); near != "" {
		hint = "Did you mean " + near + "?"
	}
	return api.Errorf(api.NotFound, "there is no stream %q. %s", name, hint)
}

func (b backend) Streams() (all []api.Stream) {
	list := b.streams()
	for _, name := range slices.Sorted(maps.Keys(list.streams)) {
		all = append(all, list.document(list.streams[name]))
	}
	return all
}

func (b backend) Stream(_ context.Context, name string) (api.Stream, error) {
	list := b.streams()
	if s := list.find(name); s != nil {
		return list.document(s), nil
	}
	return api.Stream{}, list.missing(name)
}

func (b backend) Post(ctx context.Context, name, keyField string, events [][]byte) (api.Posted, error) {
	topic, stream, err := b.postTarget(ctx, name)
	if err != nil {
		return api.Posted{}, refusal(err)
	}
	poster, err := b.newPoster(ctx, stream, keyField)
	if err != nil {
		return api.Posted{}, err
	}
	limits, err := b.shared.client.Limits(ctx, topic.Name)
	if err != nil {
		return api.Posted{}, refusal(err)
	}
	batcher, now := kafka.NewBatcher(topic.Name, len(topic.Leaders), limits.MaxBatchBytes), time.Now().UnixMilli()
	for i, event := range events {
		// Order holds only within a partition, so events with no key all go to the first.
		key, event, err := poster.record(event)
		partition := 0
		switch most := limits.MaxBatchBytes - record.Overhead; {
		case err != nil:
			return api.Posted{}, api.Errorf(api.Invalid, "event %d: %v; none was written", i+1, err)
		case len(key)+len(event) > most:
			return api.Posted{}, api.Errorf(api.TooLarge, "event %d is longer than the %d bytes that topic %s takes; none was written", i+1, most, topic.Name)
		case key == nil && limits.Compacted:
			return api.Posted{}, api.Errorf(api.Invalid, "topic %s is compacted, so events need a key; name its field with ?key=", topic.Name)
		case key != nil:
			partition = record.Partition(key, len(topic.Leaders))
		}
		batcher.Add(partition, now, key, event, nil)
	}
	if err := b.send(ctx, batcher.Drain(nil)); err != nil {
		return api.Posted{}, api.Errorf(api.Unavailable, "Kafka has not confirmed the events, and may have some of them: %v", err)
	}
	b.wakeReaders(topic.Name)
	return api.Posted{Topic: topic.Name, Written: len(events)}, nil
}

// postTarget creates the topic of a stream that the catalog has. Any other must exist.
func (b backend) postTarget(ctx context.Context, name string) (topic kafka.Topic, stream *sql.Stream, err error) {
	list, options := b.streams(), sql.StreamOptions{Topic: name}
	if stream = list.find(name); stream != nil {
		options = stream.Options
	} else if sql.CheckTopic(name) != nil {
		return topic, nil, list.missing(name)
	}
	if options.Folder != "" {
		return topic, nil, api.Errorf(api.Invalid, "stream %s is folder %s, which only an INSERT INTO can write", name, options.Folder)
	}
	if b.shared.internal(options.Topic) {
		return topic, nil, api.Errorf(api.Forbidden, "topic %s is internal, and cannot be written", options.Topic)
	}
	if stream != nil {
		topic, err = b.shared.client.Ensure(ctx, options.Topic, cmp.Or(options.Partitions, -1), nil)
	} else if topic, err = b.shared.client.Topic(ctx, name); err == nil && !topic.Exists() {
		err = list.missing(name)
	}
	return topic, stream, kafka.Needing(kafka.Write, err)
}

func (s *server) send(ctx context.Context, batches []*kafka.Batch) (err error) {
	var producer *kafka.Producer
	select {
	case producer = <-s.producers:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() {
		if err != nil {
			producer = nil
		}
		s.producers <- producer
	}()
	if producer == nil {
		if producer, err = s.shared.client.Producer(ctx); err != nil {
			return err
		}
	}
	return producer.Send(ctx, batches)
}

// keyOf keys an event as a query would key a row: by one string or number as its text, and otherwise by a JSON object.
func keyOf(event []byte, fields []string) ([]byte, error) {
	if len(fields) == 0 {
		return nil, nil
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(event, &members); err != nil {
		return nil, err
	}
	object := []byte{'{'}
	for _, field := range fields {
		member, found := members[field]
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if !found && strings.EqualFold(name, field) {
				member, found = members[name], true
			}
		}
		if !found && len(fields) == 1 {
			return nil, fmt.Errorf("it has no field %q to be its key", field)
		} else if !found {
			member = []byte("null")
		}
		var text string
		if len(fields) == 1 && member[0] == '"' && json.Unmarshal(member, &text) == nil {
			return append([]byte{}, text...), nil
		} else if len(fields) == 1 && bytes.ContainsAny(member[:1], "-0123456789") {
			return member, nil
		}
		object = append(append(append(value.AppendQuoted(object, []byte(field)), ':'), member...), ',')
	}
	object[len(object)-1] = '}'
	return object, nil
}
