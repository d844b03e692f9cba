package engine

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

func (s *served) posts(stream string, events ...string) {
	s.world.t.Helper()
	for _, event := range events {
		_, err := s.Post(s.world.t.Context(), stream, "", [][]byte{[]byte(event)})
		s.world.check(err)
	}
}

func TestASubmittedChainWaitsForItsFirstRecord(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("fresh", 1)
		s := w.serve("dir")
		script := api.Script{SQL: `SET start = 'latest'; CREATE VIEW big AS SELECT * FROM fresh WHERE n > 1;
			INSERT INTO mid SELECT n FROM big; SET start = 'earliest'; INSERT INTO out SELECT n + 1 AS n FROM mid`}
		s.submits(script, "created big, created mid, created out")
		s.is("mid", api.Starting, "first record of topic fresh")
		s.is("out", api.Starting, "waits for query mid")
		w.check(s.Close())

		s = w.serve("dir")
		s.submits(script, "unchanged big, unchanged mid, unchanged out")
		s.refuses(api.Script{SQL: "EXPLAIN mid"}, api.Invalid, "no plan yet")
		s.refuses(api.Script{SQL: "INSERT INTO fresh SELECT n FROM out"}, api.Invalid, "cycle")
		s.posts("fresh", `{"n":7}`, `{"n":1}`)
		w.after(5*time.Second, "out", 8)
		s.is("out", api.Running)
		s.submits(script, "unchanged big, unchanged mid, unchanged out")
	})
}

func TestAMistakeInAQueryThatWaitedIsALastingError(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.serve("dir")
		s.refuses(api.Script{SQL: "INSERT INTO out SELECT m FROM fresh"}, api.Invalid, "there is no topic fresh", "CREATE STREAM for it, with no columns")
		s.submits(api.Script{SQL: "CREATE STREAM fresh WITH (partitions = 2); INSERT INTO out SELECT m FROM fresh"}, "created fresh, created out")
		w.contains(w.topics(), "fresh")
		s.refuses(api.Script{SQL: "DESCRIBE fresh"}, api.Invalid, "topic fresh is empty", "POST /v1/streams/fresh")
		s.posts("fresh", `{"n":7}`)
		time.Sleep(time.Minute)
		s.is("out", api.Failed, `no column "m"`)
		s.submits(api.Script{SQL: "INSERT INTO out SELECT n FROM fresh"}, "replaced out")
		w.after(time.Second, "out", 7)

		w.create("other", 1)
		s.refuses(api.Script{SQL: "INSERT INTO out SELECT n FROM other", Reset: true}, api.Invalid, "topic other is empty")
	})
}

func TestAQueryThatWaitsCanBeControlled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("fresh", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: "INSERT INTO out SELECT n FROM fresh; INSERT INTO out SELECT n * 2 AS n FROM fresh"}, "created out, created out_2")
		s.does(verb(api.Reset, "out"), "reset out")
		s.does(verb(api.Drop, "out"), "dropped out")
		s.does(verb(api.Pause, "out_2"), "paused out_2")
		s.posts("fresh", `{"n":7}`)
		w.after(5*time.Second, "out")
		s.does(verb(api.Resume, "out_2"), "resumed out_2")
		w.after(5*time.Second, "out", 14)
		if queries := s.Queries(); len(queries) != 1 || queries[0].Name != "out_2" {
			t.Fatalf("the queries are %+v", queries)
		}
	})
}

func TestAnUnquotedNameFindsItsTopicInAnyCase(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("Orders", 1)
		s := w.serve("dir")
		s.posts("Orders", `{"n":7}`)
		s.refuses(api.Script{SQL: `INSERT INTO out SELECT n FROM "ORDERS"`}, api.Invalid, "did you mean Orders?")
		script := api.Script{SQL: "INSERT INTO out SELECT orders.n FROM ORDERS"}
		s.submits(script, "created out")
		w.after(time.Second, "out", 7)
		s.submits(script, "unchanged out")
	})
}
