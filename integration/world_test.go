//go:build unix

package integration

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// world is one test's share of a cluster. In every name and script that it is given, $ stands for
// a prefix that no other test has, and @ for its --cluster name.
type world struct {
	t        *testing.T
	cluster  string
	stateDir string
	brokers  []string
	route    string         // what weir is given as --brokers
	fake     *kfake.Cluster // nil on real Kafka
	// properties is the file that weir is given as --command-config, if any.
	properties string
	producer   *kgo.Client
	admin      *kadm.Client
	// clicks is all that has been fed to $clicks.
	clicks     []click
	partitions int
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return newSerialWorld(t)
}

// newSerialWorld is for a test that disturbs the whole cluster.
func newSerialWorld(t *testing.T) *world {
	w := &world{t: t, cluster: "t" + strings.ToLower(rand.Text()[:8]), stateDir: t.TempDir()}
	var err error
	if list := os.Getenv("WEIR_TEST_BROKERS"); list != "" {
		w.brokers = strings.Split(list, ",")
	} else {
		w.fake, err = kfake.NewCluster(kfake.NumBrokers(3))
		must(t, err)
		t.Cleanup(w.fake.Close)
		w.brokers = w.fake.ListenAddrs()
	}
	w.route = strings.Join(w.brokers, ",")
	w.connect(w.brokers...)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 10*time.Second)
		defer cancel()
		if topics, err := w.admin.ListTopics(ctx); err == nil {
			_, _ = w.admin.DeleteTopics(ctx, w.own(topics.Names())...) // only tidiness
		}
	})
	return w
}

// connect gives the test its own clients of these brokers.
func (w *world) connect(brokers ...string) {
	w.brokers = brokers
	w.producer = w.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(8<<20), kgo.UnknownTopicRetries(-1))
	w.admin = kadm.NewClient(w.producer)
}

func (w *world) expand(text string) string {
	return strings.NewReplacer("$", w.cluster+"_", "@", w.cluster).Replace(text)
}

func (w *world) own(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, w.cluster) })
}

func (w *world) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(w.brokers...), kgo.MetadataMinAge(50*time.Millisecond), kgo.DisableClientMetrics())...)
	must(w.t, err)
	w.t.Cleanup(client.Close)
	return client
}

func (w *world) context() context.Context {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	w.t.Cleanup(cancel)
	return ctx
}

// script prepares a command of scripts/kafka.sh, or skips the test if that did not start the cluster.
func (w *world) script(args ...string) *exec.Cmd {
	path := os.Getenv("WEIR_TEST_KAFKA_SCRIPT")
	if w.fake != nil || path == "" {
		w.t.Skip("needs Apache Kafka and its tools: make test-kafka")
	}
	return exec.Command(path, args...)
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("timed out before %s", what)
		}
	}
}

// persist retries a request, since a broker can be behind the controller.
func (w *world) persist(try func(ctx context.Context) error) {
	w.t.Helper()
	ctx := w.context()
	for err := try(ctx); err != nil; err = try(ctx) {
		if time.Sleep(50 * time.Millisecond); ctx.Err() != nil {
			w.t.Fatal(err)
		}
	}
}

// create makes a topic, whose configs are names and values in turn.
func (w *world) create(topic string, partitions int, configs ...string) {
	w.t.Helper()
	config := map[string]*string{}
	for pair := range slices.Chunk(configs, 2) {
		config[pair[0]] = &pair[1]
	}
	_, err := w.admin.CreateTopic(w.context(), int32(partitions), -1, config, w.expand(topic))
	must(w.t, err)
	w.awaitPartitions(topic, partitions)
}

func (w *world) awaitPartitions(topic string, partitions int) {
	w.t.Helper()
	w.await("the partitions have leaders", func() bool { return len(w.ends(topic)) == partitions })
	if topic == "$clicks" {
		w.partitions = partitions
	}
}

func (w *world) remove(topic string) {
	w.t.Helper()
	_, err := w.admin.DeleteTopic(w.context(), w.expand(topic))
	must(w.t, err)
	w.producer.PurgeTopicsFromClient(w.expand(topic))
}

func (w *world) configure(topic, name, value string) {
	w.t.Helper()
	w.persist(func(ctx context.Context) error {
		results, err := w.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: name, Value: &value}}, w.expand(topic))
		if err != nil {
			return err
		}
		return results[0].Err
	})
	w.await("the new setting shows", func() bool { return w.config(topic)[name] == value })
}

func (w *world) config(topic string) map[string]string {
	w.t.Helper()
	config := map[string]string{}
	w.persist(func(ctx context.Context) error {
		described, err := w.admin.DescribeTopicConfigs(ctx, w.expand(topic))
		if err != nil {
			return err
		}
		for _, c := range described[0].Configs {
			config[c.Key] = c.MaybeValue()
		}
		return described[0].Err
	})
	return config
}

func (w *world) topics() kadm.TopicDetails {
	w.t.Helper()
	topics, err := w.admin.ListTopics(w.context())
	must(w.t, err)
	maps.DeleteFunc(topics, func(name string, _ kadm.TopicDetail) bool { return !strings.Contains(name, w.cluster) })
	return topics
}

// ends are a topic's last stable offsets.
func (w *world) ends(topic string) map[int32]int64 {
	w.t.Helper()
	ends := map[int32]int64{}
	w.persist(func(ctx context.Context) error {
		listed, err := w.admin.ListCommittedOffsets(ctx, w.expand(topic))
		if err = errors.Join(err, listed.Error()); err == nil && len(listed) == 0 {
			return kerr.UnknownTopicOrPartition
		} else if err == nil {
			listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
		}
		return err
	})
	return ends
}

// positions are the offsets that a query's group has committed, if they can be had.
func (w *world) positions(query, input string) map[int32]int64 {
	positions := map[int32]int64{}
	fetched, _ := w.admin.FetchOffsets(w.context(), w.expand("@.group."+query))
	for partition, o := range fetched[w.expand(input)] {
		if o.Err == nil && o.At >= 0 {
			positions[partition] = o.At
		}
	}
	return positions
}

func (w *world) record(topic string, partition int, value string) *kgo.Record {
	return &kgo.Record{Topic: w.expand(topic), Partition: int32(partition), Value: []byte(value)}
}

func (w *world) produce(records ...*kgo.Record) {
	w.t.Helper()
	must(w.t, w.producer.ProduceSync(w.context(), records...).FirstErr())
}

// consume returns what a read_committed consumer can see of a topic now.
func (w *world) consume(topic string) (records []*kgo.Record) {
	w.t.Helper()
	ends, ctx := w.ends(topic), w.context()
	maps.DeleteFunc(ends, func(_ int32, end int64) bool { return end == 0 })
	// Markers are kept, because one may be the last thing before the end.
	consumer := w.client(kgo.ConsumeTopics(w.expand(topic)), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(200*time.Millisecond))
	defer consumer.Close()
	for len(ends) > 0 {
		fetches := consumer.PollFetches(ctx)
		must(w.t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if r.Offset < ends[r.Partition] && !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		}
	}
	return records
}

func (w *world) rows(topic string) (rows []string) {
	w.t.Helper()
	for _, r := range w.consume(topic) {
		rows = append(rows, string(r.Value))
	}
	return rows
}

// holds checks that a topic has exactly these rows, in any order.
func (w *world) holds(topic string, want []string) {
	w.t.Helper()
	sameRows(w.t, topic, w.rows(topic), want)
}

func sameRows(t *testing.T, where string, got, want []string) {
	t.Helper()
	if missing, extra := compare(got, want); len(missing)+len(extra) > 0 {
		t.Fatalf("%s has %d rows, want %d\n%d missing, such as %.200s\n%d extra, such as %.200s",
			where, len(got), len(want), len(missing), missing[:min(len(missing), 3)], len(extra), extra[:min(len(extra), 3)])
	}
}

func compare(got, want []string) (missing, extra []string) {
	owed := make(map[string]int, len(want))
	for _, row := range want {
		owed[row]++
	}
	for _, row := range got {
		if owed[row]--; owed[row] < 0 {
			extra = append(extra, row)
		}
	}
	for _, row := range want {
		if owed[row]--; owed[row] >= 0 {
			missing = append(missing, row)
		}
	}
	return missing, extra
}
