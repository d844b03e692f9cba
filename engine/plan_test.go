package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

const (
	declareHits = "CREATE STREAM hits (k BIGINT, n BIGINT);"
	sumHits     = "INSERT INTO sums SELECT k, SUM(n) FROM hits WHERE n < 25 GROUP BY k;"
)

// hit sends 30 bytes a record, with 400 keys and an n below 100.
func (w *world) hit(records int) {
	r := rand.New(rand.NewPCG(1, 1))
	for p := range 3 {
		var values [][]byte
		for range records / 3 {
			values = append(values, fmt.Appendf(nil, `{"k":%9d,"n":%10d}`, r.IntN(400), r.IntN(100)))
		}
		w.produce("hits", p, values...)
	}
}

func (s *served) advice(q api.Question) *api.Advice {
	s.world.t.Helper()
	plans, err := s.Plans(s.world.t.Context(), q)
	s.world.check(err)
	return plans.Queries[len(plans.Queries)-1].Advice
}

func TestPlannerMeasuresItsInput(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("hits", 3)
		w.hit(3000)
		time.Sleep(2 * time.Minute)
		w.hit(6000)
		s := w.serve("dir")
		a := s.advice(api.Question{SQL: declareHits + sumHits})
		if l := a.Load; l.Rate != 100 || l.RecordBytes/3 != 10 || l.Partitions != 3 || math.Abs(float64(l.Keys)-400) > 10 || l.Servers != 1 || len(l.Assumed) > 0 {
			t.Errorf("the load is %+v", l)
		}
		if l := s.advice(api.Question{SQL: declareHits + "INSERT INTO few SELECT * FROM hits WHERE n < 25; INSERT INTO copy SELECT * FROM few"}).Load; math.Abs(l.Rate-25) > 2 {
			t.Errorf("after a filter that passes a quarter, the load is %+v", l)
		}
		if l := s.advice(api.Question{SQL: declareHits + sumHits, Rate: 5, Keys: 6, Partitions: 7}).Load; l.Rate != 5 || l.Keys != 6 || l.Partitions != 7 {
			t.Errorf("the figures that were given became %+v", l)
		}

		s.submits(api.Script{SQL: declareHits + sumHits}, "")
		if a := s.advice(api.Question{Query: "SUMS", Rate: 1e8, Servers: 3}); a.Current != "single" || a.Topology != "shuffle" || a.Options[2].Readers != 3 {
			t.Errorf("the advice is %+v", a)
		}
		_, err := s.Plans(t.Context(), api.Question{Query: "sum"})
		w.refused(err, api.NotFound, "Did you mean sums?")
		_, err = s.Plans(t.Context(), api.Question{SQL: "INSERT INTO x SELECT m FROM hits"})
		w.refused(err, api.Invalid, "1:22")
		_, err = s.Plans(t.Context(), api.Question{Query: "sums", Cores: -1})
		w.refused(err, api.Invalid, "cores: -1")
	})
}

func TestRateIsWatchedIfTimestampsAreOld(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("hits", 1)
		send := func() {
			_, err := w.producer.SendOne(t.Context(), kafka.Address{Topic: "hits"}, base, nil, []byte("{}"))
			w.check(err)
		}
		send()
		defer every(10*time.Millisecond, send)()
		if got, err := measureTraffic(t.Context(), w.client, "hits"); err != nil || math.Abs(got.rate-100) > 10 {
			t.Errorf("got %+v and %v", got, err)
		}
	})
}

func TestAutoSharesOnlyWhatNeedsItAndCanBe(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("hits", 3)
		for topic, policy := range map[string]string{"expiring": "compact,delete", "compacted": "compact"} {
			_, err := w.client.Ensure(t.Context(), topic, 1, map[string]string{"cleanup.policy": policy, "retention.ms": "86400000"})
			w.check(err)
		}
		w.hit(3000)
		s := w.serve("first")
		// Every record is in 600,000 windows, whose results are too many for any one server. None closes before the test ends.
		heavy := func(name string) string {
			return "SET idle = 'off'; SET lateness = '1 hour';" + declareHits +
				"INSERT INTO " + name + " SELECT k, SUM(n) FROM hits OVER (WINDOW 10 MINUTES, SLIDE 1 MILLISECOND) GROUP BY k, n;"
		}
		topology := func(name string) sql.Topology { return s.catalog.latest.Load().Queries[name].Topology }
		if s.submits(api.Script{SQL: heavy("alone")}, ""); topology("alone") != "" {
			t.Error("a lone server shares a query")
		}
		w.serve("second")
		time.Sleep(10 * time.Second)
		outcome := s.submits(api.Script{SQL: heavy("shared") + sumHits}, "")
		if topology("sums") != "" || !topology("shared").Shared() || s.catalog.latest.Load().Queries["shared"].Shards != 16 {
			t.Errorf("the light query is %q, and the heavy one %q", topology("sums"), topology("shared"))
		}
		w.contains(outcome.Changes[slices.IndexFunc(outcome.Changes, func(c api.Change) bool { return c.Name == "shared" })].Detail, "its topology is "+string(topology("shared"))+", because")

		for table, want := range map[string]string{"expiring": "retention may delete rows of table expiring", "missing": "retention may delete", "compacted": "nothing keeps up"} {
			script := fmt.Sprintf("CREATE TABLE %s (k BIGINT, v BIGINT, PRIMARY KEY (k)); INSERT INTO joined SELECT v FROM hits JOIN %[1]s t ON t.k = hits.k", table)
			a := s.advice(api.Question{SQL: script, Rate: 1e9})
			if w.contains(a.Why, want); (a.Topology == "single") == (table == "compacted") {
				t.Errorf("with table %s, the topology is %s", table, a.Topology)
			}
		}
		const past = "CREATE STREAM past (k BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', history = 'h.csv', history_until = '2020-01-01'); INSERT INTO copy SELECT k FROM past"
		if a := s.advice(api.Question{SQL: past, Rate: 1e9}); a.Topology != "single" || a.Why != "stream past has a history" {
			t.Errorf("with a history, the advice is %+v", a)
		}
	})
}
