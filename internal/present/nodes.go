package present

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

const single = "single"

// Nodes prints a line for each server, and then one for each part of a query that it holds.
func (o Output) Nodes(cluster api.Cluster) error {
	switch o.Format {
	case render.JSON:
		return jsonLines(o, cluster.Nodes...)
	case render.CSV:
		r := newRows(o.To, o.Format, named("id", "url", "state", "leader", "load", "lag", "owns", "problem"))
		for _, n := range cluster.Nodes {
			var owns []string
			for _, h := range n.Holdings {
				if len(h.Own) > 0 {
					owns = append(owns, h.Query)
				}
			}
			r.addCells("", n.ID, n.URL, string(n.State), n.Leader, plain(n.Load), n.Lag, strings.Join(owns, " "), n.Problem)
		}
		return r.flush()
	}
	var servers, holdings [][]any
	var notes string
	for _, n := range cluster.Nodes {
		state, load, lag := string(n.State), fmt.Sprintf("%.0f%%", 100*n.Load), humanize.Comma(n.Lag)
		if n.Problem != "" {
			state, load, lag, notes = "no answer", "", "", notes+wrap(n.Problem, "", o.Width)
		}
		if n.Leader {
			state += ", leader"
		}
		servers = append(servers, []any{n.ID, n.URL, state, load, lag})
		for _, h := range n.Holdings {
			holdings = append(holdings, []any{n.ID, h.Query, h.Topology, shards(h.Topology, h.Own), shards(h.Topology, h.Warm), shards(h.Topology, h.Warming)})
		}
	}
	text := table(named("node", "url", "state", "load#", "lag#"), servers, "")
	if len(holdings) > 0 {
		text += "\n" + table(named("node", "query", "topology", "owns", "warm", "warming"), holdings, "")
	}
	if cluster.Wanted > 0 {
		notes += fmt.Sprintf("The load asks for %s.\n", count(int64(cluster.Wanted), "server", "servers"))
	}
	if notes != "" {
		text += "\n" + notes
	}
	return o.write(text)
}

// mostRuns of shards are written out. The JSON has them all.
const mostRuns = 12

// shards writes runs as ranges: 0-3,8.
func shards(topology string, list []int) string {
	if topology == single && len(list) > 0 {
		return "all"
	}
	var runs []string
	for i := 0; i < len(list); i++ {
		if len(runs) == mostRuns {
			return strings.Join(runs, ",") + " and " + strconv.Itoa(len(list)-i) + " more"
		}
		run, first := strconv.Itoa(list[i]), i
		for i+1 < len(list) && list[i+1] == list[i]+1 {
			i++
		}
		if i > first {
			run += "-" + strconv.Itoa(list[i])
		}
		runs = append(runs, run)
	}
	return strings.Join(runs, ",")
}

func owners(q api.Query) string {
	var servers []string
	for _, owner := range q.Owners {
		text := owner.Node
		if owner.URL != "" {
			text += " at " + owner.URL
		}
		if len(owner.Shards) == 1 {
			text += " (shard " + shards(q.Topology, owner.Shards) + ")"
		} else if len(owner.Shards) > 1 {
			text += " (shards " + shards(q.Topology, owner.Shards) + ")"
		}
		servers = append(servers, text)
	}
	return q.Topology + ", on " + cmp.Or(strings.Join(servers, ", "), "no server")
}
