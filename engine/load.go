package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/engine/internal/archive"
	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/state"
)

// The query's own entries, in shard 0, or if it is shared, in each. Operators' keys start with a lower byte.
var (
	definitionKey = []byte("\xffdefinition")
	positionKey   = []byte("\xffposition")
)

// position is what every commit stores beside the operators' state.
type position struct {
	// Inputs are in the order of the query's sources.
	Inputs    []inputPosition `json:"inputs"`
	Watermark int64           `json:"watermark"`
	Newest    int64           `json:"newest"`
	Counts    pipeline.Counts `json:"counts"`
	// Entries counts the live entries of all shards, this one aside.
	Entries int `json:"entries"`
	// Ended means that the input has, and Finished that every window has closed since.
	Ended    bool `json:"ended,omitempty"`
	Finished bool `json:"finished,omitempty"`
	// Starts is where the output since the last reset begins.
	Starts []int64 `json:"starts,omitempty"`
	// Files are the last that the query committed to its folder.
	Files *archive.Commit `json:"files,omitempty"`
	// Shard is set if the query is shared, and then all the rest is about one shard.
	Shard *shardPosition `json:"shard,omitempty"`
}

// counted gives a shard's position the count of its other entries.
func (p *position) counted(journal *state.Journal) *position {
	if p.Entries = journal.Entries(); journal.Has(positionKey) {
		p.Entries--
	}
	return p
}

// check is given how many entries were found, the position among them.
func (p *position) check(sources, entries int) error {
	if len(p.Inputs) != sources || slices.ContainsFunc(p.Inputs, inputPosition.broken) {
		return fmt.Errorf("%w: the query's position does not fit its sources", state.ErrDamaged)
	} else if p.Entries != entries-1 {
		return fmt.Errorf("%w: the last commit left %d %w, but %d were found", state.ErrDamaged, p.Entries, errMiscount, entries-1)
	}
	return nil
}

// wholePosition sums up those of a query's shards, as far as people need. It is nil if there are none.
func wholePosition(positions []*position) (whole *position) {
	for _, p := range positions {
		if p == nil {
			continue
		} else if whole == nil {
			whole = p
			continue
		}
		whole.Watermark, whole.Newest = min(whole.Watermark, p.Watermark), max(whole.Newest, p.Newest)
		whole.Counts, whole.Entries = whole.Counts.Plus(p.Counts, 1), whole.Entries+p.Entries+1
		for i, other := range p.Inputs[:min(len(p.Inputs), len(whole.Inputs))] {
			at := &whole.Inputs[i]
			for j := 0; j < min(len(at.Offsets), len(other.Offsets)) && !at.broken() && !other.broken(); j++ {
				if other.Offsets[j] < at.Offsets[j] {
					at.Offsets[j], at.Greatest[j] = other.Offsets[j], other.Greatest[j]
				}
			}
		}
	}
	return whole
}

// inputPosition is how far one source has been read.
type inputPosition struct {
	Input    string            `json:"input"`
	Offsets  []int64           `json:"offsets"`
	Greatest []int64           `json:"greatest"`
	Upstream map[string]string `json:"upstream,omitempty"`
	// History is how far that has been read, until all of it has. The rest of the position means nothing before then.
	History *historyPosition `json:"history,omitempty"`
}

type historyPosition struct {
	Input  string `json:"input"`
	Offset int64  `json:"offset"`
}

func (p inputPosition) broken() bool { return len(p.Offsets) == 0 || len(p.Offsets) != len(p.Greatest) }

// journals are a query's, by shard.
type journals []*state.Journal

func newJournals(shards int) (all journals) {
	for shard := range shards {
		all = append(all, state.NewJournal(shard))
	}
	return all
}

func (js journals) blocks(store *state.Store) func(shard int, step byte) state.BlockStore {
	return func(shard int, step byte) state.BlockStore { return store.Blocks(js[shard], step) }
}

func (js journals) drain() (changes []state.Change) {
	for _, j := range js {
		changes = j.Drain(changes)
	}
	return changes
}

// errMiscount means that every entry was sound, but they are not those of one commit.
var errMiscount = errors.New("entries")

// load fills a pipeline from the store. The position is nil for a query that has never committed.
func (js journals) load(store *state.Store, pipe *pipeline.Pipeline, check func(chain.Definition) error) (*position, error) {
	// The definition goes first, since the operators' entries mean nothing to different SQL.
	definition, positions, err := js.loadOwn(store)
	stored := wholePosition(positions)
	if err == nil && definition != nil {
		err = check(*definition)
	}
	if err == nil {
		err = pipe.LoadShards(func(wanted func(shard int) bool) error {
			return js.scan(store, func(shard int, own bool) bool { return !own && wanted(shard) }, pipe.Load)
		})
	}
	if err == nil {
		err = pipe.Loaded()
	}
	switch {
	case err != nil:
		return nil, err
	case stored == nil && js.entries() == 0:
		return nil, nil
	case stored == nil || definition == nil:
		return nil, fmt.Errorf("%w: the query's definition or position is missing", state.ErrDamaged)
	case definition.Shards != len(js):
		return nil, fmt.Errorf("%w: the query has %d shards, but its changelog has %d partitions", state.ErrDamaged, definition.Shards, len(js))
	}
	return stored, stored.check(pipe.Sources(), js.entries())
}

// loadOwn gives the positions by shard.
func (js journals) loadOwn(store *state.Store) (definition *chain.Definition, positions []*position, err error) {
	positions = make([]*position, len(js))
	err = js.scan(store, func(_ int, own bool) bool { return own }, func(shard int, key, value []byte) error {
		var into any = &positions[shard]
		if bytes.Equal(key, definitionKey) {
			into = &definition
		}
		if json.Unmarshal(value, into) != nil {
			return fmt.Errorf("%w: the entry %q cannot be read", state.ErrDamaged, key[1:])
		}
		return nil
	})
	return definition, positions, err
}

// scan visits the entries that are wanted, by their shard and by whether they are the query's own or an operator's.
func (js journals) scan(store *state.Store, wanted func(shard int, own bool) bool, visit func(shard int, key, value []byte) error) error {
	return store.Scan(func(key, sealed []byte) error {
		shard := state.ShardOf(key)
		if shard < 0 || shard >= len(js) {
			return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
		}
		if !wanted(shard, key[2] == positionKey[0]) {
			return nil
		}
		return js[shard].Restore(key, sealed, func(key, value []byte) error { return visit(shard, key, value) })
	})
}

func (js journals) entries() (n int) {
	for _, j := range js {
		n += j.Entries()
	}
	return n
}

func (js journals) bytes() (n int64) {
	for _, j := range js {
		n += j.Bytes()
	}
	return n
}
