package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const (
	ledgerVersion = 1
	pendingName   = ".pending"
	lockName      = ".lock"
	doneSuffix    = ".done"
)

// Ledger is the commit point of a run that has no broker: a file in the staging directory, which is
// renamed into place. It also remembers which inputs have been written. One process at a time may use it.
type Ledger struct{ *Folder }

// Entry is batches that are committed together.
type Entry struct {
	Version int `json:"version"`
	// Input tells the files that the rows came from from any others. It is empty for a pipe.
	Input   string    `json:"input,omitempty"`
	Commits []*Commit `json:"commits"`
}

// LockPath names a file that is never swept, for the caller to lock.
func (l Ledger) LockPath() string { return l.own(lockName) }

func (l Ledger) done(input string) string {
	return l.own(fmt.Sprintf(".%016x%s", xxhash.Sum64String(input), doneSuffix))
}

// Has reports whether all the rows of an input have been published.
func (l Ledger) Has(input string) bool {
	found, _ := l.exists(l.done(input)) // a folder that cannot be looked into cannot be written either
	return found
}

// Record commits staged batches. The last entry must have been settled.
func (l Ledger) Record(e Entry) error {
	e.Version = ledgerVersion
	draft := l.own(pendingName + ".staged")
	err := l.write(draft, func(to File) error { return json.NewEncoder(to).Encode(e) })
	if err == nil {
		err = l.disk.Rename(draft, l.own(pendingName))
	}
	return goneIfMissing(err)
}

// Pending is the entry that has been recorded and not settled, or nil.
func (l Ledger) Pending() (e *Entry, err error) {
	text, err := l.disk.ReadFile(l.own(pendingName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(text, &e) != nil || e == nil || e.Version != ledgerVersion || slices.ContainsFunc(e.Commits, func(c *Commit) bool { return c == nil || c.check() != nil }) {
		return nil, fmt.Errorf("%w: %s is damaged, or is from a newer weir", ErrGone, l.own(pendingName))
	}
	return e, nil
}

// Publish makes the files of the pending entry visible. If some are Missing, it publishes the rest.
func (l Ledger) Publish(e *Entry) error {
	if err := l.disk.SyncDir(l.staging); err != nil { // no file appears before its entry is durable
		return goneIfMissing(err)
	}
	all := new(Missing)
	for _, c := range e.Commits {
		missing, err := l.renameAll(c)
		if err != nil {
			return err
		}
		all.Files, all.Rows = append(all.Files, missing.Files...), all.Rows+missing.Rows
	}
	if len(all.Files) > 0 {
		return all
	}
	return nil
}

// Settle records that nothing more is to be done about the pending entry.
func (l Ledger) Settle(e *Entry) (err error) {
	if e.Input == "" {
		err = l.disk.Remove(l.own(pendingName))
	} else {
		err = l.disk.Rename(l.own(pendingName), l.done(e.Input))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // or else this is a second try
		return err
	}
	return goneIfMissing(l.disk.SyncDir(l.staging))
}

// Tidy removes what has been staged, unless an entry is pending.
func (l Ledger) Tidy() {
	names, _ := l.Leftovers() // those that stay are harmless
	if !slices.Contains(names, pendingName) {
		l.Sweep(slices.DeleteFunc(names, func(name string) bool { return name == lockName || strings.HasSuffix(name, doneSuffix) }))
	}
}
