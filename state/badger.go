package state

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

var (
	// ErrLocked means that another process has the directory open.
	ErrLocked = errors.New("another weir is using it")
	// ErrDiskFull means that a write was not tried, for want of room.
	ErrDiskFull = errors.New("the disk is full")
)

// reservedBytes is the free space left for Badger's own flushes and compactions. It writes through
// mapped files, where a full disk is a crash and not an error.
const reservedBytes = 64 << 20

// Badger is a Disk in a directory, which it locks.
type Badger struct {
	dir string
	db  *badger.DB
	// Damage is why the directory's old contents were thrown away on opening, if they were.
	Damage error
}

// OpenBadger opens or creates a directory. One that cannot be read is emptied, since the
// changelog has all that it held.
func OpenBadger(dir string) (*Badger, error) {
	b := &Badger{dir: dir}
	if err := errors.Join(os.MkdirAll(dir, 0o700), b.checkRoom(0)); err != nil {
		return nil, err
	}
	err := b.open()
	if err != nil && !errors.Is(err, ErrLocked) {
		err = b.open() // a kill can leave an empty log file, which the first try removes
	}
	if err != nil && !errors.Is(err, ErrLocked) && !errors.Is(err, os.ErrPermission) {
		b.Damage, err = err, b.Clear()
	}
	return b, err
}

// OpenExisting is OpenBadger for looking: it creates nothing, and throws nothing away.
func OpenExisting(dir string) (*Badger, error) {
	if _, err := os.Stat(filepath.Join(dir, badger.ManifestFilename)); err != nil {
		return nil, err
	}
	b := &Badger{dir: dir}
	err := b.open()
	if err != nil && !errors.Is(err, ErrLocked) {
		err = b.open()
	}
	return b, err
}

// DiskBytes is the room that a directory's files take, as far as it can be told.
func DiskBytes(dir string) (total int64) {
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		if info, err := f.Info(); err == nil {
			total += allocated(info)
		}
	}
	return total
}

func (b *Badger) open() (err error) {
	defer func() {
		if cause := recover(); cause != nil { // as Badger does on some damaged tables
			err = fmt.Errorf("%w: %s", ErrDamaged, strings.Join(strings.Fields(fmt.Sprint(cause)), " "))
		}
	}()
	settings := badger.DefaultOptions(b.dir).WithLogger(nil).WithMetricsEnabled(false).
		WithMemTableSize(2 << 20).WithNumMemtables(2).
		// Every record stays in the tables. A few large values in the value log would never cause the compaction that frees them.
		WithValueThreshold(PartSize + 1024).WithValueLogFileSize(1 << 20).
		WithCompression(options.None).WithBlockCacheSize(0).WithDetectConflicts(false).WithSyncWrites(true).
		// Badger's own compactors wake 40 times a second, which is most of an idle query's cost. See compact.
		WithNumCompactors(0).WithNumLevelZeroTablesStall(math.MaxInt32).WithCompactL0OnClose(false)
	if err := checkTables(settings); err != nil {
		return err
	}
	if b.db, err = badger.Open(settings); err != nil {
		b.db = nil // it may be half built, and panic when closed
	}
	if err != nil && strings.Contains(err.Error(), "Another process is using") {
		return ErrLocked
	}
	return err
}

func (b *Badger) checkRoom(size int) error {
	if free, known := freeBytes(b.dir); known && free < uint64(2*size+reservedBytes) {
		return fmt.Errorf("%w: %d MB are free and %d MB are needed", ErrDiskFull, free>>20, (2*size+reservedBytes)>>20)
	}
	return nil
}

// Write implements Disk.
func (b *Badger) Write(changes map[string][]byte) error {
	size := 0
	for key, value := range changes {
		size += len(key) + len(value)
	}
	if err := b.checkRoom(size); err != nil {
		return err
	}
	batch := b.db.NewWriteBatch()
	defer batch.Cancel()
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		var err error
		if value := changes[key]; value == nil {
			err = batch.Delete([]byte(key))
		} else {
			err = batch.Set([]byte(key), value)
		}
		if err != nil {
			return err
		}
	}
	if err := batch.Flush(); err != nil {
		return err
	}
	return b.compact()
}

// compact merges the tables once the new ones are a fair share of the whole, so that its cost
// stays in proportion to what is written.
func (b *Badger) compact() error {
	const leastNewTables = 6
	levels, total := b.db.Levels(), int64(0)
	for _, level := range levels {
		total += level.Size
	}
	if levels[0].NumTables < leastNewTables || levels[0].Size < total/4 {
		return nil
	}
	if err := b.checkRoom(int(total)); err != nil {
		return err
	}
	return b.db.Flatten(1)
}

// Scan implements Disk.
func (b *Badger) Scan(visit func(key, value []byte) error) error {
	return b.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			var visited error
			if err := it.Item().Value(func(value []byte) error {
				visited = visit(it.Item().Key(), value)
				return nil
			}); err != nil {
				return fmt.Errorf("%w: %w", ErrDamaged, err)
			}
			if visited != nil {
				return visited
			}
		}
		return nil
	})
}

// Clear implements Disk. It removes only Badger's own files, those with the newest entries first.
func (b *Badger) Clear() error {
	if b.db != nil {
		_ = b.db.Close() // what it failed to flush is about to go
		b.db = nil
	}
	files, err := os.ReadDir(b.dir)
	if err != nil {
		return err
	}
	for _, pattern := range []string{"*.mem", "MANIFEST*", "*.sst", "*.vlog", "*KEYREGISTRY", "DISCARD"} {
		for _, f := range files {
			if ours, _ := filepath.Match(pattern, f.Name()); ours {
				if err := os.Remove(filepath.Join(b.dir, f.Name())); err != nil {
					return err
				}
			}
		}
	}
	return b.open()
}

// Close implements Disk.
func (b *Badger) Close() error {
	if b.db == nil {
		return nil
	}
	return b.db.Close()
}
