// Package embedded runs franz-go's kfake as a broker for trying and developing.
//
// kfake alone does not survive being killed: it leaves open transactions without markers, commits
// half of one, and forgets topics that it created on first use. A stored broker therefore notes what
// kfake is about to do (intent.go) and mends its files before each start (repair.go). Both depend on
// the layout of those files, which the tests check against the version of kfake in go.mod.
package embedded

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"
)

const (
	// Purpose is enough to say of a broker whose records nobody will miss.
	Purpose = "The embedded broker is for trying and developing."
	// Caveat is what users must be told about a broker from Start.
	Caveat = Purpose + " It keeps records in memory, and exactly-once does not cover its own crash."
	// StoredCaveat is what users must be told about a broker from Open.
	StoredCaveat = Purpose + " It recovers from being killed, but exactly-once does not cover " +
		"its own crash: a power cut can lose records, and a write in flight can be repeated. It never removes old records."

	lockFile = "broker.lock"
)

// ErrLocked means that another process has the directory open.
var ErrLocked = errors.New("another weir is using it")

// Broker is a running broker. The caller closes it.
type Broker struct {
	*kfake.Cluster
	release func()
}

// Close stops the broker, and then frees its directory if it has one.
func (b *Broker) Close() {
	b.Cluster.Close()
	b.release()
}

// Start listens on an address, whose port may be 0, and keeps records in memory.
func Start(address string) (*Broker, error) {
	listener, err := listen(address)
	if err != nil {
		return nil, err
	}
	cluster, err := newCluster(listener, kfake.AllowAutoTopicCreation())
	if err != nil {
		return nil, err
	}
	return &Broker{cluster, func() {}}, nil
}

// Open is like Start, but keeps records in a directory, which it creates and locks.
// Transactions that were open when the last broker stopped there are aborted.
func Open(address, dir string) (*Broker, error) {
	listener, err := listen(address)
	if err != nil {
		return nil, err
	}
	broker, err := open(listener, dir)
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("cannot open the embedded broker's directory %s: %w", dir, err)
	}
	return broker, nil
}

func open(listener net.Listener, dir string) (_ *Broker, err error) {
	lock, err := claim(dir)
	if err != nil {
		return nil, err
	}
	intents, err := openIntents(dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	release := sync.OnceFunc(func() {
		intents.close()
		_ = lock.Close()
	})
	defer func() {
		if err != nil {
			release()
		}
	}()
	if err := repair(dir, intents.lastCommit()); err != nil {
		return nil, err
	}
	held := heldListener{listener, make(chan struct{})}
	defer close(held.ready)
	cluster, err := newCluster(held, kfake.DataDir(dir))
	if err != nil {
		return nil, err
	}
	// Producers' sequence numbers are saved only at a clean stop, and would be wrong after the next kill.
	if err := errors.Join(remove(dir, sequencesFile), intents.takeOver(cluster)); err != nil {
		cluster.Close()
		return nil, err
	}
	return &Broker{cluster, release}, nil
}

// claim locks a directory. It must be new, empty or a broker's, because kfake removes files in it.
func claim(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	ours := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == lockFile })
	for _, e := range entries {
		if !ours && e.Name() != "lost+found" && !strings.HasPrefix(e.Name(), ".") {
			return nil, fmt.Errorf("it holds other files, such as %q; give a new or empty directory", e.Name())
		}
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrLocked
	}
	return lock, err
}

func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot start the embedded broker: %w", err)
	}
	return listener, nil
}

func newCluster(listener net.Listener, option kfake.Opt) (*kfake.Cluster, error) {
	return kfake.NewCluster(option, kfake.NumBrokers(1), kfake.DefaultNumPartitions(1),
		// Its compaction lets an open transaction's records displace committed ones, so it never runs by itself.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "3000000000000"}),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }))
}

// heldListener keeps clients waiting until ready is closed.
type heldListener struct {
	net.Listener
	ready chan struct{}
}

func (l heldListener) Accept() (net.Conn, error) {
	<-l.ready
	return l.Listener.Accept()
}
