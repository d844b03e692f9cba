package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

// kfake's files, apart from those of partitions.
const (
	partitionsDir = "partitions"
	producersLog  = "pids.log"
	groupsLog     = "groups.log"
	sessionFile   = "session_state.json"
	sequencesFile = "seq_windows.json"

	formatVersion   = 1
	entryHeaderSize = 8 // of a log's entry: the length and checksum of the rest
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// repair leaves a directory with no torn write and no open transaction: the one that was being
// committed is committed everywhere, and the others are aborted. It may itself be killed at any point.
func repair(dir string, committing producer) error {
	// The session would bring back transactions that are ended here.
	if err := errors.Join(remove(dir, sessionFile), trimLog(dir, producersLog), trimLog(dir, groupsLog)); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(dir, partitionsDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		p, err := mendPartition(filepath.Join(dir, partitionsDir, entry.Name()))
		if err != nil {
			return err
		}
		for id, epoch := range p.open {
			writer := producer{id, epoch}
			if err := fence(dir, writer, writer == committing); err != nil {
				return err
			}
			if err := p.endTransaction(writer, writer == committing); err != nil {
				return err
			}
		}
	}
	return nil
}

// fence records how a transaction ended, and moves to the next epoch. A producer that outlived the
// broker is then refused, where it would have been told that its aborted records are committed.
func fence(dir string, writer producer, committed bool) error {
	body := binary.LittleEndian.AppendUint16(nil, formatVersion)
	body = fmt.Appendf(body, `{"type":"endtx","pid":%d,"epoch":%d,"commit":%t}`, writer.id, writer.epoch+1, committed)
	entry := binary.LittleEndian.AppendUint32(nil, uint32(len(body)))
	entry = binary.LittleEndian.AppendUint32(entry, crc32.Checksum(body, castagnoli))
	return appendTo(filepath.Join(dir, producersLog), append(entry, body...))
}

// trimLog cuts off a torn entry. kfake would append after it, and never read past it.
func trimLog(dir, name string) error {
	path := filepath.Join(dir, name)
	log, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	rest := log
	for len(rest) >= entryHeaderSize {
		length, body := uint64(binary.LittleEndian.Uint32(rest)), rest[entryHeaderSize:]
		if length == 0 || length > uint64(len(body)) || crc32.Checksum(body[:length], castagnoli) != binary.LittleEndian.Uint32(rest[4:]) {
			break
		}
		rest = body[length:]
	}
	if len(rest) == 0 {
		return nil
	}
	return os.Truncate(path, int64(len(log)-len(rest)))
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func remove(dir, name string) error {
	if err := os.Remove(filepath.Join(dir, name)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
