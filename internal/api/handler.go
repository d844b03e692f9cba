package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/suggest"
)

// Options say who may use a handler.
type Options struct {
	// Token, if it is not empty, is required on everything but the probes and the console's files.
	Token string
	// Loopback says that the listener is, so that only localhost and loopback addresses are its names.
	Loopback bool
	// Hosts are further names of the server. Origins, like https://shop.example, are the web sites whose pages may call it.
	Hosts, Origins []string
	// Console serves the paths that are not the API's. It may be nil, as may Log.
	Console http.Handler
	Log     *slog.Logger
}

type handler struct {
	backend Backend
	console http.Handler
	log     *slog.Logger
	guard   guard
	metrics *metrics
	mux     *http.ServeMux

	calls, streams, selects, largeBodies slots
}

// NewHandler serves the API, the metrics, the probes and the console.
// The http.Server should limit the time for headers and idle connections; the handler sets the other deadlines.
func NewHandler(b Backend, o Options) http.Handler {
	h := &handler{
		backend: b, console: o.Console, log: o.Log, guard: newGuard(o), mux: http.NewServeMux(),
		calls:       newSlots(maxCalls, "requests"),
		streams:     newSlots(maxStreams, "event streams"),
		selects:     newSlots(maxSelects, "SELECTs"),
		largeBodies: newSlots(maxLargeBodies, "large request bodies"),
	}
	if h.log == nil {
		h.log = slog.New(slog.DiscardHandler)
	}
	h.metrics = newMetrics(b, h.streams, h.log)
	byPath := map[string][]route{}
	for _, r := range routes {
		byPath[r.path] = append(byPath[r.path], r)
	}
	for path, choices := range byPath {
		h.mux.Handle(path, h.endpoint(guarded(path), func(x *exchange) error { return h.dispatch(x, choices) }, choices))
	}
	h.mux.Handle("/v1/", h.endpoint(private, noRoute, nil))
	h.mux.Handle("/", h.endpoint(static, h.serveConsole, nil))
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSafetyHeaders(w.Header())
	if r.ContentLength != 0 {
		// This also bounds the wait for the rest of a body that was refused.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	h.mux.ServeHTTP(w, r)
}

// endpoint puts the guards before serve, and the error document, the log and the counts after it.
func (h *handler) endpoint(kind access, serve func(*exchange) error, choices []route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		x := &exchange{ResponseWriter: w, request: r, control: http.NewResponseController(w), route: "other"}
		if chosen, ok := choose(choices, r.Method); ok {
			x.route = chosen.pattern()
		}
		defer func() { x.body.release() }()
		x.extendWriteDeadline()

		answered, err := h.guard.admit(x, r, kind)
		if err == nil && !answered {
			err = h.contain(func() error { return serve(x) })
		}
		if err != nil {
			h.fail(x, err)
		}
		h.metrics.count(x.route, x.status)
		h.log.LogAttrs(r.Context(), slog.LevelDebug, "request", slog.String("method", r.Method), slog.String("route", x.route),
			slog.String("name", r.PathValue("name")), slog.Int("status", x.status), slog.Duration("took", time.Since(began)), slog.String("from", r.RemoteAddr))
	}
}

func choose(choices []route, method string) (route, bool) {
	for _, r := range choices {
		if r.method == method || method == http.MethodHead && r.method == http.MethodGet && !r.streams {
			return r, true
		}
	}
	return route{}, false
}

func (h *handler) dispatch(x *exchange, choices []route) error {
	chosen, ok := choose(choices, x.request.Method)
	if !ok {
		var methods []string
		for _, r := range choices {
			methods = append(methods, r.method)
		}
		x.Header().Set("Allow", strings.Join(methods, ", "))
		x.writeError(http.StatusMethodNotAllowed, &Error{Code: Invalid,
			Message: fmt.Sprintf("%s takes %s, not %s", choices[0].path, strings.Join(methods, " or "), quote(x.request.Method))})
		return nil
	}
	// Probes and scrapers add parameters of their own.
	if strings.HasPrefix(chosen.path, "/v1") {
		var err error
		if x.parameters, err = readParameters(x.request.URL.RawQuery, chosen.parameters); err != nil {
			return err
		}
	}
	return chosen.serve(h, x)
}

func noRoute(x *exchange) error {
	path := x.request.URL.Path
	// The asker's own name stands in for {name}, so that only the fixed parts are compared.
	parts := strings.Split(path, "/")
	var paths []string
	for _, r := range routes {
		if len(parts) > 3 && parts[3] != "" {
			r.path = strings.Replace(r.path, "{name}", parts[3], 1)
		}
		paths = append(paths, r.path)
	}
	if near := suggest.Nearest(path, paths); near != "" {
		return Errorf(NotFound, "there is no route %s; did you mean %s?", quote(path), quote(near))
	}
	if slices.Contains(paths, "/v1"+path) {
		return Errorf(NotFound, "there is no route %s; did you mean %s?", quote(path), quote("/v1"+path))
	}
	return Errorf(NotFound, "there is no route %s; /v1/openapi.yaml lists them", quote(path))
}

func (h *handler) serveConsole(x *exchange) error {
	if method := x.request.Method; h.console == nil || method != http.MethodGet && method != http.MethodHead {
		return noRoute(x)
	}
	x.Header().Del("Cache-Control")
	page := &consolePage{exchange: x}
	h.console.ServeHTTP(page, x.request)
	if page.missing {
		return noRoute(x)
	}
	x.route = "console"
	return nil
}

// consolePage holds back the console's own "not found", so that every unknown path gets the same document.
type consolePage struct {
	*exchange
	missing bool
}

func (p *consolePage) WriteHeader(status int) {
	if p.missing = status == http.StatusNotFound; !p.missing {
		p.exchange.WriteHeader(status)
	}
}

func (p *consolePage) Write(b []byte) (int, error) {
	if p.missing {
		return len(b), nil
	}
	return p.exchange.Write(b)
}

// contain turns a panic into an error, since one bad request must not end the queries.
func (h *handler) contain(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			h.log.Error("panic while serving a request", "cause", cause, "stack", string(debug.Stack()))
			err = Errorf(Internal, "the server met a bug; its log has the details")
		}
	}()
	return work()
}

func (h *handler) fail(x *exchange, err error) {
	if e := h.classify(x, err); x.status == 0 {
		x.writeError(e.Code.status(), e)
	}
}

// classify gives any error a code, and logs those that are the server's fault.
func (h *handler) classify(x *exchange, err error) *Error {
	var e *Error
	switch {
	case errors.As(err, &e):
	case errors.Is(err, context.Canceled), x.request.Context().Err() != nil:
		// A client that is still there to read this did not cancel.
		e = &Error{Code: Unavailable, Message: "the server is stopping"}
	case errors.Is(err, context.DeadlineExceeded):
		e = &Error{Code: Unavailable, Message: "the brokers did not answer in time: " + err.Error()}
	default:
		e = &Error{Code: Internal, Message: err.Error()}
	}
	if e.Code.status() == http.StatusInternalServerError {
		h.log.Error("request failed", "route", x.route, "name", x.request.PathValue("name"), "error", e.Message)
	}
	return e
}
