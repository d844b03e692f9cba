// Package chain is what the queries that write and read a stream tell each other, through that
// stream's progress topic. It does no I/O. docs/state-format.md describes the records.
package chain

import (
	"encoding/json"
	"fmt"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

// The kinds of record. A key is the kind, a slash and the query's name.
const (
	ownerKind      = "owner"
	definitionKind = "query"
	progressKind   = "writer"
	readerKind     = "reader"
)

// Definition is what a writer is.
type Definition struct {
	Meaning sql.Meaning `json:"meaning"`
	Shards  int         `json:"shards"`
	// Topology is empty until the state has been split among the shards.
	Topology sql.Topology `json:"topology,omitempty"`
	// Changes means that each row replaces the one before it with the same key.
	Changes bool `json:"changes,omitempty"`
	// Query is its SQL. The progress topic does without if that is too long for a record.
	Query *sql.Definition `json:"query,omitempty"`
}

// Progress is a writer's promise: no row at or after Ends has an event time below Watermark,
// unless it carries a watermark of its own.
type Progress struct {
	Watermark int64   `json:"watermark"`
	Ends      []int64 `json:"ends"`
	// Generation changes when the writer is reset, and Starts is then where its new output begins.
	Generation string  `json:"generation"`
	Starts     []int64 `json:"starts,omitempty"`
	// Resting means that its input is quiet, and the watermark will move only if a reader asks.
	Resting  bool `json:"resting,omitempty"`
	Finished bool `json:"finished,omitempty"`
}

type owner struct {
	Claim string `json:"claim"`
}

type reader struct {
	Awaited int64 `json:"awaited"`
}

// Record is ready for the progress topic.
type Record struct{ Key, Value []byte }

func keyOf(kind, query string) []byte { return []byte(kind + "/" + query) }

// WriterKeys are the keys to delete when a query stops writing a stream.
func WriterKeys(query string) [][]byte {
	return [][]byte{keyOf(progressKind, query), keyOf(definitionKind, query), keyOf(ownerKind, query)}
}

// ReaderKeys are the keys to delete when a query stops reading one.
func ReaderKeys(query string) [][]byte { return [][]byte{keyOf(readerKind, query)} }

func seal(kind, query string, content any) Record {
	key := keyOf(kind, query)
	payload, err := json.Marshal(content)
	if err != nil {
		panic(err) // the types above always encode
	}
	return Record{key, state.Seal(key, payload)}
}

func unseal(key, sealed []byte, into any) error {
	payload, err := state.Unseal(key, sealed)
	if err == nil && json.Unmarshal(payload, into) != nil {
		return fmt.Errorf("%w: the record with key %q cannot be read", state.ErrDamaged, key)
	}
	return err
}

// Claim says that a process is about to take a query over, so that the one it fences gives way.
func Claim(query, claim string) Record { return seal(ownerKind, query, owner{claim}) }

// Awaits says that a query reads the stream, and has windows to close up to a time.
func Awaits(query string, awaited int64) Record { return seal(readerKind, query, reader{awaited}) }

// Record returns the definition's record.
func (d Definition) Record(query string) Record {
	const maxBytes = 512 << 10
	if r := seal(definitionKind, query, d); len(r.Value) <= maxBytes {
		return r
	}
	d.Query = nil
	return seal(definitionKind, query, d)
}

// Record returns the progress's record.
func (p Progress) Record(query string) Record { return seal(progressKind, query, p) }
