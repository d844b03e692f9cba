package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/memory"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/console"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/version"
)

// server runs its share of the queries of a cluster's catalog, and serves the HTTP API and the console.
type server struct {
	handler http.Handler
	log     *slog.Logger
	started time.Time
	// shared is the configuration and the client of everything that is not one query's.
	shared *run
	files  *os.Root

	// life ends when the server closes.
	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	closing sync.Once

	catalog catalogTopic
	cluster *cluster
	// answered is when the brokers last answered a check of readiness, in milliseconds.
	answered atomic.Int64
	// hosts is replaced whole, by whoever holds placing. placed is then closed and replaced.
	placing    sync.Mutex
	placed     atomic.Pointer[chan struct{}]
	hosts      atomic.Pointer[map[string]*hosted]
	streamList atomic.Pointer[streamList]
	snapshots  chan struct{}
	producers  chan *kafka.Producer
	scaler     *scaler
}

// newServer reads the catalog, joins the other servers and starts its queries in the background. The context bounds only that.
// The error matches ErrInvalid if the configuration is at fault.
func newServer(ctx context.Context, config entry.ServerConfig, test testHooks) (_ *server, err error) {
	s := &server{log: config.Log, started: time.Now(), snapshots: make(chan struct{}, maxSnapshots), producers: make(chan *kafka.Producer, postProducers)}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	s.shared = &run{Config: Config{Brokers: config.Brokers, Properties: config.Properties, SchemaRegistry: config.SchemaRegistry, Cluster: config.Cluster, StateDir: config.StateDir, Memory: config.Memory, test: test}}
	s.shared.pool = memory.NewPool(cmp.Or(config.Memory, memory.Default()))
	s.shared.Notice, s.shared.keepsProgress = func(message string) { s.log.Warn(message) }, s.keepsProgress
	if err := s.shared.checkConfig(); err != nil {
		return nil, err
	} else if len(s.shared.Brokers) == 0 {
		return nil, invalidf("a server needs brokers")
	}
	if s.scaler, err = newScaler(s, config.Scale); err != nil {
		return nil, err
	}
	if s.shared.databases, err = allowDatabases(config.Databases); err != nil {
		return nil, err
	}
	if s.shared.files = (noFiles{}); config.FilesDir != "" {
		if s.files, err = os.OpenRoot(config.FilesDir); err != nil {
			return nil, invalidf("--files-dir: %w", err)
		}
		s.shared.files = confined{s.files}
	}
	s.life, s.stop = context.WithCancel(context.Background())
	s.hosts.Store(&map[string]*hosted{})
	s.placed.Store(new(make(chan struct{})))
	for range postProducers {
		s.producers <- nil
	}
	s.cluster, err = s.newCluster(config)
	for _, step := range []func(context.Context) error{s.shared.connect, s.openCatalog, s.cluster.enter} {
		if err == nil {
			err = step(ctx)
		}
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	s.log.Info("joined", "cluster", s.shared.Cluster, "node", s.cluster.id)
	s.workers.Go(s.followCatalog)
	s.workers.Go(s.sampleRegularly)
	s.workers.Go(s.scaler.run)
	s.workers.Go(s.sweepRegularly)
	if advertised, err := url.Parse(s.cluster.url); err == nil && advertised.Host != "" {
		config.Hosts = append(slices.Clone(config.Hosts), advertised.Hostname())
	}
	s.handler = api.NewHandler(whole{backend{s}}, api.Options{
		Token: config.Token, Loopback: config.Loopback, Hosts: config.Hosts, Origins: config.Origins, Console: console.Handler(), Log: s.log,
	})
	return s, nil
}

// ServeHTTP implements http.Handler.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	s.handler.ServeHTTP(w, r.WithContext(ctx))
}

// Close ends the requests under way, and stops every query cleanly. They resume in another server, or the next.
func (s *server) Close() error {
	s.stop()
	if s.catalog.lock != nil {
		s.catalog.lock <- struct{}{} // whoever has it may still be starting queries
		s.catalog.release()
	}
	s.place(func() {}) // likewise
	for _, h := range *s.hosts.Load() {
		<-h.done
	}
	s.workers.Wait()
	if s.cluster != nil {
		s.closing.Do(s.cluster.exit)
	}
	s.shared.disconnect()
	if s.catalog.client != nil {
		s.catalog.client.Close()
	}
	if s.files != nil {
		return s.files.Close()
	}
	return nil
}

// reconcile makes what runs match a catalog and the roster. A query's new host waits for its old one, so this never does.
func (s *server) reconcile(c *catalog.Catalog) {
	if s.life.Err() != nil {
		return
	}
	old, hosts := *s.hosts.Load(), map[string]*hosted{}
	var fresh []*hosted
	assignmentOf := s.cluster.assignments()
	for name, q := range c.Queries {
		a := assignmentOf(q)
		role := roleIn(q, a, old[name])
		if hosts[name] = old[name]; hosts[name] == nil || hosts[name].entry != q || hosts[name].role != role {
			hosts[name] = s.newHosted(q, role, old[name])
			fresh = append(fresh, hosts[name])
		}
		hosts[name].tenure.assign(a)
	}
	s.hosts.Store(&hosts) // first, so that whoever sees a host stop finds what has taken its place
	for name, h := range old {
		if hosts[name] != h {
			h.stop()
		}
		if hosts[name] == nil && !happened(h.done) {
			s.workers.Go(func() { <-h.done })
		}
	}
	for _, h := range fresh {
		go h.supervise()
	}
}

func (s *server) keepsProgress(topic string) bool {
	c := s.catalog.latest.Load()
	return len(c.Writers(topic))+len(c.Readers(topic)) > 0
}

// backend keeps the methods that the API needs out of the server's own. Those that whole overrides are about this server alone.
type backend struct{ *server }

func (b backend) Info() api.Info {
	return api.Info{Version: version.String(), Cluster: b.shared.Cluster, Brokers: b.shared.Brokers, Started: clockTime(b.started)}
}

// readyPatience is how long the brokers have to answer a check of readiness, and how long their answer holds.
const readyPatience = time.Second

func (b backend) Ready() error {
	if failure := b.catalog.failure.Load(); failure != nil {
		return *failure
	}
	if failure := b.cluster.failure.Load(); failure != nil {
		return *failure
	}
	if trouble := b.catalog.client.Trouble(); trouble != "" {
		return fmt.Errorf("the server %s", trouble)
	}
	// The catalog's reader dozes, and would take many seconds to miss the brokers.
	if time.Since(time.UnixMilli(b.answered.Load())) >= readyPatience {
		ctx, cancel := context.WithTimeout(b.life, readyPatience)
		defer cancel()
		if _, err := b.catalog.client.Ends(ctx, b.catalog.topic, kafka.Committed); err != nil && b.life.Err() == nil {
			return fmt.Errorf("the brokers do not answer the server: %w", err)
		}
		b.answered.Store(time.Now().UnixMilli())
	}
	return b.life.Err()
}
