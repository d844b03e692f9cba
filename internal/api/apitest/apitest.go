// Package apitest holds HTTP traffic to an OpenAPI file. Only tests import it.
package apitest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
)

// Load parses and validates an OpenAPI file.
func Load(t testing.TB, file []byte) *openapi3.T {
	t.Helper()
	description, err := openapi3.NewLoader().LoadFromData(file)
	if err == nil {
		err = description.Validate(t.Context())
	}
	if err != nil {
		t.Fatalf("the OpenAPI file: %v", err)
	}
	return description
}

// Checker is a handler that fails its test for any request, response or server-sent event that the file does not allow.
type Checker struct {
	t           testing.TB
	description *openapi3.T
	router      routers.Router
	next        http.Handler

	mu        sync.Mutex
	succeeded map[string]bool
}

// NewChecker puts a Checker in front of next.
func NewChecker(t testing.TB, file []byte, next http.Handler) *Checker {
	t.Helper()
	description := Load(t, file)
	router, err := legacy.NewRouter(description)
	if err != nil {
		t.Fatal(err)
	}
	return &Checker{t: t, description: description, router: router, next: next, succeeded: map[string]bool{}}
}

// Untried lists the operations that have not yet answered 200.
func (c *Checker) Untried() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var ids []string
	for _, path := range c.description.Paths.Map() {
		for _, operation := range path.Operations() {
			if !c.succeeded[operation.OperationID] {
				ids = append(ids, operation.OperationID)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

func (c *Checker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, names, err := c.router.FindRoute(r)
	if err != nil {
		c.t.Errorf("%s %s: %v", r.Method, r.URL, err)
		return
	}
	request := &openapi3filter.RequestValidationInput{Request: r, PathParams: names, Route: route,
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}}
	if err := openapi3filter.ValidateRequest(r.Context(), request); err != nil {
		c.t.Errorf("the request %s %s: %v", r.Method, r.URL, err)
	}
	r.Header.Del("Accept-Encoding")
	response := &recording{ResponseWriter: w, status: http.StatusOK}
	c.next.ServeHTTP(response, r)

	events := w.Header().Get("Content-Type") == "text/event-stream"
	if events {
		c.checkEvents(r, response.body.String())
	}
	err = openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: response.status, Header: w.Header(), Body: io.NopCloser(&response.body),
		Options: &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: events, MultiError: true},
	})
	if err != nil {
		c.t.Errorf("the response to %s %s: %v", r.Method, r.URL, err)
	}
	if response.status == http.StatusOK {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.succeeded[route.Operation.OperationID] = true
	}
}

func (c *Checker) checkEvents(r *http.Request, stream string) {
	kinds := c.description.Components.Schemas["Events"].Value.Properties
	for event := range strings.SplitSeq(stream, "\n\n") {
		if event == "" || event[0] == ':' {
			continue
		}
		kind, data, _ := strings.Cut(strings.TrimPrefix(event, "event: "), "\ndata: ")
		var value any
		if err := json.Unmarshal([]byte(data), &value); err != nil || kinds[kind] == nil {
			c.t.Errorf("%s sent %q", r.URL, event)
		} else if err := kinds[kind].Value.VisitJSON(value); err != nil {
			c.t.Errorf("%s sent %q: %v", r.URL, event, err)
		}
	}
}

type recording struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (r *recording) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recording) Write(b []byte) (int, error) {
	r.body.Write(b)
	return r.ResponseWriter.Write(b)
}

func (r *recording) Unwrap() http.ResponseWriter { return r.ResponseWriter }
