package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

// inspectStored reads the last checkpoint of a query that is not running, whether it stopped or was killed.
// It returns the JSON that GET /v1/queries/{name}/windows gives for one that is, and needs no broker.
func inspectStored(query string, config entry.InspectConfig) ([]byte, error) {
	r := &run{Config: Config{StateDir: config.StateDir, Cluster: config.Cluster}}
	in, err := r.inspectCheckpoint(query, api.InspectOptions{Keys: config.Keys, Limit: config.Limit, Stage: config.Stage, Panes: config.Panes})
	if err != nil {
		return nil, err
	}
	return json.Marshal(in)
}

func (r *run) inspectCheckpoint(query string, options api.InspectOptions) (in api.Inspection, _ error) {
	customs, err := r.customs()
	if err = cmp.Or(err, r.checkConfig(), checkInspectOptions(options)); err != nil {
		return in, err
	}
	if sql.CheckTopic(query) != nil {
		return in, r.noCheckpoint(query)
	}
	dir := r.stateDirOf(query)
	dirs := []string{dir}
	if shards := r.shardDirsOf(query); len(shards) > 0 && !state.MayHold(dir) {
		dirs, dir = shards, dir+"#*"
	}
	disk, err := state.OpenReaders(dirs)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return in, r.noCheckpoint(query)
	case errors.Is(err, state.ErrLocked):
		return in, fmt.Errorf("query %s is running, and has %s open; inspect it through its server, with --server instead of --state-dir", query, dir)
	case err != nil:
		return in, fmt.Errorf("cannot open the state directory %s: %w", dir, err)
	}
	defer func() { _ = disk.Close() }() // nothing was written
	unreadable := func(err error) error {
		if errors.Is(err, state.ErrDamaged) && !errors.Is(err, errTorn) {
			err = fmt.Errorf("%w\nweir state verify says more. Starting the query rebuilds its state from the changelog", err)
		}
		return fmt.Errorf("state directory %s: %w", dir, err)
	}
	if err := disk.Damage(); err != nil {
		return in, unreadable(err)
	}
	s, err := loadCheckpoint(disk, customs)
	if err != nil {
		return in, unreadable(err)
	}
	if s.position != nil && s.position.Shard != nil && len(dirs) < s.pipe.Shards {
		s.notes = append(s.notes, fmt.Sprintf("The directory has %d of the query's %d shards. The other groups are on other servers.", len(dirs), s.pipe.Shards))
	}
	if unread := state.Catch(func() { in, err = s.inspect(options) }); unread != nil {
		return in, unreadable(unread)
	} else if err != nil {
		return in, err
	}
	return in, nil
}

var (
	errNoCheckpoint = errors.New("it has no whole checkpoint yet; the query's state is in its changelog, so start it and inspect it live")
	errTorn         = errors.New("the query was killed while it wrote a checkpoint, and starting it mends that")
)

func loadCheckpoint(disk state.Disk, customs sql.Customs) (*snapshot, error) {
	store, err := state.NewStore(disk)
	if err = cmp.Or(err, store.Damage()); err != nil {
		return nil, err
	}
	mark := store.Mark()
	definition, _, err := newJournals(len(mark.Offsets)).loadOwn(store)
	switch {
	case mark.Changelog == "" || err == nil && (definition == nil || definition.Query == nil):
		return nil, errNoCheckpoint
	case err != nil && mark.Torn:
		return nil, fmt.Errorf("%w: %w", errTorn, err)
	case err != nil:
		return nil, err
	}
	q, err := definition.Query.CompileWith(customs)
	if err != nil {
		return nil, fmt.Errorf("its stored SQL does not compile: %w", err)
	}
	s, err := loadSnapshot(q, store, len(mark.Offsets))
	if mark.Torn && (err == nil || errors.Is(err, errMiscount)) {
		s.notes, err = []string{"The query was killed while it wrote a checkpoint, so some values may be newer than others, or missing. Starting it mends that."}, nil
	} else if mark.Torn {
		err = fmt.Errorf("%w: %w", errTorn, err)
	}
	return s, err
}

// noCheckpoint says what the state directory has instead.
func (r *run) noCheckpoint(query string) error {
	var names []string
	for _, dir := range queryDirs(r.StateDir) {
		name, _, _ := strings.Cut(filepath.Base(dir), "#")
		cluster := filepath.Base(filepath.Dir(dir))
		if name == query || query == "" {
			return invalidf("%s has query %s in another cluster; give --cluster %s", r.StateDir, name, cluster)
		}
		names = append(names, name)
	}
	if _, err := os.ReadDir(r.StateDir); err != nil {
		return invalidf("--state-dir: %w", err)
	} else if state.MayHold(r.StateDir) {
		return invalidf("--state-dir: %s is the directory of one query; give the one two levels up", r.StateDir)
	} else if query == "" {
		return invalidf("%s has no state of any query", r.StateDir)
	} else if near := suggest.Nearest(query, names); near != "" {
		return invalidf("%s has no state of query %q; did you mean %s?", r.StateDir, query, near)
	}
	return invalidf("%s has no state of query %q", r.StateDir, query)
}
