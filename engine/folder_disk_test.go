package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/weir/weir/engine/internal/archive"
)

// volume is a real directory that can lose power. It outlives the processes that use it.
type volume struct {
	t      *testing.T
	folder string

	mu sync.Mutex
	// unsynced are the changes to directories that a loss of power can undo, oldest first.
	unsynced       []dirChange
	dirty          map[string]bool // files
	open, mostOpen int
}

type dirChange struct {
	dir  string
	undo func()
}

func newVolume(t *testing.T) *volume {
	return &volume{t: t, folder: filepath.ToSlash(filepath.Join(t.TempDir(), "kept", "out")), dirty: map[string]bool{}}
}

// losePower halves the files that were not synced, and undoes all but the first so many changes that were not.
func (v *volume) losePower(kept int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for name := range v.dirty {
		if info, err := os.Stat(name); err == nil {
			_ = os.Truncate(name, info.Size()/2)
		}
	}
	for _, change := range slices.Backward(v.unsynced[min(kept, len(v.unsynced)):]) {
		change.undo()
	}
	v.unsynced, v.dirty = nil, map[string]bool{}
}

// mount is one process's use of a volume. before may fail an operation, hold it up, or kill the process.
type mount struct {
	*volume
	before func(operation string) error
}

func (m mount) do(operation string, work func() error) error {
	if err := m.before(operation); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return work()
}

func (m mount) changed(name string, undo func()) {
	m.unsynced = append(m.unsynced, dirChange{filepath.Dir(name), undo})
}

func (m mount) Create(name string) (file archive.File, err error) {
	err = m.do("create", func() error {
		_, absent := os.Stat(name)
		if file, err = archive.Host().Create(name); err != nil {
			return err
		} else if absent != nil {
			m.changed(name, func() { _ = os.Remove(name) })
		}
		file, m.dirty[name], m.open, m.mostOpen = mountedFile{file, m, name}, true, m.open+1, max(m.mostOpen, m.open+1)
		return nil
	})
	return file, err
}

func (m mount) ReadFile(name string) (text []byte, err error) {
	err = m.do("read", func() error { text, err = os.ReadFile(name); return err })
	return text, err
}

func (m mount) Stat(name string) (info fs.FileInfo, err error) {
	err = m.do("stat", func() error { info, err = os.Stat(name); return err })
	return info, err
}

func (m mount) List(dir string) (names []string, err error) {
	err = m.do("list", func() error { names, err = archive.Host().List(dir); return err })
	return names, err
}

func (m mount) Remove(name string) error {
	return m.do("remove", func() error { return os.Remove(name) })
}

func (m mount) Rename(from, to string) error {
	return m.do("rename", func() error {
		err := os.Rename(from, to)
		if err == nil {
			m.dirty[to] = m.dirty[from]
			if delete(m.dirty, from); !m.dirty[to] {
				delete(m.dirty, to)
			}
			m.changed(to, func() { _ = os.Rename(to, from) })
		}
		return err
	})
}

func (m mount) MkdirAll(dir string) error {
	return m.do("mkdir", func() error {
		for made := filepath.Clean(dir); ; made = filepath.Dir(made) {
			if _, err := os.Stat(made); err == nil {
				return os.MkdirAll(dir, 0o700)
			}
			m.changed(made, func() { _ = os.RemoveAll(made) })
		}
	})
}

func (m mount) SyncDir(dir string) error {
	return m.do("sync directory", func() error {
		m.unsynced = slices.DeleteFunc(m.unsynced, func(c dirChange) bool { return c.dir == filepath.Clean(dir) })
		_, err := os.Stat(dir)
		return err
	})
}

type mountedFile struct {
	archive.File
	mount mount
	name  string
}

// Write writes half of what it fails to.
func (f mountedFile) Write(b []byte) (int, error) {
	if err := f.mount.before("write"); err != nil {
		n, _ := f.File.Write(b[:len(b)/2])
		return n, err
	}
	return f.File.Write(b)
}

func (f mountedFile) WriteAt(b []byte, at int64) (int, error) {
	if err := f.mount.before("spool"); err != nil {
		n, _ := f.File.WriteAt(b[:len(b)/2], at)
		return n, err
	}
	return f.File.WriteAt(b, at)
}

func (f mountedFile) ReadAt(b []byte, at int64) (int, error) {
	if err := f.mount.before("read"); err != nil {
		return 0, err
	}
	return f.File.ReadAt(b, at)
}

func (f mountedFile) Sync() error {
	return f.mount.do("sync", func() error { delete(f.mount.dirty, f.name); return nil })
}

func (f mountedFile) Close() error {
	_ = f.File.Close()
	f.mount.mu.Lock()
	f.mount.open--
	f.mount.mu.Unlock()
	return f.mount.before("close")
}

// archived is a row of the folders that these tests write.
type archived struct {
	K    string    `json:"k" parquet:"k,optional"`
	N    int64     `json:"n" parquet:"n,optional"`
	Time time.Time `json:"_time" parquet:"_time,optional,timestamp(millisecond)"`
}

// in describes the row, with the subfolder that it belongs in.
func (a archived) in(zone *time.Location) string {
	return a.under("date=" + a.Time.In(zone).Format(time.DateOnly))
}

func (a archived) under(subfolder string) string {
	return fmt.Sprint(subfolder, " ", a.K, " ", a.N, " ", a.Time.UnixMilli())
}

// files are all that a reader's ** finds, and the others.
func (v *volume) files() (visible, hidden []string) {
	_ = filepath.WalkDir(v.folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // the folder may not exist yet
		} else if strings.HasSuffix(name, ".parquet") || strings.HasSuffix(name, ".jsonl") {
			visible = append(visible, name)
		} else {
			hidden = append(hidden, name)
		}
		return nil
	})
	return visible, hidden
}

// rows fails the test unless every file that is visible is whole.
func (v *volume) rows() (rows []string) {
	v.t.Helper()
	visible, _ := v.files()
	for _, name := range visible {
		all, err := readArchived(name)
		if err != nil || len(all) == 0 {
			v.t.Fatalf("%s has %d rows: %v", name, len(all), err)
		}
		for _, row := range all {
			rows = append(rows, row.under(filepath.Base(filepath.Dir(name))))
		}
	}
	return rows
}

func readArchived(name string) (rows []archived, err error) {
	text, err := os.ReadFile(name)
	if strings.HasSuffix(name, ".parquet") {
		// The library's own codec would take channels from one fake clock's bubble to another's.
		file, err := parquet.OpenFile(bytes.NewReader(text), int64(len(text)), parquet.FileCompressionCodecs(new(zstd.Codec)))
		if err != nil {
			return nil, err
		}
		rows = make([]archived, file.NumRows())
		if n, err := parquet.NewGenericReader[archived](file).Read(rows); n < len(rows) {
			return nil, err
		}
		return rows, nil
	}
	if err == nil && !strings.HasSuffix(string(text), "\n") {
		err = fmt.Errorf("it ends in %q", text[max(len(text)-10, 0):])
	}
	for _, line := range splitLines(string(text)) {
		if rows = append(rows, archived{}); err == nil {
			err = json.Unmarshal([]byte(line), &rows[len(rows)-1])
		}
	}
	return rows, err
}

// holds requires exactly these rows.
func (v *volume) holds(want []string) {
	v.t.Helper()
	if got := v.rows(); !slices.Equal(sorted(got), sorted(want)) {
		v.t.Fatalf("the folder has %d rows, want %d: %s", len(got), len(want), difference(got, want))
	}
}

// holdsSomeOf requires that no row is wrong, or there twice.
func (v *volume) holdsSomeOf(want []string) {
	v.t.Helper()
	left := map[string]int{}
	for _, row := range want {
		left[row]++
	}
	for _, row := range v.rows() {
		if left[row]--; left[row] < 0 {
			v.t.Fatalf("the folder has one too many of %s", row)
		}
	}
}

// isTidy requires that no rows are left in the staging directories.
func (v *volume) isTidy() {
	v.t.Helper()
	_, hidden := v.files()
	for _, name := range hidden {
		if strings.HasSuffix(name, ".staged") || strings.HasSuffix(name, ".spool") {
			v.t.Fatalf("%s is left", name)
		}
	}
}
