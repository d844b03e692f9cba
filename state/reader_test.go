package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func filesOf(t *testing.T, dir string) map[string]string {
	names, err := badgerFiles(dir)
	must(t, err)
	files := map[string]string{}
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		files[name] = string(data)
	}
	return files
}

// asKilled copies a directory that is open, with less of its logs' zeros.
func asKilled(t *testing.T, dir string) string {
	to := t.TempDir()
	for name, data := range filesOf(t, dir) {
		if ext := filepath.Ext(name); ext == ".mem" || ext == ".vlog" {
			data = strings.TrimRight(data[:min(len(data), 1<<20)], "\x00") + strings.Repeat("\x00", partSize+100)
		}
		must(t, os.WriteFile(filepath.Join(to, name), []byte(data), 0o600))
	}
	return to
}

// history writes, replaces and deletes small and large values over three openings, and leaves the last open.
func history(t *testing.T, seed uint64) (b *Badger, want map[string]string) {
	dir, random, want := t.TempDir(), rand.New(rand.NewPCG(seed, 1)), map[string]string{}
	for opening := range 3 {
		var err error
		b, err = OpenBadger(dir)
		must(t, err)
		for range 3 {
			changes := map[string][]byte{}
			for i := range 6 {
				key := fmt.Sprint("entry ", random.IntN(12))
				if delete(want, key); i == 0 {
					changes[key] = nil
					continue
				}
				changes[key] = Seal([]byte(key), bytes.Repeat([]byte{byte(1 + random.IntN(255))}, []int{30, 300, largeValue}[i%3]))
				want[key] = string(changes[key])
			}
			must(t, b.Write(changes))
		}
		if opening == 1 && seed%2 == 1 {
			must(t, b.collect())
		}
		if opening < 2 {
			must(t, b.Close())
		}
	}
	return b, want
}

func verified(t *testing.T, dir string) (flaws []Flaw, held map[string]string) {
	r, err := OpenReader(dir)
	must(t, err)
	defer func() { must(t, r.Close()) }()
	flaws, err = r.Verify()
	if must(t, err); len(flaws) == 0 {
		held = contents(t, r.Scan)
	}
	return flaws, held
}

func TestReaderAgreesWithBadger(t *testing.T) {
	for seed := range uint64(4) {
		b, want := history(t, seed)
		if _, err := OpenReader(b.dir); !errors.Is(err, ErrLocked) {
			t.Errorf("while it is open: got %v", err)
		}
		killed := asKilled(t, b.dir)
		must(t, b.Close())
		for _, dir := range []string{b.dir, killed} {
			before := filesOf(t, dir)
			if flaws, got := verified(t, dir); !maps.Equal(got, want) {
				t.Errorf("seed %d: it has %d entries, want %d; the flaws are %+v", seed, len(got), len(want), flaws)
			}
			if !maps.Equal(filesOf(t, dir), before) {
				t.Errorf("seed %d: reading changed the files", seed)
			}
		}
	}
	if _, err := OpenReader(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty directory: got %v", err)
	}
}

// unused reports whether nothing ever reads a byte: Badger's statistics aside, those are the random bytes that encryption would need.
func unused(file string, at int) bool {
	ext := filepath.Ext(file)
	return file == "KEYREGISTRY" && at < 16 || (ext == ".mem" || ext == ".vlog") && at >= 8 && at < logHeader
}

func TestVerifyNamesEveryDamagedFile(t *testing.T) {
	b, want := history(t, 1)
	killed := asKilled(t, b.dir)
	must(t, b.Close())
	random, kinds := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for _, dir := range []string{b.dir, killed} {
		files := filesOf(t, dir)
		delete(files, "DISCARD")
		for _, name := range slices.Sorted(maps.Keys(files)) {
			path, data := filepath.Join(dir, name), files[name]
			written := len(strings.TrimRight(data, "\x00"))
			kinds[strings.TrimLeft(name, "0123456789")] = true
			// A file that is cut between records, or gone, is missed only if nothing live was there.
			try := func(what string, changed []byte, mayLoseNothing bool) {
				if must(t, os.Remove(path)); changed != nil {
					must(t, os.WriteFile(path, changed, 0o600))
				}
				flaws, got := verified(t, dir)
				named := slices.ContainsFunc(flaws, func(f Flaw) bool {
					return f.File == name || strings.Contains(f.Problem, strings.TrimLeft(name, "0123456789"))
				})
				if !named && (!mayLoseNothing || !maps.Equal(got, want)) {
					t.Errorf("%s of %s: the flaws are %+v", what, name, flaws)
				}
				must(t, os.WriteFile(path, []byte(data), 0o600))
			}
			for _, at := range []int{0, 7, 20, 22, 23, written / 2, written - 5, written - 1, random.IntN(written), random.IntN(written), random.IntN(written)} {
				if at < written && !unused(name, at) {
					flipped := []byte(data)
					flipped[at] ^= 1 << random.IntN(8)
					try(fmt.Sprint("flipping byte ", at), flipped, false)
				}
			}
			for _, size := range []int{0, 8, written / 2, written - 1} {
				try(fmt.Sprint("cutting at byte ", size), []byte(data)[:size:size], name == "KEYREGISTRY" || filepath.Ext(name) == ".vlog")
			}
			try("removal", nil, name == "KEYREGISTRY" || filepath.Ext(name) == ".vlog")
		}
	}
	if len(kinds) != 5 {
		t.Errorf("only these kinds of file were tried: %v", kinds)
	}
}

func TestOnlyTheEndOfAnOpenLogCanBeTornByAKill(t *testing.T) {
	b, _ := history(t, 0)
	dir := asKilled(t, b.dir)
	must(t, b.Close())
	logs, _ := filepath.Glob(filepath.Join(dir, "*.mem"))
	data, err := os.ReadFile(logs[0])
	must(t, err)
	for at, unfinished := range map[int]bool{len(bytes.TrimRight(data, "\x00")) - 1: true, logHeader + 2: false, logHeader + 8: false} {
		changed := bytes.Clone(data)
		changed[at] = 0
		must(t, os.WriteFile(logs[0], changed, 0o600))
		if flaws, _ := verified(t, dir); len(flaws) != 1 || flaws[0].Unfinished != unfinished {
			t.Errorf("byte %d: the flaws are %+v", at, flaws)
		}
	}
}

// Badger never unlocks a file in which it has met a wrong length, and so cannot close.
func TestValueWithAWrongLengthIsDamageThatCanBeCleared(t *testing.T) {
	t.Parallel()
	dir, key := t.TempDir(), "\x00\x00\x00\xfe1234567812 4"
	for _, changes := range []map[string][]byte{{key: make([]byte, largeValue)}, {"another": make([]byte, largeValue)}} {
		b, err := OpenBadger(dir)
		must(t, err)
		must(t, errors.Join(b.Write(changes), b.Close()))
	}
	path := filepath.Join(dir, "000001.vlog")
	data, err := os.ReadFile(path)
	must(t, err)
	data[logHeader+5] = 0x7f
	must(t, errors.Join(os.WriteFile(path, data, 0o600), os.Truncate(filepath.Join(dir, "DISCARD"), 5)))
	b, err := OpenBadger(dir)
	must(t, err)
	if err := b.Read([]byte(key), func([]byte) error { return nil }); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
	must(t, errors.Join(b.Clear(), b.Write(map[string][]byte{"new": {1}})))
	if left := contents(t, b.Scan); len(left) != 1 {
		t.Errorf("%d entries are left", len(left))
	}
	must(t, b.Close())
}
