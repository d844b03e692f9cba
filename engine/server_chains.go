package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/sql"
)

func (s *submission) checkChains() error {
	meanings := map[string]sql.Meaning{}
	for name, q := range s.next.Queries {
		if meanings[name] = q.Meaning; q.Dropping {
			meanings[name] = nil
		}
	}
	for _, name := range s.changed {
		q := s.query(name)
		if route, err := findCycle(q, meanings, s.boardOf); err != nil {
			return err
		} else if route != "" {
			return invalid{q.Place.Mistake("Write the results to another stream.", "this query would feed its own input, in a cycle: %s", route)}
		}
	}
	for _, name := range s.changed {
		q := s.query(name)
		for _, reader := range s.next.Readers(q.Target.Options.Topic) {
			if q.Changes() && reader.Plan.Counts(q.Target.Options.Topic) {
				return invalid{q.Place.Mistake(sql.ChangesHint, "this query would write changes to %s, which query %s aggregates", q.Target.Name, reader.Name)}
			}
		}
		for _, source := range q.Meaning().Sources() {
			board, err := s.boardOf(source)
			if err != nil {
				return err
			}
			changes := slices.ContainsFunc(s.next.Writers(source), func(w *catalog.Query) bool { return w.Plan.Changes() })
			for writer := range maps.Keys(board.Definitions) {
				changes = changes || s.next.Queries[writer] == nil && board.Definitions[writer].Changes
			}
			if changes && q.Counts(source) {
				return invalid{q.Place.Mistake(sql.ChangesHint, "topic %s holds the changes of another query, and cannot be aggregated", source)}
			}
		}
	}
	return nil
}

// checkWriters treats a query that moves to another target as dropped from its old one.
func (s *submission) checkWriters() error {
	for _, name := range s.changed {
		if !s.moves(name) {
			s.warnOfLostColumns(name)
			continue
		}
		topic := s.old.Queries[name].Meaning.Target()
		var left []string
		for _, reader := range s.next.Readers(topic) {
			left = append(left, reader.Name)
		}
		switch {
		case len(left) == 0:
		case !s.request.Force:
			return conflict(s.query(name).Place, "Replace or drop those too, or give "+switchName("force")+" to leave them running without it.",
				"query %s would no longer write %s, which is read by %s", name, topic, queryList(left))
		default:
			s.warn("%s will get no more rows from query %s", queryList(left), name)
		}
	}
	return nil
}

// warnOfLostColumns is for readers that keep the old columns, to whom a missing field is just NULL.
func (s *submission) warnOfLostColumns(name string) {
	old, now := s.old.Queries[name], s.next.Queries[name]
	if old == nil || old.Plan == nil {
		return
	}
	var lost []string
	for _, was := range pipeline.Columns(old.Plan.Outputs) {
		if !slices.ContainsFunc(pipeline.Columns(now.Plan.Outputs), func(c api.Column) bool { return strings.EqualFold(c.Name, was.Name) }) {
			lost = append(lost, was.Name)
		}
	}
	for _, reader := range s.next.Readers(now.Meaning.Target()) {
		if len(lost) > 0 && !slices.Contains(s.changed, reader.Name) {
			s.warn("query %s no longer writes %s, which will be NULL in query %s if that uses it", name, strings.Join(lost, ", "), reader.Name)
		}
	}
}
