package api

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"net/http"
	"slices"
)

//go:embed openapi.yaml
var openAPI []byte

type route struct {
	method, path string
	serve        func(*handler, *exchange) error
	parameters   []string
	// streams means that the answer is server-sent events.
	streams bool
}

func (r route) pattern() string { return r.method + " " + r.path }

var routes = []route{
	{method: "GET", path: "/v1", serve: (*handler).info},
	{method: "GET", path: "/v1/openapi.yaml", serve: (*handler).description},
	{method: "GET", path: "/v1/queries", serve: (*handler).listQueries},
	{method: "GET", path: "/v1/queries/{name}", serve: (*handler).query},
	{method: "DELETE", path: "/v1/queries/{name}", serve: control(Drop), parameters: []string{"with", "downstream", "force"}},
	{method: "POST", path: "/v1/queries/{name}/pause", serve: control(Pause), parameters: []string{"with"}},
	{method: "POST", path: "/v1/queries/{name}/resume", serve: control(Resume), parameters: []string{"with", "accept_loss"}},
	{method: "POST", path: "/v1/queries/{name}/reset", serve: control(Reset), parameters: []string{"with", "downstream"}},
	{method: "GET", path: "/v1/queries/{name}/windows", serve: (*handler).windows, parameters: []string{"key", "limit", "panes", "stage", "node"}},
	{method: "GET", path: "/v1/queries/{name}/samples", serve: (*handler).samples, parameters: []string{"node"}},
	{method: "GET", path: "/v1/queries/{name}/dead-letters", serve: (*handler).deadLetters, parameters: []string{"limit"}},
	{method: "GET", path: "/v1/queries/{name}/results", serve: (*handler).results, parameters: []string{"last"}, streams: true},
	{method: "POST", path: "/v1/scripts", serve: (*handler).submit, parameters: []string{"dry_run", "reset", "force", "set"}},
	{method: "POST", path: "/v1/select", serve: (*handler).selectRows, parameters: []string{"until", "set", "input", "bounds"}, streams: true},
	{method: "POST", path: "/v1/plans", serve: (*handler).plans},
	{method: "GET", path: "/v1/scale", serve: (*handler).scale},
	{method: "GET", path: "/v1/streams", serve: (*handler).listStreams},
	{method: "GET", path: "/v1/streams/{name}", serve: (*handler).stream},
	{method: "POST", path: "/v1/streams/{name}", serve: (*handler).post, parameters: []string{"key"}},
	{method: "GET", path: "/v1/nodes", serve: (*handler).listNodes},
	{method: "GET", path: "/v1/part", serve: (*handler).report, parameters: []string{"node", "query"}},
	{method: "GET", path: "/metrics", serve: (*handler).scrape},
	{method: "GET", path: "/healthz", serve: (*handler).healthy},
	{method: "GET", path: "/readyz", serve: (*handler).ready},
}

// Lists are wrapped in objects, so that they can gain fields.
type (
	queryList struct {
		Queries []Query `json:"queries"`
	}
	sampleList struct {
		Samples []Sample `json:"samples"`
	}
	deadLetterList struct {
		DeadLetters []json.RawMessage `json:"dead_letters"`
	}
	streamList struct {
		Streams []Stream `json:"streams"`
	}
	health struct {
		Status string `json:"status"`
	}
)

const (
	changeInDoubt = "; the change may still be made, so look before repeating it"
	postInDoubt   = "; some of the events may still be written"
	maxStage      = 1000
)

func (h *handler) info(x *exchange) error { return x.writeDocument(http.StatusOK, h.backend.Info()) }

func (h *handler) description(x *exchange) error {
	x.Header().Set("Content-Type", "application/yaml")
	_, _ = x.Write(openAPI)
	return nil
}

func (h *handler) listQueries(x *exchange) error {
	return x.writeDocument(http.StatusOK, queryList{h.backend.Queries()})
}

func (h *handler) query(x *exchange) error {
	name := x.name()
	return h.call(x, callTimeout, "", func(ctx context.Context) (any, error) {
		q, err := h.backend.Query(ctx, name)
		q.DeadLetters = asObjects(q.DeadLetters)
		return q, err
	})
}

func control(verb Verb) func(*handler, *exchange) error {
	return func(h *handler, x *exchange) error {
		p := x.parameters
		c := Control{Verb: verb, Queries: []string{x.name()}, Downstream: p.flag("downstream"), Force: p.flag("force"), AcceptLoss: p.flag("accept_loss")}
		c.Queries = append(c.Queries, p.values["with"]...)
		if slices.Contains(c.Queries, "") {
			p.refuse("the parameter with needs the name of a query")
		}
		if x.request.ContentLength != 0 {
			// Options that were sent in a body must not be passed over in silence.
			text, err := h.readBody(x, MaxScriptBytes)
			if err != nil {
				return err
			}
			if !holdsNothing(text) {
				p.refuse("this route takes no body; give its options as parameters in the URL")
			}
		}
		if p.err != nil {
			return p.err
		}
		return h.call(x, changeTimeout, changeInDoubt, func(ctx context.Context) (any, error) { return h.backend.Control(ctx, c) })
	}
}

func (h *handler) windows(x *exchange) error {
	name, p := x.name(), x.parameters
	options := InspectOptions{Keys: p.values["key"], Limit: p.count("limit", MaxInspectRows), Panes: p.flag("panes"), Stage: p.count("stage", maxStage)}
	observer, err := h.observer(x)
	if err != nil {
		return err
	}
	return h.call(x, callTimeout, "", func(ctx context.Context) (any, error) { return observer.Inspect(ctx, name, options) })
}

func (h *handler) samples(x *exchange) error {
	observer, err := h.observer(x)
	if err != nil {
		return err
	}
	samples, err := observer.Samples(x.name())
	if err != nil {
		return err
	}
	return x.writeDocument(http.StatusOK, sampleList{samples})
}

func (h *handler) deadLetters(x *exchange) error {
	name, limit := x.name(), cmp.Or(x.parameters.count("limit", MaxDeadLetters), DefaultDeadLetters)
	if x.parameters.err != nil {
		return x.parameters.err
	}
	return h.call(x, callTimeout, "", func(ctx context.Context) (any, error) {
		letters, err := h.backend.DeadLetters(ctx, name, limit)
		return deadLetterList{asObjects(letters)}, err
	})
}

// asObjects wraps whatever else was written to a dead-letter topic, so that it cannot spoil the document.
func asObjects(letters []json.RawMessage) []json.RawMessage {
	letters = slices.Clone(letters)
	for i, letter := range letters {
		if !isJSON(letter) || !isObject(letter) {
			letters[i], _ = json.Marshal(map[string]any{"detail": "this record of the dead-letter topic is not a dead letter", "record_base64": append([]byte{}, letter...)})
		}
	}
	return letters
}

func (h *handler) results(x *exchange) error {
	last := x.parameters.count("last", MaxLastRows)
	if x.parameters.err != nil {
		return x.parameters.err
	}
	return h.sendEvents(x, func(ctx context.Context, emit func(Event) error) error {
		return h.backend.Results(ctx, x.name(), last, emit)
	})
}

func (h *handler) submit(x *exchange) error {
	var s Script
	if err := h.readSQL(x, &s, &s.SQL); err != nil {
		return err
	}
	p := x.parameters
	s.DryRun, s.Reset, s.Force = p.flag("dry_run") || s.DryRun, p.flag("reset") || s.Reset, p.flag("force") || s.Force
	if s.Set = p.pairs("set", s.Set); p.err != nil {
		return p.err
	}
	doubt := changeInDoubt
	if s.DryRun {
		doubt = ""
	}
	return h.call(x, changeTimeout, doubt, func(ctx context.Context) (any, error) { return h.backend.Submit(ctx, s) })
}

func (h *handler) selectRows(x *exchange) error {
	var s Selection
	if err := h.readSQL(x, &s, &s.SQL); err != nil {
		return err
	}
	// A SELECT may run for days, and has a limit of its own.
	x.body.release()
	x.body = nil
	p := x.parameters
	s.Until, s.Bounds = cmp.Or(p.text("until"), s.Until), p.flag("bounds") || s.Bounds
	s.Set, s.Inputs = p.pairs("set", s.Set), p.pairs("input", s.Inputs)
	if !slices.Contains([]string{"", "end", "caught-up"}, s.Until) {
		p.refuse("until must be end or caught-up, not %s", quote(s.Until))
	}
	if p.err != nil {
		return p.err
	}
	if err := h.selects.take(0); err != nil {
		return err
	}
	defer h.selects.free()
	return h.sendEvents(x, func(ctx context.Context, emit func(Event) error) error { return h.backend.Select(ctx, s, emit) })
}

func (h *handler) listStreams(x *exchange) error {
	return x.writeDocument(http.StatusOK, streamList{h.backend.Streams()})
}

func (h *handler) stream(x *exchange) error {
	name := x.name()
	return h.call(x, callTimeout, "", func(ctx context.Context) (any, error) { return h.backend.Stream(ctx, name) })
}

func (h *handler) post(x *exchange) error {
	name, key := x.name(), x.parameters.text("key")
	if x.parameters.err != nil {
		return x.parameters.err
	}
	text, err := h.readBody(x, MaxPostBytes)
	if err != nil {
		return err
	}
	events, err := splitEvents(text)
	if err != nil {
		return err
	}
	return h.call(x, callTimeout, postInDoubt, func(ctx context.Context) (any, error) { return h.backend.Post(ctx, name, key, events) })
}

func (h *handler) scrape(x *exchange) error {
	h.metrics.handler.ServeHTTP(x, x.request)
	return nil
}

func (h *handler) healthy(x *exchange) error { return x.writeDocument(http.StatusOK, health{"ok"}) }

func (h *handler) ready(x *exchange) error {
	err := h.backend.Ready()
	switch {
	case err == nil:
		return x.writeDocument(http.StatusOK, health{"ok"})
	case h.guard.knowsHost(x.request.Host) && h.guard.checkToken(x.request) == nil:
		return Errorf(Unavailable, "not ready: %v", err)
	}
	// Anyone may ask, and the cause may name the brokers.
	return Errorf(Unavailable, "not ready")
}
