package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/assignor"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
)

const (
	defaultSessionTimeout = 8 * time.Second
	// movingBeat is the time between heartbeats while work moves, since each step waits for every server to hear of it.
	movingBeat = 100 * time.Millisecond
	// presumeAfter is how long a server waits for a group that was empty, before it starts without.
	presumeAfter = 200 * time.Millisecond
	// surveyEvery is how often the leader looks for inputs that have gained partitions.
	surveyEvery = 30 * time.Second
	// replacedWait keeps two servers with one id from taking it from each other all the time.
	replacedWait = 30 * time.Second
	leaveTimeout = 2 * time.Second
)

// cluster is a server's place in the group of servers. Safety never rests on it: two servers that both
// think that they own something fence each other.
type cluster struct {
	server  *server
	id, url string
	standby bool
	session time.Duration
	group   *kafka.Group
	unlock  func()
	peers   peers

	// life outlasts the server's, so that its work is not given away while it makes its last commits.
	life context.Context
	stop context.CancelFunc
	done chan struct{}
	// news is signalled when there may be something to tell the group, or to ask it.
	news chan struct{}

	// roster is never nil. It is empty until the group has answered.
	roster  atomic.Pointer[roster]
	leaving atomic.Bool
	// presumed is nil unless the server has started without the group.
	presumed atomic.Pointer[presumption]
	failure  atomic.Pointer[error]
	// seated closes when the group first answers, or refuses.
	seated chan struct{}

	mu sync.Mutex
	// confirmed is nil unless someone waits for the group's next word.
	confirmed chan struct{}

	// These are the goroutine's that attends the group.
	applied    application
	recalled   *roster
	partitions map[string]int
	surveyed   time.Time
}

// presumption is what a server may start before the group answers: what is on its disk, and queries from an offset of the catalog on.
type presumption struct {
	kept assignor.Set
	from int64
}

func (s *server) newCluster(config entry.ServerConfig) (c *cluster, err error) {
	c = &cluster{
		server: s, url: config.Advertise, standby: config.Standby, session: cmp.Or(config.SessionTimeout, defaultSessionTimeout),
		news: make(chan struct{}, 1), seated: make(chan struct{}), partitions: map[string]int{}, recalled: new(roster),
	}
	if c.session < time.Second || c.session > time.Hour {
		return nil, invalidf("--session-timeout: %v is not from 1s to 1h", c.session)
	}
	c.roster.Store(new(roster))
	if c.url, err = c.peers.open(config, s.shared.test); err != nil {
		return nil, err
	}
	if c.id, c.unlock, err = s.shared.identify(); err != nil {
		return nil, err
	}
	c.life, c.stop = context.WithCancel(context.Background())
	return c, nil
}

// enter returns once the server knows its work.
func (c *cluster) enter(ctx context.Context) (err error) {
	s := c.server
	options := s.shared.kafkaOptions("")
	if c.group, err = kafka.NewGroup(options, s.shared.name(serversKind, ""), c.id, c.session); err != nil {
		return err
	}
	company, packed, err := c.group.Describe(ctx)
	if err != nil {
		return err
	}
	if last := new(roster); unpack(packed, last) {
		c.recalled = last
	}
	c.done = make(chan struct{})
	go c.attend()
	var impatient <-chan time.Time
	if !company && !c.standby {
		impatient = time.After(presumeAfter)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-impatient: // Kafka holds the first member of a group for group.initial.rebalance.delay.ms
		s.place(func() {
			if c.roster.Load().Round == 0 {
				c.presumed.Store(&presumption{s.shared.kept(), s.catalog.offset.Load()})
			}
		})
	case <-c.seated:
	}
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// exit comes after the server's queries have stopped.
func (c *cluster) exit() {
	if c.stop(); c.done != nil {
		<-c.done
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		if err := c.group.Leave(ctx); err != nil && len(c.roster.Load().Seats) > 1 {
			c.server.log.Warn("the other servers will miss this one only when its session ends", "error", err.Error())
		}
	}
	if c.group != nil {
		c.group.Close()
	}
	c.peers.keep(nil)
	c.unlock()
}

func (c *cluster) node() string { return c.id }

func (c *cluster) changed() { kafka.Signal(c.news) }

// leads reports whether this server made the latest roster, and has no reason to think that it has been left out of a later one.
func (c *cluster) leads() bool {
	return c.roster.Load().Leader == c.id && c.failure.Load() == nil && c.group.Trouble() == ""
}

func (c *cluster) confirm(ctx context.Context) error {
	if c.presumed.Load() != nil {
		return ctx.Err()
	}
	c.mu.Lock()
	if c.confirmed == nil {
		c.confirmed = make(chan struct{})
	}
	confirmed := c.confirmed
	c.mu.Unlock()
	c.changed()
	return cmp.Or(await(ctx, confirmed), ctx.Err())
}

// attend keeps the server in the group, and follows its rosters.
func (c *cluster) attend() {
	defer close(c.done)
	seat := sync.OnceFunc(func() { close(c.seated) })
	var waiting []chan struct{}
	for err := kafka.ErrRejoin; c.life.Err() == nil; {
		if err == nil {
			err = c.rest()
		}
		c.mu.Lock()
		if c.confirmed != nil {
			waiting, c.confirmed = append(waiting, c.confirmed), nil
		}
		c.mu.Unlock()
		if err == nil {
			err = c.group.Heartbeat(c.life)
		}
		if errors.Is(err, kafka.ErrRejoin) {
			err = c.join()
		}
		switch {
		case err == nil:
			c.failure.Store(nil)
			for _, confirmed := range waiting {
				close(confirmed)
			}
			waiting = nil
			seat()
		case !errors.Is(err, kafka.ErrRejoin) && c.life.Err() == nil:
			wait := c.refused(err)
			seat()
			kafka.Sleep(c.life, wait)
			err = kafka.ErrRejoin
		}
	}
}

// refused notes that the group will not have this server, and says when to try again.
func (c *cluster) refused(err error) (wait time.Duration) {
	switch wait = maxBackoff; {
	case errors.Is(err, kafka.ErrSessionTimeout):
		err = invalidf("--session-timeout: the brokers do not allow %v; see their group.min.session.timeout.ms and group.max.session.timeout.ms", c.session)
	case errors.Is(err, kafka.ErrReplaced):
		err = fmt.Errorf("another server has joined as %s, so this one has stopped its work; if its state directory is a copy, delete %s and restart it", c.id, c.server.shared.nodeFile())
		wait = replacedWait
		c.follow(new(roster))
	}
	c.presumed.Store(nil)
	if c.failure.Swap(&err) == nil && happened(c.seated) {
		c.server.log.Error(err.Error())
	}
	return wait
}

// rest returns when a heartbeat is due or wanted, or with ErrRejoin if there is something to tell the group.
func (c *cluster) rest() error {
	r, beat := c.roster.Load(), c.session/8
	if r.moving() {
		beat = movingBeat
	} else if len(r.Seats) == 1 {
		beat = c.session / 3
	}
	timer := time.NewTimer(beat)
	defer timer.Stop()
	for due := false; ; {
		c.mu.Lock()
		asked := c.confirmed != nil
		c.mu.Unlock()
		if c.hasNews(r, due) {
			return kafka.ErrRejoin
		} else if due || asked {
			return nil
		}
		select {
		case <-c.life.Done():
			return c.life.Err()
		case <-timer.C:
			due = true
		case <-c.news:
		}
	}
}

// hasNews reports whether another round would give another roster. What the group has been told already is repeated only when due.
func (c *cluster) hasNews(r *roster, due bool) bool {
	s, mine := c.server, r.seat(c.id)
	offset, queries := s.catalog.offset.Load(), s.catalog.latest.Load()
	if r.Unproven && r.Leader == c.id && due || c.leaving.Load() != c.applied.Leaving || offset > r.Catalog && (due || offset > c.applied.Catalog) && !r.coversAll(queries) {
		return true
	}
	if r.Leader == c.id && len(r.Seats) > 1 && time.Since(c.surveyed) >= surveyEvery {
		c.surveyed = time.Now()
		if !slices.EqualFunc(c.work(queries, len(r.Seats)), r.Work, func(a, b assignor.Work) bool { return slices.Equal(a.Readers, b.Readers) }) {
			return true
		}
	}
	if len(mine.Release)+len(mine.Warm) == 0 {
		return false
	}
	held, warm := s.holdings()
	return len(mine.Release) > 0 && !anyShard(mine.Release, held.Has) || anyShard(mine.Target, func(query string, shard int) bool {
		return !mine.Own.Has(query, shard) && warm.Has(query, shard) && !c.applied.Warm.Has(query, shard)
	})
}

func anyShard(set assignor.Set, fits func(query string, shard int) bool) bool {
	for query, shards := range set {
		if slices.ContainsFunc(shards, func(shard int) bool { return fits(query, shard) }) {
			return true
		}
	}
	return false
}

func (c *cluster) apply() []byte {
	s, r := c.server, c.roster.Load()
	if r.Round == 0 {
		r = c.recalled
	}
	a := application{URL: c.url, Catalog: s.catalog.offset.Load(), Nonce: rand.Text()[:8], First: c.roster.Load().Round == 0}
	a.Member = assignor.Member{ID: c.id, Standby: c.standby, Leaving: c.leaving.Load(), Given: r.seat(c.id).Share, Round: r.Round, Kept: s.shared.kept()}
	a.Held, a.Warm = s.holdings()
	c.applied = a
	return pack(a)
}

func (c *cluster) join() error {
	packed, err := c.group.Join(c.life, c.apply, c.lead)
	if err != nil {
		return err
	}
	r := new(roster)
	if !unpack(packed, r) || r.seat(c.id).ID == "" {
		return errors.New("the leader of the servers' group has given this one no place; are they all of the same version?")
	}
	c.recalled = new(roster)
	if c.follow(r); r.seat(c.id).Nonce != c.applied.Nonce {
		return kafka.ErrRejoin // Kafka gives a restarted member its old assignment, and tells nobody
	}
	return nil
}

func (c *cluster) follow(r *roster) {
	last := c.roster.Load()
	c.server.place(func() {
		c.roster.Store(r)
		c.presumed.Store(nil)
	})
	c.peers.keep(r.Seats)
	for _, other := range r.Seats {
		if other.ID != c.id && last.seat(other.ID).ID == "" {
			c.server.log.Info("sharing the work with another server", "node", other.ID)
		}
	}
	for _, other := range last.Seats {
		if other.ID != c.id && r.Round > 0 && r.seat(other.ID).ID == "" {
			c.server.log.Info("a server has gone", "node", other.ID)
		}
	}
}

// HandOver moves the server's work to the other servers, each part once they have a copy of its state, and takes no more.
// It returns when that is done, when no server is staying, or with the context's error. Close comes next.
func (s *server) HandOver(ctx context.Context) error {
	c := s.cluster
	c.leaving.Store(true)
	c.changed()
	for {
		r := c.roster.Load()
		mine := r.seat(c.id)
		staying := slices.ContainsFunc(r.Seats, func(other seat) bool { return other.ID != c.id && !other.Leaving })
		if !staying || len(mine.Own)+len(mine.Release) == 0 || c.group.Trouble() != "" || s.life.Err() != nil {
			return nil
		} else if !kafka.Sleep(ctx, movingBeat/4) {
			return ctx.Err()
		}
	}
}
