package state

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// checkpointed returns a closed directory, and the changelog that it reflects.
func checkpointed(t *testing.T) (dir string, log []Change) {
	dir = t.TempDir()
	log = []Change{{Key: []byte("large entry"), Value: Seal([]byte("large entry"), make([]byte, 20000))}, {Key: []byte("small entry"), Value: Seal([]byte("small entry"))}}
	b, err := OpenBadger(dir)
	must(t, err)
	must(t, recovered(t, b, log).Checkpoint())
	must(t, b.Close())
	return dir, log
}

func TestBadgerKeepsAndLocks(t *testing.T) {
	dir, log := checkpointed(t)
	must(t, os.WriteFile(filepath.Join(dir, "000099.sst"), []byte("half written at a kill"), 0o600))
	b, err := OpenBadger(dir)
	must(t, err)
	defer func() { must(t, b.Close()) }()
	if _, err := OpenBadger(dir); !errors.Is(err, ErrLocked) {
		t.Errorf("opening it twice: got %v", err)
	}
	must(t, b.Write(map[string][]byte{"small entry": nil}))
	s, err := NewStore(b)
	must(t, err)
	if got := contents(t, s.Scan); b.Damage != nil || len(got) != 1 || got["large entry"] != string(log[0].Value) || s.Mark().Offsets[0] != 2 {
		t.Errorf("got %d entries, mark %v and damage %v", len(got), s.Mark(), b.Damage)
	}
}

func TestOneWrongByteInATable(t *testing.T) {
	for _, at := range []int{10, -30, -4, -1} { // in a block, the index and the footer
		dir, _ := checkpointed(t)
		tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
		data, err := os.ReadFile(tables[0])
		must(t, err)
		data[(len(data)+at)%len(data)] ^= 0x7f
		must(t, os.WriteFile(tables[0], data, 0o600))
		b, err := OpenBadger(dir)
		must(t, err)
		if left := contents(t, b.Scan); b.Damage == nil || len(left) > 0 {
			t.Errorf("byte %d: %d entries are left, with damage %v", at, len(left), b.Damage)
		}
		must(t, b.Close())
	}
}

func TestDamagedDirectoryIsRebuilt(t *testing.T) {
	for _, pattern := range []string{"MANIFEST", "*.sst", "KEYREGISTRY"} {
		t.Run(pattern, func(t *testing.T) {
			dir, log := checkpointed(t)
			files, _ := filepath.Glob(filepath.Join(dir, pattern))
			notes := filepath.Join(dir, "notes.txt")
			for _, path := range []string{files[0], notes} {
				must(t, os.WriteFile(path, []byte(strings.Repeat("nonsense", 20)), 0o600))
			}
			b, err := OpenBadger(dir)
			must(t, err)
			defer func() { must(t, b.Close()) }()
			want := map[string]string{"large entry": string(log[0].Value), "small entry": string(log[1].Value)}
			if got := contents(t, recovered(t, b, log).Scan); b.Damage == nil || !maps.Equal(got, want) {
				t.Errorf("got %d entries, and damage %v", len(got), b.Damage)
			}
			if _, err := os.Stat(notes); err != nil {
				t.Errorf("a file that is not Badger's went too: %v", err)
			}
		})
	}
}

func TestRewritingDoesNotGrowTheDirectory(t *testing.T) {
	const checkpoints = 150
	for _, size := range []int{3000, partSize + 20} {
		entries := 1 + 400000/size
		dir := t.TempDir()
		b, err := OpenBadger(dir)
		must(t, err)
		for i := range checkpoints {
			changes := map[string][]byte{}
			for e := range entries {
				changes[fmt.Sprint(i, "/", e)], changes[fmt.Sprint(i-1, "/", e)] = make([]byte, size), nil
			}
			must(t, b.Write(changes))
		}
		if left := contents(t, b.Scan); len(left) != entries {
			t.Errorf("%d entries are left, want %d", len(left), entries)
		}
		must(t, b.Close())
		files, err := os.ReadDir(dir)
		must(t, err)
		total := 0
		for _, f := range files {
			info, err := f.Info()
			must(t, err)
			total += int(info.Size())
		}
		if written := checkpoints * entries * size; total > written/3 {
			t.Errorf("entries of %d bytes: %d MB written, and %d MB on disk", size, written>>20, total>>20)
		}
	}
}

// Blocks are replaced all the time, and few enough that Badger would never merge a table by itself.
func TestDeadBlocksLeaveTheValueLog(t *testing.T) {
	dir := t.TempDir()
	b, err := OpenBadger(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = b.Close() }()
	const live, rounds = 16, 50
	key := func(n int) string { return fmt.Sprintf("block %08d", n) }
	for round := range rounds {
		changes := map[string][]byte{}
		for n := round * live; n < (round+1)*live; n++ {
			if changes[key(n)] = bytes.Repeat([]byte{byte(n)}, blockBytes); n-live != 7 {
				changes[key(n-live)] = nil
			}
		}
		if err := b.Write(changes); err != nil {
			t.Fatal(err)
		}
		for _, n := range []int{7, round * live} {
			if err := b.Read([]byte(key(n)), func(value []byte) error {
				if len(value) != blockBytes || value[blockBytes-1] != byte(n) {
					t.Fatalf("in round %d, block %d has %d bytes", round, n, len(value))
				}
				return nil
			}); err != nil {
				t.Fatal(err)
			}
		}
	}
	if size := DiskBytes(dir); size > 4*logFileBytes {
		t.Errorf("%d MB are live, and the directory has %d MB", live*blockBytes>>20, size>>20)
	}
}
