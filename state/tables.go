package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

// badgerFiles names Badger's own files, those with the newest entries first.
func badgerFiles(dir string) (names []string, err error) {
	files, err := os.ReadDir(dir)
	for _, pattern := range []string{"*.mem", "MANIFEST*", "*.sst", "*.vlog", "*KEYREGISTRY", "DISCARD"} {
		for _, f := range files {
			if ours, _ := filepath.Match(pattern, f.Name()); ours {
				names = append(names, f.Name())
			}
		}
	}
	return names, err
}

// readManifest also reports whether the file ends where a change does.
func readManifest(dir string) (manifest badger.Manifest, whole bool, err error) {
	file, err := os.Open(filepath.Join(dir, badger.ManifestFilename))
	if err != nil {
		return manifest, false, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return manifest, false, err
	}
	manifest, end, err := badger.ReplayManifestFile(file, 0, badger.DefaultOptions(dir).WithLogger(nil))
	return manifest, end == info.Size(), err
}

var errBadTable = errors.New("it fails its checksum")

func openTable(dir string, id uint64) (t *table.Table, err error) {
	data, err := os.ReadFile(table.NewFilename(id, dir))
	if err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil || err != nil {
			err = errBadTable
		}
	}()
	if t, err = table.OpenInMemoryTable(data, id, &table.Options{}); err == nil {
		err = t.VerifyChecksum()
	}
	return t, err
}

// checkTables verifies the tables that Badger is about to open. Badger reads them on goroutines of
// its own, where the panic that a damaged one causes would end the process at every start.
func checkTables(dir string) error {
	// So would a short file of statistics, which it can do without.
	const statisticsBytes = 1 << 20
	if info, err := os.Stat(filepath.Join(dir, "DISCARD")); err == nil && info.Size() < statisticsBytes {
		if err := os.Remove(filepath.Join(dir, "DISCARD")); err != nil {
			return err
		}
	}
	manifest, _, err := readManifest(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// A table that the manifest does not list was cut short by a kill, and Badger removes it.
	for id := range manifest.Tables {
		if _, err := openTable(dir, id); err != nil {
			return fmt.Errorf("%w: table %d: %w", ErrDamaged, id, err)
		}
	}
	return nil
}

func firstLine(cause any) string {
	line, _, _ := strings.Cut(strings.TrimSpace(fmt.Sprint(cause)), "\n")
	return line
}
