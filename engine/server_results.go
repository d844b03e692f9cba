package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

// resultsPoll is how often a follower looks for a target that is missing, and at the state of its query.
const resultsPoll = time.Second

// Results reads the query's target, so a slow client holds back nothing but itself.
func (b backend) Results(ctx context.Context, name string, last int, emit func(api.Event) error) error {
	h, err := b.host(name)
	if err != nil {
		return err
	}
	if h.entry.Plan == nil || h.entry.Dropping {
		return api.Errorf(api.Conflict, "query %s has no results. %s", h.entry.Name, h.status().WaitingFor)
	}
	if folder := h.entry.Meaning.Folder(); folder != "" {
		return api.Errorf(api.Conflict, "query %s writes files to folder %s, which cannot be followed; read them with SELECT * FROM %s", h.entry.Name, folder, h.entry.Plan.Target.Name)
	}
	return b.streaming(ctx, emit, func(ctx context.Context, client *kafka.Client, out *events) error {
		var narrator sync.WaitGroup
		defer narrator.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		narrator.Go(func() { h.narrate(ctx, out) })
		return h.follow(ctx, client, last, out)
	})
}

func (h *hosted) follow(ctx context.Context, client *kafka.Client, last int, out *events) error {
	topic, err := client.Topic(ctx, h.entry.Meaning.Target())
	var latest []kafka.Message
	var from []int64
	if err == nil && topic.Exists() {
		latest, from, err = client.Latest(ctx, topic, last)
	}
	if err == nil {
		err = out.begin(pipeline.Columns(h.entry.Plan.Outputs))
	}
	for err == nil && !topic.Exists() {
		if !kafka.Sleep(ctx, resultsPoll) {
			return ctx.Err()
		}
		topic, err = client.Topic(ctx, topic.Name)
		from = make([]int64, len(topic.Leaders))
	}
	results := newResultReader(h.entry.Plan.Target, h.server.shared.registry, out)
	for i := 0; err == nil && i < len(latest); i++ {
		err = results.send(ctx, latest[i].Key, latest[i].Value)
	}
	if err != nil {
		return err
	}
	return client.Scan(ctx, topic, from, nil, kafka.Committed, func(_ int, list *record.List) error {
		for _, r := range list.Records {
			if err := results.send(ctx, list.Bytes(r.Key), list.Bytes(r.Value)); err != nil {
				return err
			}
		}
		return nil
	})
}

// narrate tells a follower what becomes of the query, and ends the stream once its columns no longer describe the query's rows.
func (h *hosted) narrate(ctx context.Context, out *events) {
	name, said, seen := h.entry.Name, api.Running, api.Running
	ticker := time.NewTicker(resultsPoll)
	defer ticker.Stop()
	for {
		// A query that starts, here or elsewhere, is news only if that takes a while.
		if q, found := h.server.statusOf(ctx, name, false); found && q.State != said && ctx.Err() == nil && (q.State != api.Starting || seen == api.Starting) {
			said, seen = q.State, q.State
			out.notice(fmt.Sprintf("query %s is %s. %s", name, q.State, q.WaitingFor))
		} else {
			seen = q.State
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			continue
		case <-h.life.Done():
		}
		old := h.entry
		switch h = (*h.server.hosts.Load())[name]; {
		case h == nil || h.entry.Dropping:
			out.end(api.Errorf(api.NotFound, "query %s has been dropped; its rows stay in topic %s", name, old.Meaning.Target()))
			return
		case h.server.life.Err() != nil:
			return
		case h.entry == old: // it has moved
		case h.entry.Plan == nil || h.entry.Meaning.Target() != old.Meaning.Target() ||
			!slices.Equal(pipeline.Columns(h.entry.Plan.Outputs), pipeline.Columns(old.Plan.Outputs)):
			out.end(api.Errorf(api.Conflict, "query %s has been replaced by one with other columns or another target; ask for its results again", name))
			return
		case h.entry.Void != old.Void:
			out.notice(fmt.Sprintf("query %s has been reset, so its rows will repeat", name))
		case !h.entry.Equal(old.Definition):
			out.notice(fmt.Sprintf("query %s has been replaced", name))
		}
	}
}
