package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// historyFiles are a stream's history, shared by the run's queries that read it.
type historyFiles struct {
	file *inputFile
	// unfit is why they cannot be read. That is no fault in a query that has read them already.
	unfit error

	mu     sync.Mutex
	survey *survey
}

func (r *run) openHistory(s *sql.Stream) (*inputFile, error) {
	name := "the history of " + s.Name
	file, err := r.openPath(name, s.Options.History, s)
	switch o := &s.Options; {
	case err != nil:
		return nil, err
	case !file.regular:
		return nil, invalidf("%s: %s is not a regular file, and so could not be read again after a stop", name, file.path)
	case o.MaxFuture != sql.Off && o.HistoryUntil > r.now().UnixMilli():
		return nil, invalidf("%s: history_until is %s, which has not come yet, so the topic's records until then would be left out", name, value.FormatTime(o.HistoryUntil))
	}
	return file, nil
}

// findHistories gives the query's streams their files, from among those found for other queries if it can.
func (t *task) findHistories(found map[*sql.Stream]*historyFiles) {
	for _, in := range t.inlets {
		if in.Options.History == "" {
			continue
		}
		if in.history = found[in.Stream]; in.history == nil {
			in.history = new(historyFiles)
			in.history.file, in.history.unfit = t.run.openHistory(in.Stream)
			found[in.Stream] = in.history
		}
		if in.history.unfit == nil {
			in.history.file.want(in.Source)
			in.history.file.columns.NeedsTime = in.TimeColumn < 0
		}
	}
}

// checkHistories looks at the start of each file.
func (t *task) checkHistories() error {
	for _, in := range t.inlets {
		if err := in.checkHistory(); err != nil {
			return err
		}
	}
	return nil
}

func (in *inlet) checkHistory() error {
	switch h := in.history; {
	case h == nil:
	case h.unfit != nil:
		return h.unfit
	default:
		if err := h.file.Check(h.file.columns); err != nil {
			return invalidf("the history of %s: %w", in.Name, err)
		}
	}
	return nil
}

// surveyNewHistories reads through those of the queries that start afresh, so that none of the script commits before a bad file is found.
func (r *run) surveyNewHistories(ctx context.Context) error {
	boardOf := r.boards(ctx)
	for _, t := range r.tasks {
		if !slices.ContainsFunc(t.inlets, func(in *inlet) bool { return in.history != nil }) {
			continue
		}
		if t.durable() && !r.Reset {
			board, err := boardOf(t.query.Target.Options.Topic)
			if err != nil {
				return err
			}
			if _, stored, err := r.storedDefinition(ctx, t.query.Name, board); err != nil {
				return err
			} else if stored {
				continue
			}
		}
		if err := t.surveyHistories(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) surveyHistories(ctx context.Context) error {
	for _, in := range t.inlets {
		if in.history != nil {
			if _, err := in.surveyHistory(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// surveyHistory does the work only once.
func (in *inlet) surveyHistory(ctx context.Context) (*survey, error) {
	h, t := in.history, in.task
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.survey != nil {
		return h.survey, nil
	}
	if err := in.checkHistory(); err != nil {
		return nil, err
	}
	var read atomic.Int64
	defer t.run.showReading("checking the history of "+in.Name, h.file, &read)()
	say := func() {
		t.starting("it is checking the history of %s, and is %s through it", in.Name, percent(read.Load(), h.file.Size()))
	}
	say()
	defer every(progressEvery, say)()
	found, err := newSurvey(ctx, h.file, in.Source, &read)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, invalidf("the history of %s: %w", in.Name, err)
	}
	h.survey = found
	return found, nil
}

func percent(part, whole int64) string { return fmt.Sprintf("%d%%", min(100*part/max(whole, 1), 100)) }

// startHistories adds a lane for each history that has still to be read. Until it has been, the stream's own lane waits.
func (s *session) startHistories(ctx context.Context, stored *position) error {
	for i, l := range s.lanes[:len(s.inlets)] {
		if l.history == nil {
			continue
		}
		l.span = &pipeline.Span{From: l.Options.HistoryUntil, Until: window.Finished}
		var at historyPosition
		if stored != nil && stored.Inputs[i].History == nil {
			continue
		} else if stored != nil {
			at = *stored.Inputs[i].History
		}
		if h := l.history; h.unfit == nil && at.Offset > 0 && at.Input != h.file.identity {
			was := s.resumedFiles(h.file, at.Input)
			if was == nil {
				return invalidf("the history of %s has changed since %s of it were read: it was %s, and is %s.\nPut the files back as they were, or give --reset to start again",
					l.Name, count(at.Offset, "record"), at.Input, h.file.identity)
			}
			l.history = &historyFiles{file: was} // the run's other queries may have begun with other files
		}
		floors, err := l.surveyHistory(ctx)
		if err != nil {
			return err
		}
		files := &inlet{Source: l.Source, task: s.task, file: l.history.file}
		l.past = &lane{
			source: &source{inlet: files}, index: i, floors: floors, span: &pipeline.Span{From: window.Unknown, Until: l.span.From},
			feed: newLinkFeed(ctx, files, at.Offset), timing: window.Timing{Lateness: window.Off}, resumed: true,
		}
		s.lanes = append(s.lanes, l.past)
	}
	return nil
}

// cutOver goes on to each stream whose history has just been read to its end.
func (s *session) cutOver(ctx context.Context, now time.Time) (err error) {
	for _, l := range s.lanes[:len(s.inlets)] {
		past := l.past
		if past == nil || !past.done() {
			continue
		}
		// Retention may have moved the topic's start while the history was read, and nothing is lost by that unless it has passed the cut-over.
		if l.readsTopic() {
			l.feed.close()
			if l.feed, err = l.start(ctx, nil, false); err != nil {
				l.feed = nil
				return err
			}
			if err := l.poll(); err != nil {
				return err
			}
			for p, part := range l.view.parts {
				l.parts[p].clipped = part.Position > 0
			}
		}
		past.feed.close()
		l.past, l.resumed, s.lanes = nil, true, slices.DeleteFunc(s.lanes, func(other *lane) bool { return other == past })
		s.batch.Open(now)
		s.notice("the history of %s has been read (%s); its records from %s on come next", l.Name, past.floors, value.FormatTime(l.span.From))
	}
	return nil
}

// warnOfGap is given a clipped partition's pieces, until one has a record with a time.
func (l *lane) warnOfGap(piece pipeline.Piece) {
	if piece.Passed == 0 && piece.Least == window.Finished {
		return
	}
	if l.parts[piece.Partition].clipped = false; piece.Passed == 0 {
		l.task.notice("partition %d of topic %s is read from %s, and what it had before that is left out: any of those records from history_until (%s) on are missing",
			piece.Partition, l.Options.Topic, value.FormatTime(piece.Least), value.FormatTime(l.span.From))
	}
}

func (l *lane) historyText() string {
	read := l.feed.(*linkFeed).read.Load()
	return fmt.Sprintf("the history of %s, of which %s has been read", l.Name, percent(read, l.file.Size()))
}
