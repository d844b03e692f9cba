package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/sql"
)

// settleWait is how long a request waits to see its changes take effect.
const settleWait = 15 * time.Second

// amendment is a change to the catalog that is being planned. It reads from the brokers, but writes nothing.
type amendment struct {
	ctx       context.Context
	server    *server
	run       *run
	old, next *catalog.Catalog
	boardOf   func(topic string) (*chain.Board, error)
	outcome   api.Outcome
}

func (s *server) newAmendment(ctx context.Context, next *catalog.Catalog) *amendment {
	r := s.newRun()
	return &amendment{ctx: ctx, server: s, run: r, old: next.Clone(), next: next, boardOf: r.boards(ctx)}
}

// newRun returns a run for one request. It borrows the server's client, and so is never disconnected.
func (s *server) newRun() *run {
	return &run{Config: s.shared.Config, client: s.shared.client, pool: s.shared.pool, registry: s.shared.registry, databases: s.shared.databases, impatient: true}
}

// note records what becomes of an object, replacing anything said of it before.
func (a *amendment) note(kind sql.Kind, name, action, detail string) {
	change, changes := api.Change{Kind: string(kind), Name: name, Action: action, Detail: detail}, a.outcome.Changes
	i := slices.IndexFunc(changes, func(c api.Change) bool { return c.Kind == change.Kind && c.Name == name })
	if i < 0 {
		a.outcome.Changes = append(changes, change)
		return
	}
	if changes[i].Action != "unchanged" && action == "reset" {
		change.Action = changes[i].Action
	}
	changes[i] = change
}

func (a *amendment) warn(format string, args ...any) {
	a.outcome.Warnings = append(a.outcome.Warnings, fmt.Sprintf(format, args...))
}

func (a *amendment) nearQuery(name string) string { return nearQuery(name, a.old.Queries) }

func nearQuery[V any](name string, queries map[string]V) string {
	if near := suggest.Nearest(name, slices.Sorted(maps.Keys(queries))); near != "" {
		return "Did you mean " + near + "?"
	}
	return "weir list shows those that there are."
}

// findQuery ignores case, unless that leaves a choice.
func findQuery[V any](name string, queries map[string]V) (string, error) {
	var alike []string
	for other := range queries {
		if other == name {
			return name, nil
		} else if strings.EqualFold(other, name) {
			alike = append(alike, other)
		}
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	return "", api.Errorf(api.NotFound, "there is no query %q. %s", name, nearQuery(name, queries))
}

func queryList(names []string) string {
	if len(names) == 1 {
		return "query " + names[0]
	}
	return "queries " + strings.Join(names, ", ")
}

// readers are those of a query's output: in the catalog, or run outside it.
func (a *amendment) readers(name string) (names []string, err error) {
	topic := a.next.Queries[name].Meaning.Target()
	if topic == "" { // it has no plan
		return nil, nil
	}
	for _, q := range a.next.Readers(topic) {
		names = append(names, q.Name)
	}
	board, err := a.boardOf(topic)
	if err != nil {
		return nil, err
	}
	for _, reader := range slices.Sorted(maps.Keys(board.Readers)) {
		if a.next.Queries[reader] == nil {
			names = append(names, reader+" (of weir run)")
		}
	}
	return names, nil
}

// reset voids the state of queries, unless their rows would then repeat in others. The fresh have read nothing yet.
func (a *amendment) reset(names, fresh []string, fix string) error {
	for _, name := range names {
		readers, err := a.readers(name)
		if err != nil {
			return err
		}
		if left := slices.DeleteFunc(readers, func(r string) bool { return slices.Contains(names, r) || slices.Contains(fresh, r) }); len(left) > 0 {
			return api.Errorf(api.Conflict, "query %s cannot be reset alone, because its rows would repeat in %s.\n%s", name, queryList(left), fix)
		}
		changelog, err := a.run.client.Topic(a.ctx, a.run.name(changelogKind, name))
		if err != nil {
			return err
		}
		a.next.Amend(name, func(e *catalog.Entry) {
			if changelog.Exists() {
				e.Void, e.WereEmpty = changelog.ID(), nil
			}
		})
		a.note(sql.QueryKind, name, "reset", "its state and positions are dropped")
		if target := a.next.Queries[name].Meaning.Target(); target != "" && !a.moves(name) {
			a.warn("the rows that query %s has written to %s stay there, and will repeat", name, a.next.Queries[name].Meaning.Written())
		}
	}
	return nil
}

// moves reports whether a query is about to write to another topic than it has.
func (a *amendment) moves(name string) bool {
	old := a.old.Queries[name]
	return old != nil && old.Plan != nil && old.Meaning.Target() != a.next.Queries[name].Meaning.Target()
}

// drop marks queries for removal. leaving says which readers of a topic will have stopped reading it.
func (a *amendment) drop(names []string, force bool, fix string, leaving func(reader, topic string) bool) error {
	for _, name := range names {
		readers, err := a.readers(name)
		if err != nil {
			return err
		}
		target := a.next.Queries[name].Meaning.Target()
		left := slices.DeleteFunc(readers, func(r string) bool { return slices.Contains(names, r) || leaving(r, target) })
		if len(left) > 0 && !force {
			return api.Errorf(api.Conflict, "the output of query %s is read by %s.\n%s, or %s to leave them running without it.", name, queryList(left), fix, switchName("force"))
		} else if len(left) > 0 {
			a.warn("%s will get no more rows from query %s", queryList(left), name)
		}
		letters := a.run.name(deadLetterKind, name)
		for _, q := range a.next.Readers(letters) {
			if slices.Contains(names, q.Name) || leaving(q.Name, letters) {
				continue
			} else if !force {
				return api.Errorf(api.Conflict, "the dead letters of query %s, which go with it, are read by query %s.\nDrop that too, or give %s to leave it without its input.", name, q.Name, switchName("force"))
			}
			a.warn("query %s loses its input, topic %s", q.Name, letters)
		}
	}
	for _, name := range names {
		a.next.Amend(name, func(e *catalog.Entry) { e.Dropping = true })
		m := a.next.Queries[name].Meaning
		a.note(sql.QueryKind, name, "dropped", map[bool]string{true: "its output stays in " + m.Destination()}[m.Target() != ""])
	}
	return nil
}

func (b backend) Control(ctx context.Context, control api.Control) (api.Outcome, error) {
	var outcome api.Outcome
	err := b.amend(ctx, func(next *catalog.Catalog) error {
		a := b.newAmendment(ctx, next)
		err := a.control(control)
		outcome = a.outcome
		return err
	})
	if err != nil {
		return api.Outcome{}, refusal(err)
	}
	b.awaitChanges(ctx, &outcome)
	return outcome, nil
}

func (a *amendment) control(c api.Control) error {
	var names []string
	for _, given := range c.Queries {
		name, err := findQuery(given, a.next.Queries)
		if err != nil {
			return err
		}
		if a.next.Queries[name].Dropping && c.Verb != api.Drop {
			return api.Errorf(api.Conflict, "query %s is being dropped", name)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if c.Downstream {
		names = a.next.Downstream(names, func(string) bool { return true })
	}
	switch c.Verb {
	case api.Drop:
		return a.drop(names, c.Force, "Name those too, or give "+switchName("downstream")+" to drop them with it", func(string, string) bool { return false })
	case api.Reset:
		err := a.reset(names, nil, "Name those too, or give "+switchName("downstream")+".")
		a.next.Order(names)
		return err
	}
	states := a.server.states(a.ctx, names)
	for _, name := range names {
		a.pauseOrResume(name, states[name], c)
	}
	return nil
}

func (a *amendment) pauseOrResume(name string, state api.State, c api.Control) {
	pause, accepted := c.Verb == api.Pause, ""
	if a.next.Queries[name].Paused { // its server may not have heard yet
		state = api.Paused
	} else if state == api.Paused {
		state = api.Starting
	}
	switch {
	case pause && state == api.Paused, !pause && (state == api.Running || state == api.Starting || state == api.Finished):
		a.note(sql.QueryKind, name, "unchanged", "it is "+string(state))
		return
	case pause:
		a.note(sql.QueryKind, name, "paused", "")
	default:
		if c.AcceptLoss {
			accepted = rand.Text()
		}
		a.note(sql.QueryKind, name, "resumed", "")
	}
	// Even an entry that is the same is written again, which gives a failed query a new start.
	a.next.Amend(name, func(e *catalog.Entry) { e.Paused, e.AcceptLoss = pause, accepted })
}

// awaitChanges waits for queries to start, stop or go, so that the next request finds them so, and passes on anything amiss.
func (s *server) awaitChanges(ctx context.Context, outcome *api.Outcome) {
	limited, cancel := context.WithTimeout(ctx, settleWait)
	defer cancel()
	var changed, related []string
	for _, c := range outcome.Changes {
		h := (*s.hosts.Load())[c.Name]
		if c.Kind == string(sql.QueryKind) && c.Action != "unchanged" && h != nil && s.awaitSettled(limited, h.entry) {
			changed, related = append(changed, c.Name), append(related, upstreamOf(s.catalog.latest.Load(), c.Name)...)
		}
	}
	c := s.canvass(ctx, related, "")
	for _, name := range changed {
		if c.hosts[name] == nil {
			continue
		} else if status := c.status(name); status.State != api.Running && status.State != api.Paused {
			outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("query %s is %s. %s", name, status.State, status.WaitingFor))
		}
	}
}
