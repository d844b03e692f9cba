//go:build unix

package integration

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

type deadLetter struct {
	Reason, Detail, Source, Record string
	Offset                         int64
	Truncated                      bool
	RecordBytes                    int `json:"record_bytes"`
}

func (w *world) deadLetters(query string) (letters []deadLetter) {
	w.t.Helper()
	for _, r := range w.consume("@.dead-letter." + query) {
		var letter deadLetter
		must(w.t, json.Unmarshal(r.Value, &letter))
		letters = append(letters, letter)
	}
	return letters
}

// noise is text that compression cannot bring under a limit.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()[:size]
}

func TestRowOverTheTargetsSizeLimitIsADeadLetter(t *testing.T) {
	const limit = 2000
	w := newWorld(t)
	w.create("$clicks", 1)
	w.create("$copy", 1, "max.message.bytes", fmt.Sprint(limit))
	// Sizes on both sides of the limit: the broker must never be sent one that it refuses.
	for size := limit - 300; size < limit+20; size++ {
		w.clicks = append(w.clicks, click{noise(size), size, epoch})
	}
	var records []*kgo.Record
	for _, c := range w.clicks {
		records = append(records, w.record("$clicks", 0, c.String()))
	}
	w.produce(records...)
	w.finish(copyScript).neverSaid("recovering")
	letters := w.deadLetters("$copy")
	fitted := len(w.clicks) - len(letters)
	if fitted == 0 || len(letters) == 0 {
		t.Fatalf("%d rows fitted and %d did not; want some of each", fitted, len(letters))
	}
	w.holds("$copy", wantCopies(w.clicks[:fitted]))
	for i, letter := range letters {
		if letter.Reason != "error" || !strings.Contains(letter.Detail, "max.message.bytes") || letter.Record != w.clicks[fitted+i].String() {
			t.Fatalf("dead letter %d is %.200v", i, letter)
		}
	}
}

// Kafka also refuses a batch that is larger than a segment.
func TestRowOverTheTargetsSegmentSizeIsADeadLetter(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 1, "max.message.bytes", "5000000")
	w.create("$copy", 1, "max.message.bytes", "5000000", "segment.bytes", "2000000")
	w.put(0, click{noise(1_500_000), 1, epoch})
	w.put(0, click{noise(2_500_000), 2, epoch})
	w.finish(copyScript).says("2 read: 1 used, 1 error")
	w.holds("$copy", wantCopies(w.clicks[:1]))
}

func TestHugeDeadLetterIsCutAndSaysSo(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 1, "max.message.bytes", "5000000")
	huge := noise(3_000_000)
	w.feed(5)
	w.produce(w.record("$clicks", 0, huge))
	w.feed(5)
	w.finish(copyScript).says("11 read: 10 used, 1 malformed")
	w.holds("$copy", wantCopies(w.clicks))
	letters := w.deadLetters("$copy")
	if len(letters) != 1 {
		t.Fatalf("%d dead letters, want 1", len(letters))
	}
	if l := letters[0]; l.Reason != "malformed" || l.Offset != 5 || !l.Truncated || l.RecordBytes != len(huge) || l.Record == "" || !strings.HasPrefix(huge, l.Record) {
		t.Errorf("the dead letter is %.200v", l)
	}
}

func TestStateEntryOfSeveralMegabytesSurvivesARestart(t *testing.T) {
	const script = declareClicks + "INSERT INTO $kinds SELECT COUNT(*) AS n, COUNT(DISTINCT word) AS kinds FROM $clicks OVER (WINDOW 1 HOUR);"
	w := newWorld(t)
	w.create("$clicks", 1)
	var words []string
	for range 30_000 {
		words = append(words, noise(200))
	}
	feed := func(words []string) {
		var records []*kgo.Record
		for _, word := range words {
			records = append(records, w.record("$clicks", 0, click{word, 0, epoch}.String()))
		}
		for len(records) > 0 {
			n := min(len(records), 2000) // within the broker's limit for a batch
			w.produce(records[:n]...)
			records = records[n:]
		}
	}
	feed(words[:25_000])
	w.catchUp(script)
	stored := 0
	for _, r := range w.consume("@.changelog.$kinds") {
		stored += len(r.Value)
	}
	if stored < 4<<20 {
		t.Fatalf("the changelog holds only %d bytes", stored)
	}
	feed(words[20_000:27_000])
	w.catchUp(script)
	must(t, os.RemoveAll(w.stateDir))
	feed(words[24_000:])
	w.finish(script)
	w.holds("$kinds", []string{`{"n":38000,"kinds":30000}`})
}

func TestWindowOfAMillionRowsCommitsInPieces(t *testing.T) {
	const (
		groups = 1_000_000
		script = declareClicks + "INSERT INTO $wide SELECT num, COUNT(*) AS n, window_end FROM $clicks OVER (WINDOW 1 HOUR) GROUP BY num;"
	)
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the test's own clients are too slow under the race detector: make test-kafka")
	}
	w := newWorld(t)
	w.create("$clicks", 2)
	records := make([]*kgo.Record, 10_000)
	for num := range groups {
		records[num%len(records)] = w.record("$clicks", num%2, fmt.Sprintf(`{"num":%d,"ts":%d}`, num, epoch.UnixMilli()))
		if (num+1)%len(records) == 0 {
			w.produce(records...)
		}
	}
	w.catchUp(script)

	// Cutting the network at a commit stops the close part of the way through, however fast it is.
	network := w.throughProxy()
	network.set(faults{commitsLeft: 2}) // the first only registers the query
	p := w.start(script, "--until", "end")
	p.says("retrying").kill()
	if rows := len(w.consume("$wide")); rows == 0 || rows == groups {
		t.Fatalf("the first piece has %d rows; want only some of the window", rows)
	}
	w.route = strings.Join(w.brokers, ",")
	w.finish(script).says("1,000,000 read: 1,000,000 used; 1,000,000 rows")
	want := make([]string, groups)
	for num := range want {
		want[num] = fmt.Sprintf(`{"num":%d,"n":1,"window_end":"2025-03-10T11:00:00.000Z"}`, num)
	}
	w.holds("$wide", want)
}
