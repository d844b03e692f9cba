package state

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
)

const (
	// Values of largeValue bytes go to the value log, where they can be read in place. Badger copies the others.
	largeValue   = 32 << 10
	logFileBytes = 16 << 20
)

// flushKey is shorter than any record's key, and starts none.
var flushKey = []byte("\xff\xffflush")

// garbage is what is known of the value log.
type garbage struct {
	sizes map[string]int // of the live values there
	live  int
	// dead is how much has been replaced or deleted since the last collection.
	dead int
}

func (g *garbage) note(key string, size int) {
	if old := g.sizes[key]; old > 0 {
		delete(g.sizes, key)
		g.live, g.dead = g.live-old, g.dead+old
	}
	if size >= largeValue {
		g.sizes[key], g.live = size, g.live+size
	}
}

// survey takes all that the value log holds, besides the live values, for garbage.
func (b *Badger) survey() error {
	g := garbage{sizes: map[string]int{}}
	err := b.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			if size := int(it.Item().ValueSize()); size >= largeValue {
				g.note(string(it.Item().Key()), size)
			}
		}
		return nil
	})
	files, _ := os.ReadDir(b.dir)
	for _, f := range files {
		if info, err := f.Info(); err == nil && filepath.Ext(f.Name()) == ".vlog" {
			g.dead += int(allocated(info))
		}
	}
	g.dead = max(g.dead-g.live, 0)
	b.garbage = g
	return err
}

// compact merges the tables once the new ones are a fair share of the whole, and collects the value
// log once its garbage is, so that their cost stays in proportion to what is written.
func (b *Badger) compact() error {
	const leastNewTables = 6
	levels, total := b.db.Levels(), int64(0)
	for _, level := range levels {
		total += level.Size
	}
	collect := b.garbage.dead >= max(logFileBytes, b.garbage.live/4, int(total/2))
	if !collect && (levels[0].NumTables < leastNewTables || levels[0].Size < total/4) {
		return nil
	}
	if err := b.checkRoom(int(total)); err != nil {
		return err
	}
	if collect {
		return b.collect()
	}
	return b.db.Flatten(1)
}

// collect gives back the room of dead values. Badger learns of one only when it merges the table
// that replaced it, which may still be in memory; dropping a prefix is its one way to flush that.
func (b *Badger) collect() error {
	err := b.db.Update(func(txn *badger.Txn) error { return txn.Set(flushKey, nil) })
	if b.endReads(); err == nil {
		err = b.db.DropPrefix(flushKey)
	}
	if err == nil {
		err = b.db.Flatten(1)
	}
	for err == nil {
		if err = b.checkRoom(logFileBytes); err == nil {
			err = b.db.RunValueLogGC(0.5)
		}
	}
	if !errors.Is(err, badger.ErrNoRewrite) {
		return err
	}
	b.garbage.dead = 0
	return nil
}
