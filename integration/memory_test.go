//go:build unix

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/state"
)

// The state is large enough for several files of Badger's value log, and nothing less is ever collected.
func TestSpilledStateOutlivesAKillAndDamageAndGivesItsDiskBack(t *testing.T) {
	const keys, keyBytes = 16000, 4000
	const script = checkpointOften + `SET memory = '16MB';
		CREATE STREAM $clicks (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', idle = 'off');
		INSERT INTO $stats SELECT SUM(n) AS total, COUNT(*) AS words FROM (SELECT word, SUM(num) AS n FROM $clicks OVER (WINDOW 1 HOUR) GROUP BY word);`
	w := newWorld(t)
	w.create("$clicks", 1)
	var records []*kgo.Record
	for i := range keys {
		records = append(records, w.record("$clicks", 0, fmt.Sprintf(`{"word":"%d%s","num":%d,"ts":"2025-03-10T10:00:00Z"}`, i, strings.Repeat("x", keyBytes), i)))
	}
	w.produce(records...)
	p := w.start(script)
	p.commits("$stats", "$clicks")
	verify := func(status int) (v api.Verification) {
		must(t, json.Unmarshal([]byte(w.weir("", "state", "verify", "--state-dir", w.stateDir).exits(status).stdout.String()), &v))
		return v
	}
	if v := verify(1); v.Verdict != api.InUse {
		t.Errorf("while it runs: %+v", v)
	}
	p.kill()
	verify(0)
	w.catchUp(script).neverSaid("rebuilding")
	if v := verify(0); v.Verdict != api.Sound || v.SpilledBytes < keys*keyBytes*3/4 {
		t.Fatalf("after a clean stop: %+v", v)
	}

	logs, _ := filepath.Glob(filepath.Join(w.queryDir(), "*.vlog"))
	for _, path := range logs[:len(logs)-1] {
		must(t, os.Truncate(path, 1<<20))
	}
	if v := verify(1); v.Verdict != api.Damaged || filepath.Ext(v.Problems[0].File) != ".vlog" {
		t.Errorf("with its value log cut short: %+v", v)
	}
	w.finish(script).says("rebuilding it from the changelog")
	w.holds("$stats", []string{fmt.Sprintf(`{"total":%d,"words":%d}`, keys*(keys-1)/2, keys)})
	if size := state.DiskBytes(w.queryDir()); verify(0).SpilledBytes > 0 || size > keys*keyBytes/3 {
		t.Errorf("the window has closed, and the directory still has %d MB", size>>20)
	}
}
