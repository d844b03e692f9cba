// Package catalog is what has been submitted to a cluster, and the rules for changing that. It
// does no I/O. docs/state-format.md describes its records.
package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

// Limits on a catalog.
const (
	MaxQueries = 1000
	MaxObjects = 10000
	// maxRecordBytes leaves room in a batch of Kafka's default size.
	maxRecordBytes = 1000 << 10
)

// Entry is what is stored of a query.
type Entry struct {
	sql.Definition
	// Topology is the one that was asked for or chosen; empty is single. Shards is set if that is shared.
	Topology sql.Topology `json:"topology,omitempty"`
	Shards   int          `json:"shards,omitempty"`
	Paused   bool         `json:"paused,omitempty"`
	Dropping bool         `json:"dropping,omitempty"`
	// AcceptLoss is new with each resume that lets the query go on past input that has been deleted.
	AcceptLoss string `json:"accept_loss,omitempty"`
	// Void is the id of a changelog topic whose state has been reset. Whoever next starts the query
	// replaces that topic if it is still there, so a reset happens once, however it is interrupted.
	Void string `json:"void,omitempty"`
	// After names queries that must have told their readers of themselves before this one reads,
	// each with the changelog that it must have left behind, if any.
	After map[string]string `json:"after,omitempty"`
	// Waits is set while the query has only its statement, because a topic has no columns to plan it
	// with. Reset then says that it may drop the state that an earlier run has left.
	Waits *sql.Wait `json:"waits,omitempty"`
	Reset bool      `json:"reset,omitempty"`
	// WereEmpty are the topics that it has waited for. All their records are newer than the query.
	WereEmpty []string `json:"were_empty,omitempty"`
}

// Query is an entry, ready to run. It never changes.
type Query struct {
	Entry
	// Revision is the offset of its record.
	Revision int64
	// Plan is nil if it waits, or if the SQL does not compile, which Broken then explains.
	Plan   *sql.Query
	Broken error
	// Meaning is empty if it has no plan.
	Meaning sql.Meaning
}

// NewQuery compiles an entry.
func NewQuery(e Entry) *Query {
	q := &Query{Entry: e}
	if e.Waits != nil {
		return q
	}
	if q.Plan, q.Broken = e.Compile(); q.Broken == nil {
		q.Meaning = q.Plan.Meaning()
	}
	return q
}

// Catalog is the contents of the catalog topic.
type Catalog struct {
	Objects map[string]sql.Object
	Queries map[string]*Query
}

// New returns an empty catalog.
func New() *Catalog { return &Catalog{map[string]sql.Object{}, map[string]*Query{}} }

// Clone returns a copy that can be changed.
func (c *Catalog) Clone() *Catalog { return &Catalog{maps.Clone(c.Objects), maps.Clone(c.Queries)} }

// Apply takes the topic's next record.
func (c *Catalog) Apply(key, sealed []byte, offset int64) error {
	kind, name, _ := strings.Cut(string(key), "/")
	isQuery := sql.Kind(kind) == sql.QueryKind
	switch {
	case sealed == nil && isQuery:
		delete(c.Queries, name)
		return nil
	case sealed == nil:
		delete(c.Objects, name)
		return nil
	}
	payload, err := state.Unseal(key, sealed)
	if err != nil {
		return err
	}
	var entry Entry
	var object sql.Object
	if isQuery && json.Unmarshal(payload, &entry) == nil && entry.Name == name && sql.CheckTopic(name) == nil {
		c.Queries[name] = NewQuery(entry)
		c.Queries[name].Revision = offset
	} else if !isQuery && json.Unmarshal(payload, &object) == nil {
		c.Objects[name] = object
	} else {
		return fmt.Errorf("%w: the record with key %q cannot be read", state.ErrDamaged, key)
	}
	return nil
}

// Record is ready for the catalog topic. A nil Value deletes.
type Record struct{ Key, Value []byte }

// Records are those that make next out of c.
func (c *Catalog) Records(next *Catalog) (records []Record, err error) {
	add := func(kind sql.Kind, name string, content any, present bool) {
		r := Record{Key: []byte(string(kind) + "/" + name)}
		if payload, failed := json.Marshal(content); failed != nil {
			err = failed
		} else if present && len(payload) > maxRecordBytes {
			err = fmt.Errorf("%s %s, with the declarations that it uses, is longer than the limit of %d KB", kind, name, maxRecordBytes>>10)
		} else if present {
			r.Value = state.Seal(r.Key, payload)
		}
		records = append(records, r)
	}
	for _, name := range union(c.Objects, next.Objects) {
		old, was := c.Objects[name]
		now, is := next.Objects[name]
		if was && old.Kind != now.Kind {
			add(old.Kind, name, nil, false)
		}
		if is && old != now {
			add(now.Kind, name, now, true)
		}
	}
	for _, name := range union(c.Queries, next.Queries) {
		if now := next.Queries[name]; now == nil {
			add(sql.QueryKind, name, nil, false)
		} else if now != c.Queries[name] {
			add(sql.QueryKind, name, now.Entry, true)
		}
	}
	switch {
	case len(next.Queries) > max(MaxQueries, len(c.Queries)):
		return nil, fmt.Errorf("a cluster has at most %d queries", MaxQueries)
	case len(next.Objects) > max(MaxObjects, len(c.Objects)):
		return nil, fmt.Errorf("a cluster has at most %d declarations", MaxObjects)
	}
	return records, err
}

func union[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// Live returns the queries that are not being dropped, by name.
func (c *Catalog) Live() (queries []*Query) {
	for _, name := range slices.Sorted(maps.Keys(c.Queries)) {
		if q := c.Queries[name]; !q.Dropping {
			queries = append(queries, q)
		}
	}
	return queries
}

// Readers are the live queries that read a topic.
func (c *Catalog) Readers(topic string) []*Query {
	return slices.DeleteFunc(c.Live(), func(q *Query) bool { return !slices.Contains(q.Meaning.Sources(), topic) })
}

// Writers are those that write it.
func (c *Catalog) Writers(topic string) []*Query {
	return slices.DeleteFunc(c.Live(), func(q *Query) bool { return q.Meaning.Target() != topic })
}

// Downstream returns the queries named, and those that read their output by any route through those that follow allows.
func (c *Catalog) Downstream(names []string, follow func(name string) bool) []string {
	all := slices.Clone(names)
	for i := 0; i < len(all); i++ {
		for _, reader := range c.Readers(c.Queries[all[i]].Meaning.Target()) {
			if !slices.Contains(all, reader.Name) && follow(reader.Name) {
				all = append(all, reader.Name)
			}
		}
	}
	return all
}

// Env is what a script sees of the catalog.
func (c *Catalog) Env() (env sql.Env) {
	for _, name := range slices.Sorted(maps.Keys(c.Objects)) {
		env.Known = append(env.Known, c.Objects[name])
	}
	written := map[string]int{}
	for _, q := range c.Live() {
		if q.Waits != nil {
			env.Waiting = append(env.Waiting, sql.Postponed{Definition: q.Definition, Wait: *q.Waits})
		}
		if env.Submitted = append(env.Submitted, q.Definition); q.Plan == nil {
			continue
		}
		target := q.Plan.Target.Object()
		if i, known := written[target.Name]; known {
			env.Known[i].Changes = env.Known[i].Changes || target.Changes
		} else if target.Implied {
			written[target.Name], env.Known = len(env.Known), append(env.Known, target)
		}
	}
	env.Stored = func(query, _ string) (sql.Definition, bool) {
		if q := c.Queries[query]; q != nil {
			return q.Definition, true
		}
		return sql.Definition{}, false
	}
	return env
}

// Order says whom each of some queries that start together must wait for: those among them that write
// its target too, and all that write its input, since even an old writer may have yet to start or to be reset.
func (c *Catalog) Order(starting []string) {
	live := c.Live()
	for _, name := range starting {
		q := *c.Queries[name]
		q.After = maps.Clone(q.After)
		sources, own := q.Meaning.Sources(), q.Meaning.Target()
		for _, w := range live {
			if other, target := w.Name, w.Meaning.Target(); other != name && (target == own && slices.Contains(starting, other) || slices.Contains(sources, target)) {
				if q.After == nil {
					q.After = map[string]string{}
				}
				q.After[other] = w.Void
			}
		}
		c.Queries[name] = &q
	}
}

// Amend replaces a query with a changed copy.
func (c *Catalog) Amend(name string, change func(e *Entry)) {
	q := *c.Queries[name]
	change(&q.Entry)
	c.Queries[name] = &q
}
