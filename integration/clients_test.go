//go:build unix

package integration

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// tool runs one of Kafka's own programs, and returns its lines.
func (w *world) tool(input []string, args string) []string {
	w.t.Helper()
	cmd := w.script(strings.Fields("tool " + w.expand(args))...)
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n") + "\n")
	return w.launch(cmd).exits(0).printed()
}

// withAbortedRows leaves $stats finished, with aborted rows among the committed ones.
func (w *world) withAbortedRows() {
	w.t.Helper()
	network := w.throughProxy()
	w.create("$clicks", 1)
	p := w.start(statsScript)
	p.commits("$stats", "$clicks")
	network.set(faults{loseCommit: true})
	w.feed(2000)
	p.says("recovering from the last commit").commits("$stats", "$clicks")
	p.stop()
	w.finish(statsScript)
}

func TestKcatReadsOnlyResultRows(t *testing.T) {
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not installed")
	}
	w := newWorld(t)
	w.withAbortedRows()
	kcat := w.launch(exec.Command("kcat", "-C", "-b", strings.Join(w.brokers, ","), "-t", w.expand("$stats"), "-e", "-q")).exits(0)
	sameRows(t, "kcat's output", kcat.printed(), wantStats(w.clicks))
}

func TestConsoleConsumerReadsOnlyResultRows(t *testing.T) {
	w := newWorld(t)
	w.script()
	w.withAbortedRows()
	// The consumer does not stop at the end of a topic, so it is given a last record to count.
	const last = "the end"
	w.produce(w.record("$stats", 0, last))
	want := append(wantStats(w.clicks), last)
	got := w.tool(nil, fmt.Sprint("console-consumer --topic $stats --partition 0 --offset earliest --isolation-level read_committed --max-messages ", len(want)))
	sameRows(t, "the console consumer's output", got, want)
}

func TestKeysLandWhereTheJavaProducerPutsThem(t *testing.T) {
	w := newWorld(t)
	w.script()
	w.create("$clicks", 1)
	w.create("$sums", 7)
	w.create("$java", 7)
	var lines []string
	for i := range 60 {
		word := fmt.Sprint(strings.Repeat("é", i%3), strings.Repeat("k", i%7), i) // every length of tail that the hash treats apart
		w.put(0, click{word, i, epoch})
		lines = append(lines, word+"\tvalue")
	}
	w.finish(declareClicks + "INSERT INTO $sums SELECT word, SUM(num) FROM $clicks OVER (WINDOW 1 HOUR) GROUP BY word;")
	w.tool(lines, "console-producer --topic $java --property parse.key=true")
	places := func(topic string) (all []string) {
		for _, r := range w.consume(topic) {
			all = append(all, fmt.Sprintf("%s in partition %d", r.Key, r.Partition))
		}
		if len(all) != len(lines) {
			t.Fatalf("%s has %d records, want %d", topic, len(all), len(lines))
		}
		return all
	}
	sameRows(t, "weir's output", places("$sums"), places("$java"))
}

func TestConsumerGroupsToolShowsTheLag(t *testing.T) {
	w := newWorld(t)
	w.script()
	w.create("$clicks", 2)
	w.feed(200)
	w.catchUp(statsScript)
	w.feed(61)
	var got []string
	for _, line := range w.tool(nil, "consumer-groups --describe --group @.group.$stats") {
		if fields := strings.Fields(line); len(fields) > 5 && fields[1] == w.expand("$clicks") {
			got = append(got, strings.Join(fields[2:6], " "))
		}
	}
	sameRows(t, "the table of partition, position, end and lag", got, []string{"0 100 131 31", "1 100 130 30"})
}

func TestJavaProducersInputIsReadWithEveryCodec(t *testing.T) {
	w := newWorld(t)
	w.script()
	w.create("$clicks", 1)
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"} // as Kafka numbers them
	for _, codec := range codecs {
		w.nextClicks(3000)
		// Batches large enough for the codecs that frame their data to need several blocks.
		w.tool(wantCopies(w.clicks[len(w.clicks)-3000:]), "console-producer --topic $clicks --batch-size 500000 --compression-codec "+codec)
	}
	var used []string
	for _, r := range w.consume("$clicks") {
		used = append(used, codecs[r.Attrs.CompressionType()])
	}
	sameRows(t, "the input's list of codecs", slices.Compact(used), codecs)
	w.finish(copyScript).says(w.allUsed("$copy"))
	w.holds("$copy", wantCopies(w.clicks))
}
