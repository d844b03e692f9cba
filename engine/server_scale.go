package engine

import (
	"cmp"
	"context"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/scale"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
)

func scaleRule(c entry.ScaleConfig) (scale.Rule, error) {
	r := scale.Rule{
		Min: cmp.Or(c.Min, 1), Max: c.Max, Alpha: cmp.Or(c.Alpha, 0.9), Beta: cmp.Or(c.Beta, 0.4),
		Period: cmp.Or(c.Period, time.Minute), CoolDown: cmp.Or(c.CoolDown, 5*time.Minute),
	}
	switch {
	case r.Min < 1 || r.Max != 0 && r.Max < r.Min:
		return r, invalidf("--scale-min is %d and --scale-max %d; the first must be at least 1, and at most the second", r.Min, r.Max)
	case !(0 < r.Beta && r.Beta < r.Alpha && r.Alpha <= 1):
		return r, invalidf("--scale-beta is %g and --scale-alpha %g; they must be from 0 to 1, and the first less than the second", r.Beta, r.Alpha)
	case r.Period < time.Second:
		return r, invalidf("--scale-period: %v is less than a second", r.Period)
	case r.CoolDown < 0 || c.Timeout < 0:
		return r, invalidf("--scale-cool-down and --scale-timeout cannot be negative")
	case c.Command != "" && r.Max == 0:
		return r, invalidf("--scale-command needs --scale-max, the most servers that it may be asked for")
	case c.Command != "":
		if _, err := exec.LookPath(c.Command); err != nil {
			return r, invalidf("--scale-command: %w; it names one program, with no arguments", err)
		}
	}
	return r, nil
}

// scaler measures its server's load. On the server that leads, it also decides how many there should be.
type scaler struct {
	server *server
	rule   scale.Rule
	// status is all that other goroutines see.
	status atomic.Pointer[scaleStatus]

	gauge   scale.Gauge
	board   scaleBoard
	command scaleCommand
	// members are the servers as last seen, and since is when they became those.
	members []string
	since   time.Time
	failing bool
}

type scaleStatus struct {
	decision scale.Decision
	load     float64
}

func newScaler(s *server, config entry.ScaleConfig) (*scaler, error) {
	rule, err := scaleRule(config)
	c := &scaler{server: s, rule: rule, board: scaleBoard{run: s.shared}}
	c.command.path, c.command.timeout, c.command.log = config.Command, cmp.Or(config.Timeout, time.Minute), s.log
	c.status.Store(new(scaleStatus))
	return c, err
}

func (b backend) Scale() api.Scale {
	status, servers := b.scaler.status.Load(), b.headcount()
	d := status.decision
	document := api.Scale{Servers: servers, Wanted: b.scaler.wanted(d, servers), Why: cmp.Or(d.Why, "no change has been asked for"), Load: status.load}
	if !d.At.IsZero() {
		document.Since = clockTime(d.At)
	}
	return document
}

func (c *scaler) wanted(d scale.Decision, servers int) int {
	return cmp.Or(d.Servers, c.rule.Bound(servers))
}

func (c *scaler) run() {
	life := c.server.life
	for last, wait := time.Now(), time.Duration(0); kafka.Sleep(life, wait); wait = c.rule.Period / scale.Ticks {
		now := time.Now()
		c.gauge.Add(c.sample(now, now.Sub(last)))
		last = now
		own := c.gauge.Read(runtime.GOMAXPROCS(0))
		ctx, cancel := context.WithTimeout(life, max(wait, statusPatience))
		err := c.share(ctx, now, own)
		cancel()
		c.status.Store(&scaleStatus{c.board.decision, own.Load})
		if err != nil {
			c.since = time.Now() // a server that is cut off is idle for no lack of work
			if !c.failing && life.Err() == nil {
				c.server.log.Warn("cannot share its load, so the number of servers wanted stays as it is", "error", err.Error())
			}
		}
		c.failing = err != nil
	}
}

func (c *scaler) sample(now time.Time, length time.Duration) scale.Tick {
	tick := scale.Tick{Length: length, Queries: map[string]scale.Work{}}
	for name, h := range *c.server.hosts.Load() {
		if tick.Restoring = tick.Restoring || h.restores(); h.task == nil {
			continue
		}
		work := scale.Work{Busy: h.task.busy.Take(now), Parts: h.parts(), Rate: h.recent.rates().Read}
		if q := h.latest.Load(); q != nil && work.Parts > 0 {
			work.Lag = float64(q.Lag)
			tick.Queries[name] = work
		}
	}
	return tick
}

// share tells the leader of this server's load, or if it is the leader, acts on everyone's.
func (c *scaler) share(ctx context.Context, now time.Time, own scale.Reading) error {
	group, members := c.server.cluster, c.server.serving()
	self, counts := group.id, slices.Contains(members, group.id)
	changed := !slices.Equal(members, c.members)
	if changed {
		c.members, c.since = members, now
	}
	// A server that is alone has nobody to hear from, and most clusters are that.
	if changed || c.failing || len(c.server.seats()) > 1 {
		if err := c.board.read(ctx); err != nil {
			return err
		}
	}
	switch leads := group.leads(); {
	case !leads && counts && len(c.server.seats()) > 1:
		return c.board.report(ctx, self, own)
	case !leads || len(members) == 0 || group.leaving.Load():
		return nil
	}
	if err := c.board.forgetOthers(ctx, members); err != nil {
		return err
	}
	last := c.board.decision
	readings := c.board.readings(members, self, own, now.Add(-c.rule.Period/2))
	next := c.rule.Decide(now, last, now.Sub(c.since), readings)
	if next != last && (last.Servers != 0 || next.Servers > 1 || len(members) > 1) {
		if err := c.board.decide(ctx, next); err != nil {
			return err
		}
		c.server.log.Info("servers wanted", "wanted", next.Servers, "servers", len(members), "why", next.Why)
	}
	if wanted := c.wanted(c.board.decision, len(members)); wanted != len(members) || last.Servers != 0 && wanted != last.Servers {
		c.command.call(now, wanted, max(c.rule.CoolDown, c.rule.Period))
	}
	return nil
}

// serving names the servers that work is divided among, in order. Standbys are those only if there are no others.
func (s *server) serving() []string {
	byStandby := map[bool][]string{}
	for _, at := range s.seats() {
		if !at.Leaving {
			byStandby[at.Standby] = append(byStandby[at.Standby], at.ID)
		}
	}
	return slices.Sorted(slices.Values(byStandby[len(byStandby[false]) == 0]))
}

func (s *server) headcount() int { return max(len(s.serving()), 1) }

// restores reports whether state is on its way to this server. A copy that has caught up, and is only kept warm, is not.
func (h *hosted) restores() bool {
	if copies := len(h.tenure.assigned().warm); copies > 0 {
		return copies > len(h.tenure.holding().warm) && !happened(h.rested)
	}
	return h.task != nil && h.task.restoring.Load() != nil
}

// parts counts what this server computes of a query.
func (h *hosted) parts() int {
	if h.current() != api.Running {
		return 0
	} else if h.role == sharer {
		return len(h.tenure.holding().own)
	}
	return 1
}
