package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
)

const (
	// statusPatience bounds the part of a status that needs the brokers, since it is most wanted when they are down.
	statusPatience = 2 * time.Second
	statusLetters  = 5

	waitsForBrokers = "it waits for the brokers"
)

func clockTime(t time.Time) api.Time { return pipeline.TimeOf(t.UnixMilli()) }

func (s *server) host(name string) (*hosted, error) {
	hosts := *s.hosts.Load()
	name, err := findQuery(name, hosts)
	return hosts[name], err
}

func (b backend) Queries() (all []api.Query) {
	hosts := *b.hosts.Load()
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		if hosts[name].computes() {
			all = append(all, hosts[name].status())
		}
	}
	return all
}

// status is as far as this server knows.
func (h *hosted) status() api.Query {
	hosts := *h.server.hosts.Load()
	return explained(h.ownStatus(), h.server.catalog.latest.Load(), func(name string) *api.Query {
		if other := hosts[name]; other != nil && other.computes() {
			return new(other.ownStatus())
		}
		return nil
	})
}

// withEntry adds what the catalog says.
func (h *hosted) withEntry(q api.Query) api.Query {
	e := h.entry
	q.Name, q.SQL, q.Sources, q.Target, q.Topology = e.Name, e.SQL, e.Meaning.Sources(), e.Meaning.Written(), topologyOf(e)
	if q.DeadLetterTopic = h.server.shared.name(deadLetterKind, e.Name); e.Plan != nil {
		q.Columns, q.Sources = pipeline.Columns(e.Plan.Outputs), e.Plan.Locations()
	} else if e.Waits != nil {
		q.Sources, q.Target = []string{e.Waits.Topic}, e.Waits.Written()
	}
	return q
}

// ownStatus asks nothing of the query or the brokers. Its WaitingFor is a clause, and says nothing of other queries.
func (h *hosted) ownStatus() api.Query {
	q := h.withEntry(*cmp.Or(h.latest.Load(), new(api.Query)))
	q.State, q.LastError, q.Restarts, q.StateSize.DiskBytes = h.current(), h.lastError.Load(), h.restarts.Load(), h.diskBytes.Load()
	if h.task != nil {
		q.Restore = h.task.restoring.Load()
	}
	if q.State == api.Running {
		q.Rates, q.DelayMillis = h.recent.rates(), h.task.delay.Load()
	} else {
		if !h.diskless() {
			q.StateSize.MemoryBytes, q.StateSize.MemoryLimit, q.StateSize.HitRate = 0, 0, nil
		}
		q.Partitions = slices.Clone(q.Partitions)
		for i := range q.Partitions {
			q.Partitions[i].State = "stopped"
		}
	}
	q.WaitingFor = h.waitingFor(&q)
	return q
}

func (h *hosted) diskless() bool { return h.task != nil && h.task.diskless.Load() }

// outage is empty unless the query waits for a service. Its session then takes no visits.
func (h *hosted) outage() string {
	if h.task != nil {
		if clause := h.task.outages.clause.Load(); clause != nil {
			return "it waits " + *clause
		}
	}
	return ""
}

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
	if h.task == nil {
		return "it is not this server's to run"
	}
	if client := h.task.client.Load(); client != nil && client.Trouble() != "" {
		return waitsForBrokers + ": it " + client.Trouble()
	}
	if outage := h.outage(); outage != "" {
		return outage
	}
	if preparing := h.task.preparing.Load(); preparing != nil {
		return *preparing
	}
	return cmp.Or(q.WaitingFor, "it is starting")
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

// refresh brings the host's status up to date.
func (h *hosted) refresh(ctx context.Context) {
	if h.role == sharer && !h.computes() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	_ = await(ctx, h.settled) // one that is only just starting has more to say in a moment
	if client := h.client(); h.current() == api.Running && client != nil && client.Trouble() == "" && h.outage() == "" {
		h.visit(ctx, (*session).publish)
	} else if h.role == owner && h.task == nil && h.entry.Waits == nil {
		_ = await(ctx, h.done) // it may be loading what it had committed
	}
	name := h.entry.Name
	if h.diskBytes.Store(h.server.shared.diskBytes(func(query string) bool { return query == name })[name]); h.server.catalog.client.Trouble() == "" {
		h.measureLag(ctx)
	}
}

// client is that of the query's latest session, if it has had one.
func (h *hosted) client() *kafka.Client {
	if h.task == nil {
		return nil
	}
	return h.task.client.Load()
}

// measureLag brings the status of a query that has stopped up to date with its input.
func (h *hosted) measureLag(ctx context.Context) {
	latest, client := h.latest.Load(), h.server.shared.client
	if latest == nil || !happened(h.rested) && !h.diskless() && h.outage() == "" {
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
