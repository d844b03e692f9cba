package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/state"
)

const (
	// statusPatience bounds the part of a status that needs the brokers, since it is most wanted when they are down.
	statusPatience = 2 * time.Second
	statusLetters  = 5
)

func clockTime(t time.Time) api.Time { return pipeline.TimeOf(t.UnixMilli()) }

func (s *Server) host(name string) (*hosted, error) {
	hosts := *s.hosts.Load()
	name, err := findQuery(name, hosts)
	return hosts[name], err
}

func (b backend) Queries() (all []api.Query) {
	hosts := *b.hosts.Load()
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		all = append(all, hosts[name].status())
	}
	return all
}

// status asks nothing of the query or the brokers.
func (h *hosted) status() (q api.Query) {
	if latest := h.latest.Load(); latest != nil {
		q = *latest
	}
	e := h.entry
	q.Name, q.State, q.SQL, q.Sources, q.Target = e.Name, h.current(), e.SQL, e.Meaning.Sources(), e.Meaning.Target()
	q.LastError, q.Restarts, q.DeadLetterTopic = h.lastError.Load(), h.restarts.Load(), h.server.shared.name(deadLetterKind, e.Name)
	q.StateSize.DiskBytes = h.diskBytes.Load()
	if h.task != nil {
		q.Restore = h.task.restoring.Load()
	}
	if e.Plan != nil {
		q.Columns = pipeline.Columns(e.Plan.Outputs)
	} else if e.Waits != nil {
		q.Sources, q.Target = []string{e.Waits.Topic}, e.Waits.Target
	}
	if q.State == api.Running {
		q.Rates, q.DelayMillis = h.history.rates(), h.task.delay.Load()
	} else {
		if !h.diskless() {
			q.StateSize.MemoryBytes, q.StateSize.MemoryLimit, q.StateSize.HitRate = 0, 0, nil
		}
		q.Partitions = slices.Clone(q.Partitions)
		for i := range q.Partitions {
			q.Partitions[i].State = "stopped"
		}
	}
	q.WaitingFor = sentence(h.waitingFor(&q))
	return q
}

func (h *hosted) diskless() bool { return h.task != nil && h.task.diskless.Load() }

func (h *hosted) waitingFor(q *api.Query) string {
	cause := ""
	if q.LastError != nil {
		cause = strings.Join(strings.Fields(strings.ReplaceAll(strings.ReplaceAll(q.LastError.Message, ":\n", ": "), "\n", ". ")), " ")
	}
	switch q.State {
	case api.Paused:
		return "it is paused, and waits for weir resume " + q.Name
	case api.Failed:
		return "it has failed, and waits to be resumed, reset or replaced: " + cause
	case api.Retrying:
		if q.Restore != nil || h.diskless() {
			break // it has more to say
		}
		return "it will try again after a fault: " + cause
	case api.Finished:
		return "it has finished, since a run reached the end of its input; only weir reset starts it again"
	case api.Dropping:
		const removing = "its internal topics and its state are being removed"
		if trouble := h.server.catalog.client.Trouble(); trouble != "" {
			return removing + ", which waits for the brokers: the server " + trouble
		} else if h.stuck.Load() {
			return removing + ", which will be tried again after a fault: " + cause
		}
		return removing
	}
	if h.entry.Waits != nil {
		return waitsForColumns(h.entry.Waits)
	}
	if client := h.task.client.Load(); client != nil && client.Trouble() != "" {
		return "it waits for the brokers: it " + client.Trouble()
	}
	if preparing := h.task.preparing.Load(); preparing != nil {
		return *preparing
	}
	return q.WaitingFor + cmp.Or(h.stoppedWriter(q.WaitingFor), h.silentWriter(q))
}

// silentWriter follows the chain up from a query that has had no record, to the first that has had some or has no writer.
func (h *hosted) silentWriter(q *api.Query) (said string) {
	c, hosts := h.server.catalog.latest.Load(), *h.server.hosts.Load()
	for range hosts { // there is no cycle, but the two may be of different moments
		if q.Records.Read > 0 || !strings.HasPrefix(q.WaitingFor, "it waits for the first record") {
			break
		}
		var upstream *hosted
		for _, topic := range h.entry.Meaning.Sources() {
			for _, w := range c.Writers(topic) {
				upstream = cmp.Or(upstream, hosts[w.Name])
			}
		}
		if upstream == nil {
			break
		} else if h, q = upstream, upstream.latest.Load(); q == nil || q.Records.Rows > 0 {
			break
		}
		said = fmt.Sprintf("; upstream, query %s has written no row: %s", h.entry.Name, q.WaitingFor)
	}
	return said
}

// stoppedWriter follows the chain up from a query that waits, to the one that is the cause.
func (h *hosted) stoppedWriter(said string) string {
	c, hosts := h.server.catalog.latest.Load(), *h.server.hosts.Load()
	if !strings.Contains(said, "waits") {
		return ""
	}
	seen := map[string]bool{}
	for topics := h.entry.Meaning.Sources(); len(topics) > 0; topics = topics[1:] {
		for _, w := range c.Writers(topics[0]) {
			if upstream := hosts[w.Name]; upstream != nil && upstream.current() != api.Running {
				return fmt.Sprintf("; upstream, query %s is %s", w.Name, upstream.current())
			} else if !seen[w.Name] {
				seen[w.Name], topics = true, append(topics, w.Meaning.Sources()...)
			}
		}
	}
	return ""
}

// visit runs do on the query's session, and reports false if it has none or does not get to it in time.
func (h *hosted) visit(ctx context.Context, do func(*session)) bool {
	if h.task == nil {
		return false
	}
	done := make(chan struct{})
	select {
	case h.task.visits <- func(s *session) {
		defer close(done)
		do(s)
	}:
		<-done
		return true
	case <-h.rested:
	case <-ctx.Done():
	}
	return false
}

func (b backend) Query(ctx context.Context, name string) (api.Query, error) {
	h, err := b.host(name)
	if err != nil {
		return api.Query{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	_ = await(ctx, h.settled) // one that is only just starting has more to say in a moment
	if h.current() == api.Running && h.task.client.Load().Trouble() == "" {
		h.visit(ctx, (*session).publish)
	} else if h.task == nil && h.entry.Waits == nil {
		_ = await(ctx, h.done) // it may be loading what it had committed
	}
	h.diskBytes.Store(state.DiskBytes(b.shared.stateDirOf(h.entry.Name)))
	if b.catalog.client.Trouble() != "" {
		return h.status(), nil
	}
	h.measureLag(ctx)
	q := h.status()
	if n := q.Records; n.Late+n.Malformed+n.Future+n.Error+n.FailedRows > 0 {
		q.DeadLetters, _ = b.DeadLetters(ctx, name, statusLetters) // the rest is worth having without them
	}
	return q, nil
}

// measureLag brings the status of a query that has stopped up to date with its input.
func (h *hosted) measureLag(ctx context.Context) {
	latest, client := h.latest.Load(), h.server.shared.client
	if latest == nil || !happened(h.rested) && !h.diskless() {
		return
	}
	q, ends := *latest, map[string][]int64{}
	q.Partitions, q.Lag = slices.Clone(q.Partitions), 0
	for i := range q.Partitions {
		p := &q.Partitions[i]
		if ends[p.Topic] == nil {
			topic, err := client.Topic(ctx, p.Topic)
			if err != nil || !topic.Exists() {
				return
			}
			if ends[p.Topic], err = client.Ends(ctx, topic, kafka.Uncommitted); err != nil {
				return
			}
		}
		if p.Partition < len(ends[p.Topic]) {
			p.End = ends[p.Topic][p.Partition]
		}
		p.Lag = max(p.End-p.Offset, 0)
		q.Lag += p.Lag
	}
	h.latest.CompareAndSwap(latest, &q)
}

func (b backend) DeadLetters(ctx context.Context, name string, limit int) (letters []json.RawMessage, err error) {
	h, err := b.host(name)
	if err != nil {
		return nil, err
	}
	topic, err := b.shared.client.Topic(ctx, b.shared.name(deadLetterKind, h.entry.Name))
	if err != nil || !topic.Exists() {
		return nil, refusal(err)
	}
	messages, _, err := b.shared.client.Latest(ctx, topic, limit)
	for _, m := range messages {
		if json.Valid(m.Value) {
			letters = append(letters, m.Value)
		}
	}
	return letters, refusal(err)
}
