// Package api is weir's HTTP API: the documents that it exchanges, its handler and its client.
// openapi.yaml describes the same routes. Routes and field names are a promise to users.
package api

import (
	"context"
	"encoding/json"
	"fmt"
)

// Backend is the server behind the routes. It is safe for concurrent use, and never waits for a caller's callback while holding up a query.
type Backend interface {
	// Ready is nil if the catalog has been read and the brokers answer.
	Ready() error
	Info() Info
	Nodes(ctx context.Context) Cluster
	// Member is this server alone. The rest answers for the whole cluster.
	Member() Member

	// Queries gives every query's status from memory, by name, with no DeadLetters.
	Queries() []Query
	// Query gives one status in full, which may take requests to the brokers.
	Query(ctx context.Context, name string) (Query, error)
	Observer
	DeadLetters(ctx context.Context, name string, limit int) ([]json.RawMessage, error)

	// Plans changes nothing.
	Plans(ctx context.Context, question Question) (Plans, error)
	// Scale answers from memory.
	Scale() Scale

	Submit(ctx context.Context, script Script) (Outcome, error)
	Control(ctx context.Context, control Control) (Outcome, error)
	// Select runs a script that prints rows, until it ends, emit fails or the context ends.
	// An error before the first event is a refusal.
	Select(ctx context.Context, selection Selection, emit func(Event) error) error
	// Results follows a query's committed rows, starting about last rows back. Its first event is the columns.
	Results(ctx context.Context, name string, last int, emit func(Event) error) error

	Streams() []Stream
	Stream(ctx context.Context, name string) (Stream, error)
	// Post writes JSON objects to a stream, in order, and returns once Kafka has them all.
	// keyField, if it is not empty, overrides the stream's key option.
	Post(ctx context.Context, name, keyField string, events [][]byte) (Posted, error)
}

// Code classifies an Error.
type Code string

// The codes, with their HTTP statuses.
const (
	Invalid      Code = "invalid"      // 400
	Unauthorized Code = "unauthorized" // 401
	Forbidden    Code = "forbidden"    // 403
	NotFound     Code = "not_found"    // 404
	Conflict     Code = "conflict"     // 409: the request is sound, but does not fit what exists
	TooLarge     Code = "too_large"    // 413
	TooMany      Code = "too_many"     // 429
	Internal     Code = "internal"     // 500
	Unavailable  Code = "unavailable"  // 503: it may work later
)

// Error is a refusal or a failure. Any other error from a Backend is Internal.
type Error struct {
	Code Code `json:"code"`
	// Message is whole: for a mistake in SQL it has the place, the line with a caret, and the fix.
	Message string `json:"message"`
	// Line and Column count from 1. Cause and Fix are the parts of the message for an editor to show there.
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Cause  string `json:"cause,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
