package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

// checkTables verifies the tables that Badger is about to open. Badger reads them on goroutines of
// its own, where the panic that a damaged one causes would end the process at every start.
func checkTables(options badger.Options) error {
	dir, err := os.Open(options.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	if !tryLock(dir) {
		return nil // its files may be changing, and Badger will say that it is in use
	}
	file, err := os.Open(filepath.Join(options.Dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	// A table that the manifest does not list was cut short by a kill, and Badger removes it.
	manifest, _, err := badger.ReplayManifestFile(file, options.ExternalMagicVersion, options)
	if err != nil {
		return err
	}
	for id := range manifest.Tables {
		data, err := os.ReadFile(table.NewFilename(id, options.Dir))
		if err != nil {
			return err
		}
		t, err := table.OpenInMemoryTable(data, id, &table.Options{})
		if err == nil {
			err = t.VerifyChecksum()
		}
		if err != nil {
			return fmt.Errorf("%w: table %d: %w", ErrDamaged, id, err)
		}
	}
	return nil
}
