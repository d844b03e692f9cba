package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Ready is nil if the server has read its catalog and its brokers answer.
func (c *Client) Ready(ctx context.Context) error {
	_, err := fetch[health](ctx, c, get("/readyz", nil))
	return err
}

// Info describes the server.
func (c *Client) Info(ctx context.Context) (Info, error) { return fetch[Info](ctx, c, get("/v1", nil)) }

// Queries gives every query's status, by name, with no DeadLetters.
func (c *Client) Queries(ctx context.Context) ([]Query, error) {
	list, err := fetch[queryList](ctx, c, get("/v1/queries", nil))
	return list.Queries, err
}

// Query gives one status in full.
func (c *Client) Query(ctx context.Context, name string) (Query, error) {
	return fetch[Query](ctx, c, get("/v1/queries/{name}", nil).of(name))
}

// Samples gives a query's last few minutes.
func (c *Client) Samples(ctx context.Context, name string) ([]Sample, error) {
	list, err := fetch[sampleList](ctx, c, get("/v1/queries/{name}/samples", url.Values{"node": ifNotEmpty(c.node)}).of(name))
	return list.Samples, err
}

// DeadLetters gives the latest, oldest first. A limit of 0 is DefaultDeadLetters.
func (c *Client) DeadLetters(ctx context.Context, name string, limit int) ([]json.RawMessage, error) {
	list, err := fetch[deadLetterList](ctx, c, get("/v1/queries/{name}/dead-letters", url.Values{"limit": ifNotZero(limit)}).of(name))
	return list.DeadLetters, err
}

// Inspect gives a query's open windows or running totals.
func (c *Client) Inspect(ctx context.Context, name string, o InspectOptions) (Inspection, error) {
	parameters := url.Values{"key": o.Keys, "limit": ifNotZero(o.Limit), "panes": ifTrue(o.Panes), "stage": ifNotZero(o.Stage), "node": ifNotEmpty(c.node)}
	return fetch[Inspection](ctx, c, get("/v1/queries/{name}/windows", parameters).of(name))
}

// Submit gives a script to the catalog.
func (c *Client) Submit(ctx context.Context, script Script) (Outcome, error) {
	return fetch[Outcome](ctx, c, postJSON("/v1/scripts", script))
}

// Control pauses, resumes, resets or drops queries. Options that the verb does not have are ignored.
func (c *Client) Control(ctx context.Context, control Control) (Outcome, error) {
	if len(control.Queries) == 0 {
		return Outcome{}, Errorf(Invalid, "name a query to %s", control.Verb)
	}
	r := request{method: http.MethodPost, path: "/v1/queries/{name}/" + string(control.Verb), parameters: url.Values{"with": control.Queries[1:]}}
	switch control.Verb {
	case Resume:
		r.parameters["accept_loss"] = ifTrue(control.AcceptLoss)
	case Reset:
		r.parameters["downstream"] = ifTrue(control.Downstream)
	case Drop:
		r.method, r.path = http.MethodDelete, "/v1/queries/{name}"
		r.parameters["downstream"], r.parameters["force"] = ifTrue(control.Downstream), ifTrue(control.Force)
	}
	return fetch[Outcome](ctx, c, r.of(control.Queries[0]))
}

// Select runs a SELECT until it is done, emit fails or the context ends. An error event is returned, not emitted.
func (c *Client) Select(ctx context.Context, selection Selection, emit func(Event) error) error {
	done := false
	err := c.follow(ctx, postJSON("/v1/select", selection), func(e Event) error {
		done = done || e.Kind == DoneEvent
		return emit(e)
	})
	if err == nil && !done {
		return errors.New("the server ended the SELECT before it was done")
	}
	return err
}

// Results follows a query's committed rows, starting about last rows back. An error event is returned, not emitted.
func (c *Client) Results(ctx context.Context, name string, last int, emit func(Event) error) error {
	return c.follow(ctx, get("/v1/queries/{name}/results", url.Values{"last": ifNotZero(last)}).of(name), emit)
}

// Streams lists the catalog's streams.
func (c *Client) Streams(ctx context.Context) ([]Stream, error) {
	list, err := fetch[streamList](ctx, c, get("/v1/streams", nil))
	return list.Streams, err
}

// Stream describes one stream.
func (c *Client) Stream(ctx context.Context, name string) (Stream, error) {
	return fetch[Stream](ctx, c, get("/v1/streams/{name}", nil).of(name))
}

// Post writes JSON objects to a stream, in one request, and returns once Kafka has them all.
func (c *Client) Post(ctx context.Context, name, keyField string, events [][]byte) (Posted, error) {
	r := request{method: http.MethodPost, path: "/v1/streams/{name}"}
	r.body = append(append([]byte("["), bytes.Join(events, []byte(",\n"))...), ']')
	if keyField != "" {
		r.parameters = url.Values{"key": {keyField}}
	}
	return fetch[Posted](ctx, c, r.of(name))
}

type request struct {
	method, path string
	parameters   url.Values
	body         []byte
	// err is why it cannot be sent.
	err error
}

func get(path string, parameters url.Values) request {
	return request{method: http.MethodGet, path: path, parameters: parameters}
}

func postJSON(path string, document any) request {
	body, err := json.Marshal(document)
	return request{method: http.MethodPost, path: path, body: body, err: err}
}

// of puts a name in the path. Dots are escaped too, or the name .. would be a step up.
func (r request) of(name string) request {
	if name == "" {
		r.err = Errorf(Invalid, "the name is empty")
	}
	r.path = strings.Replace(r.path, "{name}", strings.ReplaceAll(url.PathEscape(name), ".", "%2E"), 1)
	return r
}

func ifTrue(on bool) []string {
	if !on {
		return nil
	}
	return []string{"true"}
}

func ifNotZero(n int) []string {
	if n == 0 {
		return nil
	}
	return []string{strconv.Itoa(n)}
}
