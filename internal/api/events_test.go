package api

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRecordsCannotBreakTheFraming(t *testing.T) {
	records := []string{"{\r\n \"a\": \"b\\n\"\n}", "{\r}", "x\n\nevent: done\ndata: {}", "{\"a\":\"\xff\"}", "12", ""}
	c := connect(t, NewHandler(&fake{events: func(_ context.Context, emit func(Event) error) error {
		for _, record := range records {
			_ = emit(Event{RowEvent, []byte(record)})
		}
		return Errorf(Conflict, "dropped\n\nat once")
	}}, Options{}), "")
	var got []Event
	same(t, c.Results(t.Context(), "q", 0, collect(&got)), Errorf(Conflict, "dropped\n\nat once"))
	if len(got) != len(records) {
		t.Fatalf("got %q", got)
	}
	same(t, got[:2], []Event{{RowEvent, []byte(`{"a":"b\n"}`)}, {RowEvent, []byte("{}")}})
	for _, e := range got[2:] {
		same(t, []any{e.Kind, isJSON(e.Data)}, []any{NoticeEvent, true})
	}
}

type flushCounter struct {
	*httptest.ResponseRecorder
	flushes int
}

func (c *flushCounter) Flush() { c.flushes++ }

func TestBurstsShareAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &flushCounter{ResponseRecorder: httptest.NewRecorder()}
		NewHandler(&fake{events: func(_ context.Context, emit func(Event) error) error {
			for range 1000 {
				_ = emit(someEvents[1])
			}
			time.Sleep(flushDelay)
			synctest.Wait()
			same(t, []int{w.flushes, strings.Count(w.Body.String(), "event: row\ndata: {\"n\":1}\n\n")}, []int{1, 1000})
			return nil
		}}, Options{}).ServeHTTP(w, httptest.NewRequest("GET", "http://localhost/v1/queries/q/results", nil))
		same(t, w.Header().Get("Content-Type"), "text/event-stream")
	})
}

func TestHeartbeatsKeepAQuietStreamOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, c := servePipes(t, NewHandler(&fake{events: func(ctx context.Context, emit func(Event) error) error {
			time.Sleep(time.Hour)
			return errors.Join(ctx.Err(), emit(someEvents[5]))
		}}, Options{}))
		var got []Event
		must(t, c.Select(t.Context(), Selection{SQL: "SELECT 1"}, collect(&got)))
		same(t, got, someEvents[5:])
	})
}

func TestClientGivesUpOnASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, c := servePipes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "event: row\ndata: {\"half\":")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}))
		var got []Event
		failsWith(t, c.Results(t.Context(), "q", 0, collect(&got)), "nothing came for 1m0s")
		same(t, len(got), 0)
		_, err := c.Info(t.Context())
		failsWith(t, err, "did not answer within")
	})
}

func TestAClientThatDoesNotReadIsDropped(t *testing.T) {
	for _, busy := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			ended := make(chan error)
			p, _ := servePipes(t, NewHandler(&fake{events: func(ctx context.Context, emit func(Event) error) error {
				for emit(someEvents[1]) == nil && busy {
				}
				<-ctx.Done()
				ended <- emit(someEvents[1])
				return nil
			}}, Options{}))
			began := time.Now()
			_, err := io.WriteString(p.dial(), "GET /v1/queries/q/results HTTP/1.1\r\nHost: localhost\r\n\r\n")
			must(t, err)
			same(t, errors.Is(<-ended, os.ErrDeadlineExceeded), true)
			same(t, time.Since(began).Round(time.Second), writeTimeout)
		})
	}
}

func TestLeavingEndsTheBackendsWork(t *testing.T) {
	ended, enough := make(chan struct{}), errors.New("enough")
	c := connect(t, NewHandler(&fake{events: func(ctx context.Context, emit func(Event) error) error {
		defer close(ended)
		_ = emit(someEvents[0])
		<-ctx.Done()
		return ctx.Err()
	}}, Options{}), "")
	same(t, c.Select(t.Context(), Selection{SQL: "SELECT 1"}, func(Event) error { return enough }), enough)
	<-ended
}

func TestAnUnfinishedSelectIsAnError(t *testing.T) {
	for text, end := range map[string]error{"before it was done": nil, "the server is stopping": context.Canceled} {
		c := connect(t, NewHandler(&fake{events: func(_ context.Context, emit func(Event) error) error {
			_ = emit(someEvents[0])
			return end
		}}, Options{}), "")
		failsWith(t, c.Select(t.Context(), Selection{SQL: "SELECT 1"}, discard), text)
	}
}

func TestLimitsOnWhatGoesOnAtOnce(t *testing.T) {
	for _, c := range []struct {
		line, body string
		most       int
		what       string
	}{
		{"GET /v1/queries/q/results", "", maxStreams, "event streams"},
		{"POST /v1/select", "SELECT 1", maxSelects, "SELECTs"},
		{"GET /v1/queries/q", "", maxCalls, "requests"},
		{"POST /v1/streams/s", gzipped("{}" + strings.Repeat(" ", largeBodyBytes)), maxLargeBodies, "large request bodies"},
	} {
		synctest.Test(t, func(t *testing.T) {
			proceed := make(chan struct{})
			h := NewHandler(&fake{hook: func(context.Context) error { <-proceed; return nil }}, Options{})
			for range c.most {
				go func() { same(t, ask(h, c.line, c.body).Code, 200) }()
			}
			synctest.Wait()
			refused(t, ask(h, c.line, c.body), 429, fmt.Sprint(c.most, " ", c.what))
			same(t, ask(h, "GET /healthz", "").Code, 200)
			close(proceed)
			synctest.Wait()
			same(t, ask(h, c.line, c.body).Code, 200)
		})
	}
}

func TestABackendThatIgnoresItsContextIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		proceed := make(chan struct{})
		h := NewHandler(&fake{hook: func(context.Context) error { <-proceed; return nil }}, Options{}).(*handler)
		refused(t, ask(h, "POST /v1/streams/s", "{}"+strings.Repeat(" ", largeBodyBytes)), 503,
			"no answer within 20s: the brokers are out of reach or too slow; some of the events may still be written")
		same(t, len(h.largeBodies.taken), 1) // the backend still has the events
		close(proceed)
		synctest.Wait()
		same(t, len(h.largeBodies.taken)+len(h.calls.taken), 0)
	})
}

func TestAChangeGetsLongerUnlessTheBrokersAreDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{hook: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}
		h := NewHandler(f, Options{})
		refused(t, ask(h, "POST /v1/queries/q/pause", ""), 503, "within 2m0s")
		f.trouble = errors.New("connection refused")
		refused(t, ask(h, "POST /v1/queries/q/pause", ""), 503, "within 20s (connection refused); the change may still be made")
	})
}

func TestABodyThatNeverEndsIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{}
		p, _ := servePipes(t, NewHandler(f, Options{}))
		conn := p.dial()
		_, err := io.WriteString(conn, "POST /v1/streams/s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{}")
		must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		body, _ := io.ReadAll(response.Body)
		same(t, string(body), `{"error":{"code":"invalid","message":"the body did not arrive within 30s"}}`+"\n")
		f.expect(t)
		time.Sleep(time.Second) // net/http lingers before it closes
	})
}
