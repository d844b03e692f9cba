package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

// submission is a script on its way into the catalog.
type submission struct {
	*amendment
	request api.Script
	script  *sql.Script
	// starting are the queries that are new, and changed those that are new or replaced.
	starting, changed []string
	resetting         []string
	// awaited is the postponed query whose statement this is, if no user has sent it.
	awaited *catalog.Query
	// adviser is nil until a topology has to be chosen.
	adviser *adviser
}

func (b backend) Submit(ctx context.Context, request api.Script) (api.Outcome, error) {
	var outcome api.Outcome
	plan := func(next *catalog.Catalog) (err error) {
		s := &submission{amendment: b.newAmendment(ctx, next), request: request}
		err = s.compileAndPlan()
		outcome = s.outcome
		return err
	}
	if err := b.propose(ctx, request.DryRun, plan); err != nil {
		return api.Outcome{}, refusal(err)
	}
	if outcome.DryRun = request.DryRun; !request.DryRun {
		b.awaitChanges(ctx, &outcome)
	}
	return outcome, nil
}

func (s *submission) compileAndPlan() (err error) {
	env := s.next.Env()
	if s.run.Set, env.Postpones = s.request.Set, s.mayPostpone; s.awaited != nil {
		env.Name = s.awaited.Name
	}
	if s.script, err = s.run.compile(s.ctx, s.request.SQL, env, false); err != nil {
		return adviseOnEmpty(err)
	}
	return s.plan()
}

func (s *submission) plan() error {
	script := s.script
	if statements, rest := sql.Split(s.request.SQL); len(statements) == 0 && rest == "" {
		return api.Errorf(api.Invalid, "the script has no statement")
	}
	var tasks []*task
	for _, q := range script.Queries {
		if q.Target == nil {
			return invalid{q.Place.Mistake("Put INSERT INTO name before it, or run it with weir shell.", "a SELECT only prints its rows, and so cannot be submitted")}
		}
		if q.NeedsEnd != nil {
			return invalid{q.NeedsEnd}
		}
		t := newTask(s.run, q)
		if err := t.openFiles(); err != nil {
			return err
		}
		if err := t.checkFolder(); err != nil {
			return err
		}
		tasks = append(tasks, t)
		if topic := q.Target.Options.Topic; s.run.internal(topic) {
			return invalid{q.Place.Mistake("", "topic %s is internal, and cannot be written", topic)}
		}
	}
	for _, step := range []func() error{s.planDrops, s.planDeclarations, s.planQueries, s.planPostponed, s.planResets, s.checkChains, s.checkWriters, s.checkDroppedStreams, s.checkDatabases, s.answer} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, t := range tasks {
		if name := t.query.Name; s.old.Queries[name] == nil || slices.Contains(s.resetting, name) {
			if err := t.checkHistories(); err != nil {
				return err
			}
		}
	}
	brief, stop := context.WithTimeout(s.ctx, registryPatience)
	defer stop()
	for _, t := range tasks {
		if !slices.Contains(s.changed, t.query.Name) {
			continue
		} else if err := t.checkWriters(brief); err != nil {
			return err
		}
	}
	s.next.Order(slices.Concat(s.starting, s.resetting))
	for _, w := range script.Warnings {
		if slices.Contains(s.changed, w.Query.Name) {
			s.warn("%s", w.Text)
		}
	}
	return nil
}

func (s *submission) query(name string) *sql.Query {
	if i := slices.IndexFunc(s.script.Queries, func(q *sql.Query) bool { return q.Name == name }); i >= 0 {
		return s.script.Queries[i]
	}
	return nil
}

func conflict(at sql.Place, fix, format string, args ...any) error {
	return located(api.Conflict, at.Mistake(fix, format, args...))
}

// planDrops takes a query that is dropped and then created again as one that is reset.
func (s *submission) planDrops() error {
	var dropped []string
	for _, d := range s.script.Drops {
		switch {
		case d.Kind != sql.QueryKind:
		case s.old.Queries[d.Name] == nil && !d.IfExists:
			return located(api.NotFound, d.Place.Mistake(s.nearQuery(d.Name), "there is no query %s", d.Name))
		case s.old.Queries[d.Name] == nil || slices.Contains(dropped, d.Name) || slices.Contains(s.resetting, d.Name):
		case s.query(d.Name) != nil || s.postponed(d.Name):
			s.resetting = append(s.resetting, d.Name)
		default:
			dropped = append(dropped, d.Name)
		}
	}
	// A reader that the script replaces is judged by what it will read.
	return s.drop(dropped, s.request.Force, "Drop those with it", func(reader, topic string) bool {
		q := s.query(reader)
		return q != nil && !slices.Contains(q.Meaning().Sources(), topic)
	})
}

func (s *submission) planDeclarations() error {
	for _, d := range s.script.Drops {
		if d.Kind != sql.QueryKind {
			delete(s.next.Objects, d.Name)
		}
	}
	for _, o := range s.script.Objects() {
		name, action := o.Name, "created"
		for other := range s.next.Objects {
			if _, exact := s.next.Objects[o.Name]; !exact && strings.EqualFold(other, o.Name) {
				name = other
			}
		}
		if old, known := s.old.Objects[name]; known && old == o {
			action = "unchanged"
		} else if known {
			action = "replaced"
			for _, user := range s.users(name) {
				if s.query(user) == nil {
					s.warn("query %s keeps the earlier declaration of %s until it is submitted again", user, name)
				}
			}
		}
		delete(s.next.Objects, name)
		s.next.Objects[o.Name] = o
		s.note(o.Kind, o.Name, action, "")
	}
	return nil
}

// users are the queries that refer to a declaration.
func (s *submission) users(name string) (users []string) {
	for _, q := range s.next.Live() {
		if slices.ContainsFunc(q.Uses, func(o sql.Object) bool { return o.Name == name }) {
			users = append(users, q.Name)
		}
	}
	return users
}

func (s *submission) checkDroppedStreams() error {
	for _, d := range s.script.Drops {
		if _, again := s.next.Objects[d.Name]; d.Kind == sql.QueryKind || again {
			continue
		}
		if users := s.users(d.Name); len(users) > 0 && !s.request.Force {
			return conflict(d.Place, "Drop those first, or give "+switchName("force")+", which leaves them running.", "%s %s is used by %s", d.Kind, d.Name, queryList(users))
		}
		s.note(d.Kind, d.Name, "dropped", "")
	}
	return nil
}

// checkName refuses a query that may not take the place of the one that has its name.
func (s *submission) checkName(d sql.Definition, at sql.Place, exclusive bool) error {
	old := s.old.Queries[d.Name]
	switch alike, _ := findQuery(d.Name, s.old.Queries); {
	case old == nil && alike != "" && !s.next.Queries[alike].Dropping:
		return conflict(at, "Spell it as "+alike+" to replace that query, or give it a name of its own: CREATE QUERY name AS INSERT INTO ...",
			"there is already a query %s, and names of queries must differ by more than case", alike)
	case old != nil && old.Dropping:
		return conflict(at, "Submit it again when weir list no longer shows it.", "query %s is still being dropped", d.Name)
	case old != nil && exclusive && !slices.Contains(s.resetting, d.Name) && !old.SameStatement(d.SQL) && !s.request.Reset:
		return conflict(at, "Write CREATE OR REPLACE QUERY to replace it. If its meaning has changed, give "+switchName("reset")+" too.", "query %s already exists, with different SQL", d.Name)
	}
	return nil
}

func (s *submission) planQueries() error {
	for _, q := range s.script.Queries {
		if err := s.checkName(q.Definition, q.Place, q.Exclusive); err != nil {
			return err
		}
		old, dropped := s.old.Queries[q.Name], slices.Contains(s.resetting, q.Name)
		if old != nil && old.Equal(q.Definition) && !dropped {
			s.note(sql.QueryKind, q.Name, "unchanged", map[bool]string{true: "it is paused"}[old.Paused])
		} else if err := s.planQuery(q, old, dropped); err != nil {
			return err
		}
	}
	return nil
}

func (s *submission) planQuery(q *sql.Query, old *catalog.Query, dropped bool) error {
	entry, action, detail := catalog.Entry{}, "created", ""
	if old != nil {
		entry, action, detail = old.Entry, "replaced", "its state is kept"
	}
	if entry.Waits != nil { // it has never run
		old, detail = nil, ""
	}
	entry.Definition, entry.Waits, entry.Reset = q.Definition, nil, false
	fresh := catalog.NewQuery(entry)
	if fresh.Broken != nil {
		return fmt.Errorf("query %s does not compile from what would be stored, which is a bug in weir: %w", q.Name, fresh.Broken)
	}
	s.next.Queries[q.Name], s.changed = fresh, append(s.changed, q.Name)
	stored, found, err := s.stored(q, old)
	if err != nil {
		return err
	}
	if differences := differences(q, stored); found && len(differences) > 0 && !dropped {
		if !s.request.Reset {
			fix := "Give " + switchName("reset") + " to drop its state and start again, which repeats rows. To add a second writer instead, name it: CREATE QUERY name AS INSERT INTO ..."
			return conflict(q.Place, fix, "query %s cannot keep its state, because its meaning has changed. %s", q.Name, strings.Join(differences, ". "))
		}
		s.resetting = append(s.resetting, q.Name)
	}
	if old == nil && found {
		detail = "it goes on from the state that weir run left"
	} else if old == nil {
		s.starting = append(s.starting, q.Name)
		err = s.warnIfWritten(q)
	} else if s.moves(q.Name) {
		err = s.warnIfWritten(q)
	}
	s.note(sql.QueryKind, q.Name, action, detail)
	if !found || slices.Contains(s.resetting, q.Name) {
		stored = chain.Definition{}
	}
	s.chooseTopology(q, stored)
	return err
}

// stored is what the query's state means, if it has any, or will have once its present entry has started.
func (s *submission) stored(q *sql.Query, old *catalog.Query) (definition chain.Definition, found bool, err error) {
	board, err := s.boardOf(q.Target.Options.Topic)
	if err != nil {
		return definition, false, err
	}
	if definition, found, err = s.run.storedDefinition(s.ctx, q.Name, board); old == nil || old.Plan == nil {
		return definition, found, err
	}
	if old.Topology.Shared() {
		definition.Topology = old.Topology
	}
	if definition.Meaning = old.Meaning; !found || old.Plan.Settings.Shards != 0 {
		definition.Shards = cmp.Or(old.Plan.Settings.Shards, sql.DefaultShards)
	}
	return definition, true, err
}

func (s *submission) warnIfWritten(q *sql.Query) error {
	name := q.Target.Options.Topic
	topic, err := s.run.client.Topic(s.ctx, name)
	if err != nil || !topic.Exists() || len(s.old.Writers(name)) > 0 {
		return kafka.Needing(kafka.Write, err)
	}
	starts, err := s.run.client.Starts(s.ctx, topic)
	if err != nil {
		return err
	}
	ends, err := s.run.client.Ends(s.ctx, topic, kafka.Committed)
	if err == nil && !slices.Equal(starts, ends) {
		s.warn("topic %s already holds records; they stay, and whatever reads it from the start gets them before those of query %s", name, q.Name)
	}
	return err
}

// planResets adds the script's own queries that are downstream of those being reset.
func (s *submission) planResets() error {
	all := s.next.Downstream(s.resetting, func(name string) bool { return s.query(name) != nil })
	s.resetting = slices.DeleteFunc(all, func(name string) bool { return slices.Contains(s.starting, name) })
	return s.reset(s.resetting, s.starting, "Put those in the script, so that they are reset with it, or drop them first.")
}

func (s *submission) answer() error {
	for _, a := range s.script.Answers {
		if a.Subject == sql.Queries {
			a.Subject, a.Columns = "", []string{"name", "state", "reads", "writes"}
			states := s.server.states(s.ctx, slices.Collect(maps.Keys(s.next.Queries)))
			for _, q := range s.next.Live() {
				state := cmp.Or(states[q.Name], api.Starting)
				a.Rows = append(a.Rows, []string{q.Name, string(state), strings.Join(q.Meaning.Sources(), ", "), q.Meaning.Written()})
			}
		}
		a, err := s.run.complete(s.ctx, a)
		if err != nil {
			return err
		}
		s.outcome.Answers = append(s.outcome.Answers, documentOf(a))
	}
	return nil
}
