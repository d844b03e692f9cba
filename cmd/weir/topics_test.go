package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/embedded"
)

// withBroker is isolate with a broker of the test's own in WEIR_BROKERS.
func withBroker(t *testing.T, files map[string]string) (address string) {
	isolate(t, files)
	broker, err := embedded.Start("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	t.Setenv("WEIR_BROKERS", broker.ListenAddrs()[0])
	return broker.ListenAddrs()[0]
}

func sorted(r result) result {
	r.stdout = strings.Join(slices.Sorted(strings.Lines(r.stdout)), "")
	return r
}

func TestProduceAndTail(t *testing.T) {
	address := withBroker(t, map[string]string{"s.jsonl": strings.ReplaceAll(events, "\n", "\r\n\r\n")})
	lines := slices.Collect(strings.Lines(events))
	weir(t, "", "produce", "clicks", "s.jsonl").expect(t, 0, "", "records written to clicks: 3")
	weir(t, "", "tail", "clicks", "--until", "end").expect(t, 0, events, "")
	weir(t, "", "tail", "clicks", "-n", "1", "--keys").expect(t, 0, "null\t"+lines[0], "")
	weir(t, "", "tail", "clicks", "--start", "latest", "--until", "end").expect(t, 0, "", "")
	weirUntil(t, lines[2], "", "tail", "clicks").expect(t, 0, events, "")
	weir(t, "", "tail", "clikcs").expect(t, 1, "", "the nearest is clicks")

	t.Setenv("WEIR_BROKERS", "") // from here on, flags name the broker
	weir(t, events, "produce", "keyed", "--key", "word", "--partitions", "3", "--bootstrap-server", address).expect(t, 0, "", "keyed: 3")
	sorted(weir(t, "", "tail", "keyed", "--keys", "--until", "end", "-b", address)).expect(t, 0, "a\t"+lines[1]+"b\t"+lines[0]+"b\t"+lines[2], "")
}

func TestProduceAndTailRefuse(t *testing.T) {
	withBroker(t, map[string]string{"s.csv": "word,n\na,1,2\nb,1\n", "long.jsonl": strings.Repeat("x", 2<<20)})
	for _, c := range []struct {
		args    string
		status  int
		message string
	}{
		{"produce a/b", 2, "cannot name a Kafka topic"},
		{"produce t --partitions 0", 2, "--partitions"},
		{"produce t none.jsonl", 2, "none.jsonl"},
		{"produce t s.csv", 1, "s.csv, line 2: the row has 3 cells"},
		{"produce t long.jsonl", 1, "line 1: it is longer than"},
		{"tail t --start middle", 2, "--start"},
		{"tail t --until never", 2, "--until"},
		{"tail t -n -1", 2, "--limit"},
	} {
		t.Run(c.args, func(t *testing.T) { weir(t, "", strings.Fields(c.args)...).expect(t, c.status, "", c.message) })
	}
	weir(t, events+"{}\n"+events, "produce", "t", "--key", "word").expect(t, 1, "", "written to t: 3\nweir: standard input, line 4: its key field word is missing")
	weir(t, "", "tail", "t", "--until", "end").expect(t, 0, events, "")
}

func TestRunFromTopicToTopic(t *testing.T) {
	withBroker(t, map[string]string{"q.sql": declared + "INSERT INTO sums " + sums})
	t.Setenv("WEIR_STATE_DIR", "checkpoints")
	t.Setenv("WEIR_CLUSTER", "shop")
	weir(t, events+"nonsense\n", "produce", "s").expect(t, 0, "", "")
	weir(t, "", "run", "q.sql", "--until", "end").expect(t, 0, "", "2 rows; dead letters are in topic shop.dead-letter.sums")
	sorted(weir(t, "", "tail", "sums", "--until", "end")).expect(t, 0, sumsJSON, "")
	weir(t, "", "run", "q.sql", "--until", "end").expect(t, 2, "", "--reset")
	if _, err := os.Stat("checkpoints"); err != nil {
		t.Error(err)
	}
}

func TestBrokerCommand(t *testing.T) {
	weirUntil(t, "Listening", "", "broker", "--listen", "127.0.0.1:0").expect(t, 0, "", embedded.Caveat)
	weir(t, "", "broker", "--listen", withBroker(t, nil)).expect(t, 1, "", "cannot start the embedded broker")
}

func TestDemoPrintsRowsAndLeavesNothing(t *testing.T) {
	isolate(t, nil)
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", dir)
	r := weirUntil(t, `"peak_hits":`, "", "demo", "--listen", "127.0.0.1:0")
	if r.status != 0 || !strings.HasPrefix(r.stdout, `{"page":`) || !strings.Contains(r.stderr, "INSERT INTO page_peaks") || !strings.Contains(r.stderr, "try your own data") {
		t.Errorf("got %+v", r)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}
}
