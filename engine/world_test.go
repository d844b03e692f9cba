package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/state"
)

// world is three brokers, a network and disks, all in memory. It lives in a synctest bubble,
// whose clock moves only when everything is waiting.
type world struct {
	t        *testing.T
	network  kfake.VirtualNetwork
	cluster  *kfake.Cluster
	client   *kafka.Client
	producer *kafka.Producer
	servers  atomic.Int64

	mu    sync.Mutex
	disks map[string]map[string][]byte
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, disks: map[string]map[string][]byte{}}
	var err error
	w.cluster, err = kfake.NewCluster(kfake.Ports(9001, 9002, 9003), kfake.ListenFn(w.network.Listen))
	w.check(err)
	t.Cleanup(func() {
		w.cluster.Close()
		time.Sleep(time.Minute) // for what the closed connections left waiting
	})
	w.client, err = kafka.New(kafka.Options{Brokers: w.cluster.ListenAddrs(), Dial: w.network.DialContext})
	w.check(err)
	t.Cleanup(w.client.Close)
	w.producer, err = w.client.Producer(t.Context())
	w.check(err)
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// create makes a topic whose partition p is led by broker p modulo 3.
func (w *world) create(topic string, partitions int) {
	_, err := w.client.Ensure(w.t.Context(), topic, partitions, nil)
	w.check(err)
	for p := range int32(partitions) {
		w.check(w.cluster.MoveTopicPartition(topic, p, p%3))
	}
}

func (w *world) produce(topic string, partition int, values ...[]byte) {
	if len(values) == 0 {
		return
	}
	batch := kafka.NewBatch(kafka.Address{Topic: topic, Partition: partition})
	for _, value := range values {
		batch.Add(time.Now().UnixMilli(), nil, value, nil)
	}
	w.check(w.producer.Send(w.t.Context(), []*kafka.Batch{batch}))
}

// delivery is a record for a topic.
type delivery struct {
	topic               string
	partition           int
	key, value, headers []byte
}

func (w *world) deliver(all ...delivery) {
	var batches []*kafka.Batch
	for _, d := range all {
		to := kafka.Address{Topic: d.topic, Partition: d.partition}
		i := slices.IndexFunc(batches, func(b *kafka.Batch) bool { return b.Address == to })
		if i < 0 {
			i, batches = len(batches), append(batches, kafka.NewBatch(to))
		}
		batches[i].Add(time.Now().UnixMilli(), d.key, d.value, d.headers)
	}
	for _, b := range batches {
		w.check(w.producer.Send(w.t.Context(), []*kafka.Batch{b}))
	}
}

type stored struct {
	Partition           int
	Key, Value, Headers []byte
}

// read returns a topic's committed records, each partition's in order.
func (w *world) read(name string) (all []stored) {
	ctx := w.t.Context()
	topic, err := w.client.Topic(ctx, name)
	if w.check(err); !topic.Exists() {
		return nil
	}
	starts, err := w.client.Starts(ctx, topic)
	w.check(err)
	ends, err := w.client.Ends(ctx, topic, kafka.Committed)
	w.check(err)
	w.check(w.client.Scan(ctx, topic, starts, ends, kafka.Committed, func(p int, list *record.List) error {
		for _, r := range list.Records {
			all = append(all, stored{p, bytes.Clone(list.Bytes(r.Key)), bytes.Clone(list.Bytes(r.Value)), bytes.Clone(list.Bytes(r.Headers))})
		}
		return nil
	}))
	return all
}

func (w *world) values(topic string) (values []string) {
	for _, r := range w.read(topic) {
		values = append(values, string(r.Value))
	}
	return values
}

// fate is what the network does with one request.
type fate int

const (
	delivered  fate = iota
	dropped         // the connection breaks before the broker sees it
	unanswered      // the connection breaks after the broker has acted on it
)

// process is one run of weir in the world.
type process struct {
	world *world
	// onRequest may sleep. onWrite says how many of a disk write's n changes succeed.
	onRequest func(p *process, address string, key kmsg.Key) fate
	onWrite   func(p *process, n int) int
	// onOpen may hold up the opening of a state directory.
	onOpen func(dir string)
	output bytes.Buffer
	// hooks, memory and standby are for a server.
	standby bool
	hooks   testHooks
	memory  int64
	// registry and schemaDir are a server's --schema-registry and --files-dir.
	registry, schemaDir string
	// bytesRead are those of spilled blocks.
	bytesRead, largestWrite atomic.Int64

	cancel   context.CancelFunc
	done     chan struct{}
	statuses []Status
	err      error

	mu      sync.Mutex
	dead    bool
	frozen  chan struct{}
	conns   []net.Conn
	notices []string
	latest  []Status
}

var errDead = errors.New("the process was killed")

func (w *world) start(script string, config Config, prepare ...func(*process)) *process {
	p := &process{world: w, done: make(chan struct{})}
	for _, f := range prepare {
		f(p)
	}
	config.Brokers, config.test.dial, config.test.disk, config.Output = w.cluster.ListenAddrs(), p.dial, p.openDisk, lockedWriter{p}
	config.Notice = func(message string) { p.locked(func() { p.notices = append(p.notices, message) }) }
	config.Progress = func(statuses []Status) { p.locked(func() { p.latest = statuses }) }
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(p.done)
		p.statuses, p.err = Run(ctx, script, config)
	}()
	w.t.Cleanup(func() { _ = p.stop() })
	return p
}

type lockedWriter struct{ *process }

func (w lockedWriter) Write(b []byte) (n int, err error) {
	w.locked(func() { n, err = w.output.Write(b) })
	return n, err
}

func (p *process) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

// wait returns the run's error, and fails the test if it does not end.
func (p *process) wait() error {
	select {
	case <-p.done:
	case <-time.After(20 * time.Minute):
		p.world.t.Fatalf("the run does not end; it said:\n%s", p.said())
	}
	return p.err
}

func (p *process) stop() error {
	p.cancel()
	return p.wait()
}

// kill cuts the process off from the network and its disk at once, as kill -9 does.
func (p *process) kill() {
	p.locked(func() {
		p.dead = true
		for _, c := range p.conns {
			_ = c.Close()
		}
	})
	p.cancel()
}

// freeze holds back all that the process sends and answers, as SIGSTOP does.
func (p *process) freeze() { p.locked(func() { p.frozen = make(chan struct{}) }) }

func (p *process) thaw() {
	p.locked(func() {
		if p.frozen != nil {
			close(p.frozen)
		}
		p.frozen = nil
	})
}

func (p *process) awaitThaw() {
	var frozen chan struct{}
	if p.locked(func() { frozen = p.frozen }); frozen != nil {
		<-frozen
	}
}

func (p *process) killed() (dead bool) {
	p.locked(func() { dead = p.dead })
	return dead
}

func (p *process) said() (text string) {
	p.locked(func() { text = strings.Join(p.notices, "\n") })
	return text
}

func (p *process) printed() (lines []string) {
	p.locked(func() { lines = splitLines(p.output.String()) })
	return lines
}

func (p *process) status(i int) (s Status) {
	p.locked(func() { s = p.latest[i] })
	return s
}

func (p *process) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := p.world.network.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if p.locked(func() { p.conns = append(p.conns, conn) }); p.killed() {
		_ = conn.Close()
		return nil, &net.OpError{Op: "dial", Err: errDead}
	}
	return &faultyConn{conn, p, address}, nil
}

type faultyConn struct {
	net.Conn
	process *process
	address string
}

// Write takes one whole request, as the client sends them.
func (c *faultyConn) Write(request []byte) (int, error) {
	fate := delivered
	if decide := c.process.onRequest; decide != nil {
		fate = decide(c.process, c.address, kmsg.Key(binary.BigEndian.Uint16(request[4:])))
	}
	if c.process.awaitThaw(); fate == dropped {
		_ = c.Close()
	}
	n, err := c.Conn.Write(request)
	if fate == unanswered {
		_ = c.Close()
	}
	return n, err
}

// memoryDisk outlives its process.
type memoryDisk struct {
	process *process
	dir     string
}

func (p *process) openDisk(dir string) (state.Disk, error) {
	if p.onOpen != nil {
		p.onOpen(dir)
	}
	return memoryDisk{p, dir}, nil
}

func (d memoryDisk) with(do func(entries map[string][]byte)) {
	w := d.process.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.disks[d.dir] == nil {
		w.disks[d.dir] = map[string][]byte{}
	}
	do(w.disks[d.dir])
}

func (d memoryDisk) Write(changes map[string][]byte) error {
	if d.process.killed() {
		return errDead
	}
	keys, size := slices.Sorted(maps.Keys(changes)), int64(0)
	for _, value := range changes {
		size += int64(len(value))
	}
	d.process.largestWrite.Store(max(d.process.largestWrite.Load(), size))
	if decide := d.process.onWrite; decide != nil {
		keys = keys[:decide(d.process, len(keys))]
	}
	d.with(func(entries map[string][]byte) {
		for _, key := range keys {
			if entries[key] = changes[key]; changes[key] == nil {
				delete(entries, key)
			}
		}
	})
	if len(keys) < len(changes) {
		return state.ErrDiskFull
	}
	return nil
}

func (d memoryDisk) Read(key []byte, use func([]byte) error) error {
	var value []byte
	d.with(func(entries map[string][]byte) { value = entries[string(key)] })
	d.process.bytesRead.Add(int64(len(value)))
	return use(value)
}

func (d memoryDisk) Scan(visit func(key, value []byte) error) (err error) {
	d.with(func(entries map[string][]byte) {
		for key, value := range entries {
			if err == nil {
				err = visit([]byte(key), value)
			}
		}
	})
	return err
}

func (d memoryDisk) Clear() error {
	if d.process.killed() {
		return errDead
	}
	d.with(func(entries map[string][]byte) { clear(entries) })
	return nil
}

func (memoryDisk) Close() error { return nil }
