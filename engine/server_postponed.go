package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

// A query that reads a topic with no columns and no records is stored as its statement alone. Its
// host submits that statement again and again, until the records are there to plan it with.

// postponedPoll is the longest pause between two of those tries.
const postponedPoll = time.Second

// mayPostpone refuses to replace a query that has a plan with one that may turn out to have none.
func (s *submission) mayPostpone(name string) bool {
	old := s.old.Queries[name]
	return s.awaited != nil || old == nil || old.Waits != nil
}

func (s *submission) planPostponed() error {
	for _, p := range s.script.Postponed {
		if s.run.internal(p.Target) {
			return invalid{p.Place.Mistake("", "topic %s is internal, and cannot be written", p.Target)}
		}
		if err := s.run.checkFolder(p.Folder, p.Place); err != nil {
			return err
		}
		if err := s.checkName(p.Definition, p.Place, p.Exclusive); err != nil {
			return err
		}
		entry, action := catalog.Entry{}, "created"
		if old := s.old.Queries[p.Name]; old != nil && !slices.Contains(s.resetting, p.Name) && old.Equal(p.Definition) &&
			old.Waits.Topic == p.Topic && old.Waits.Writer == p.Writer && old.Waits.Target == p.Target {
			s.note(sql.QueryKind, p.Name, "unchanged", "it waits for records")
			continue
		} else if old != nil {
			entry, action = old.Entry, "replaced"
		}
		entry.Definition, entry.Waits = p.Definition, &p.Wait
		topic, err := s.run.client.Topic(s.ctx, p.Topic)
		if err != nil {
			return err
		}
		empty := p.Writer == "" || !topic.Exists()
		if entry.Reset = entry.Reset || s.request.Reset; empty && !slices.Contains(entry.WereEmpty, p.Topic) {
			entry.WereEmpty = append(slices.Clone(entry.WereEmpty), p.Topic)
		}
		s.next.Queries[p.Name] = catalog.NewQuery(entry)
		s.note(sql.QueryKind, p.Name, action, "")
	}
	return nil
}

func (s *submission) postponed(name string) bool {
	return slices.ContainsFunc(s.script.Postponed, func(p sql.Postponed) bool { return p.Name == name })
}

// awaitRecords returns once the query has been given another entry, or cannot be planned.
func (h *hosted) awaitRecords() error {
	s, e := h.server, h.entry
	for _, stream := range s.streams().streams {
		if o := stream.Options; o.Topic == e.Waits.Topic && o.Partitions > 0 {
			if _, err := s.shared.client.Ensure(h.life, o.Topic, o.Partitions, nil); err != nil {
				return err
			}
		}
	}
	h.log.Info(waitsForColumns(e.Waits))
	h.become(api.Starting)
	for pause := samplePoll; ; pause = min(pause+pause/20, postponedPoll) {
		var outcome api.Outcome
		err := s.propose(h.life, false, func(next *catalog.Catalog) error {
			if next.Queries[e.Name] != e {
				return nil
			}
			sub := &submission{amendment: s.newAmendment(h.life, next), request: api.Script{SQL: e.SQL, Set: maps.Clone(e.Set), Reset: e.Reset}, awaited: e}
			err := sub.compileAndPlan()
			outcome = sub.outcome
			return err
		})
		var refused *api.Error
		switch err = refusal(err); {
		case errors.As(err, &refused) && refused.Code != api.Unavailable:
			return invalidf("it waited for topic %s, and now cannot be planned: %s", e.Waits.Topic, refused.Message)
		case err != nil:
			return err
		}
		for _, warning := range outcome.Warnings {
			h.log.Warn(warning)
		}
		if !kafka.Sleep(h.life, pause) {
			return nil
		}
	}
}

func waitsForColumns(w *sql.Wait) string {
	if w.Writer != "" {
		return fmt.Sprintf("it waits for query %s, which writes %s and has no columns yet", w.Writer, w.Topic)
	}
	return "it waits for the first record of topic " + w.Topic + ", to infer its columns"
}
