// Package registrytest is a Schema Registry for tests: franz-go's fake, with faults to order.
// It stores schemas and references, but does not judge their compatibility.
package registrytest

import (
	"encoding/binary"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// Registry is a mock that is being served.
type Registry struct {
	*srfake.Registry
	// URL is where it listens, and Requests counts what it has been asked.
	URL      string
	Requests atomic.Int64

	t     testing.TB
	fault atomic.Pointer[srfake.Interceptor]
}

// New serves a registry on a port of this machine until the test ends.
func New(t testing.TB, options ...srfake.Option) *Registry {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return Serve(t, listener, options...)
}

// Serve is New on a listener of the caller's.
func Serve(t testing.TB, listener net.Listener, options ...srfake.Option) *Registry {
	r := &Registry{Registry: srfake.NewRegistry(options...), URL: "http://" + listener.Addr().String(), t: t}
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		r.Requests.Add(1)
		fault := *r.fault.Load()
		return fault != nil && fault(w, request)
	})
	r.Fail(nil)
	server, done := &http.Server{Handler: r.Handler()}, make(chan error)
	go func() { done <- server.Serve(listener) }()
	t.Cleanup(func() {
		if err := server.Close(); err != nil || !errors.Is(<-done, http.ErrServerClosed) {
			t.Errorf("the mock registry did not stop cleanly: %v", err)
		}
	})
	return r
}

// Fail lets a fault answer requests in the registry's place. Nil mends it.
func (r *Registry) Fail(fault srfake.Interceptor) { r.fault.Store(&fault) }

// Answer is a fault that gives every request the same answer.
func Answer(status int, body string) srfake.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body)) // the client may have gone
		return true
	}
}

// Add registers a schema, and returns its id.
func (r *Registry) Add(subject string, kind sr.SchemaType, text string, references ...sr.SchemaReference) int {
	r.t.Helper()
	id, _, err := r.RegisterSchema(subject, sr.Schema{Schema: text, Type: kind, References: references})
	if err != nil {
		r.t.Fatal(err)
	}
	return id
}

// Frame puts a schema's id before a record.
func Frame(id int, body string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), body...)
}
