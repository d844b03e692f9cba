package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/weir/weir/engine/internal/archive"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
)

// folderOutput writes a folder with no broker. From regular files, all the rows are committed
// together at the end, so a run that is cut short can simply be repeated. From a pipe, each batch is.
type folderOutput struct {
	*localOutput
	rows   *folderRows
	ctx    context.Context
	ledger archive.Ledger
	// staged is what the next entry commits. staging has the outcome of its last batch, unless that is known.
	staged  archive.Entry
	staging chan error
}

// inputIdentity tells the regular files that a query's rows come from, through any other queries, from others. It is empty if there is a pipe.
func (t *task) inputIdentity() string {
	if !t.bounded() {
		return ""
	}
	var all []string
	for _, in := range t.inlets {
		if in.history != nil && in.history.unfit == nil {
			all = append(all, in.history.file.identity)
		}
		if in.file != nil && !in.isTable() {
			all = append(all, in.file.identity)
		}
		for _, w := range in.writers {
			all = append(all, w.inputIdentity())
		}
	}
	return strings.Join(all, "\n")
}

func (t *task) ledgerOwner() string { return "query " + t.query.Name }

// repeats reports whether an earlier run with no broker has written the query's folder from the same files.
func (t *task) repeats() bool {
	disk, err := t.run.folderDisk()
	if err != nil || t.query.Folder() == "" || t.durable() || t.run.Reset || !t.bounded() {
		return false
	}
	return archive.Ledger{Folder: archive.NewFolder(disk, t.query.Folder(), t.ledgerOwner())}.Has(t.inputIdentity())
}

// checkRepeats refuses a script that has no folder left to write.
func (r *run) checkRepeats() error {
	writers := slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return t.query.Folder() == "" })
	if len(writers) == 0 || slices.ContainsFunc(writers, func(t *task) bool { return !t.repeats() }) {
		return nil
	}
	q := writers[0].query
	return invalidf("query %s has already written this input to folder %s.\nGive --reset to write it again, which repeats its rows, or remove the folder to start afresh", q.Name, q.Folder())
}

// runToFolder runs a query that writes a folder with no broker.
func (t *task) runToFolder(ctx context.Context, shards int) error {
	rows, err := t.newFolderRows(ctx, t.ledgerOwner())
	if err != nil {
		return err
	}
	o := &folderOutput{localOutput: &localOutput{task: t}, rows: rows, ctx: ctx, ledger: archive.Ledger{Folder: rows.folder}}
	lock := flock.New(o.ledger.LockPath(), flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("folder %s cannot be written: %w", t.query.Folder(), err)
	} else if !locked {
		return fmt.Errorf("another run of it is writing folder %s; let that end, or name this one differently with CREATE QUERY", t.query.Folder())
	}
	defer func() { _ = lock.Close() }() // the process's end unlocks it too
	if err := o.recover(); err != nil {
		return err
	}
	if t.repeats() {
		t.notice("folder %s has all the rows of this input; only --reset writes them again", t.query.Folder())
		return nil
	}
	rows.sayIfWritten()
	defer o.close()
	o.staged.Input = t.inputIdentity()
	if err := t.runUncommitted(ctx, t.query, pipeline.Config{Shards: shards, NewFileEncoder: rows.format.NewEncoder}, o); unlessStopped(ctx, err) != nil {
		return err
	}
	if t.bounded() && !happened(t.ended) {
		t.notice("it was stopped before the end of its input, so it has added nothing to folder %s", t.query.Folder())
		return nil
	}
	return o.publish()
}

// recover finishes what a run that was killed had committed, and removes what it had not.
func (o *folderOutput) recover() error {
	pending, err := o.ledger.Pending()
	if err != nil {
		return fmt.Errorf("folder %s: %w", o.task.query.Folder(), err)
	}
	if pending != nil {
		if err := o.finish(pending); err != nil {
			return err
		}
		o.task.notice("the files that an earlier run had committed to folder %s are now all in place", o.task.query.Folder())
	}
	o.ledger.Tidy()
	return nil
}

func (o *folderOutput) finish(e *archive.Entry) error {
	err := o.rows.persist(o.ctx, func() error { return o.ledger.Publish(e) })
	if errors.As(err, new(*archive.Missing)) {
		if !o.task.run.AcceptLoss {
			return fmt.Errorf("%w\nRun it with --accept-loss to go on without them", err)
		}
		err = o.task.lose(err.Error())
	}
	if err != nil {
		return err
	}
	return o.rows.persist(o.ctx, func() error { return o.ledger.Settle(e) })
}

// Row implements pipeline.Sink.
func (o *folderOutput) Row(r pipeline.Row) { o.rows.Row(r) }

func (o *folderOutput) pass(*session) (full bool, err error) {
	if err := cmp.Or(o.writeLetters(), o.rows.persist(o.ctx, o.rows.writer.Relieve)); err != nil || !o.rows.writer.Full() {
		return false, err
	} else if o.task.bounded() {
		return false, o.stage()
	}
	return true, nil
}

func (o *folderOutput) commit(s *session) error {
	s.pipe.Discard()
	kafka.Signal(o.task.wake) // the batch may have met its LIMIT
	if _, err := o.pass(s); err != nil || o.task.bounded() {
		return err
	}
	return o.publish()
}

// stage writes one batch while the next is made.
func (o *folderOutput) stage() error {
	if err := o.wait(); err != nil {
		return err
	}
	if b := o.rows.writer.Seal(); b != nil {
		staging := make(chan error, 1)
		o.staging, o.staged.Commits = staging, append(o.staged.Commits, b.Commit())
		go func() { staging <- o.rows.persist(o.ctx, b.Stage) }()
	}
	return nil
}

func (o *folderOutput) wait() error {
	staging := o.staging
	if o.staging = nil; staging == nil {
		return nil
	}
	return <-staging
}

// publish commits all the rows so far.
func (o *folderOutput) publish() error {
	err := cmp.Or(o.stage(), o.wait())
	if err == nil && len(o.staged.Commits) > 0 {
		if err = o.rows.persist(o.ctx, func() error { return o.ledger.Record(o.staged) }); err == nil {
			err = o.finish(&o.staged)
		}
		o.staged.Commits = nil
	}
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("it was stopped while folder %s could not be written, so its last rows are not there", o.task.query.Folder())
	}
	return err
}

func (o *folderOutput) close() {
	_ = o.wait() // nothing commits it any more
	o.rows.writer.Close()
	o.ledger.Tidy()
}
