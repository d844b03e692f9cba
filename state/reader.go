package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
)

var errReadOnly = errors.New("the directory is open only for reading")

// Flaw is something wrong with a directory.
type Flaw struct {
	File string
	// Key is that of the record, if it is known.
	Key     []byte
	Problem string
	// Unfinished means that a kill leaves such a thing, so that it need not be damage.
	Unfinished bool
}

// Reader is a Disk that reads a stopped directory and changes nothing. Badger cannot: it opens
// what a kill has left only by writing, and cuts off whatever follows a damaged record.
type Reader struct {
	dir     string
	lock    *os.File
	files   []string
	records map[string]place
	// killed means that Badger did not close the directory.
	killed bool
	flaws  []Flaw
}

// place is where the latest version of a record has its value.
type place struct {
	file     string
	at, size int
	version  uint64
	// logged means that the bytes are a record of the value log, and not only its value.
	logged, deleted bool
}

// MayHold reports whether a directory has any of Badger's files, or keeps that hidden.
func MayHold(dir string) bool {
	files, err := badgerFiles(dir)
	return len(files) > 0 || errors.Is(err, fs.ErrPermission)
}

// OpenReader keeps writers out until it is closed. It fails with fs.ErrNotExist if there is nothing to read.
func OpenReader(dir string) (*Reader, error) {
	lock, err := lockDir(dir, false)
	if err != nil {
		return nil, err
	}
	r := &Reader{dir: dir, lock: lock, records: map[string]place{}}
	if r.files, err = badgerFiles(dir); err != nil || len(r.files) == 0 {
		return nil, errors.Join(cmp.Or(err, fs.ErrNotExist), r.Close())
	}
	r.killed = len(r.named("*.mem")) > 0
	r.readTables()
	for _, file := range r.named("*.mem") {
		r.readMemtable(file)
	}
	maps.DeleteFunc(r.records, func(key string, p place) bool { return p.deleted || key == string(flushKey) })
	return r, nil
}

// named lists files from the oldest to the newest.
func (r *Reader) named(pattern string) (files []string) {
	for _, file := range r.files {
		if matches, _ := filepath.Match(pattern, file); matches {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	return files
}

func (r *Reader) path(file string) string { return filepath.Join(r.dir, file) }

func (r *Reader) flaw(file string, unfinished bool, format string, args ...any) {
	r.flaws = append(r.flaws, Flaw{File: file, Problem: fmt.Sprintf(format, args...), Unfinished: unfinished})
}

func unreadable(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "is missing"
	} else if errors.Is(err, io.EOF) {
		return "is cut short"
	} else if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		err = cause.Err
	}
	return "cannot be read: " + firstLine(err)
}

func (r *Reader) readTables() {
	manifest, whole, err := readManifest(r.dir)
	if err != nil {
		r.flaw(badger.ManifestFilename, false, "%s", unreadable(err))
		return
	} else if !whole {
		r.flaw(badger.ManifestFilename, r.killed, "is cut short")
	}
	for _, file := range r.named("*.sst") {
		id, _ := table.ParseFileID(file)
		if _, listed := manifest.Tables[id]; !listed {
			r.flaw(file, r.killed, "is not listed in %s", badger.ManifestFilename)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(manifest.Tables), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(manifest.Tables[b].Level, manifest.Tables[a].Level), cmp.Compare(a, b))
	}) {
		file := table.IDToFilename(id)
		t, err := openTable(r.dir, id)
		if err != nil {
			r.flaw(file, false, "%s", unreadable(err))
			continue
		}
		it := t.NewIterator(table.NOCACHE)
		for it.Rewind(); it.Valid(); it.Next() {
			v := it.Value()
			r.note(file, t.Data, it.Key(), v.Meta, v.Value)
		}
		_ = it.Close() // it only lets go of the table
	}
}

// note takes records from the oldest file to the newest: collecting the value log moves one without a new version.
// The value is a slice of the file's data.
func (r *Reader) note(file string, data, versioned []byte, meta byte, value []byte) {
	key := y.ParseKey(versioned)
	p := place{file: file, at: cap(data) - cap(value), size: len(value), version: y.ParseTs(versioned), deleted: meta&deletedBit != 0}
	if meta&pointerBit != 0 {
		p.logged = true
		p.file, p.at, p.size = readPointer(value)
	}
	if !bytes.HasPrefix(key, []byte("!badger!")) && p.version >= r.records[string(key)].version {
		r.records[string(key)] = p
	}
}

// Damage is the first flaw that opening found, unless a kill explains them all.
func (r *Reader) Damage() error {
	if i := slices.IndexFunc(r.flaws, func(f Flaw) bool { return !f.Unfinished }); i >= 0 {
		return fmt.Errorf("%w: file %s %s", ErrDamaged, r.flaws[i].File, r.flaws[i].Problem)
	}
	return nil
}

var readBuffers = sync.Pool{New: func() any { return new([]byte) }}

// lend returns what is wrong with the place's file, or else the error of use.
func (r *Reader) lend(p place, use func(value []byte) error) (problem string, err error) {
	file, err := os.Open(r.path(p.file))
	if err != nil {
		return unreadable(err), nil
	}
	defer func() { _ = file.Close() }()
	buffer := readBuffers.Get().(*[]byte)
	defer readBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], p.size)[:p.size]
	value := *buffer
	if _, err := file.ReadAt(value, int64(p.at)); err != nil {
		return unreadable(err), nil
	}
	if p.logged {
		record, sound := parseLogged(value)
		if value = record.value; !sound {
			return badRecord(p.at), nil
		}
	}
	return "", use(value)
}

// Read implements Disk.
func (r *Reader) Read(key []byte, use func(value []byte) error) error {
	p, found := r.records[string(key)]
	if !found {
		return fmt.Errorf("%w: there is no entry with key %x", ErrDamaged, key)
	}
	problem, err := r.lend(p, use)
	if problem != "" {
		return fmt.Errorf("%w: file %s %s", ErrDamaged, p.file, problem)
	}
	return err
}

// Scan implements Disk.
func (r *Reader) Scan(visit func(key, value []byte) error) (err error) {
	for _, name := range slices.Sorted(maps.Keys(r.records)) {
		if key := []byte(name); isBlock(key) {
			err = visit(key, nil)
		} else {
			err = r.Read(key, func(value []byte) error { return visit(key, value) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Verify reads every file and every record to its end. It fails only with ErrVersion.
func (r *Reader) Verify() ([]Flaw, error) {
	if _, err := badger.OpenKeyRegistry(badger.KeyRegistryOptions{Dir: r.dir, ReadOnly: true}); err != nil {
		r.flaw(badger.KeyRegistryFileName, false, "%s", unreadable(err))
	}
	r.checkValueLog()
	for _, name := range slices.Sorted(maps.Keys(r.records)) {
		key, p := []byte(name), r.records[name]
		problem, err := r.lend(p, func(sealed []byte) error {
			_, err := Unseal(key, sealed)
			return err
		})
		if errors.Is(err, ErrVersion) {
			return nil, err
		} else if err != nil {
			problem = "has a value that fails its checksum"
		}
		if problem != "" {
			r.flaws = slices.DeleteFunc(r.flaws, func(f Flaw) bool { return f.Key == nil && f.File == p.file && f.Problem == problem })
			r.flaws = append(r.flaws, Flaw{File: p.file, Key: key, Problem: problem})
		}
	}
	return r.flaws, nil
}

// Records counts those that are live.
func (r *Reader) Records() int { return len(r.records) }

// Write implements Disk, and fails.
func (*Reader) Write(map[string][]byte) error { return errReadOnly }

// Clear implements Disk, and fails.
func (*Reader) Clear() error { return errReadOnly }

// Close implements Disk.
func (r *Reader) Close() error { return r.lock.Close() }
