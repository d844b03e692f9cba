package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/engine/internal/archive"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
)

// folderTarget takes the place of a topicOutput's target. A batch's files are staged before its
// transaction begins, named in its position, and published after it has committed.
type folderTarget struct {
	*folderRows
	ctx context.Context // the session's
	out *topicOutput
	// committed goes into the next position.
	committed *archive.Commit
	leftovers []string
}

// openFolder stages under the changelog's id, so that no other query, and no other life of this one, shares its directory.
func (o *topicOutput) openFolder(ctx context.Context) (config pipeline.Config, err error) {
	rows, err := o.task.newFolderRows(ctx, o.changelog.ID())
	if err != nil {
		return config, err
	}
	o.folder, o.rows = &folderTarget{folderRows: rows, ctx: ctx, out: o}, kafka.NewBatcher("", 0, 0)
	return pipeline.Config{Shards: len(o.changelog.Leaders), NewFileEncoder: rows.format.NewEncoder, Sink: o.folder}, nil
}

// DeadLetter implements pipeline.Sink.
func (f *folderTarget) DeadLetter(d *pipeline.DeadLetter) { f.out.DeadLetter(d) }

// recover publishes what the last session committed, and notes what else it left.
func (f *folderTarget) recover(stored *position) (err error) {
	if stored != nil {
		f.committed = stored.Files
	} else if f.out.board.Writers[f.task.query.Name] == nil { // or else it has been reset, and says so
		f.sayIfWritten()
	}
	if f.committed != nil {
		if err = f.publish(f.ctx, f.committed); errors.As(err, new(*archive.Missing)) {
			if err = f.task.lose(f.lost(err)); err == nil {
				err = f.persist(f.ctx, func() error { return f.folder.Acknowledge(f.committed) })
			}
		}
		if err != nil {
			return err
		}
	}
	return f.persist(f.ctx, func() (err error) {
		if err = f.folder.Prepare(); err == nil {
			f.leftovers, err = f.folder.Leftovers()
		}
		return err
	})
}

func (f *folderTarget) lost(missing error) string {
	return fmt.Sprintf("%v.\nIf it last ran on another machine or in another directory, its files are there: run it there again, or move that folder here with all that it holds", missing)
}

func (f *folderTarget) publish(ctx context.Context, c *archive.Commit) error {
	return f.persist(ctx, func() error { return f.folder.Publish(c) })
}

// sweep follows the session's first commit. That shows that no later session had begun when the leftovers were listed.
func (f *folderTarget) sweep() {
	f.folder.Sweep(f.leftovers)
	f.leftovers = nil
}

// seal ends a batch. Commits are made in order, so any after it finds its files published, and need not list them.
func (f *folderTarget) seal() *archive.Batch {
	b := f.writer.Seal()
	if b != nil {
		f.committed = b.Commit()
	} else if f.committed != nil {
		f.committed = &archive.Commit{Name: f.committed.Name}
	}
	return b
}

// close leaves staged files alone, since their commit may have succeeded unheard.
func (f *folderTarget) close() { f.writer.Close() }

// passToFolder sends nothing early, so that no transaction is open while a batch fills.
func (o *topicOutput) passToFolder(s *session) (full bool, err error) {
	f := o.folder
	if err := o.failure(); err != nil {
		return false, err
	}
	if err := f.persist(f.ctx, f.writer.Relieve); err != nil {
		return false, interruptedIfGone(err)
	}
	o.registerAsReader()
	return f.writer.Full() || o.letters.Size() >= maxBatchBytes || s.pipe.Unsaved() >= s.room.mostUnsaved(), nil
}

func (o *topicOutput) closeFolderBatch(ctx context.Context, j job) error {
	f, files := o.folder, j.closing.files
	if err := f.persist(ctx, files.Stage); err != nil {
		return interruptedIfGone(err)
	}
	if err := o.closeBatch(ctx, j.results, nil, j.closing); err != nil {
		return err
	}
	err := f.publish(ctx, files.Commit())
	if errors.Is(err, context.Canceled) {
		// It is no clean stop, since readers lack rows that have been committed.
		return fmt.Errorf("its last files are committed, but could not be moved into place in folder %s; its next run does that", o.task.query.Folder())
	} else if errors.As(err, new(*archive.Missing)) {
		return lostInput(f.lost(err))
	}
	return interruptedIfGone(err)
}

// interruptedIfGone has rows that were never committed computed again. If a later copy of the query swept them away, recovery finds that out.
func interruptedIfGone(err error) error {
	if errors.Is(err, archive.ErrGone) {
		return fmt.Errorf("%w: %w", kafka.ErrInterrupted, err)
	}
	return err
}

// owesFiles reports whether a query that has finished has yet to publish its last files, and so has to be run again.
func (t *task) owesFiles(ctx context.Context) (bool, error) {
	if t.query.Folder() == "" {
		return false, nil
	}
	disk, err := t.run.folderDisk()
	if err != nil {
		return false, err
	}
	changelog, err := t.run.client.Topic(ctx, t.run.name(changelogKind, t.query.Name))
	if err != nil {
		return false, err
	}
	stored, err := readEntry[position](ctx, t.run.client, changelog, positionKey)
	return stored.Files != nil && len(stored.Files.Rows) > 0 && !archive.NewFolder(disk, t.query.Folder(), changelog.ID()).Published(stored.Files), err
}

// leaveFolder publishes what a query that is being dropped or reset has committed, and removes what it has not. It follows the fence.
func (r *run) leaveFolder(ctx context.Context, client *kafka.Client, query string, changelog kafka.Topic) error {
	definition, err := readDefinition(ctx, client, changelog)
	path := definition.Meaning.Folder()
	if err != nil || path == "" {
		return err
	}
	stored, err := readEntry[position](ctx, client, changelog, positionKey)
	if err != nil {
		return err
	}
	disk, unreachable := r.folderDisk()
	if unreachable != nil {
		r.notice(fmt.Sprintf("%s: folder %s is left as it is: %v", query, path, unreachable))
		return nil
	}
	folder := archive.NewFolder(disk, path, changelog.ID())
	if stored.Files != nil && len(stored.Files.Rows) > 0 {
		if err := folder.Publish(stored.Files); errors.As(err, new(*archive.Missing)) || errors.Is(err, archive.ErrGone) {
			r.notice(fmt.Sprintf("%s: folder %s: %v", query, path, err))
		} else if err != nil {
			return fmt.Errorf("its last files cannot be moved into place in folder %s: %w", path, err)
		}
	}
	folder.Leave()
	return nil
}
