// Package chain is what the queries that write and read a stream tell each other, through that
// stream's progress topic. It does no I/O. docs/state-format.md describes the records.
package chain

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

// The kinds of record. A key is the kind, a slash and the query's name. Where the servers that
// share a query each have a record, a # and something that tells them apart follow.
const (
	ownerKind      = "owner"
	definitionKind = "query"
	progressKind   = "writer"
	readerKind     = "reader"
	holderKind     = "holder"
)

// Definition is what a writer is.
type Definition struct {
	Meaning sql.Meaning `json:"meaning"`
	Shards  int         `json:"shards"`
	// Topology is empty until the state has been split among the shards.
	Topology sql.Topology `json:"topology,omitempty"`
	// Readers is how many shards, from the first, the input partitions are dealt to. Split is the claim
	// under which the state was split, or last found to be. Both are only for a topology that is shared.
	Readers int    `json:"readers,omitempty"`
	Split   string `json:"split,omitempty"`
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
	// Shards, unless there are none, are the only ones that it speaks for, out of Of.
	Shards []int `json:"shards,omitempty"`
	Of     int   `json:"of,omitempty"`
}

// Holder is a server's claim on some shards. Whoever claims one of them later fences its transactions.
type Holder struct {
	Transaction string `json:"transaction"`
	Shards      []int  `json:"shards"`
}

// Record returns the claim of one session, which has a name of its own. With no shards it deletes that.
func (h Holder) Record(query, session string) Record {
	if len(h.Shards) == 0 {
		return Record{Key: keyOf(holderKind, query+"#"+session)}
	}
	return seal(holderKind, query+"#"+session, h)
}

// Speaker is the name under which the owner of some shards makes promises and asks for them.
func Speaker(query string, shards []int) string {
	if len(shards) == 0 {
		return query
	}
	return fmt.Sprint(query, "#", shards[0])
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

// WriterKeys are the keys to delete when a query stops writing the stream.
func (b *Board) WriterKeys(query string) [][]byte {
	return append(b.sharedKeys(query, progressKind, holderKind), keyOf(progressKind, query), keyOf(definitionKind, query), keyOf(ownerKind, query))
}

// ReaderKeys are the keys to delete when a query stops reading it.
func (b *Board) ReaderKeys(query string) [][]byte {
	return append(b.sharedKeys(query, readerKind), keyOf(readerKind, query))
}

func (b *Board) sharedKeys(query string, kinds ...string) (keys [][]byte) {
	for _, key := range slices.Sorted(maps.Keys(b.shared)) {
		if slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(key, kind+"/"+query+"#") }) {
			keys = append(keys, []byte(key))
		}
	}
	return keys
}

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
func (p Progress) Record(query string) Record { return seal(progressKind, Speaker(query, p.Shards), p) }
