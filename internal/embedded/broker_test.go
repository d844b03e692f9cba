package embedded

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

const width = 16 // partitions, so that a commit takes long enough to be killed in

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// session is a stored broker and a client of it.
type session struct {
	*Broker
	client *kafka.Client
	ctx    context.Context
}

func openSession(dir string) session {
	broker := must(Open("127.0.0.1:0", dir))
	return session{broker, must(kafka.New(kafka.Options{Brokers: broker.ListenAddrs()})), context.Background()}
}

func (s session) close() {
	s.client.Close()
	s.Close()
}

func (s session) ensure(name string) kafka.Topic {
	return must(s.client.Ensure(s.ctx, name, width, map[string]string{"cleanup.policy": "compact"}))
}

func (s session) writer() *kafka.Producer { return must(s.client.Fence(s.ctx, "writer")) }

// send writes a value to every partition.
func (s session) send(p *kafka.Producer, topic, value string) error {
	batcher := kafka.NewBatcher(topic, width, kafka.DefaultMaxBatchBytes)
	for partition := range width {
		batcher.Add(partition, 1, []byte("key"), []byte(value), nil)
	}
	return p.Send(s.ctx, batcher.Drain(nil))
}

func (s session) commit(p *kafka.Producer, topic, value string) {
	check(s.send(p, topic, value))
	check(p.Commit(s.ctx))
}

// committed returns the values in a topic, which must be the same in every partition.
func (s session) committed(t *testing.T, name string) []string {
	t.Helper()
	topic := must(s.client.Topic(s.ctx, name))
	ends, values := must(s.client.Ends(s.ctx, topic, kafka.Committed)), make([][]string, len(topic.Leaders))
	if all := must(s.client.Ends(s.ctx, topic, kafka.Uncommitted)); !slices.Equal(ends, all) {
		t.Fatalf("%s can be read to %v, but ends at %v", name, ends, all)
	}
	check(s.client.Scan(s.ctx, topic, make([]int64, len(ends)), ends, kafka.Committed, func(p int, list *record.List) error {
		for _, r := range list.Records {
			values[p] = append(values[p], string(list.Bytes(r.Value)))
		}
		return nil
	}))
	for p := range values {
		if !slices.Equal(values[p], values[0]) {
			t.Fatalf("partition 0 of %s has %v\nbut partition %d has %v", name, values[0], p, values[p])
		}
	}
	return values[0]
}

func (s session) expect(t *testing.T, topic string, want ...string) {
	t.Helper()
	if got := s.committed(t, topic); !slices.Equal(got, want) {
		t.Fatalf("%s has %v, want %v", topic, got, want)
	}
}

// killedCopy returns what a kill would leave of an idle broker's directory.
func killedCopy(t *testing.T, dir string) string {
	left := t.TempDir()
	check(os.CopyFS(left, os.DirFS(dir)))
	return left
}

func shorten(dir, file string, by int64) {
	path := filepath.Join(dir, file)
	check(os.Truncate(path, must(os.Stat(path)).Size()-by))
}

func TestKillBetweenAnyTwoWrites(t *testing.T) {
	const batches, index, markerSize = "partitions/rows-3/0.dat", "partitions/rows-3/0.idx", 78
	dir := t.TempDir()
	s := openSession(dir)
	s.ensure("rows")
	p := s.writer()
	s.commit(p, "rows", "first")
	check(s.send(p, "rows", "second"))
	opened := killedCopy(t, dir)
	check(p.Commit(s.ctx))
	committing := killedCopy(t, dir)
	s.close()

	for _, c := range []struct {
		name, dir string
		cuts      map[string]int64
		want      string
	}{
		{"an open transaction", opened, nil, "first"},
		{"a batch with no index entry", opened, map[string]int64{index: indexEntry}, "first"},
		{"a torn index entry", opened, map[string]int64{index: 4}, "first"},
		{"a torn batch", opened, map[string]int64{index: indexEntry, batches: 5}, "first"},
		{"a torn producers' log", opened, map[string]int64{producersLog: 3}, "first"},
		{"a commit short of a marker", committing, map[string]int64{index: indexEntry, batches: markerSize}, "first second"},
		{"a commit with a torn marker", committing, map[string]int64{index: indexEntry, batches: markerSize - 3}, "first second"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, want := killedCopy(t, c.dir), strings.Fields(c.want)
			for file, by := range c.cuts {
				shorten(dir, file, by)
			}
			for _, value := range []string{"third", "fourth"} {
				s := openSession(dir)
				defer s.close()
				s.expect(t, "rows", want...)
				p := s.writer()
				s.commit(p, "rows", value)
				want = append(want, value)
				s.expect(t, "rows", want...)
				check(s.send(p, "rows", "never"))
				dir = killedCopy(t, dir)
			}
		})
	}
}

func TestProducerThatOutlivesTheBrokerIsFenced(t *testing.T) {
	dir := t.TempDir()
	s := openSession(dir)
	defer func() { s.close() }()
	s.ensure("rows")
	p, address := s.writer(), s.ListenAddrs()[0]
	s.commit(p, "rows", "first")
	check(s.send(p, "rows", "second"))
	s.Close()
	s.Broker = must(Open(address, dir))
	for range 3 { // the first try may only find that its connection has gone
		if p.Commit(s.ctx) == nil {
			t.Fatal("an aborted transaction was said to be committed")
		}
	}
	s.expect(t, "rows", "first")
}

func TestTopicsSurviveAKill(t *testing.T) {
	dir := t.TempDir()
	s := openSession(dir)
	defer s.close()
	old, p := s.ensure("again"), s.writer()
	s.ensure("gone")
	s.commit(p, "again", "old")
	s.commit(p, "gone", "old")
	again := must(s.client.Recreate(s.ctx, old, width, nil))
	s.commit(s.writer(), "again", "new")
	other := must(kgo.NewClient(kgo.SeedBrokers(s.ListenAddrs()...), kgo.AllowAutoTopicCreation()))
	defer other.Close()
	check(other.ProduceSync(s.ctx, &kgo.Record{Topic: "unplanned", Value: []byte("one")}).FirstErr())
	listed := must(os.ReadFile(filepath.Join(dir, "topics.json")))
	check(s.client.Delete(s.ctx, "gone"))

	left := killedCopy(t, dir)
	check(os.WriteFile(filepath.Join(left, "topics.json"), listed, 0o600)) // killed in the middle of the deletion
	after := openSession(left)
	defer after.close()
	if names := must(after.client.TopicNames(s.ctx)); !slices.Equal(names, []string{"again", "unplanned"}) {
		t.Errorf("the topics are %v", names)
	}
	if id := after.ensure("again").ID(); id != again.ID() || id == old.ID() {
		t.Errorf("the id is %s; it was %s, and before that %s", id, again.ID(), old.ID())
	}
	after.expect(t, "again", "new")
	after.expect(t, "unplanned", "one")
}

func TestHooksOutliveTheirRenewal(t *testing.T) {
	dir := t.TempDir()
	s := openSession(dir)
	defer s.close()
	for range hookLife + 1 {
		must(s.client.Topic(s.ctx, "any"))
	}
	other := must(kgo.NewClient(kgo.SeedBrokers(s.ListenAddrs()...), kgo.AllowAutoTopicCreation()))
	defer other.Close()
	check(other.ProduceSync(s.ctx, &kgo.Record{Topic: "unplanned", Value: []byte("one")}).FirstErr())
	s.expect(t, "unplanned", "one")
}

func TestDirectoriesThatAreRefused(t *testing.T) {
	dir, foreign := t.TempDir(), t.TempDir()
	s := openSession(dir)
	s.ensure("rows")
	s.commit(s.writer(), "rows", "first")
	if _, err := Open("127.0.0.1:0", dir); !errors.Is(err, ErrLocked) {
		t.Errorf("a second broker: %v", err)
	}
	s.close()

	check(os.WriteFile(filepath.Join(foreign, "notes.tmp"), nil, 0o600))
	if _, err := Open("127.0.0.1:0", foreign); err == nil || !strings.Contains(err.Error(), `other files, such as "notes.tmp"`) {
		t.Errorf("someone's directory: %v", err)
	}

	path := filepath.Join(dir, "partitions", "rows-0", "0.dat")
	whole := must(os.ReadFile(path))
	for _, at := range []int{9, 65} { // in a length, and in a record
		damaged := slices.Clone(whole)
		damaged[at] ^= 0x55
		check(os.WriteFile(path, damaged, 0o600))
		if _, err := Open("127.0.0.1:0", dir); err == nil || !strings.Contains(err.Error(), "0.dat is damaged at byte 0") {
			t.Errorf("damage at byte %d: %v", at, err)
		}
		if !slices.Equal(must(os.ReadFile(path)), damaged) {
			t.Errorf("damage at byte %d: the file was changed", at)
		}
	}
}
