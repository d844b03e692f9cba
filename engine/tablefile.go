package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/input"
)

// goneStamp is the stamp of files that are not there.
const goneStamp = "gone"

// tableFeed reads a table's files, and again whenever they have changed.
type tableFeed struct {
	*linkFeed
	ctx    context.Context
	source *source
	// stale means that what is stored came from other files.
	stale bool
	// seen is how the files last looked. They are read once that has held for a look, since they may be half written.
	seen, refused string
	looked        time.Time
}

// newTableFeed does not open a file that this run has already read whole, since it may have gone.
func newTableFeed(ctx context.Context, s *source, position int64, stale bool) (feed, error) {
	f := &tableFeed{ctx: ctx, source: s, stale: stale}
	if position == 0 {
		if err := f.check(s.file.Input); err != nil {
			return nil, fmt.Errorf("table %s: %w", s.Name, err)
		}
	}
	if position == 0 || position != s.rows {
		f.linkFeed = newLinkFeed(ctx, s.inlet, position)
		return f, nil
	}
	f.linkFeed = &linkFeed{inlet: s.inlet, stop: func() {}, inputs: []linkInput{{link: new(link), position: position, promise: promise{finished: true}}}}
	return f, nil
}

func (f *tableFeed) poll(v *view) error {
	replaced := f.stale
	if f.stale = false; v.loaded && time.Since(f.looked) >= lookEvery/2 && !f.source.task.bounded() {
		f.looked, replaced = time.Now(), f.look()
	}
	err := f.linkFeed.poll(v)
	if v.replaced, f.source.rows = replaced, 0; err == nil && v.loaded {
		f.source.rows = v.parts[0].Position
	}
	return err
}

// look starts reading again if the files have changed, and reports whether it has.
func (f *tableFeed) look() bool {
	in, t := f.source.inlet, f.source.task
	found, err := input.Find(t.run.fileSystem(), nil, in.file.path)
	if err != nil || !found.Regular() { // it is being replaced, or has gone; the rows that were read are still the best that there are
		if f.seen == goneStamp && f.refused != goneStamp {
			f.refused = goneStamp
			t.notice("table %s keeps the rows that it had, because its file %s has gone", in.Name, in.file.path)
		}
		f.seen = goneStamp
		return false
	}
	stamp := found.Stamp()
	if f.refused == goneStamp {
		f.refused = ""
	}
	if steady := stamp == f.seen; stamp == in.file.identity || !steady || stamp == f.refused {
		f.seen = stamp
		return false
	}
	found.Options, found.Notice = in.file.Options, in.file.Notice
	if err := f.check(found); err != nil {
		f.refused = stamp
		t.notice("table %s keeps the rows that it had, because its file has changed and cannot be read: %v", in.Name, err)
		return false
	}
	t.notice("reading table %s again, since %s has changed", in.Name, in.file.path)
	in.file = &inputFile{Input: found, path: in.file.path, columns: in.file.columns, regular: true, identity: stamp}
	f.close()
	f.linkFeed = newLinkFeed(f.ctx, in, 0)
	return true
}

// check refuses files that have records but no row, since they would only empty the table.
func (f *tableFeed) check(found *input.Input) error {
	in := f.source.inlet
	if err := found.Check(in.file.columns); err != nil {
		return err
	}
	var first error
	hasRow := errors.New("it has a row")
	err := found.Read(f.ctx, in.file.columns, nil, func(block *input.Block) error {
		defer block.Recycle()
		flaw := pipeline.CheckTable(in.task.query, in.Source, block, time.Now().UnixMilli())
		if first = cmp.Or(first, flaw); flaw == nil {
			return hasRow
		}
		return nil
	})
	if errors.Is(err, hasRow) {
		return nil
	} else if err == nil && first != nil {
		return fmt.Errorf("none of its records is a row; the first is %w", first)
	} else if err == nil {
		in.task.notice("table %s is empty, since %s has no records", in.Name, in.file.path)
	}
	return err
}
