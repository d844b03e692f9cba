package doctor

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/registry"
	"github.com/weir/weir/internal/registry/registrytest"
	"github.com/weir/weir/internal/security"
)

type patient struct {
	t       *testing.T
	cluster *kfake.Cluster
	Config
	checks []Check
}

func newPatient(t *testing.T, options ...kfake.Opt) *patient {
	t.Parallel()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(1, "in")}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		askForAppendTime(request.(*kmsg.ProduceRequest))
		return nil, nil, false
	})
	p := &patient{t: t, cluster: cluster}
	p.Kafka, p.Report = kafka.Options{Brokers: cluster.ListenAddrs()[:1], Prefix: "w."}, func(c Check) { p.checks = append(p.checks, c) }
	p.Uses = func(context.Context) (entry.Uses, error) {
		return entry.Uses{Topics: []entry.TopicUse{{Name: "in", Read: true}, {Name: "out", Write: true, Create: true}}}, nil
	}
	return p
}

// askForAppendTime makes up for kfake, which goes by a batch's flag and not by its topic's configuration.
// It leaves such a batch with a wrong checksum, so those of transactions, which are read back, are spared.
func askForAppendTime(request *kmsg.ProduceRequest) {
	if request.TransactionID != nil {
		return
	}
	const checksum, attributes, appendTime = 17, 21, 8
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			p.Records[attributes+1] |= appendTime
			binary.BigEndian.PutUint32(p.Records[checksum:], crc32.Checksum(p.Records[attributes:], crc32.MakeTable(crc32.Castagnoli)))
		}
	}
}

// finds runs the checks. Each of those that are not ok must have, in order, all the parts of one of want.
func (p *patient) finds(want ...[]string) {
	p.t.Helper()
	failures, err := Run(p.t.Context(), p.Config)
	if err != nil {
		p.t.Fatal(err)
	}
	found := slices.DeleteFunc(slices.Clone(p.checks), func(c Check) bool { return c.Result == OK })
	if len(found) != len(want) {
		p.t.Fatalf("found %+v\nwant %q", found, want)
	}
	for i, c := range found {
		for _, part := range want[i] {
			if !strings.Contains(fmt.Sprintf("%s %s: %s %s", c.Result, c.Name, c.Detail, c.Fix), part) {
				p.t.Errorf("%+v lacks %q", c, part)
			}
		}
		if c.Result == Failed {
			failures--
		}
	}
	if failures != 0 {
		p.t.Errorf("the count of failures is out by %d", failures)
	}
}

func (p *patient) leftNothing() {
	p.t.Helper()
	client, err := kafka.New(p.Kafka)
	if err != nil {
		p.t.Fatal(err)
	}
	defer client.Close()
	if names, err := client.TopicNames(p.t.Context()); err != nil || !slices.Equal(names, []string{"in"}) {
		p.t.Errorf("the topics are %q, %v", names, err)
	}
}

func TestSoundClusterPassesAndIsLeftAsItWas(t *testing.T) {
	p := newPatient(t)
	written := p.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "in", Observe: true, Count: -1})
	p.finds()
	p.leftNothing()
	var names []string
	for _, c := range p.checks {
		names = append(names, c.Name)
	}
	if got := strings.Join(names, ","); got != "connection,credentials,broker 0,broker 1,topic in,topic out,internal topics,groups,transactional ids,transactions,clock" {
		t.Errorf("the checks are %s", got)
	}
	if written.Hits() > 0 {
		t.Error("it wrote to an input")
	}
}

func TestClockSkew(t *testing.T) {
	for skew, want := range map[time.Duration][][]string{
		time.Second:       nil,
		20 * time.Second:  {{"warning clock", "s ahead of broker", "NTP"}},
		-20 * time.Second: {{"warning clock", "s behind broker"}},
		-time.Hour:        {{"failed clock", "behind broker"}},
	} {
		t.Run(skew.String(), func(t *testing.T) {
			p := newPatient(t)
			p.now = func() time.Time { return time.Now().Add(skew) }
			p.finds(want...)
		})
	}
}

func TestSlowAnswerIsNotTakenForSkew(t *testing.T) {
	if c := judgeClock(map[int32]reading{1: {1, 5 * time.Second, 4 * time.Second}}); c.Result != OK || !strings.Contains(c.Detail, "within 9001 ms") {
		t.Errorf("got %+v", c)
	}
}

func TestUnreachableAdvertisedBroker(t *testing.T) {
	p := newPatient(t)
	hidden := p.cluster.ListenAddrs()[1]
	p.Kafka.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == hidden {
			return nil, errors.New("no route to host")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	p.finds([]string{"failed broker 1", hidden, "no route to host", "advertised.listeners"}, []string{"skipped the rest"})
}

func TestOldBroker(t *testing.T) {
	p := newPatient(t, kfake.NumBrokers(1), kfake.MaxVersions(kversion.V2_7_0()))
	p.finds([]string{"failed broker 0", "topic ids", "Upgrade"}, []string{"skipped the rest"})
}

func TestLowTransactionTimeout(t *testing.T) {
	p := newPatient(t, kfake.BrokerConfigs(map[string]string{"transaction.max.timeout.ms": "10000"}))
	p.finds([]string{"failed transactional ids", "transaction.max.timeout.ms (now 10000) to at least 60000"}, []string{"skipped transactions"})
	p.leftNothing()
}

func TestLastingFaultNamesItsSetting(t *testing.T) {
	ofKind := func(kind int8) func(kmsg.Request) bool {
		return func(r kmsg.Request) bool { return r.(*kmsg.FindCoordinatorRequest).CoordinatorType == kind }
	}
	for name, c := range map[string]struct {
		key   kmsg.Key
		fault kfake.Fault
		want  [][]string
	}{
		"transaction log": {kmsg.FindCoordinator, kfake.Fault{Err: kerr.CoordinatorNotAvailable, When: ofKind(1)},
			[][]string{{"failed transactional ids", "with 2 brokers", "transaction.state.log.replication.factor"}, {"skipped transactions"}}},
		"offsets": {kmsg.FindCoordinator, kfake.Fault{Err: kerr.CoordinatorNotAvailable, When: ofKind(0)},
			[][]string{{"failed groups", "offsets.topic.replication.factor"}}},
		"replicas in sync": {kmsg.Produce, kfake.Fault{Err: kerr.NotEnoughReplicas},
			[][]string{{"failed transactions", "min.insync.replicas"}, {"failed clock", "min.insync.replicas"}}},
		"replication": {kmsg.CreateTopics, kfake.Fault{Err: kerr.InvalidReplicationFactor},
			[][]string{{"failed topic out", "default.replication.factor"}, {"failed internal topics"}, {"skipped transactions"}, {"skipped clock"}}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPatient(t)
			p.patience, c.fault.Keys, c.fault.Count = 2500*time.Millisecond, []kmsg.Key{c.key}, -1
			p.cluster.Fault(c.fault)
			p.finds(c.want...)
			p.leftNothing()
		})
	}
}

func TestUserWithNoACLsIsToldThemAll(t *testing.T) {
	p := newPatient(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("SCRAM-SHA-256", "ann", "secret"))
	p.Kafka.Security = &security.Config{SASL: scram.Auth{User: "ann", Pass: "secret"}.AsSha256Mechanism(), User: "ann"}
	p.finds(
		[]string{"failed topic in", "--allow-principal User:ann --operation Read --topic in"},
		[]string{"failed topic out", "--operation Write --operation DescribeConfigs --operation Create --topic out"},
		[]string{"failed internal topics", "on topic w.*", "--operation DescribeConfigs --topic w. --resource-pattern-type prefixed"},
		[]string{"failed groups", "--operation Read --operation Delete --group w. --resource-pattern-type prefixed"},
		[]string{"failed transactional ids", "--operation Write --transactional-id w. --resource-pattern-type prefixed"},
		[]string{"skipped transactions"}, []string{"skipped clock"})
}

func TestScriptThatWaitsDoesNotHoldTheOtherChecksUp(t *testing.T) {
	p := newPatient(t)
	p.patience, p.Uses = 2*time.Second, func(ctx context.Context) (entry.Uses, error) {
		<-ctx.Done()
		return entry.Uses{}, ctx.Err()
	}
	if p.finds([]string{"failed script", "weir explain"}); p.checks[len(p.checks)-1].Name != clock {
		t.Errorf("the checks are %+v", p.checks)
	}
}

func TestRegistry(t *testing.T) {
	for status, want := range map[int][][]string{
		http.StatusOK:           nil,
		http.StatusUnauthorized: {{"failed schema registry", "check the credentials"}},
		http.StatusForbidden:    {{"warning schema registry"}},
		http.StatusNotFound:     {{"failed schema registry", "check the URL"}},
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			p, mock := newPatient(t), registrytest.New(t)
			if status != http.StatusOK {
				mock.Fail(registrytest.Answer(status, "no"))
			}
			var err error
			if p.Registry, err = registry.New(mock.URL, nil, nil); err != nil {
				t.Fatal(err)
			}
			defer p.Registry.Close()
			if p.finds(want...); mock.Requests.Load() == 0 {
				t.Error("the registry was not asked")
			}
		})
	}
}

func TestInterruptionRemovesTheScratchTopic(t *testing.T) {
	p := newPatient(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, When: func(kmsg.Request) bool { cancel(); return true }})
	if failures, err := Run(ctx, p.Config); failures != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d failures, %v", failures, err)
	}
	p.leftNothing()
}
