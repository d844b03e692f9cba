package engine

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/engine/internal/assignor"
	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/sql"
)

const (
	// planPatience bounds each thing that the leader asks the brokers while the group waits for it.
	planPatience = time.Second
	maxPlanBytes = 64 << 20
)

// application is what a server says when it joins the group.
type application struct {
	assignor.Member
	URL string `json:"url"`
	// Catalog is how far it has read that.
	Catalog int64 `json:"catalog"`
	// Nonce is new each time. Kafka starts no round for a member that says the same again.
	Nonce string `json:"nonce"`
	// First means that it has had no roster since it started.
	First bool `json:"first,omitempty"`
}

// roster is the leader's answer, the same for every server. It never changes.
type roster struct {
	Round   int64           `json:"round"`
	Catalog int64           `json:"catalog"`
	Leader  string          `json:"leader"`
	Work    []assignor.Work `json:"work"`
	Seats   []seat          `json:"seats"`
	// Unproven means that a member is new, and so that another round must follow. The embedded broker never
	// times out one that dies while it waits for its first answer, but does drop it from the next round.
	Unproven bool `json:"unproven,omitempty"`
}

// seat is one server's place in a roster.
type seat struct {
	assignor.Share
	ID      string `json:"id"`
	URL     string `json:"url"`
	Nonce   string `json:"nonce"`
	Standby bool   `json:"standby,omitempty"`
	Leaving bool   `json:"leaving,omitempty"`
}

// pack compresses, because Kafka stores a copy of the roster for every member, all in one record.
func pack(document any) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_ = json.NewEncoder(w).Encode(document) // names and numbers, to memory
	_ = w.Close()
	return packed.Bytes()
}

func unpack(packed []byte, document any) bool {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	return err == nil && json.NewDecoder(io.LimitReader(r, maxPlanBytes)).Decode(document) == nil
}

// seat is empty for a server that has none.
func (r *roster) seat(id string) seat {
	if i := slices.IndexFunc(r.Seats, func(s seat) bool { return s.ID == id }); i >= 0 {
		return r.Seats[i]
	}
	return seat{}
}

// covers reports whether the roster was made for a query in its present form.
func (r *roster) covers(q *catalog.Query) bool {
	i, found := slices.BinarySearchFunc(r.Work, q.Name, func(w assignor.Work, name string) int { return strings.Compare(w.Name, name) })
	return found && r.Work[i].Shards == q.Shards
}

func (r *roster) coversAll(c *catalog.Catalog) bool {
	for _, q := range c.Queries {
		if !r.covers(q) {
			return false
		}
	}
	return len(r.Work) == len(c.Queries)
}

// owners are the servers that compute some of a query.
func (r *roster) owners(q *catalog.Query) []seat {
	if !r.covers(q) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Seats), func(s seat) bool { return len(s.Own[q.Name]) == 0 })
}

// moving reports whether a server is about to go, or some work is not yet with the one that it is meant for.
func (r *roster) moving() bool {
	return slices.ContainsFunc(r.Seats, func(s seat) bool { return s.Leaving || !maps.EqualFunc(s.Own, s.Target, slices.Equal) })
}

// lead makes the next roster.
func (c *cluster) lead(packed [][]byte) []byte {
	s, last := c.server, c.roster.Load()
	next := &roster{Leader: c.id, Round: last.Round, Catalog: s.catalog.offset.Load()}
	queries, behind := s.catalog.latest.Load(), false
	var members []assignor.Member
	for _, p := range packed {
		var a application
		if !unpack(p, &a) {
			continue // it gets no seat, and says so
		}
		if a.Round == 0 { // it has been restarted, and gets back what it had
			a.Given, a.Round = last.seat(a.ID).Share, last.Round
		}
		members, next.Seats = append(members, a.Member), append(next.Seats, seat{ID: a.ID, URL: a.URL, Nonce: a.Nonce, Standby: a.Standby, Leaving: a.Leaving})
		next.Unproven = next.Unproven || a.First && a.ID != c.id
		next.Round, behind = max(next.Round, a.Round), behind || a.Catalog > next.Catalog
	}
	if behind {
		ctx, cancel := context.WithTimeout(c.life, planPatience)
		// If this fails, those who know better ask again.
		queries, next.Catalog, _ = readCatalogFrom(ctx, s.catalog.client, s.catalog.topic, queries, next.Catalog)
		cancel()
	}
	next.Round++
	next.Work = c.work(queries, len(members))
	shares := assignor.Assign(next.Work, members)
	for i := range next.Seats {
		next.Seats[i].Share = shares[next.Seats[i].ID]
	}
	slices.SortFunc(next.Seats, func(a, b seat) int { return strings.Compare(a.URL+" "+a.ID, b.URL+" "+b.ID) })
	return pack(next)
}

// work describes a catalog to the assignor. Which shards read matters only if there are several servers.
func (c *cluster) work(queries *catalog.Catalog, servers int) (work []assignor.Work) {
	ctx, cancel := context.WithTimeout(c.life, planPatience)
	defer cancel()
	asked := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(queries.Queries)) {
		q := queries.Queries[name]
		w := assignor.Work{Name: name, Shards: q.Shards}
		for _, source := range q.Meaning.Sources() {
			if q.Topology != sql.Shuffle || servers == 1 {
				break
			}
			if !asked[source] {
				if topic, err := c.server.shared.client.Topic(ctx, source); err == nil {
					c.partitions[source] = len(topic.Leaders)
				}
			}
			if asked[source] = true; c.partitions[source] > 0 {
				w.Readers = append(w.Readers, min(c.partitions[source], q.Shards))
			}
		}
		work = append(work, w)
	}
	return work
}
