package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/state"
)

// ones sets every count of a struct.
func ones[T any]() (document T) {
	for _, field := range reflect.ValueOf(&document).Elem().Fields() {
		if field.CanInt() {
			field.SetInt(1)
		}
	}
	return document
}

func TestMergedStatus(t *testing.T) {
	part := func(state api.State, watermark api.Time, partition int, says string) api.Query {
		return api.Query{
			State: state, WaitingFor: says, Watermark: watermark, Records: ones[api.Records](), StateSize: ones[api.StateSize](), DelayMillis: int64(partition),
			Batches: api.Batches{ClosedBy: ones[api.ClosedBy]()}, Partitions: []api.Partition{{Partition: partition, Lag: 5}},
		}
	}
	ahead, behind := part(api.Running, "2", 0, "ahead"), part(api.Running, "1", 1, "behind")
	q := mergeStatuses([]api.Query{ahead, behind})
	if sums := fmt.Sprint(q.Records, q.StateSize, q.Batches.ClosedBy); strings.ContainsAny(sums, "01") {
		t.Errorf("some count is not added up: %s", sums)
	}
	if q.WaitingFor != "behind" || q.Watermark != "1" || q.Lag != 10 || q.DelayMillis != 1 || q.Partitions[0].Partition != 0 {
		t.Errorf("got %+v", q)
	}
	if q := mergeStatuses([]api.Query{behind, part(api.Failed, "3", 2, "failed"), part(api.Unknown, "", 3, "silent")}); q.State != api.Failed || q.WaitingFor != "failed" {
		t.Errorf("got %+v", q)
	}
}

func TestMergedInspection(t *testing.T) {
	rows := func(texts ...string) (all []json.RawMessage) {
		for _, text := range texts {
			all = append(all, json.RawMessage(text))
		}
		return all
	}
	in := mergeInspections([]api.Inspection{
		{Stage: 2, Notes: []string{"Nothing."}},
		{Stage: 1, Rows: rows("inner")},
		{Stage: 2, Rows: rows("b1", "b2", "d2"), HeldBack: []int{1, 2}, Windows: []api.Window{{Start: "0", End: "1", Rows: 1}, {Start: "1", End: "2", Rows: 2}}},
		{Stage: 2, Rows: rows("a2", "a3"), Windows: []api.Window{{Start: "1", End: "2", Rows: 1}, {Start: "2", End: "3", Rows: 1}}},
	}, api.InspectOptions{Limit: 3})
	if got := fmt.Sprintf("%s %v %v %v %v", in.Rows, in.HeldBack, in.Windows, in.Truncated, in.Notes); got != "[b1 a2 b2] [2] [{0 1 1} {1 2 2}] true []" {
		t.Errorf("got %s", got)
	}
}

func TestAcceptingALossReachesTheOwnerAndHoldsOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		a := w.serve("a")
		a.submits(api.Script{SQL: countSeconds}, "")
		b := w.serve("b")
		lose := func(at int64) {
			var err error
			w.producer, err = w.client.Producer(t.Context()) // whose sequence starts with the topic
			w.check(err)
			w.send("input", 0, at, at+1000)
			time.Sleep(time.Second)
			b.does(verb(api.Pause, "out"), "paused out")
			w.check(w.client.Delete(t.Context(), "input"))
			w.create("input", 1)
			b.does(verb(api.Resume, "out"), "resumed out")
			if q := b.is("out", api.Failed, "--accept-loss"); q.Owners[0].Node != "a" {
				t.Fatalf("its owners are %v", q.Owners)
			}
		}
		lose(0)
		b.does(api.Control{Verb: api.Resume, Queries: []string{"out"}, AcceptLoss: true}, "resumed out")
		b.is("out", api.Running)
		lose(5000)
	})
}

func TestOnlyUnusedStateIsSweptAway(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"out", "out#3", "dropped", "ran"} {
		disk, err := state.OpenBadger(filepath.Join(root, "weir", name))
		if err == nil {
			err = disk.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	inWorld(t, func(t *testing.T, w *world) {
		w.check(os.Mkdir(filepath.Join(root, "weir", "notes"), 0o700))
		w.create("input", 1)
		w.create("weir.changelog.ran", 1)
		w.serve(root).submits(api.Script{SQL: countSeconds}, "")
		for _, want := range []string{"dropped notes out out#3 ran", "notes out ran"} {
			time.Sleep(keepUnused - time.Minute)
			entries, err := os.ReadDir(filepath.Join(root, "weir"))
			var names []string
			for _, e := range entries {
				names = append(names, e.Name())
			}
			if w.check(err); strings.Join(names, " ") != want {
				t.Errorf("there are %v, want %s", names, want)
			}
		}
	})
}

func TestAServerClaimsNothingOnceItHasLostTheGroup(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		var deaf atomic.Bool
		a := f.add("a", func(p *process) {
			p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
				if deaf.Load() && (key == kmsg.Heartbeat || key == kmsg.JoinGroup) {
					return dropped
				}
				return delivered
			}
		})
		b := f.add("b")
		f.begin()
		deaf.Store(true)
		var claims []int
		for _, wait := range []time.Duration{11 * time.Second, 3 * time.Second, 5 * time.Second} { // it is replaced, is fenced, and keeps still
			f.traffic(1)
			f.exact(wait)
			var records []stored
			for _, name := range fleetQueries {
				records = append(records, f.read("weir.progress."+name)...)
			}
			claims = append(claims, len(slices.DeleteFunc(records, func(r stored) bool {
				return r.Value == nil || !strings.HasPrefix(string(r.Key), "owner") && !strings.HasPrefix(string(r.Key), "holder")
			})))
		}
		if f.spread(b, "b:6"); claims[0] == 0 || claims[2] != claims[0] {
			t.Errorf("the claims went %v", claims)
		}
		if q, err := a.Query(t.Context(), "q1"); f.topology != "single" && (err != nil || q.Records.Read != 15*fleetKeys || len(a.open("q1", api.InspectOptions{})) != fleetKeys) {
			t.Errorf("it counts what it has lost: %+v, %v", q, err)
		}
		deaf.Store(false)
		f.traffic(1)
		f.exact(10 * time.Second)
		a.is("q1", api.Running)
	})
}

func TestAnOwnerOutlastsAZombieButGivesWayToARun(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: countSeconds}, "")
		claim := func(by string) {
			record := chain.Claim("out", by)
			w.deliver(delivery{topic: "weir.progress.out", key: record.Key, value: record.Value})
			_, err := w.client.Fence(t.Context(), "weir.transaction.out")
			w.check(err)
		}
		claim(serverClaim + "zombie")
		w.send("input", 0, 0, 1000)
		w.after(5*time.Second, "out", 1)
		claim("run")
		w.send("input", 0, 2000)
		w.after(5*time.Second, "out", 1)
		s.is("out", api.Failed, "another copy")
	})
}

func TestAServerStartsThoughItsPredecessorsLastJoinComesAfterItsFirst(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.cluster.ControlKey(int16(kmsg.JoinGroup), func(request kmsg.Request) (kmsg.Response, error, bool) {
			response := request.ResponseKind().(*kmsg.JoinGroupResponse)
			response.ErrorCode = kerr.FencedInstanceID.Code
			return response, nil, true
		})
		w.serve("a").submits(api.Script{SQL: countSeconds}, "")
		w.send("input", 0, 0, 1000)
		w.after(3*time.Second, "out", 1)
	})
}

func TestAServerThatDiesInItsFirstJoinIsGivenNoWorkForLong(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		a := f.add("a")
		f.begin()
		p := &process{world: f.world}
		ctx, cancel := context.WithCancel(t.Context())
		p.cancel = cancel
		var joins atomic.Int64
		p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
			if key == kmsg.JoinGroup && joins.Add(1) == 1 {
				time.AfterFunc(time.Millisecond, p.kill)
			}
			return delivered
		}
		config := entry.ServerConfig{Brokers: f.cluster.ListenAddrs(), StateDir: t.TempDir()}
		if s, err := newServer(ctx, config, testHooks{dial: p.dial, disk: p.openDisk}); err == nil {
			f.check(s.Close())
			t.Fatal("it joined before it was killed")
		}
		time.Sleep(20 * time.Second)
		if nodes := a.cluster.roster.Load().Seats; len(nodes) != 1 {
			t.Fatalf("the group still has %d members", len(nodes))
		}
		f.traffic(1)
		f.exact(2 * time.Second)
	})
}
