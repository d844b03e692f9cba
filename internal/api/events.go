package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// A burst of events goes out in one write, once it is this large or this old.
const (
	flushBytes = 32 << 10
	flushDelay = 5 * time.Millisecond
)

var errStreamOver = errors.New("the event stream is over")

// eventStream writes server-sent events. The response begins with the first event or heartbeat, so that an error before then has a status.
type eventStream struct {
	x      *exchange
	cancel context.CancelFunc

	mu      sync.Mutex
	pending bytes.Buffer
	// timer fires to flush what is pending, or else for a heartbeat.
	timer *time.Timer
	// err is why nothing more can be sent.
	err error
}

// sendEvents answers with the events of produce, whose context ends when the client is gone or too slow.
func (h *handler) sendEvents(x *exchange, produce func(context.Context, func(Event) error) error) error {
	if err := h.streams.take(0); err != nil {
		return err
	}
	defer h.streams.free()
	ctx, cancel := context.WithCancel(x.request.Context())
	defer cancel()
	_ = x.control.SetWriteDeadline(time.Time{})
	s := &eventStream{x: x, cancel: cancel}
	s.mu.Lock()
	s.timer = time.AfterFunc(heartbeat, s.tick)
	s.mu.Unlock()

	err := h.contain(func() error { return produce(ctx, s.emit) })
	if err == nil {
		err = x.request.Context().Err()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.end(errStreamOver)
	switch {
	case s.err != nil:
	case err != nil && x.status == 0 && s.pending.Len() == 0:
		return err
	case err != nil:
		data, _ := json.Marshal(h.classify(x, err))
		s.add(Event{ErrorEvent, data})
		fallthrough
	default:
		s.flush()
	}
	x.extendWriteDeadline() // for the end of the response
	return nil
}

func (s *eventStream) emit(e Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	if s.pending.Len() == 0 {
		s.timer.Reset(flushDelay)
	}
	s.add(e)
	switch {
	case e.Kind == ErrorEvent:
		s.flush()
		s.end(errStreamOver)
		return nil
	case s.pending.Len() >= flushBytes:
		s.flush()
	}
	return s.err
}

// add frames an event. A topic may hold any bytes, and only JSON on one line may go out.
func (s *eventStream) add(e Event) {
	if !isJSON(e.Data) || e.Kind == RowEvent && !isObject(e.Data) {
		message := fmt.Sprintf("left out a record of %d bytes that is not a JSON object: %s", len(e.Data), quote(string(e.Data)))
		e.Kind = NoticeEvent
		e.Data, _ = json.Marshal(map[string]string{"message": message})
	}
	s.pending.WriteString("event: ")
	s.pending.WriteString(e.Kind)
	s.pending.WriteString("\ndata: ")
	if bytes.IndexByte(e.Data, '\n') >= 0 || bytes.IndexByte(e.Data, '\r') >= 0 {
		_ = json.Compact(&s.pending, e.Data) // it is valid
	} else {
		s.pending.Write(e.Data)
	}
	s.pending.WriteString("\n\n")
}

func (s *eventStream) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return
	}
	if s.pending.Len() == 0 {
		s.pending.WriteString(": heartbeat\n\n")
	}
	s.flush()
}

func (s *eventStream) flush() {
	s.timer.Stop()
	x := s.x
	if x.status == 0 {
		x.Header().Set("Content-Type", "text/event-stream")
		x.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
		x.WriteHeader(http.StatusOK)
	}
	x.extendWriteDeadline()
	_, err := s.pending.WriteTo(x)
	if err == nil {
		err = x.control.Flush()
	}
	if err != nil {
		s.end(fmt.Errorf("sending to the client: %w", err))
		return
	}
	// Under HTTP/2 a deadline ends the stream even if nothing is being written.
	_ = x.control.SetWriteDeadline(time.Time{})
	s.timer.Reset(heartbeat)
}

func (s *eventStream) end(cause error) {
	if s.err == nil {
		s.err = cause
	}
	s.timer.Stop()
	s.cancel()
}
