package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

func TestServersAgreeOnTheNumberWantedAndItOutlivesTheLeader(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		servers := []*served{w.serve("a")}
		if time.Sleep(2 * time.Minute); w.topics() != "weir.catalog" || servers[0].Scale().Wanted != 1 {
			t.Fatalf("a lone server wants %+v, and has made %s", servers[0].Scale(), w.topics())
		}
		servers = append(servers, w.serve("b"), w.serve("c"))
		agree := func(after time.Duration, have, want int) api.Scale {
			t.Helper()
			time.Sleep(after)
			first := servers[0].Scale()
			for _, s := range servers {
				if got := s.Scale(); got != first || got.Servers != have || got.Wanted != want {
					t.Fatalf("one has %+v and another %+v; want %d of %d", first, got, want, have)
				}
			}
			return first
		}
		agree(50*time.Second, 3, 3)
		before := agree(40*time.Second, 3, 2)
		w.contains(before.Why, "below 0.4")

		leader := slices.IndexFunc(servers, func(s *served) bool { return s.cluster.leads() })
		w.check(servers[leader].Close())
		servers = slices.Delete(servers, leader, leader+1)
		if during := agree(3*time.Minute, 2, 2); during.Since != before.Since {
			t.Errorf("the cool-down was %+v, and is now %+v", before, during)
		}
		agree(2*time.Minute, 2, 1)
	})
}

func TestStandbysCountOnlyIfAllServersAre(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		standby := func(p *process) { p.standby = true }
		s := w.serve("a", standby)
		w.serve("b", standby)
		s.submits(api.Script{SQL: servedChain}, "")
		if time.Sleep(3 * time.Minute); s.Scale().Servers != 2 || s.Scale().Wanted != 1 {
			t.Errorf("two idle standbys have %+v", s.Scale())
		}
		ordinary := w.serve("c")
		if time.Sleep(time.Minute); s.Scale() != ordinary.Scale() || s.Scale().Servers != 1 {
			t.Errorf("a standby has %+v, and the only ordinary server %+v", s.Scale(), ordinary.Scale())
		}
	})
}
