package api

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
)

const noon Time = "2025-03-10T12:00:00.500Z"

var (
	someColumns = []Column{{"word", "STRING"}, {"n", "BIGINT"}}
	someRows    = []json.RawMessage{json.RawMessage(`{"word":"<a>","n":9007199254740993}`)}
	someLetters = []json.RawMessage{json.RawMessage(`{"reason":"late","offset":3,"record":"{}"}`)}
	someRecords = Records{Read: 28, Used: 1, Filtered: 2, Late: 3, Malformed: 4, Future: 5, Error: 6, Tombstone: 7, PartlyLate: 8, Rows: 9, FailedRows: 10}
	someInfo    = Info{"1.0", "weir", []string{"kafka.test:9092"}, noon}
	someSamples = []Sample{{noon, Rates{1.5, 2}, 3, 4}}
	someQuery   = Query{
		Name: "totals", State: Running, WaitingFor: "Records.", SQL: "INSERT INTO totals ...", Sources: []string{"clicks"}, Target: "totals", Columns: someColumns,
		Topology: "shuffle", Owners: []Owner{{"n1", "http://127.0.0.1:7470", []int{0, 2}}},
		Records: someRecords, Rates: Rates{1.5, 2}, Lag: 11, Watermark: noon, DelayMillis: 250, Restarts: 12,
		Partitions: []Partition{{"clicks", 0, 5, 16, 11, noon, "reading"}, {"clicks", 1, 0, 0, 0, "", "idle"}},
		Batches:    Batches{50, true, ClosedBy{13, 14, 15}}, StateSize: StateSize{16, 17, 18, 19, 20, 21, 22, new(0.75)}, Restore: &Restore{1, 4},
		LastError: &Fault{"gone", noon}, DeadLetterTopic: "weir.dead-letter.totals", DeadLetters: someLetters,
	}
	someNode       = Node{"n1", "http://127.0.0.1:7470", Serving, true, true, "", "1.0", noon, 0.5, 11, []Holding{{"totals", "shuffle", []int{0, 2}, []int{1}, []int{3}}}}
	someReport     = Report{someNode, 7, 3, []Part{{5, true, true, someQuery}}}
	someInspection = Inspection{
		Query: "totals", AsOf: noon, Live: true, Watermark: noon, Columns: someColumns, Rows: someRows, HeldBack: []int{0}, Windows: []Window{{noon, noon, 1}}, Notes: []string{"A note."},
		Groups: []Group{{json.RawMessage(`{"word":"a"}`), []string{"MIN(n)"}, []Pane{{noon, noon, true, []*string{new("4"), nil}}},
			[]Tree{{"MIN(n)", [][]*string{{new("4")}, {new("4"), nil}}, 0, 0}}}},
	}
	someOutcome = Outcome{true, []Change{{"query", "totals", "created", "new"}}, []string{"A warning."}, []Answer{{Text: "plan"}, {Columns: someColumns, Rows: someRows}}}
	someScale   = Scale{2, 3, "load was 0.95, above 0.9", noon, 0.95}
	somePlans   = Plans{"text", []Plan{{"totals", "query totals", &Advice{
		Load{1.5, 2, 3, 4, 5, 6, 7, 8, []string{"keys"}}, []Option{{"shuffle", new(9.5), 0.5, 1.5, 2, true, 0.1, 10, 11, "reading"}}, "shuffle", "it alone keeps up", "single", 3, true,
	}}}, 3, true}
	someStream = Stream{"clicks", "clicks", true, someColumns, "CREATE STREAM clicks", []string{}, []string{"totals"}}
	someEvents = []Event{
		{ColumnsEvent, []byte(`[{"name":"n","type":"BIGINT"}]`)}, {RowEvent, []byte(`{"n":1}`)}, {RowEvent, []byte(`{"n":2}`)},
		{DeleteEvent, []byte(`{"key":"a"}`)}, {NoticeEvent, []byte(`{"message":"hello"}`)}, {DoneEvent, encode(someRecords)},
	}
)

func encode(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}

// fake answers with the documents above, and keeps the arguments of its last call.
type fake struct {
	// hook runs in every call that takes arguments, and events replaces someEvents.
	hook    func(context.Context) error
	events  func(context.Context, func(Event) error) error
	queries []Query
	trouble error

	mu   sync.Mutex
	last []any
}

func (f *fake) called(ctx context.Context, arguments ...any) error {
	f.mu.Lock()
	f.last = arguments
	f.mu.Unlock()
	if f.hook != nil {
		return f.hook(ctx)
	}
	return nil
}

// expect checks and forgets the last call. With no arguments, there must have been none.
func (f *fake) expect(t *testing.T, arguments ...any) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	same(t, f.last, arguments)
	f.last = nil
}

func (f *fake) emit(ctx context.Context, emit func(Event) error, arguments ...any) error {
	if err := f.called(ctx, arguments...); err != nil {
		return err
	}
	if f.events != nil {
		return f.events(ctx, emit)
	}
	for _, e := range someEvents {
		if err := emit(e); err != nil {
			return err
		}
	}
	return nil
}

func (f *fake) Ready() error      { return f.trouble }
func (f *fake) Info() Info        { return someInfo }
func (f *fake) Queries() []Query  { return f.queries }
func (f *fake) Streams() []Stream { return []Stream{someStream} }

func (f *fake) Member() Member                { return f }
func (f *fake) ID() string                    { return someNode.ID }
func (f *fake) Nodes(context.Context) Cluster { return Cluster{[]Node{someNode}, 3} }

func (f *fake) Report(ctx context.Context, query string) (Report, error) {
	return someReport, f.called(ctx, query)
}

func (f *fake) Query(ctx context.Context, name string) (Query, error) {
	return someQuery, f.called(ctx, name)
}

func (f *fake) Scale() Scale { return someScale }

func (f *fake) Plans(ctx context.Context, q Question) (Plans, error) {
	return somePlans, f.called(ctx, q)
}

func (f *fake) Samples(name string) ([]Sample, error) {
	return someSamples, f.called(context.Background(), name)
}

func (f *fake) DeadLetters(ctx context.Context, name string, limit int) ([]json.RawMessage, error) {
	return someLetters, f.called(ctx, name, limit)
}

func (f *fake) Inspect(ctx context.Context, name string, o InspectOptions) (Inspection, error) {
	return someInspection, f.called(ctx, name, o)
}

func (f *fake) Submit(ctx context.Context, s Script) (Outcome, error) {
	return someOutcome, f.called(ctx, s)
}

func (f *fake) Control(ctx context.Context, c Control) (Outcome, error) {
	return someOutcome, f.called(ctx, c)
}

func (f *fake) Select(ctx context.Context, s Selection, emit func(Event) error) error {
	return f.emit(ctx, emit, s)
}

func (f *fake) Results(ctx context.Context, name string, last int, emit func(Event) error) error {
	return f.emit(ctx, emit, name, last)
}

func (f *fake) Stream(ctx context.Context, name string) (Stream, error) {
	return someStream, f.called(ctx, name)
}

func (f *fake) Post(ctx context.Context, name, key string, events [][]byte) (Posted, error) {
	return Posted{name, len(events)}, f.called(ctx, name, key, joined(events))
}

func joined(events [][]byte) string {
	var all strings.Builder
	for _, e := range events {
		all.Write(e)
		all.WriteByte('\n')
	}
	return all.String()
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %.2000s\nwant %.2000s", encode(got), encode(want))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// ask calls a handler with no network. line is like "GET /v1", and headers are like "Name: value".
func ask(h http.Handler, line, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Host = "localhost:7470"
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Set(name, value)
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func refused(t *testing.T, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	var document errorDocument
	if json.Unmarshal(w.Body.Bytes(), &document) != nil || document.Error == nil || w.Code != status || !strings.Contains(document.Error.Message, text) {
		t.Errorf("got %d %.300s, want %d with %q", w.Code, w.Body, status, text)
	}
}

// connect serves h on a free loopback port.
func connect(t *testing.T, h http.Handler, token string) *Client {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	c, err := NewClient(ClientOptions{Server: server.URL, Token: token})
	must(t, err)
	return c
}

// pipes is a listener in memory, on which synctest's clock can run.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.UnixAddr{Name: "pipes"} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, io.EOF
}

func (p pipes) dial() net.Conn {
	near, far := net.Pipe()
	p <- far
	return near
}

func servePipes(t *testing.T, h http.Handler) (pipes, *Client) {
	p, server := make(pipes), &http.Server{Handler: h}
	go func() { _ = server.Serve(p) }()
	c, err := NewClient(ClientOptions{})
	must(t, err)
	c.http.Transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return p.dial(), nil }}
	t.Cleanup(func() {
		c.Close()
		_ = server.Close()
	})
	return p, c
}

func collect(events *[]Event) func(Event) error {
	return func(e Event) error {
		*events = append(*events, Event{e.Kind, append([]byte(nil), e.Data...)})
		return nil
	}
}

func discard(Event) error { return nil }
