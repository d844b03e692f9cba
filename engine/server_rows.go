package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
)

// noFiles is the file system of a server with no --files-dir.
type noFiles struct{}

var errNoFiles = errors.New("the server reads no files, since it was not started with --files-dir")

func (noFiles) Open(string) (*os.File, error)    { return nil, errNoFiles }
func (noFiles) Stat(string) (fs.FileInfo, error) { return nil, errNoFiles }

// confined is the file system of a server with one.
type confined struct{ *os.Root }

func (c confined) Open(name string) (*os.File, error) {
	file, err := c.Root.Open(name)
	return file, outside(name, err)
}

func (c confined) Stat(name string) (fs.FileInfo, error) {
	info, err := c.Root.Stat(name)
	return info, outside(name, err)
}

// outside rewords an error that package os does not export.
func outside(name string, err error) error {
	if err != nil && strings.HasSuffix(err.Error(), "path escapes from parent") {
		return fmt.Errorf("%s leads outside the server's --files-dir; give a path relative to that directory", name)
	}
	return err
}

// events sends one client's events, from any goroutine. Those before the columns wait for them, since the first must not be a notice.
type events struct {
	emit func(api.Event) error
	// end stops the stream, with an *api.Error as its last word.
	end   context.CancelCauseFunc
	mu    sync.Mutex
	begun bool
	early []string
}

func (e *events) send(kind string, document any) error {
	data, err := json.Marshal(document)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.emit(api.Event{Kind: kind, Data: data})
}

func (e *events) begin(columns []api.Column) error {
	err := e.send(api.ColumnsEvent, columns)
	e.mu.Lock()
	early := e.early
	e.begun, e.early = true, nil
	e.mu.Unlock()
	for _, message := range early {
		e.notice(message)
	}
	return err
}

func (e *events) hasBegun() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.begun
}

func (e *events) notice(message string) {
	e.mu.Lock()
	begun := e.begun
	if !begun {
		e.early = append(e.early, message)
	}
	e.mu.Unlock()
	if begun {
		_ = e.send(api.NoticeEvent, map[string]string{"message": message}) // a client that has gone ends the context
	}
}

// Write takes printed rows, which come as whole lines.
func (e *events) Write(rows []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for line := range bytes.Lines(rows) {
		if err := e.emit(api.Event{Kind: api.RowEvent, Data: line[:len(line)-1]}); err != nil {
			return 0, err
		}
	}
	return len(rows), nil
}

// streaming gives a stream of events a client of its own, whose faults are that listener's news and nobody else's.
// A fault that lasts refuses a stream that has not begun.
func (s *server) streaming(ctx context.Context, emit func(api.Event) error, work func(context.Context, *kafka.Client, *events) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	out, options := &events{emit: emit, end: end}, s.shared.kafkaOptions("")
	options.Notice = func(message string) {
		if !out.hasBegun() {
			end(api.Errorf(api.Unavailable, "the server %s", strings.Replace(message, ", retrying", "", 1)))
		}
		out.notice(message)
	}
	client, err := kafka.New(options)
	if err != nil {
		return err
	}
	defer client.Close()
	err = work(ctx, client, out)
	if cause := context.Cause(ctx); err != nil && errors.As(cause, new(*api.Error)) {
		return cause
	}
	return refusal(err)
}

func (b backend) Select(ctx context.Context, selection api.Selection, emit func(api.Event) error) error {
	return b.streaming(ctx, emit, func(ctx context.Context, client *kafka.Client, out *events) error {
		return b.runSelect(ctx, selection, client, out)
	})
}

func (s *server) runSelect(ctx context.Context, selection api.Selection, client *kafka.Client, out *events) error {
	r := s.newRun()
	r.client = client
	r.Set, r.Inputs, r.Until, r.Output, r.Notice = selection.Set, selection.Inputs, Until(selection.Until), out, out.notice
	if err := r.checkConfig(); err != nil {
		return err
	}
	script, err := r.compile(ctx, selection.SQL, s.catalog.latest.Load().Env(), r.Until == "")
	if err != nil {
		return adviseOnEmpty(err)
	}
	for i, q := range script.Queries {
		if q.Target != nil {
			return invalid{q.Place.Mistake("Submit it instead.", "an INSERT INTO goes on after the request has ended, and so cannot be run this way")}
		} else if i > 0 {
			return invalid{q.Place.Mistake("", "only one SELECT can be run at a time")}
		}
	}
	if len(script.Queries) == 0 || len(script.Drops)+len(script.Answers) > 0 {
		return api.Errorf(api.Invalid, "this takes one SELECT, after any SET and CREATE STREAM; submit other statements")
	}
	if selection.Bounds {
		*script.Queries[0] = *script.Queries[0].WithBounds()
	}
	if err := r.prepare(ctx, script); err != nil {
		return err
	}
	if err := out.begin(pipeline.Columns(script.Queries[0].Outputs)); err != nil {
		return err
	}
	statuses, err := r.runTasks(ctx)
	if err != nil || len(statuses) == 0 || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	return out.send(api.DoneEvent, api.Records(statuses[0].Records))
}
