package archive

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/value"
)

const (
	// MaxDates fill a batch, which has a file for each.
	MaxDates = 20000
	// heldPart of a full batch is kept in memory. The rest waits in its spool.
	heldPart  = 16
	dayMillis = 24 * 60 * 60 * 1000
)

// Writer sorts one session's rows into batches, and each batch's by date. It is for one goroutine.
type Writer struct {
	folder *Folder
	format *Format
	// label tells this writer's files from any other's.
	label     string
	rollBytes int
	batches   int
	open      *Batch
	calendar  calendar
	// last is the open batch's file for lastDay, since rows mostly come in order.
	last    *file
	lastDay int64

	// spooled are the batches that have a spool open.
	spooled sync.Map
}

// NewWriter returns a writer whose batches are full at rollBytes of encoded rows.
func NewWriter(folder *Folder, format *Format, query string, rollBytes int) *Writer {
	const randomLetters = 10
	return &Writer{
		folder: folder, format: format, rollBytes: rollBytes, calendar: calendar{zone: format.stream.Options.Times.Zone},
		label: query + "-" + strings.ToLower(rand.Text()[:randomLetters]),
	}
}

// Add takes a row that the format's encoder gave. It does no I/O.
func (w *Writer) Add(eventTime int64, row []byte) {
	if w.open == nil {
		// Names sort in the order that they were written, which is the order in which weir reads them.
		w.batches++
		now := strings.Replace(time.Now().UTC().Format("20060102T150405.000Z"), ".", "", 1)
		name := fmt.Sprintf("%s-%s-%06d%s", now, w.label, w.batches, w.format.extension())
		w.open = &Batch{writer: w, name: name, files: map[int64]*file{}}
	}
	b := w.open
	if day := w.calendar.day(eventTime); w.last == nil || day != w.lastDay {
		if w.last, w.lastDay = b.files[day], day; w.last == nil {
			w.last = &file{subfolder: w.format.stream.PartitionKey() + "=" + time.UnixMilli(day*dayMillis).UTC().Format(time.DateOnly)}
			b.files[day] = w.last
		}
	}
	w.last.add(row)
	b.rows, b.bytes, b.held = b.rows+1, b.bytes+len(row), b.held+len(row)
}

// Rows counts those of the open batch.
func (w *Writer) Rows() int64 {
	if w.open == nil {
		return 0
	}
	return w.open.rows
}

// Full reports whether the open batch should be sealed.
func (w *Writer) Full() bool {
	return w.open != nil && (w.open.bytes >= w.rollBytes || len(w.open.files) >= MaxDates)
}

// Relieve moves the open batch's rows to the disk, if there are too many in memory.
func (w *Writer) Relieve() error {
	if w.open == nil || w.open.held < w.rollBytes/heldPart {
		return nil
	}
	return w.open.spoolHeld()
}

// Seal ends the open batch, which another goroutine can then stage. It is nil if there have been no rows.
func (w *Writer) Seal() *Batch {
	b := w.open
	w.open, w.last = nil, nil
	return b
}

// Close removes the spools of the batches that have not been staged. None must be in use.
func (w *Writer) Close() {
	for b := range w.spooled.Range {
		b.(*Batch).removeSpool()
	}
}

// calendar finds the local dates of times.
type calendar struct {
	zone *time.Location // nil is UTC
	// The zone is offset ahead of UTC from one time until another.
	from, until, offset int64
}

// day counts from 1970, within the years that four digits can name.
func (c *calendar) day(t int64) int64 {
	if t = min(max(t, value.MinTime), value.MaxTime); c.zone != nil && (t < c.from || t >= c.until) {
		local := time.UnixMilli(t).In(c.zone)
		_, seconds := local.Zone()
		from, until := local.ZoneBounds()
		c.from, c.until, c.offset = value.MinTime, value.MaxTime+1, int64(seconds)*1000
		if !from.IsZero() {
			c.from = from.UnixMilli()
		}
		if !until.IsZero() {
			c.until = until.UnixMilli()
		}
	}
	return value.FloorDiv(min(max(t+c.offset, value.MinTime), value.MaxTime), dayMillis)
}
