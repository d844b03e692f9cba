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
	"sync"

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
	// scratch means that writes need not be durable.
	scratch bool
	garbage garbage
	// reads share a transaction, since starting one costs more than a read. It ends with each write.
	reading sync.RWMutex
	reads   *badger.Txn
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
		WithValueThreshold(largeValue).WithValueLogFileSize(logFileBytes).
		WithCompression(options.None).WithBlockCacheSize(0).WithDetectConflicts(false).WithSyncWrites(!b.scratch).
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
	} else if err != nil {
		return err
	}
	return b.survey()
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
		b.garbage.note(key, len(changes[key]))
	}
	err := batch.Flush()
	if b.endReads(); err != nil {
		return err
	}
	return b.compact()
}

func (b *Badger) endReads() {
	b.reading.Lock()
	defer b.reading.Unlock()
	if b.reads != nil {
		b.reads.Discard()
		b.reads = nil
	}
}

// Read implements Disk.
func (b *Badger) Read(key []byte, use func(value []byte) error) error {
	b.reading.RLock()
	for b.reads == nil {
		b.reading.RUnlock()
		if b.reading.Lock(); b.reads == nil {
			b.reads = b.db.NewTransaction(false)
		}
		b.reading.Unlock()
		b.reading.RLock()
	}
	defer b.reading.RUnlock()
	// A value that is moved between finding and reading it comes back empty, and is found again at its new place.
	for tries := 3; ; tries-- {
		item, err := b.reads.Get(key)
		if err != nil {
			return fmt.Errorf("%w: the entry with key %x: %w", ErrDamaged, key, err)
		}
		moved := false
		err = item.Value(func(value []byte) error {
			if moved = len(value) == 0 && tries > 0; moved {
				return nil
			}
			return use(value)
		})
		if !moved {
			return err
		}
	}
}

// Scan implements Disk.
func (b *Badger) Scan(visit func(key, value []byte) error) error {
	return b.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			var visited error
			if key := it.Item().Key(); isBlock(key) {
				visited = visit(key, nil)
			} else if err := it.Item().Value(func(value []byte) error {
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
	if b.endReads(); b.db != nil {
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
	if b.endReads(); b.db == nil {
		return nil
	}
	return b.db.Close()
}
