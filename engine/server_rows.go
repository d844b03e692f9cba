package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

// noFiles is the file system of a server with no --files-dir.
type noFiles struct{}

var errNoFiles = errors.New("the server reads no files, since it was not started with --files-dir")

func (noFiles) Open(string) (*os.File, error)    { return nil, errNoFiles }
func (noFiles) Stat(string) (fs.FileInfo, error) { return nil, errNoFiles }

// events sends one client's events, from any goroutine. Those before the columns wait for them, since the first must not be a notice.
type events struct {
	emit  func(api.Event) error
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

func (b backend) Select(ctx context.Context, selection api.Selection, emit func(api.Event) error) error {
	out, r := &events{emit: emit}, b.newRun()
	r.Set, r.Inputs, r.Until, r.Output, r.Notice = selection.Set, selection.Inputs, Until(selection.Until), out, out.notice
	if err := r.checkConfig(); err != nil {
		return refusal(err)
	}
	script, err := r.compile(ctx, selection.SQL, b.catalog.latest.Load().Env(), false)
	if err != nil {
		return refusal(err)
	}
	for i, q := range script.Queries {
		if q.Target != nil {
			return refusal(invalid{q.Place.Mistake("Submit it instead.", "an INSERT INTO goes on after the request has ended, and so cannot be run this way")})
		} else if i > 0 {
			return refusal(invalid{q.Place.Mistake("", "only one SELECT can be run at a time")})
		}
	}
	if len(script.Queries) == 0 || len(script.Drops)+len(script.Answers) > 0 {
		return api.Errorf(api.Invalid, "this takes one SELECT, after any SET and CREATE STREAM; submit other statements")
	}
	if selection.Bounds {
		*script.Queries[0] = *script.Queries[0].WithBounds()
	}
	if err := r.prepare(ctx, script); err != nil {
		return refusal(err)
	}
	if err := out.begin(pipeline.Columns(script.Queries[0].Outputs)); err != nil {
		return err
	}
	statuses, err := r.runTasks(ctx)
	if err != nil || len(statuses) == 0 || ctx.Err() != nil {
		return refusal(errors.Join(err, ctx.Err()))
	}
	return out.send(api.DoneEvent, api.Records(statuses[0].Records))
}

// Results reads the query's target, so a slow client holds back nothing but itself.
func (b backend) Results(ctx context.Context, name string, last int, emit func(api.Event) error) error {
	h, err := b.host(name)
	if err != nil {
		return err
	}
	status, out, client := h.status(), &events{emit: emit}, b.shared.client
	if status.Target == "" {
		return api.Errorf(api.Conflict, "query %s has no results. %s", status.Name, status.WaitingFor)
	}
	topic, err := client.Topic(ctx, status.Target)
	var latest []kafka.Message
	var from []int64
	if err == nil && topic.Exists() {
		latest, from, err = client.Latest(ctx, topic, last)
	}
	if err == nil {
		err = out.begin(status.Columns)
	}
	for err == nil && !topic.Exists() {
		if !kafka.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
		topic, err = client.Topic(ctx, status.Target)
		from = make([]int64, len(topic.Leaders))
	}
	for i := 0; err == nil && i < len(latest); i++ {
		err = out.result(latest[i].Key, latest[i].Value)
	}
	if err != nil {
		return refusal(err)
	}
	return refusal(client.Scan(ctx, topic, from, nil, kafka.Committed, func(_ int, list *record.List) error {
		for _, r := range list.Records {
			if err := out.result(list.Bytes(r.Key), list.Bytes(r.Value)); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (e *events) result(key, row []byte) error {
	if row == nil {
		return e.send(api.DeleteEvent, map[string]string{"key": string(key)})
	}
	return e.emit(api.Event{Kind: api.RowEvent, Data: row})
}
