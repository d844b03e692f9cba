//go:build unix

package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// underFault runs the chain under load, and checks that one process carries on through a fault.
func (w *world) underFault(fault func(p *process)) {
	w.t.Helper()
	w.create("$clicks", 3)
	stop := w.trickle()
	p := w.start(chainScript)
	p.commits("$stats", "$clicks")
	p.commits("$minutes", "$stats")
	fault(p)
	stop()
	w.feed(100)
	p.commits("$stats", "$clicks")
	p.commits("$minutes", "$stats")
	p.stop()
	w.finish(chainScript).says(w.allUsed("$stats"))
	w.holdsChain()
}

func (w *world) node(command string, n int32) {
	w.t.Helper()
	w.launch(w.script(command, fmt.Sprint(n))).exits(0)
}

func (w *world) leaderOfClicks() int32 { return w.topics()[w.expand("$clicks")].Partitions[0].Leader }

// awaitReplicas waits for a node that has restarted to catch up, so that later tests have a whole cluster.
func (w *world) awaitReplicas() {
	w.t.Helper()
	w.await("every replica is in sync", func() bool {
		topics, err := w.admin.ListTopicsWithInternal(w.context())
		for _, topic := range topics {
			for _, partition := range topic.Partitions {
				if len(partition.ISR) < len(partition.Replicas) {
					return false
				}
			}
		}
		return err == nil
	})
}

func TestBrokerCrashAndRestartIsRiddenOut(t *testing.T) {
	w := newSerialWorld(t)
	w.script()
	w.underFault(func(p *process) {
		leader := w.leaderOfClicks()
		w.node("kill-node", leader)
		func() {
			defer w.node("start-node", leader) // even on failure, for the other tests
			p.says("retrying")
		}()
		p.says("the brokers are answering again")
		w.awaitReplicas()
	})
}

func TestLeaderChangeIsRiddenOut(t *testing.T) {
	w := newSerialWorld(t)
	if len(w.brokers) < 3 {
		t.Skip("needs three brokers: KAFKA_NODES=3")
	} else if w.fake == nil {
		w.script()
	}
	w.underFault(func(p *process) {
		old := w.leaderOfClicks()
		if w.fake != nil {
			w.fake.ShufflePartitionLeaders()
			w.fake.RehashCoordinators()
			must(t, w.fake.MoveTopicPartition(w.expand("$clicks"), 0, (old+1)%3))
		} else {
			w.node("stop-node", old)
			defer w.awaitReplicas()
			defer w.node("start-node", old)
		}
		p.await("the leader changes", func() bool { return w.leaderOfClicks() != old })
		p.commits("$stats", "$clicks")
	})
}

func TestLostConnectionIsRetried(t *testing.T) {
	w := newWorld(t)
	network := w.throughProxy()
	w.underFault(func(p *process) {
		network.set(faults{down: true})
		p.says("retrying")
		network.set(faults{})
		p.says("the brokers are answering again")
	})
}

func TestCommitOfUnknownOutcomeIsRecoveredFrom(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]faults{"request lost": {loseCommit: true}, "answer lost": {loseCommitAnswer: true}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			network := w.throughProxy()
			w.underFault(func(p *process) {
				network.set(fault)
				p.says("its outcome is unknown", "recovering from the last commit")
			})
		})
	}
}

// Each level meets the fault that shows its weakness, if it has one.
func TestGuaranteeLevels(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		level         string
		fault         faults
		lost, doubled bool
	}{
		{"exactly-once", faults{loseCommit: true}, false, false},
		{"at-least-once", faults{loseCommit: true}, false, true},
		{"at-most-once", faults{loseCommitAnswer: true}, true, false},
	} {
		t.Run(c.level, func(t *testing.T) {
			w := newWorld(t)
			network := w.throughProxy()
			w.create("$clicks", 1)
			p := w.start(copyScript, "--set", "guarantee="+c.level)
			p.commits("$copy", "$clicks")
			network.set(c.fault)
			w.feed(200)
			p.says("recovering from the last commit")
			w.feed(200)
			p.commits("$copy", "$clicks")
			p.stop().says(w.allUsed("$copy"))
			rows := w.rows("$copy")
			missing, extra := compare(rows, wantCopies(w.clicks))
			if len(missing) > 0 != c.lost || len(extra) > 0 != c.doubled || len(rows) < 200 {
				t.Errorf("%d rows lost and %d doubled; want some lost: %v, some doubled: %v", len(missing), len(extra), c.lost, c.doubled)
			}
		})
	}
}

const secondsScript = clockedClicks + `INSERT INTO $seconds
	SELECT word, window_end AS closed, COUNT(*) AS n, SUM(num) AS total FROM $clicks OVER (WINDOW 1 SECOND) GROUP BY word;`

// waitsForPartition1 checks that no window closes while a click is held up there, for several
// times as long as idle and quiet together, and that the click counts once it is released.
func (w *world) waitsForPartition1(p *process, release func()) {
	w.t.Helper()
	w.put(0, click{"early", 1, epoch})
	w.put(0, click{"later", 2, epoch.Add(3 * time.Second)})
	p.await("partition 0 is read", func() bool { return w.positions("$seconds", "$clicks")[0] == 2 })
	time.Sleep(5 * time.Second)
	w.holds("$seconds", nil)
	release()
	want := wantTotals(w.clicks, time.Second)
	p.await("the windows close", func() bool { return len(w.rows("$seconds")) >= len(want) })
	p.stop().says(w.allUsed("$seconds"))
	w.holds("$seconds", want)
}

func TestCutOffPartitionIsNeverTakenForIdle(t *testing.T) {
	w := newWorld(t)
	network := w.throughProxy()
	w.create("$clicks", 2)
	w.put(1, click{"early", 10, epoch})
	w.await("the topic is listed", func() bool { return w.topics().Has(w.expand("$clicks")) })
	network.set(faults{cutOff: w.topics()[w.expand("$clicks")].ID})
	p := w.start(secondsScript)
	w.waitsForPartition1(p, func() {
		p.says("cannot read topic $clicks, retrying: partition 1")
		network.set(faults{})
	})
}

func (w *world) transactor() *kgo.Client {
	return w.client(kgo.TransactionalID(w.expand("$feeder")), kgo.TransactionTimeout(patience), kgo.RecordPartitioner(kgo.ManualPartitioner()))
}

func TestOpenTransactionIsNeverTakenForIdle(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 2)
	feeder, held := w.transactor(), click{"early", 10, epoch}
	must(t, feeder.BeginTransaction())
	must(t, feeder.ProduceSync(w.context(), w.record("$clicks", 1, held.String())).FirstErr())
	w.clicks = append(w.clicks, held)
	p := w.start(secondsScript)
	w.waitsForPartition1(p, func() {
		p.says("partition 1 of $clicks", "behind a transaction that has been open since offset 0")
		must(t, feeder.EndTransaction(w.context(), kgo.TryCommit))
	})
}

func TestAbortedInputIsNotRead(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 2)
	feeder := w.transactor()
	for i := range 6 {
		before, commit := len(w.clicks), kgo.TransactionEndTry(i%2 == 0)
		must(t, feeder.BeginTransaction())
		must(t, feeder.ProduceSync(w.context(), w.nextClicks(50)...).FirstErr())
		must(t, feeder.EndTransaction(w.context(), commit))
		if !commit {
			w.clicks = w.clicks[:before]
		}
	}
	w.await("the last abort has landed", func() bool {
		ends := w.ends("$clicks")
		return ends[0]+ends[1] == 6*(50+2)
	})
	w.finish(copyScript).says(w.allUsed("$copy"))
	w.holds("$copy", wantCopies(w.clicks))
}
