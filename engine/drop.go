package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

// drop removes all that a stopped query keeps, and none of its input or output. If it is cut short it can be done again.
// meaning may be nil; it names streams that the query may have claimed without ever committing.
func (r *run) drop(ctx context.Context, client *kafka.Client, query string, meaning sql.Meaning) error {
	changelog, err := client.Topic(ctx, r.name(changelogKind, query))
	if err != nil {
		return err
	}
	// The fence aborts what a killed copy left open, which would hold the target's consumers back.
	if _, err := client.Fence(ctx, r.name(transactionKind, query)); err != nil {
		return err
	}
	if err := r.leaveFolder(ctx, client, query, changelog); err != nil {
		return err
	}
	stored, err := readDefinition(ctx, client, changelog)
	if err != nil {
		return err
	}
	producer, err := client.Producer(ctx)
	if err != nil {
		return err
	}
	for _, m := range []sql.Meaning{stored.Meaning, meaning} {
		if err := r.leave(ctx, client, producer, query, m, nil); err != nil {
			return err
		}
		for _, stream := range append(m.Sources(), m.Target()) {
			if err := r.removeUnusedProgress(ctx, client, stream); err != nil {
				return err
			}
		}
	}
	if err := client.DeleteGroup(ctx, r.name(groupKind, query)); err != nil {
		return err
	}
	for _, kind := range []string{deadLetterKind, shuffleKind, changelogKind} {
		if err := client.Delete(ctx, r.name(kind, query)); err != nil {
			return err
		}
	}
	for _, dir := range append(r.shardDirsOf(query), r.stateDirOf(query)) {
		err = cmp.Or(err, os.RemoveAll(dir))
	}
	return err
}

// shardDirsOf lists those that a shared query has here.
func (r *run) shardDirsOf(query string) (dirs []string) {
	entries, _ := os.ReadDir(filepath.Dir(r.stateDirOf(query)))
	for _, entry := range entries {
		if suffix, found := strings.CutPrefix(entry.Name(), query+"#"); found {
			dirs = append(dirs, r.stateDirOf(query)+"#"+suffix)
		}
	}
	return dirs
}

func (r *run) stateDirOf(query string) string { return filepath.Join(r.StateDir, r.Cluster, query) }

func (r *run) removeUnusedProgress(ctx context.Context, client *kafka.Client, stream string) error {
	if stream == "" || r.keepsProgress != nil && r.keepsProgress(stream) {
		return nil
	}
	progress, err := client.Topic(ctx, r.name(progressKind, stream))
	if err != nil || !progress.Exists() {
		return err
	}
	board, _, err := readBoard(ctx, client, progress, kafka.Uncommitted, 0)
	if errors.Is(err, kafka.ErrInterrupted) { // another drop has just deleted it
		return nil
	} else if err != nil || len(board.Queries()) > 0 {
		return err
	}
	return client.Delete(ctx, progress.Name)
}

// dropInScript does a run's DROP QUERY statements, having checked them all.
func (r *run) dropInScript(ctx context.Context, drops []sql.Drop) error {
	served, err := r.readCatalog(ctx)
	if err != nil {
		return err
	}
	var found []string
	for _, d := range drops {
		if served.Queries[d.Name] != nil {
			return invalid{d.Place.Mistake("Use weir drop.", "query %s was submitted to a server", d.Name)}
		}
		var stored chain.Definition
		var changelog kafka.Topic
		if sql.CheckTopic(d.Name) == nil {
			if changelog, err = r.client.Topic(ctx, r.name(changelogKind, d.Name)); err == nil {
				stored, err = readDefinition(ctx, r.client, changelog)
			}
		}
		switch {
		case err != nil:
			return err
		case !changelog.Exists() && d.IfExists:
			continue
		case !changelog.Exists():
			return invalid{d.Place.Mistake("", "there is no query %s in cluster %s", d.Name, r.Cluster)}
		}
		board, err := r.liveBoard(ctx, stored.Meaning.Target())
		if err != nil {
			return err
		}
		readers := slices.DeleteFunc(slices.Sorted(maps.Keys(board.Readers)), func(reader string) bool {
			return slices.ContainsFunc(drops, func(other sql.Drop) bool { return other.Name == reader })
		})
		if len(readers) > 0 {
			return invalid{d.Place.Mistake("Drop those too.", "the output of query %s is read by %s", d.Name, strings.Join(readers, ", "))}
		}
		found = append(found, d.Name)
	}
	for _, query := range found {
		if err := r.drop(ctx, r.client, query, nil); err != nil {
			return fmt.Errorf("dropping query %s: %w", query, err)
		}
		r.notice(query + ": dropped; its output stays")
	}
	return nil
}
