package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/registry"
)

const (
	// slowRegistry is how long a request takes before status says that the query waits for it.
	slowRegistry = time.Second
	// maxStrays is how many records of one id, which nothing has a schema for, can pass for chance. maxStrayIDs are counted.
	maxStrays   = 10
	maxStrayIDs = 10_000
)

// askRegistry is outlast for requests to the registry.
func (t *task) askRegistry(ctx context.Context, paused, ask func() error) error {
	return t.outlast(ctx, func() error {
		defer t.sayIfSlow()()
		err := ask()
		if down, is := errors.AsType[*registry.Unavailable](err); is {
			return &pipeline.Outage{Service: down.Registry, Cause: down.Cause}
		}
		return err
	}, paused)
}

// sayIfSlow has status name the registry if done is not called soon, and keeps such a wait from counting as idleness.
func (t *task) sayIfSlow() (done func()) {
	if t.run.registry == nil || t.outages.clause.Load() != nil {
		return func() {}
	}
	said := make(chan struct{})
	timer := time.AfterFunc(slowRegistry, func() {
		defer close(said)
		t.sayWaiting("for " + t.run.registry.String() + " to give a schema")
		t.noticeOnce("waiting for %s to give a schema", t.run.registry)
	})
	return func() {
		if !timer.Stop() {
			<-said
			t.outages.clause.Store(nil)
			t.outages.ended.Store(time.Now().UnixMilli())
		}
	}
}

// processResolving gives the pipeline its round, having fetched any schemas that it lacks. settle comes
// first, so that no transaction is open meanwhile. An id is absent for this round only: the registry may yet give it out.
func (s *session) processResolving(ctx context.Context, process, settle func() error) error {
	defer func() { s.pipe.Absent = nil }()
	for {
		err := process()
		unresolved, lacks := errors.AsType[*pipeline.Unresolved](err)
		if !lacks {
			return err
		}
		var absent []uint32
		for need := range unresolved.Records {
			absent = append(absent, need.ID)
		}
		if client, ids := s.run.registry, slices.Compact(slices.Sorted(slices.Values(absent))); client != nil {
			if err := settle(); err != nil {
				return err
			}
			if err := s.askRegistry(ctx, settle, func() (err error) {
				absent, err = client.Fetch(ctx, ids)
				return err
			}); err != nil {
				return err
			}
		}
		if s.pipe.Absent == nil {
			s.pipe.Absent = map[uint32]bool{}
		}
		for _, id := range absent {
			s.pipe.Absent[id] = true
		}
		if err := s.checkStrays(ctx, unresolved); err != nil {
			return errors.Join(settle(), err)
		}
	}
}

// checkStrays fails a query whose records look good, and lack schemas because there is no registry or it is another's.
// A few odd records among good ones are only malformed.
func (s *session) checkStrays(ctx context.Context, unresolved *pipeline.Unresolved) error {
	client := s.run.registry
	if client != nil && client.Proven() {
		return nil
	} else if s.reading.strays == nil || len(s.reading.strays) > maxStrayIDs {
		s.reading.strays = map[pipeline.Need]int{}
	}
	for _, need := range slices.SortedFunc(maps.Keys(unresolved.Records), func(a, b pipeline.Need) int { return int(a.ID) - int(b.ID) }) {
		if !s.pipe.Absent[need.ID] || !format.Likely(need.ID) {
			continue
		} else if s.reading.strays[need] += unresolved.Records[need]; unresolved.Understood && s.reading.strays[need] < maxStrays {
			continue
		}
		source := s.query.Sources[need.Source]
		spec := source.ValueFormat()
		if need.Key {
			spec = source.KeyFormat()
		}
		if client != nil {
			err := s.askRegistry(ctx, nil, func() error {
				_, _, err := client.Latest(ctx, spec.Subject)
				return err
			})
			if err != nil || client.Proven() {
				return err
			}
		}
		return errStray(client, source.Options.Topic, spec, need.ID)
	}
	return nil
}

func errStray(client *registry.Client, topic string, spec format.Spec, id uint32) error {
	const framed = "topic %s has records in a Schema Registry's framing, with schema %d"
	otherwise := ""
	if spec.Name == "" {
		otherwise = "\nIf they are only damaged JSON, declare the stream WITH (format = 'json') to make dead letters of them"
	}
	if client == nil {
		return invalidf(framed+"; give --schema-registry URL.%s", topic, id, otherwise)
	}
	return invalidf(framed+", but %s has neither that nor subject %s; check that --schema-registry names the right one.%s", topic, id, client, spec.Subject, otherwise)
}
