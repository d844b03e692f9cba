package archive

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Batch is rows that become visible together, as one file for each date.
//
// Those that memory has no room for wait in one spool, so a batch of any number of dates has at most two files open.
type Batch struct {
	writer *Writer
	name   string
	files  map[int64]*file // by day
	rows   int64
	// bytes are those of all its rows, and held those in memory.
	bytes, held int

	spool    File
	spoolEnd int64
}

// file is the rows of one date: those in the spool, and then those that are held.
type file struct {
	subfolder string
	rows      int64
	chunks    []chunk
	held      []byte
	staged    bool
}

// chunk has a checksum because the spool is never synced, and so a write can fail unseen.
type chunk struct {
	at   int64
	size int
	sum  uint64
}

func (f *file) add(row []byte) {
	if len(f.held)+len(row) > cap(f.held) {
		f.held = slices.Grow(f.held, max(len(f.held), len(row))) // append would copy a large one many times over
	}
	f.rows, f.held = f.rows+1, append(f.held, row...)
}

// Commit names the files that Stage makes.
func (b *Batch) Commit() *Commit {
	c := &Commit{Name: b.name, Rows: map[string]int64{}}
	for _, f := range b.files {
		c.Rows[f.subfolder] = f.rows
	}
	return c
}

func (b *Batch) spoolPath() string { return b.writer.folder.own("." + stem(b.name) + ".spool") }

func (b *Batch) spoolHeld() (err error) {
	if b.spool == nil {
		if b.spool, err = b.writer.folder.disk.Create(b.spoolPath()); err != nil {
			return goneIfMissing(err)
		}
		b.writer.spooled.Store(b, true)
	}
	held := b.held
	for _, day := range slices.Sorted(maps.Keys(b.files)) {
		f := b.files[day]
		if len(f.held) == 0 {
			f.held = nil
			continue
		}
		if _, err := b.spool.WriteAt(f.held, b.spoolEnd); err != nil {
			return err
		}
		size := len(f.held)
		f.chunks, b.spoolEnd = append(f.chunks, chunk{b.spoolEnd, size, xxhash.Sum64(f.held)}), b.spoolEnd+int64(size)
		if f.held = f.held[:0]; size < held/4 { // only the few busiest dates keep their room
			f.held = nil
		}
	}
	b.held = 0
	return nil
}

func (b *Batch) removeSpool() {
	if b.spool != nil {
		// Nothing in it is needed any more, and failing this a sweep removes it.
		_ = b.spool.Close()
		_ = b.writer.folder.disk.Remove(b.spoolPath())
		b.spool = nil
		b.writer.spooled.Delete(b)
	}
}

// Stage writes the batch's files, so that they outlive a loss of power. After a failure it goes on with those that are left.
func (b *Batch) Stage() error {
	folder, w := b.writer.folder, b.writer.format.newWriter()
	var buffer []byte
	for _, day := range slices.Sorted(maps.Keys(b.files)) {
		f := b.files[day]
		if f.staged {
			continue
		}
		if err := folder.write(folder.staged(b.name, f.subfolder), func(to File) error {
			w.Begin(to)
			return b.copyRows(f, w, &buffer)
		}); err != nil {
			return err
		}
		f.staged, f.held = true, nil
	}
	b.removeSpool()
	return goneIfMissing(folder.disk.SyncDir(folder.staging))
}

func (b *Batch) copyRows(f *file, w fileWriter, buffer *[]byte) error {
	for _, c := range f.chunks {
		*buffer = slices.Grow((*buffer)[:0], c.size)[:c.size]
		if _, err := b.spool.ReadAt(*buffer, c.at); errors.Is(err, io.EOF) || err == nil && xxhash.Sum64(*buffer) != c.sum {
			return fmt.Errorf("%w: %s is not as it was written", ErrGone, b.spoolPath())
		} else if err != nil {
			return err
		}
		if err := w.Write(*buffer); err != nil {
			return err
		}
	}
	if err := w.Write(f.held); err != nil {
		return err
	}
	return w.End()
}
