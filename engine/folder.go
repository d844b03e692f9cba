package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/weir/weir/engine/internal/archive"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// folderRows is what a query does with the rows for its folder, with a broker or without.
type folderRows struct {
	task   *task
	folder *archive.Folder
	format *archive.Format
	writer *archive.Writer
	// waiting lets one goroutine at a time say that the query has stopped for the disk.
	waiting sync.Mutex
}

// folderDisk is where the run's folders are.
func (r *run) folderDisk() (archive.Disk, error) {
	if r.test.folders != nil {
		return r.test.folders, nil
	}
	switch files := r.files.(type) {
	case nil:
		return archive.Host(), nil
	case confined:
		return archive.Under(files.Root), nil
	}
	return nil, errors.New("the server writes no files, since it was not started with --files-dir")
}

// checkFolder refuses a query that could never write its folder. It changes nothing.
func (t *task) checkFolder() error {
	q := t.query
	if q.Folder() == "" {
		if q.Target != nil && t.durable() && q.Target.Options.File.Format == "parquet" && q.Target.Options.History == "" {
			return invalid{q.Place.Mistake("Give it a folder: WITH (folder = 'PATH').", "stream %s is a topic, which cannot be written as Parquet", q.Target.Name)}
		}
		return nil
	} else if q.NeedsFiles != nil && (t.durable() || !t.bounded()) {
		return invalid{q.NeedsFiles}
	}
	if _, err := archive.NewFormat(q.Target); err != nil {
		return invalid{q.Place.Mistake("", "folder %s cannot be written: %v", q.Folder(), err)}
	}
	return t.run.checkFolder(q.Folder(), q.Place)
}

// checkFolder refuses a path, unless it is empty, at which the run cannot have a folder.
func (r *run) checkFolder(folder string, at sql.Place) error {
	if folder == "" {
		return nil
	}
	disk, err := r.folderDisk()
	if _, served := r.files.(confined); served && !filepath.IsLocal(folder) {
		err = errors.New("it is outside the server's --files-dir; give a path relative to that directory")
	}
	if err == nil {
		var info fs.FileInfo
		if info, err = disk.Stat(folder); errors.Is(err, fs.ErrNotExist) {
			err = nil
		} else if err == nil && !info.IsDir() {
			err = errors.New("it is a file")
		}
	}
	if err != nil {
		return invalid{at.Mistake("", "folder %s cannot be written: %v", folder, outside("it", err))}
	}
	return nil
}

// newFolderRows makes the folder. It waits for room, but any other failure is likelier a mistake in the path.
func (t *task) newFolderRows(ctx context.Context, owner string) (*folderRows, error) {
	disk, err := t.run.folderDisk()
	if err != nil {
		return nil, err
	}
	f := &folderRows{task: t, folder: archive.NewFolder(disk, t.query.Folder(), owner)}
	if f.format, err = archive.NewFormat(t.query.Target); err != nil {
		return nil, err
	}
	f.writer = archive.NewWriter(f.folder, f.format, t.query.Name, cmp.Or(t.run.test.batchBytes, sql.RollBytes))
	if err = f.folder.Prepare(); archive.IsFull(err) || err != nil && t.started {
		err = f.persist(ctx, f.folder.Prepare)
	}
	if err != nil {
		return nil, fmt.Errorf("folder %s cannot be written: %w", t.query.Folder(), err)
	}
	return f, nil
}

// Row implements pipeline.Sink.
func (f *folderRows) Row(r pipeline.Row) { f.writer.Add(r.Time, r.Value) }

// persist repeats some work for as long as the disk is what keeps it from being done.
func (f *folderRows) persist(ctx context.Context, work func() error) (err error) {
	try := func() error {
		if err = work(); errors.Is(err, archive.ErrGone) || errors.As(err, new(*archive.Missing)) {
			return nil
		}
		return err
	}
	if try() != nil {
		f.waiting.Lock()
		defer f.waiting.Unlock()
		if stopped := f.task.awaitDisk(ctx, "folder "+f.task.query.Folder(), try); stopped != nil {
			return stopped
		}
	}
	if err != nil {
		return fmt.Errorf("folder %s: %w", f.task.query.Folder(), err)
	}
	return nil
}

// sayIfWritten is for a query that starts from nothing.
func (f *folderRows) sayIfWritten() {
	if f.folder.HasFiles() {
		f.task.noticeOnce("folder %s already has files; they stay, and any of their rows that this query writes again will be there twice", f.task.query.Folder())
	}
}

// whenFiles says what rows that are not yet in the folder wait for.
func (s *session) whenFiles() string {
	o, durable := s.out.(*topicOutput)
	if !durable || o.folder == nil || o.folder.writer.Rows() == 0 || s.batch.Opened.IsZero() {
		return ""
	}
	due := s.trigger.Deadline(&s.batch).Round(time.Second)
	return fmt.Sprintf("; folder %s gets its next %s by %s", s.query.Folder(), count(o.folder.writer.Rows(), "row"), value.FormatTime(due.UnixMilli()))
}

// openFolder finds the files that a stream's folder has now.
func (r *run) openFolder(s *sql.Stream) (*inputFile, error) {
	return r.openPath("stream "+s.Name, s.Options.Folder, s)
}
