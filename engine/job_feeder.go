package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/engine/internal/govalue"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/sql"
)

// Send waits once this many rows, or bytes, wait for room in a link.
const (
	pendingRows  = 512
	pendingBytes = 256 << 10
)

// feeder takes the rows that are sent to a stream. They gather while its readers are busy, and go on together.
type feeder struct {
	name  string
	table bool
	to    fanOut
	// filled and drained are signals, and gone closes when the pump has stopped.
	filled, drained, gone chan struct{}

	mu      sync.Mutex
	pending *record.List
	feedMark
	// load is how far it had come at the first Flush. A table is loaded once that has been read.
	load   *feedMark
	closed bool
}

// feedMark is how far a feed has come.
type feedMark struct {
	rows  int64
	ended bool
}

// feeds reports whether a stream is one of the Feeds.
func (c *Config) feeds(s *sql.Stream) bool {
	return slices.ContainsFunc(c.Feeds, func(name string) bool { return strings.EqualFold(name, s.Name) })
}

// connectFeeder links the inlet to the feeder of its stream.
func (in *inlet) connectFeeder() error {
	r := in.task.run
	switch {
	case in.file != nil || in.Options.History != "":
		return invalidf("Feeds: %s comes from files, so rows cannot also be sent to it", in.Name)
	case len(in.writers) > 0:
		return invalidf("Feeds: %s is written by query %s, so rows cannot also be sent to it", in.Name, in.writers[0].query.Name)
	}
	at := slices.IndexFunc(r.feeders, func(f *feeder) bool { return f.name == in.Name })
	if at < 0 {
		at, r.feeders = len(r.feeders), append(r.feeders, &feeder{
			name: in.Name, pending: new(record.List), filled: make(chan struct{}, 1), drained: make(chan struct{}, 1), gone: make(chan struct{}),
		})
	}
	in.feeder = r.feeders[at]
	in.feeder.table = in.feeder.table || in.isTable()
	in.links = []*link{in.feeder.to.subscribe(in.task)}
	return nil
}

// checkFeeds refuses one whose rows would go nowhere.
func (r *run) checkFeeds() error {
	for _, name := range r.Feeds {
		if _, err := r.feeder(name); err != nil {
			return invalidf("Feeds: no query of the script reads a stream or a table %q", name)
		}
	}
	return nil
}

// feeder ignores case, unless that matters.
func (r *run) feeder(name string) (*feeder, error) {
	at := slices.IndexFunc(r.feeders, func(f *feeder) bool { return f.name == name })
	if at < 0 {
		at = slices.IndexFunc(r.feeders, func(f *feeder) bool { return strings.EqualFold(f.name, name) })
	}
	if at < 0 {
		return nil, invalidf("%q is not one of the Config's Feeds, which are %q", name, r.Feeds)
	}
	return r.feeders[at], nil
}

func encodeRow(row any) (text []byte, err error) {
	switch row := row.(type) {
	case []byte:
		text = row
	case json.RawMessage:
		text = row
	default:
		if text, err = govalue.AppendJSON(make([]byte, 0, 256), row); err == nil && !bytes.HasPrefix(text, []byte("{")) {
			err = fmt.Errorf("it is a %T that gives %.40s, and not a struct, a map, or JSON in a []byte", row, text)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(text) == 0:
		return nil, errors.New("it is empty")
	case len(text) > lines.MaxBytes:
		return nil, fmt.Errorf("as JSON it is longer than the limit of %d MB", lines.MaxBytes>>20)
	}
	return text, nil
}

// add is for one goroutine at a time.
func (f *feeder) add(ctx context.Context, text []byte) error {
	for {
		if added, err := f.offer(text); added || err != nil {
			return err
		}
		select {
		case <-f.drained:
		case <-f.gone:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *feeder) offer(text []byte) (added bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.ended:
		return false, fmt.Errorf("cannot send a row to %s after its End", f.name)
	case f.closed || happened(f.gone) || !slices.ContainsFunc(f.to.links, func(l *link) bool { return !happened(l.reader.gone) }):
		return false, errUnwanted
	case f.pending.Len() >= pendingRows || len(f.pending.Data) >= pendingBytes:
		return false, nil
	}
	f.rows++
	f.pending.Add(f.rows, record.NoTimestamp, nil, text, nil)
	kafka.Signal(f.filled)
	return true, nil
}

func (f *feeder) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
	kafka.Signal(f.filled)
}

// mark is for a Flush.
func (f *feeder) mark() feedMark {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.load == nil {
		f.load = new(f.feedMark)
	}
	return f.feedMark
}

// loaded is true of a nil feeder.
func (f *feeder) loaded(l *link) bool {
	if f == nil {
		return true
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.load != nil && l.rowsTaken >= f.load.rows
}

func (f *feeder) pump(ctx context.Context) {
	defer close(f.gone)
	for await(ctx, f.filled) == nil {
		f.mu.Lock()
		m := message{records: f.pending, promise: promise{finished: f.ended}}
		f.pending = &record.List{Data: make([]byte, 0, min(len(f.pending.Data), pendingBytes)), Records: make([]record.Record, 0, f.pending.Len())}
		f.mu.Unlock()
		kafka.Signal(f.drained)
		if f.to.send(ctx, m) != nil || m.promise.finished {
			return
		}
	}
}

func (f *feeder) readers() (tasks []*task) {
	for _, l := range f.to.links {
		tasks = append(tasks, l.reader)
	}
	return tasks
}

// close says if rows that Send took were left unread or uncommitted. The readers must have gone.
func (f *feeder) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for _, l := range f.to.links {
		if unread := f.rows - l.rowsSettled; unread > 0 && !l.reader.fulfilled() {
			return fmt.Errorf("query %s was stopped, and may have lost the last %s sent to %s; call Flush before ending the context", l.reader.query.Name, count(unread, "row"), f.name)
		}
	}
	return nil
}
