package engine

import (
	"context"
	"time"

	"github.com/weir/weir/internal/input"
)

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

func (f *tableFeed) poll(v *view) error {
	replaced := f.stale
	if f.stale = false; v.loaded && time.Since(f.looked) >= lookEvery/2 && !f.source.task.bounded() {
		f.looked, replaced = time.Now(), f.look()
	}
	err := f.linkFeed.poll(v)
	v.replaced = replaced
	return err
}

// look starts reading again if the files have changed, and reports whether it has.
func (f *tableFeed) look() bool {
	in, t := f.source.inlet, f.source.task
	found, err := input.Find(t.run.fileSystem(), nil, in.file.path)
	if err != nil || !found.Regular() { // it is being replaced, or has gone; the rows that were read are still the best that there are
		return false
	}
	stamp := found.Stamp()
	if steady := stamp == f.seen; stamp == in.file.identity || !steady || stamp == f.refused {
		f.seen = stamp
		return false
	}
	found.Options, found.Notice = in.file.Options, in.file.Notice
	if err := found.Check(in.file.columns); err != nil {
		f.refused = stamp
		t.notice("table %s keeps the rows that it had, because its file has changed and cannot be read: %v", in.Name, err)
		return false
	}
	t.notice("reading table %s again, since %s has changed", in.Name, in.file.path)
	in.file = &inputFile{Input: found, path: in.file.path, columns: in.file.columns, regular: true, identity: stamp}
	f.linkFeed.close()
	f.linkFeed = newLinkFeed(f.ctx, in, 0)
	return true
}
