package engine

import (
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
	boards := map[string]*chain.Board{}
	boardOf := func(topic string) (board *chain.Board, err error) {
		if board = boards[topic]; board == nil {
			board, err = r.liveBoard(ctx, topic)
			boards[topic] = board
		}
		return board, err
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
		if err := t.checkAgainst(board); err != nil {
			return fmt.Errorf("query %s: %w", t.query.Name, err)
		}
		if w := board.Writers[t.query.Name]; w != nil && w.Latest.Finished && !r.Reset {
			finished = append(finished, t.query.Name)
		}
		if err := t.checkCycle([]string{t.query.Source.Options.Topic}, map[string]bool{}, boardOf); err != nil {
			return err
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

func (t *task) checkAgainst(board *chain.Board) error {
	if definition, known := board.Definitions[t.query.Name]; known && !t.run.Reset {
		return t.checkDefinition(definition)
	}
	if board.Writers[t.query.Name] == nil || !t.run.Reset {
		return nil
	}
	left := slices.DeleteFunc(slices.Sorted(maps.Keys(board.Readers)), func(reader string) bool {
		return slices.ContainsFunc(t.run.tasks, func(other *task) bool { return other.durable() && other.query.Name == reader })
	})
	if len(left) > 0 {
		return invalidf("it cannot be reset alone, because its rows would repeat in what reads them: %s.\n"+
			"Run those in the same script to reset them too, or drop one by deleting its topic, such as %s",
			strings.Join(left, ", "), t.run.name(changelogKind, left[0]))
	}
	return nil
}

func (t *task) checkDefinition(stored chain.Definition) error {
	differences := t.query.Meaning().Differences(stored.Meaning)
	if shards := t.query.Settings.Shards; shards != 0 && shards != stored.Shards {
		differences = append(differences, fmt.Sprintf("shards: was %d; is now %d", stored.Shards, shards))
	}
	if len(differences) == 0 {
		return nil
	}
	return invalidf("its stored state belongs to different SQL:\n  %s\nGive --reset to drop the state and start again, which repeats rows, or write to another stream",
		strings.Join(differences, "\n  "))
}

// checkCycle walks upstream from path[0], through this script's queries and those of other runs.
func (t *task) checkCycle(path []string, seen map[string]bool, boardOf func(string) (*chain.Board, error)) error {
	topic, target := path[0], t.query.Target.Options.Topic
	if topic == target {
		return invalidf("query %s would feed its own input, in a cycle: %s -> %s", t.query.Name, strings.Join(path, " -> "), target)
	}
	if seen[topic] || t.file != nil {
		return nil
	}
	seen[topic] = true
	board, err := boardOf(topic)
	if err != nil {
		return err
	}
	sources := map[string]string{}
	for writer, definition := range board.Definitions {
		sources[writer] = definition.Meaning["source"]
	}
	for _, other := range t.run.tasks {
		if delete(sources, other.query.Name); other.durable() && other.query.Target.Options.Topic == topic {
			sources[other.query.Name] = other.query.Source.Options.Topic
		}
	}
	for _, source := range slices.Sorted(maps.Values(sources)) {
		if err := t.checkCycle(append([]string{source}, path...), seen, boardOf); err != nil {
			return err
		}
	}
	return nil
}

// checkChanges refuses to aggregate a stream that another run writes changes to.
func (t *task) checkChanges(board *chain.Board) error {
	for writer, definition := range board.Definitions {
		if definition.Changes && len(t.query.Aggregations) > 0 {
			return invalidf("stream %s holds the changes of query %s, from a running total or EMIT CHANGES, and cannot be aggregated.\n%s", t.query.Source.Name, writer, sql.ChangesHint)
		}
	}
	return nil
}
