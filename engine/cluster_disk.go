package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/weir/weir/engine/internal/assignor"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

const (
	nodeIDLength = 10
	// keepUnused is how long the state of work that has gone stays on the disk, in case it comes back.
	keepUnused = 10 * time.Minute
	sweepEvery = time.Minute
	// No query's name has an @.
	nodeFileName = "@node"
	trashName    = "@trash"
)

func (r *run) nodeFile() string { return r.stateDirOf(nodeFileName) }

// identify gives the id that is kept in the state directory, and keeps other servers of the cluster out of that.
func (r *run) identify() (id string, unlock func(), err error) {
	if r.test.disk != nil {
		return filepath.Base(r.StateDir), func() {}, nil
	}
	path := r.nodeFile()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", nil, fmt.Errorf("--state-dir: %w", err)
	}
	lock := flock.New(path + ".lock")
	if locked, err := lock.TryLock(); err != nil {
		return "", nil, fmt.Errorf("--state-dir: %w", err)
	} else if !locked {
		return "", nil, invalidf("--state-dir: another server is using %s; give each its own", r.StateDir)
	}
	unlock = func() { _ = lock.Unlock() } // so does the end of the process
	text, err := os.ReadFile(path)
	if id = strings.TrimSpace(string(text)); errors.Is(err, fs.ErrNotExist) || err == nil && (len(id) != nodeIDLength || sql.CheckTopic(id) != nil) {
		id = strings.ToLower(rand.Text()[:nodeIDLength])
		err = os.WriteFile(path, []byte(id+"\n"), 0o600)
	}
	if err != nil {
		unlock()
		return "", nil, fmt.Errorf("--state-dir: %w", err)
	}
	return id, unlock, nil
}

// stateDirectory is that of a single query, or of one shard of a shared one.
type stateDirectory struct {
	path, query string
	shard       int
	shared      bool
}

func (r *run) stateDirectories() (dirs []stateDirectory) {
	entries, _ := os.ReadDir(r.stateDirOf("")) // what cannot be listed is neither used nor removed
	for _, e := range entries {
		query, number, shared := strings.Cut(e.Name(), "#")
		shard, err := strconv.Atoi(number)
		if path := r.stateDirOf(e.Name()); e.IsDir() && sql.CheckTopic(query) == nil && (!shared || err == nil) {
			dirs = append(dirs, stateDirectory{path, query, shard, shared})
		}
	}
	return dirs
}

// kept is what has state on the disk, however old.
func (r *run) kept() assignor.Set {
	kept := assignor.Set{}
	for _, d := range r.stateDirectories() {
		kept[d.query] = append(kept[d.query], d.shard)
	}
	for _, shards := range kept {
		slices.Sort(shards)
	}
	return kept
}

// diskBytes measures the directories of each query.
func (r *run) diskBytes(wanted func(query string) bool) map[string]int64 {
	sizes := map[string]int64{}
	for _, d := range r.stateDirectories() {
		if wanted(d.query) {
			sizes[d.query] += state.DiskBytes(d.path)
		}
	}
	return sizes
}

// removeDirectories is for a query that is being dropped.
func (h *hosted) removeDirectories() (err error) {
	for _, d := range h.server.shared.stateDirectories() {
		if d.query == h.entry.Name {
			err = errors.Join(err, os.RemoveAll(d.path))
		}
	}
	return err
}

func (s *server) sweepRegularly() {
	unused := map[string]time.Time{}
	for kafka.Sleep(s.life, sweepEvery) {
		unused = s.sweep(unused)
	}
}

// sweep removes the directories that have been unused for long enough, and returns since when the others have been.
func (s *server) sweep(before map[string]time.Time) map[string]time.Time {
	unused, trash := map[string]time.Time{}, s.shared.stateDirOf(trashName)
	_ = os.RemoveAll(trash) // left by a kill
	for _, d := range s.shared.stateDirectories() {
		if s.uses(d) {
			continue
		}
		if unused[d.path] = before[d.path]; unused[d.path].IsZero() {
			unused[d.path] = time.Now()
		}
		if time.Since(unused[d.path]) < keepUnused || !s.abandoned(d) {
			continue
		}
		var err error
		s.placing.Lock()
		if !s.uses(d) {
			err = os.Rename(d.path, trash)
		}
		s.placing.Unlock()
		if err = errors.Join(err, os.RemoveAll(trash)); err != nil {
			s.log.Warn("cannot remove state that this server no longer needs", "error", err.Error())
		}
	}
	return unused
}

func (s *server) uses(d stateDirectory) bool {
	h := (*s.hosts.Load())[d.query]
	if h == nil {
		return false
	} else if !s.cluster.roster.Load().covers(h.entry) {
		return true
	}
	wanted, held := h.tenure.assigned(), h.tenure.holding()
	return d.shared == h.entry.Topology.Shared() && slices.Contains(slices.Concat(wanted.own, wanted.warm, held.own, held.warm), d.shard)
}

// abandoned spares what is not weir's, and the state of a weir run that shares the state directory.
func (s *server) abandoned(d stateDirectory) bool {
	if !state.MayHold(d.path) {
		return false
	}
	if (*s.hosts.Load())[d.query] == nil {
		ctx, cancel := context.WithTimeout(s.life, statusPatience)
		defer cancel()
		if gone, err := s.shared.dropped(ctx, s.shared.client, []string{d.query}); err != nil || len(gone) == 0 {
			return false
		}
	}
	disk, err := state.OpenReader(d.path)
	if err == nil {
		_ = disk.Close() // nothing was written
	}
	return !errors.Is(err, state.ErrLocked)
}
