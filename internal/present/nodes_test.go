package present

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

func TestNodes(t *testing.T) {
	cluster := api.Cluster{Wanted: 3, Nodes: []api.Node{
		{ID: "a", URL: "http://a", State: api.Serving, Leader: true, Load: 0.5, Holdings: []api.Holding{
			{Query: "one", Topology: "single", Own: []int{0}}, {Query: "many", Topology: "shuffle", Own: []int{0, 1, 2, 5, 7, 8}, Warming: []int{3}},
		}},
		{ID: "b", State: api.Standby, Problem: "Server b\x1b does not answer."},
	}}
	for format, phrases := range map[render.Format][]string{
		render.Table: {"serving, leader", "50%", "all", "0-2,5,7-8", "no answer", "does not answer.", "asks for 3 servers"},
		render.CSV:   {"a,http://a,serving,true,0.5,0,one many,"},
		render.JSON:  {`"own":[0,1,2,5,7,8]`},
	} {
		var text strings.Builder
		if err := (Output{To: &text, Format: format, Width: 100}).Nodes(cluster); err != nil {
			t.Fatal(err)
		}
		for _, phrase := range phrases {
			if !strings.Contains(text.String(), phrase) || format == render.Table && strings.Contains(text.String(), "\x1b") {
				t.Errorf("%q is missing from, or an escape is in:\n%s", phrase, &text)
			}
		}
	}
}

func TestALongListOfShardsIsCutShort(t *testing.T) {
	list := []int{0, 1, 2}
	for shard := 4; shard < 64; shard += 2 {
		list = append(list, shard)
	}
	if got, want := shards("shuffle", list), "0-2,4,6,8,10,12,14,16,18,20,22,24 and 19 more"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
