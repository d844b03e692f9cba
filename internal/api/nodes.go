package api

import (
	"context"
	"errors"
	"net"
	"net/url"
)

// Cluster is the servers that share a catalog.
type Cluster struct {
	Nodes []Node `json:"nodes"`
	// Wanted is how many servers the leader says that the load needs, or 0 if it has not said.
	Wanted int `json:"wanted,omitempty"`
}

// NodeState is how a server takes part.
type NodeState string

// The states of a server.
const (
	Serving NodeState = "serving"
	Standby NodeState = "standby"
	Leaving NodeState = "leaving"
)

// Node is one server.
type Node struct {
	ID    string    `json:"id"`
	URL   string    `json:"url"`
	State NodeState `json:"state"`
	// Leader marks the one that divides the work, and Self the one that was asked.
	Leader bool `json:"leader"`
	Self   bool `json:"self"`
	// Problem says why it did not answer. Only what the group knows of it is then given.
	Problem string `json:"problem,omitempty"`
	Version string `json:"version,omitempty"`
	Started Time   `json:"started,omitempty"`
	// Load is the share of the time that its busiest worker is busy, and Lag is how many offsets it has left to read.
	Load     float64   `json:"load"`
	Lag      int64     `json:"lag"`
	Holdings []Holding `json:"holdings"`
}

// Holding is a server's part in a query. A query whose topology is single is all shard 0.
type Holding struct {
	Query    string `json:"query"`
	Topology string `json:"topology"`
	// Own are the shards that it computes. It keeps copies of the others, of which Warm have caught up.
	Own     []int `json:"own"`
	Warm    []int `json:"warm"`
	Warming []int `json:"warming"`
}

// Owner is a server that computes a query. Shards is empty if the query's topology is single.
type Owner struct {
	Node   string `json:"node"`
	URL    string `json:"url"`
	Shards []int  `json:"shards"`
}

// Report is what one server tells another.
type Report struct {
	Node Node `json:"node"`
	// Round is that of the assignment which it follows. Wanted is as in Cluster.
	Round  int64  `json:"round"`
	Wanted int    `json:"wanted"`
	Parts  []Part `json:"parts"`
}

// Part is what one server knows of a query.
type Part struct {
	// Revision is the place of the query's entry in the catalog. Settled means that the server has acted on it.
	Revision int64 `json:"revision"`
	Settled  bool  `json:"settled"`
	// Computes means that Status is the query's, or that of the server's shards. Its WaitingFor is only a clause.
	Computes bool  `json:"computes"`
	Status   Query `json:"status"`
}

// Observer reads what is in a query's memory.
type Observer interface {
	Samples(name string) ([]Sample, error)
	Inspect(ctx context.Context, name string, options InspectOptions) (Inspection, error)
}

// Member is one server's own part of a Backend. It calls no other server.
type Member interface {
	Observer
	ID() string
	// Queries are those that it computes.
	Queries() []Query
	// Report covers all queries, or one that it brings up to date and those upstream of it.
	Report(ctx context.Context, query string) (Report, error)
}

func (h *handler) listNodes(x *exchange) error {
	return h.call(x, callTimeout, "", func(ctx context.Context) (any, error) { return h.backend.Nodes(ctx), nil })
}

// member refuses a request that was meant for another server, as it is when two advertise the same address.
func (h *handler) member(x *exchange) (Member, error) {
	m := h.backend.Member()
	if id := x.parameters.text("node"); id != "" && id != m.ID() {
		return nil, Errorf(Conflict, "that address reaches server %s, not %s; give each server an --advertise that the others can reach", m.ID(), quote(id))
	}
	return m, x.parameters.err
}

func (h *handler) observer(x *exchange) (Observer, error) {
	if x.parameters.text("node") == "" {
		return h.backend, x.parameters.err
	}
	return h.member(x)
}

func (h *handler) report(x *exchange) error {
	query := x.parameters.text("query")
	m, err := h.member(x)
	if err != nil {
		return err
	}
	return h.call(x, callTimeout, "", func(ctx context.Context) (any, error) { return m.Report(ctx, query) })
}

// Nodes says which servers there are, and who owns what.
func (c *Client) Nodes(ctx context.Context) (Cluster, error) {
	return fetch[Cluster](ctx, c, get("/v1/nodes", nil))
}

// Report asks a server for its own part.
func (c *Client) Report(ctx context.Context, query string) (Report, error) {
	return fetch[Report](ctx, c, get("/v1/part", url.Values{"query": ifNotEmpty(query), "node": ifNotEmpty(c.node)}))
}

// CheckAdvertised returns, as a URL, an address that a server tells the others to call.
func CheckAdvertised(address string) (string, error) {
	u, err := parseServer(ClientOptions{Server: address})
	if err != nil || u.User != nil || net.ParseIP(u.Hostname()).IsUnspecified() {
		return "", errors.New("give the address by which the other servers reach this one, such as http://10.0.0.5:" + defaultPort)
	}
	return u.String(), nil
}

func ifNotEmpty(text string) []string {
	if text == "" {
		return nil
	}
	return []string{text}
}
