// Package exchange is what the servers that share a query tell each other of its progress, in the
// partitions of its shuffle topic. It does no I/O. docs/state-format.md describes the records.
//
// A note follows the rows that it covers, in the same partition and transaction, so a shard that has
// read it has them all.
package exchange

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// Key is that of a note's record. Rows have none.
var Key = []byte("note")

// Note is what one server says for the shards that it owns.
type Note struct {
	Shards []int `json:"shards"`
	// Promises are, by level, watermarks that none of the rows that those shards still send will be late for.
	Promises []int64 `json:"promises"`
	// Awaited is the greatest watermark that its rows wait for, and Newest the greatest event time that it knows of.
	Awaited int64 `json:"awaited"`
	Newest  int64 `json:"newest"`
	// Reached is the least watermark of its input partitions that are not idle. If all are, it is their
	// greatest, and Idle is set. Quiet means that they have also had nothing for the stream's quiet.
	Reached int64 `json:"reached"`
	Idle    bool  `json:"idle,omitempty"`
	Quiet   bool  `json:"quiet,omitempty"`
}

// Equal reports whether two notes say the same.
func (n *Note) Equal(other *Note) bool {
	return slices.Equal(n.Shards, other.Shards) && slices.Equal(n.Promises, other.Promises) &&
		n.Awaited == other.Awaited && n.Newest == other.Newest && n.Reached == other.Reached && n.Idle == other.Idle && n.Quiet == other.Quiet
}

// Seal returns the value of its record.
func (n *Note) Seal() []byte {
	payload, err := json.Marshal(n)
	if err != nil {
		panic(err) // its fields always encode
	}
	return state.Seal(Key, payload)
}

// Heard is the latest note that one shard has read from each, or nil where it has read none.
type Heard []*Note

// Read takes a record of the shard's partition.
func (h Heard) Read(key, sealed []byte, levels int) error {
	payload, err := state.Unseal(key, sealed)
	if err != nil {
		return err
	}
	n := new(Note)
	if json.Unmarshal(payload, n) != nil {
		return fmt.Errorf("%w: a note cannot be read", state.ErrDamaged)
	}
	return h.Take(n, levels)
}

// Take makes a note the latest of its shards.
func (h Heard) Take(n *Note, levels int) error {
	if n == nil || len(n.Promises) != levels || slices.ContainsFunc(n.Shards, func(s int) bool { return s < 0 || s >= len(h) }) {
		return fmt.Errorf("%w: a note is not of this query", state.ErrDamaged)
	}
	for _, shard := range n.Shards {
		h[shard] = n
	}
	return nil
}

// Notes lists them once each, with only the shards for which each still holds.
func (h Heard) Notes() (notes []*Note) {
	listed := map[*Note]*Note{}
	for shard, n := range h {
		if n != nil && listed[n] == nil {
			own := *n
			own.Shards, listed[n], notes = nil, &own, append(notes, &own)
		}
		if n != nil {
			listed[n].Shards = append(listed[n].Shards, shard)
		}
	}
	return notes
}

// Least is the least promise at a level, and who has made it. Only the first few shards, the readers, give rows at level 0.
func (h Heard) Least(level, readers int) (least int64, holder int) {
	if level > 0 {
		readers = len(h)
	}
	least = window.Finished
	for shard, n := range h[:readers] {
		if n == nil {
			return window.Unknown, shard
		} else if n.Promises[level] < least {
			least, holder = n.Promises[level], shard
		}
	}
	return least, holder
}
