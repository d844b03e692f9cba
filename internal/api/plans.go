package api

import (
	"context"
	"net/http"
	"strings"
)

// Question asks how a script's queries would run, or how a submitted query should.
type Question struct {
	// Either SQL or Query is set.
	SQL   string            `json:"sql,omitempty"`
	Set   map[string]string `json:"set,omitempty"`
	Query string            `json:"query,omitempty"`

	// The rest replace what would be measured or assumed, unless they are 0. Rate and Partitions
	// are those of each stream that the script does not write, and Cores and MemoryBytes each server's.
	Rate        float64 `json:"rate,omitempty"`
	Keys        int64   `json:"keys,omitempty"`
	RecordBytes int     `json:"record_bytes,omitempty"`
	Partitions  int     `json:"partitions,omitempty"`
	Servers     int     `json:"servers,omitempty"`
	Cores       int     `json:"cores,omitempty"`
	MemoryBytes int64   `json:"memory_bytes,omitempty"`
	// Sizing compares the options on the servers that each query needs, unless Servers is set, and covers printed queries too.
	Sizing bool `json:"sizing,omitempty"`
}

// Plans answer a Question.
type Plans struct {
	// Answers are those of SHOW, DESCRIBE and EXPLAIN, as text.
	Answers string `json:"answers,omitempty"`
	Queries []Plan `json:"queries"`
	// Servers is how many the queries need together. Enough is false if no number is enough for one of them.
	Servers int  `json:"servers"`
	Enough  bool `json:"enough"`
}

// Plan is how a query would run.
type Plan struct {
	Name string `json:"name"`
	// Operators is text for people.
	Operators string `json:"operators"`
	// Advice is nil for a query that only prints its rows.
	Advice *Advice `json:"advice,omitempty"`
}

// Advice is the planner's comparison of the topologies.
type Advice struct {
	Load    Load     `json:"load"`
	Options []Option `json:"options"`
	// Topology is the winner, and Why a clause for people.
	Topology string `json:"topology"`
	Why      string `json:"why"`
	// Current is the topology of a query that has been submitted.
	Current string `json:"current,omitempty"`
	// Servers is the fewest that leave the busiest at most 70% busy. If none are Enough, it is the most that help.
	Servers int  `json:"servers"`
	Enough  bool `json:"enough"`
}

// Load is what the options were modelled with.
type Load struct {
	Rate        float64 `json:"rate"`
	Keys        int64   `json:"keys"`
	RecordBytes int     `json:"record_bytes"`
	Partitions  int     `json:"partitions"`
	Servers     int     `json:"servers"`
	Cores       int     `json:"cores"`
	MemoryBytes int64   `json:"memory_bytes"`
	Shards      int     `json:"shards"`
	// Assumed names those of the fields above that were neither given nor measured.
	Assumed []string `json:"assumed"`
}

// Option is the prediction for one topology.
type Option struct {
	Topology string `json:"topology"`
	// DelayMillis is the mean time from a record's arrival to its commit. It is nil if the servers would not keep up.
	DelayMillis *float64 `json:"delay_ms,omitempty"`
	// Busy is the share of the busiest server that is used, and Cores the CPU that all of them use.
	Busy  float64 `json:"busy"`
	Cores float64 `json:"cores"`
	// Readers are the servers that read the input.
	Readers int `json:"readers"`
	// Combine means that they send partial results. Sent is the rows through the shuffle for each that passes the filters.
	Combine bool    `json:"combine"`
	Sent    float64 `json:"sent"`
	// Appends are the writes a second to partitions of the shuffle topic.
	Appends float64 `json:"appends"`
	// MaxRate is the records a second that would fill the busiest server, and Limit the reason.
	MaxRate float64 `json:"max_rate"`
	Limit   string  `json:"limit"`
}

// Scale is how many servers a cluster has, and how many it should.
type Scale struct {
	Servers int `json:"servers"`
	Wanted  int `json:"wanted"`
	// Why is a clause for people. Since is when Wanted last changed.
	Why   string `json:"why"`
	Since Time   `json:"since,omitempty"`
	// Load is that of the server that answers.
	Load float64 `json:"load"`
}

func (h *handler) plans(x *exchange) error {
	text, err := h.readBody(x, MaxScriptBytes)
	if err != nil {
		return err
	}
	if at := firstInvalid(text); at >= 0 {
		return errorAt(Invalid, text, at, "the body is not UTF-8")
	}
	var q Question
	if !isObject(text) {
		q.SQL = string(text)
	} else if err := decodeStrictly(text, &q); err != nil {
		return err
	}
	if (strings.Trim(q.SQL, blanks) == "") == (q.Query == "") {
		return Errorf(Invalid, `send either SQL, as the body or as {"sql": "..."}, or a submitted query's name as {"query": "..."}`)
	}
	return h.call(x, callTimeout, "", func(ctx context.Context) (any, error) { return h.backend.Plans(ctx, q) })
}

func (h *handler) scale(x *exchange) error { return x.writeDocument(http.StatusOK, h.backend.Scale()) }

// Plans says how a script's queries would run, or how a submitted query should. It changes nothing.
func (c *Client) Plans(ctx context.Context, q Question) (Plans, error) {
	return fetch[Plans](ctx, c, postJSON("/v1/plans", q))
}

// Scale says how many servers the cluster should have.
func (c *Client) Scale(ctx context.Context) (Scale, error) {
	return fetch[Scale](ctx, c, get("/v1/scale", nil))
}
