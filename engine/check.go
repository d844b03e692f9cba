package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/sql"
)

// checkBrokers compares the script with what earlier runs left, changing nothing. So a mistake
// is refused before it fences a copy that is running well.
func (r *run) checkBrokers(ctx context.Context) error {
	boardOf := r.boards(ctx)
	written := map[string]sql.Meaning{}
	for _, t := range r.tasks {
		if t.durable() {
			written[t.query.Name] = t.query.Meaning()
		}
	}
	var finished []string
	for _, t := range r.tasks {
		if !t.durable() {
			continue
		}
		board, err := boardOf(t.query.Target.Options.Topic)
		if err != nil {
			return err
		}
		if err := t.checkAgainst(ctx, board); err != nil {
			return fmt.Errorf("query %s: %w", t.query.Name, err)
		}
		if w := board.Writers[t.query.Name]; w != nil && w.Latest.Finished && !r.Reset {
			if owes, err := t.owesFiles(ctx); err != nil {
				return err
			} else if !owes {
				finished = append(finished, t.query.Name)
			}
		}
		if route, err := findCycle(t.query, written, boardOf); err != nil {
			return err
		} else if route != "" && slices.ContainsFunc(t.inlets, (*inlet).readsTopic) {
			return invalidf("query %s would feed its own input, in a cycle: %s", t.query.Name, route)
		}
	}
	if len(finished) > 0 && !slices.ContainsFunc(r.tasks, func(t *task) bool { return t.durable() && !slices.Contains(finished, t.query.Name) }) {
		return errFinished(finished)
	}
	return nil
}

func errFinished(queries []string) error {
	subject := "query " + queries[0] + " has"
	if len(queries) > 1 {
		subject = "queries " + strings.Join(queries, ", ") + " have"
	}
	return invalidf("%s finished: an earlier run reached the end of the input and closed every window.\n"+
		"Give --reset to start again, which repeats rows. To stop in a way that can be resumed, use --until caught-up instead of --until end", subject)
}

// storedDefinition is what a query last committed as, if it has. board is that of the topic it is about to write.
func (r *run) storedDefinition(ctx context.Context, query string, board *chain.Board) (definition chain.Definition, found bool, err error) {
	if definition, found = board.Definitions[query]; found && definition.Query != nil {
		return definition, true, nil
	}
	changelog, err := r.client.Topic(ctx, r.name(changelogKind, query))
	if err == nil {
		definition, err = readDefinition(ctx, r.client, changelog)
	}
	return definition, definition.Meaning != nil, err
}

func (t *task) checkAgainst(ctx context.Context, board *chain.Board) error {
	if !t.run.Reset {
		definition, found, err := t.run.storedDefinition(ctx, t.query.Name, board)
		if err != nil || !found {
			return err
		}
		return t.checkDefinition(definition)
	}
	if board.Writers[t.query.Name] == nil {
		return nil
	}
	left := slices.DeleteFunc(slices.Sorted(maps.Keys(board.Readers)), func(reader string) bool {
		return slices.ContainsFunc(t.run.tasks, func(other *task) bool { return other.durable() && other.query.Name == reader })
	})
	if len(left) > 0 {
		return invalidf("it cannot be reset alone, because its rows would repeat in what reads them: %s.\n"+
			"Run those in the same script to reset them too, or drop them with DROP QUERY", strings.Join(left, ", "))
	}
	return nil
}

// differences lists what keeps a query from using the state of an earlier definition.
func differences(q *sql.Query, stored chain.Definition) []string {
	lines := q.Meaning().Differences(stored.Meaning)
	if shards := q.Settings.Shards; shards != 0 && shards != stored.Shards {
		lines = append(lines, fmt.Sprintf("shards: was %d; is now %d", stored.Shards, shards))
	}
	if topology := q.Settings.Topology; topology != "" && stored.Topology.Shared() && topology != stored.Topology {
		lines = append(lines, fmt.Sprintf("topology: was %s; is now %s", stored.Topology, topology))
	}
	return lines
}

func (t *task) checkDefinition(stored chain.Definition) error {
	return cmp.Or(checkDefinition(t.query, stored), t.checkUnshared(stored))
}

func checkDefinition(q *sql.Query, stored chain.Definition) error {
	differences := differences(q, stored)
	if len(differences) == 0 {
		return nil
	}
	return invalidf("its stored state belongs to different SQL:\n  %s\nGive --reset to drop the state and start again, which repeats rows, or write to another stream",
		strings.Join(differences, "\n  "))
}

// boards returns a function that reads each live board once.
func (r *run) boards(ctx context.Context) func(topic string) (*chain.Board, error) {
	boards := map[string]*chain.Board{}
	return func(topic string) (board *chain.Board, err error) {
		if board = boards[topic]; board == nil {
			board, err = r.liveBoard(ctx, topic)
			boards[topic] = board
		}
		return board, err
	}
}

// findCycle walks upstream from a query, through those given and those of other runs, and gives the
// route by which its target feeds it, if there is one. A nil meaning hides a query that is going.
func findCycle(q *sql.Query, queries map[string]sql.Meaning, boardOf func(string) (*chain.Board, error)) (route string, err error) {
	target, seen := q.Target.Options.Topic, map[string]bool{}
	var walk func(path []string)
	walk = func(path []string) {
		topic := path[0]
		if topic == target && route == "" {
			route = strings.Join(path, " -> ") + " -> " + target
		}
		if seen[topic] || route != "" || err != nil {
			return
		}
		seen[topic] = true
		var board *chain.Board
		if board, err = boardOf(topic); err != nil {
			return
		}
		var sources []string
		for writer, definition := range board.Definitions {
			if _, given := queries[writer]; !given {
				sources = append(sources, definition.Meaning.Sources()...)
			}
		}
		for _, meaning := range queries {
			if meaning.Target() == topic {
				sources = append(sources, meaning.Sources()...)
			}
		}
		for _, source := range slices.Sorted(slices.Values(sources)) {
			walk(append([]string{source}, path...))
		}
	}
	for _, source := range q.Meaning().Sources() {
		walk([]string{source})
	}
	return route, err
}

// checkChanges refuses to aggregate a stream that another run writes changes to.
func (in *inlet) checkChanges(board *chain.Board) error {
	for writer, definition := range board.Definitions {
		if definition.Changes && in.Counted {
			return invalidf("stream %s holds the changes of query %s, from a running total or EMIT CHANGES, and cannot be aggregated.\n%s", in.Name, writer, sql.ChangesHint)
		}
	}
	return nil
}
