package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
)

// errStoppedWaiting ends a session that was stopped during an outage. What it has not committed is read again.
var errStoppedWaiting = errors.New("it was stopped while it waited")

// outages is what a task knows of the services that it has waited for.
type outages struct {
	// waiting holds a token while one thread waits. A mutex would keep a test's fake clock from moving.
	waiting chan struct{}
	// clause is nil unless the task is waiting, and then starts with "for".
	clause atomic.Pointer[string]
	// ended is when the last one did, in milliseconds. No partition has been silent since before that.
	ended atomic.Int64
}

// outlast calls try until its error is no *pipeline.Outage, and says meanwhile what the query waits for.
// paused, unless it is nil, is called before each pause. Any thread may call outlast.
func (t *task) outlast(ctx context.Context, try, paused func() error) error {
	err := try()
	if !errors.As(err, new(*pipeline.Outage)) {
		return unlessCutShort(ctx, err)
	}
	select {
	case t.outages.waiting <- struct{}{}:
	default:
		t.outages.waiting <- struct{}{}
		err = try() // another thread may have waited it out
	}
	defer func() { <-t.outages.waiting }()
	outage, down := errors.AsType[*pipeline.Outage](err)
	if !down {
		return unlessCutShort(ctx, err)
	}
	t.busy.Set(time.Now(), false) // more servers would not help
	defer func() {
		t.outages.clause.Store(nil)
		t.outages.ended.Store(time.Now().UnixMilli())
		t.busy.Set(time.Now(), t.preparing.Load() == nil)
	}()
	since, said, quietFor := time.Now(), time.Time{}, patience
	for ; down && ctx.Err() == nil; outage, down = errors.AsType[*pipeline.Outage](err) {
		clause := "for " + strings.Join(strings.Fields(outage.Error()), " ")
		if t.sayWaiting(clause); time.Since(said) >= quietFor {
			said, quietFor = time.Now(), min(2*quietFor, time.Hour)
			t.notice("waiting %s", clause)
		}
		if paused != nil {
			if err := paused(); err != nil {
				return err
			}
		}
		if !pause(ctx, since) {
			break
		}
		service := outage.Service
		if err = try(); err == nil {
			t.notice("%s is back, after %v", service, time.Since(since).Round(100*time.Millisecond))
		}
	}
	return unlessCutShort(ctx, err)
}

// sayWaiting puts a clause in the status, which a session that is waiting does not publish.
func (t *task) sayWaiting(clause string) {
	t.outages.clause.Store(&clause)
	if status := t.status.Load(); status != nil {
		waiting := *status
		waiting.WaitingFor = "waiting " + clause
		t.status.Store(&waiting)
	}
}

// unlessCutShort replaces the error of a try that a stop has interrupted.
func unlessCutShort(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.As(err, new(*pipeline.Outage))) {
		return errStoppedWaiting
	}
	return err
}

// pause is longer the older an outage is, and reports false if the context ends.
func pause(ctx context.Context, since time.Time) bool {
	timer := time.NewTimer(min(max(time.Since(since)/5, 100*time.Millisecond), maxBackoff))
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// process gives the pipeline its round. During an outage it commits what came before the round, so that
// no result is held up and no transaction stays open.
func (s *session) process(ctx context.Context) error {
	r := &s.reading
	settle := func() error {
		s.watermark.Resting = false
		if s.openIfMoved(time.Now()); !s.batch.Opened.IsZero() {
			if err := s.commit(); err != nil {
				return err
			}
		}
		s.publish()
		return s.out.settle()
	}
	err := s.processResolving(ctx, func() error {
		return s.outlast(ctx, func() error { return s.pipe.Process(r.pieces, r.clocks) }, settle)
	}, settle)
	if errors.Is(err, errStoppedWaiting) {
		return cmp.Or(settle(), err)
	}
	return err
}
