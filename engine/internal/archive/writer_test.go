package archive

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	// Apia skipped a day, and Sao Paulo's clocks changed at midnight.
	for _, name := range []string{"UTC", "+05:45", "Pacific/Apia", "America/Sao_Paulo", "Europe/Berlin"} {
		zone, err := value.FindZoneOrOffset(name)
		if err != nil {
			t.Fatal(err)
		}
		c, at := calendar{zone: zone}, int64(0)
		for range 100000 {
			if at += dice.Int64N(dayMillis) - dayMillis/3; dice.IntN(2000) == 0 {
				at = dice.Int64N(6e12) - 3e12
			}
			if got, want := time.UnixMilli(c.day(at)*dayMillis).UTC().Format(time.DateOnly), time.UnixMilli(at).In(zone).Format(time.DateOnly); got != want {
				t.Fatalf("%s at %d: got %s, want %s", name, at, got, want)
			}
		}
		if first, last := c.day(math.MinInt64)*dayMillis, c.day(math.MaxInt64)*dayMillis; first < value.MinTime || last > value.MaxTime {
			t.Errorf("%s has dates from %s to %s", name, value.FormatTime(first), value.FormatTime(last))
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWriter(t *testing.T, rollBytes int) (*Writer, *Folder) {
	folder := NewFolder(Host(), filepath.ToSlash(t.TempDir()), "test")
	format, err := NewFormat(&sql.Stream{Options: sql.StreamOptions{File: sql.FileOptions{Format: "json"}}})
	must(t, errors.Join(err, folder.Prepare()))
	w := NewWriter(folder, format, "test", rollBytes)
	t.Cleanup(w.Close)
	return w, folder
}

func TestMemoryStaysBoundedAsDatesComeAndGo(t *testing.T) {
	const rollBytes = 1 << 20
	w, _ := newWriter(t, rollBytes)
	for n := int64(0); !w.Full(); n++ {
		w.Add(n/300*dayMillis, make([]byte, 100))
		must(t, w.Relieve())
		room := 0
		for _, f := range w.open.files {
			room += cap(f.held)
		}
		if room > rollBytes/3 {
			t.Fatalf("it holds %d bytes after %d rows", room, n)
		}
	}
}

func TestSpoolThatHasChangedIsNeverStaged(t *testing.T) {
	w, folder := newWriter(t, 16)
	w.Add(0, []byte("{}\n"))
	must(t, w.Relieve())
	b := w.Seal()
	must(t, os.WriteFile(b.spoolPath(), []byte("[]\n"), 0o600))
	if err := b.Stage(); !errors.Is(err, ErrGone) {
		t.Fatalf("got %v", err)
	}
	w.Close()
	if left, err := folder.Leftovers(); len(left) > 0 || err != nil {
		t.Fatalf("%v is left: %v", left, err)
	}
}

func TestLedgerThatIsDamagedIsRefused(t *testing.T) {
	_, folder := newWriter(t, 16)
	for _, text := range []string{
		"", "null", `{"version":1,"commits":[`, `{"version":2}`, `{"version":1,"commits":[null]}`,
		`{"version":1,"commits":[{"name":"../x.jsonl"}]}`, `{"version":1,"commits":[{"name":"x.jsonl","rows":{"..":1}}]}`,
	} {
		must(t, os.WriteFile(folder.own(pendingName), []byte(text), 0o600))
		if _, err := (Ledger{folder}).Pending(); !errors.Is(err, ErrGone) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
