package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/dburl"
)

// The history keeps this many statements, each of up to this many bytes.
const (
	maxHistory      = 1000
	maxHistoryEntry = 16 << 10
)

// history holds whole statements, one to a line. Shells that share the file each append to it.
type history struct {
	path    string
	warn    func(error)
	entries []string // oldest first
}

func openHistory(path string, warn func(error)) *history {
	h := &history{path: path, warn: warn}
	if path == "" {
		return h
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.giveUp(err)
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); recallable(line) {
			h.entries = append(h.entries, line)
		}
	}
	all := len(h.entries)
	if h.entries = h.entries[max(all-maxHistory, 0):]; all > 2*maxHistory {
		h.write(os.O_TRUNC, h.entries...)
	}
	return h
}

// recallable is false of what may hold a password.
func recallable(entry string) bool {
	return entry != "" && len(entry) <= maxHistoryEntry && !strings.ContainsFunc(entry, unicode.IsControl) && dburl.Redact(entry) == entry
}

// add leaves out a statement that would mean something else on one line. A nil history keeps nothing.
func (h *history) add(statement string) {
	if h == nil {
		return
	}
	if entry := oneLine(statement); recallable(entry) && (h.Len() == 0 || h.At(0) != entry) {
		h.entries = append(h.entries[max(len(h.entries)+1-maxHistory, 0):], entry)
		h.write(os.O_APPEND, entry)
	}
}

func (h *history) write(mode int, entries ...string) {
	if h.path == "" {
		return
	}
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700) // opening the file says what is wrong
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err == nil {
		_, err = file.WriteString(strings.Join(entries, "\n") + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		h.giveUp(err)
	}
}

func (h *history) giveUp(err error) {
	h.path = ""
	h.warn(err)
}

// Add ignores the lines that the editor offers, which may be parts of statements.
func (h *history) Add(string) {}

// Len and At give the editor the entries, newest first.
func (h *history) Len() int        { return len(h.entries) }
func (h *history) At(i int) string { return h.entries[len(h.entries)-1-i] }
