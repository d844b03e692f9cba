package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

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

const (
	// closingBytes is the room that Badger needs to close, and closingTime how long it is given after a misread.
	closingBytes = 8 << 20
	closingTime  = 2 * time.Second
)

// Badger is a Disk in a directory, which it locks.
type Badger struct {
	dir  string
	lock *os.File
	db   *badger.DB
	// misread means that a value could not be read, after which Badger may never let go of its file.
	misread atomic.Bool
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
	err := os.MkdirAll(dir, 0o700)
	if full := b.checkRoom(0); errors.Is(err, syscall.ENOSPC) {
		return nil, fmt.Errorf("%w: %w", ErrDiskFull, err)
	} else if err = cmp.Or(err, full); err != nil {
		return nil, err
	}
	if b.lock, err = lockDir(dir, true); err != nil {
		return nil, err
	}
	if err = b.open(); err != nil && !errors.Is(err, ErrLocked) {
		_ = b.shut()
		err = b.open() // a kill can leave an empty log file, which the first try removes
	}
	if err != nil && !errors.Is(err, ErrLocked) && !errors.Is(err, os.ErrPermission) {
		b.Damage, err = err, b.Clear()
	}
	if err != nil {
		_ = b.Close()
		return nil, err
	}
	return b, nil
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
		// A compaction builds a dozen tables at once, each in up to six times its size.
		WithBaseTableSize(512 << 10).
		WithValueThreshold(largeValue).WithValueLogFileSize(logFileBytes).
		WithCompression(options.None).WithBlockCacheSize(0).WithDetectConflicts(false).WithSyncWrites(!b.scratch).
		// Badger's own compactors wake 40 times a second, which is most of an idle query's cost. See compact.
		WithNumCompactors(0).WithNumLevelZeroTablesStall(math.MaxInt32).WithCompactL0OnClose(false).WithBypassLockGuard(canLock)
	if err := checkTables(b.dir); err != nil {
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
		return fmt.Errorf("%w: %d MB are free and %d MB are needed", ErrDiskFull, free>>20, (2*size+reservedBytes+1<<20-1)>>20)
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
	if b.endReads(); err != nil || b.misread.Load() {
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
		if lent, err := lendValue(item, use); lent {
			return err
		} else if tries == 0 {
			return b.unread(key)
		}
	}
}

// lendValue reports whether it could call use. Where a record's lengths are damaged, Badger gives an empty value or panics.
func lendValue(item *badger.Item, use func(value []byte) error) (lent bool, err error) {
	defer func() {
		if !lent {
			_ = recover()
		}
	}()
	err = item.Value(func(value []byte) error {
		if lent = len(value) > 0 || item.ValueSize() == 0; !lent {
			return nil
		}
		return use(value)
	})
	return lent, err
}

func (b *Badger) unread(key []byte) error {
	b.misread.Store(true)
	return fmt.Errorf("%w: the entry with key %x cannot be read from the value log", ErrDamaged, key)
}

// Scan implements Disk.
func (b *Badger) Scan(visit func(key, value []byte) error) error {
	return b.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			var err error
			key, lent := it.Item().Key(), true
			if isBlock(key) {
				err = visit(key, nil)
			} else {
				lent, err = lendValue(it.Item(), func(value []byte) error { return visit(key, value) })
			}
			if !lent {
				return b.unread(key)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// Clear implements Disk. It removes only Badger's own files.
func (b *Badger) Clear() error {
	_ = b.shut() // what it failed to flush is about to go
	files, err := badgerFiles(b.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := os.Remove(filepath.Join(b.dir, file)); err != nil {
			return err
		}
	}
	if err := b.checkRoom(0); err != nil {
		return err
	}
	return b.open()
}

// shut abandons a Badger that cannot close, which leaves the directory as a kill does.
func (b *Badger) shut() error {
	b.endReads()
	db, misread := b.db, b.misread.Swap(false)
	if b.db = nil; db == nil {
		return nil
	}
	if free, known := freeBytes(b.dir); known && free < closingBytes {
		return nil
	} else if !misread {
		return db.Close()
	}
	closed := make(chan error, 1)
	go func() { closed <- db.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(closingTime):
		return nil
	}
}

// Close implements Disk.
func (b *Badger) Close() error {
	err := b.shut()
	if lock := b.lock; lock != nil {
		b.lock = nil
		return errors.Join(err, lock.Close())
	}
	return err
}
