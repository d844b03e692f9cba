package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
)

// Badger's write-ahead logs (.mem) and value logs (.vlog) have one layout, which it does not export.
// TestReaderAgreesWithBadger notices if that changes.
const (
	// logHeader is the number of an encryption key, which is 0, and 12 random bytes.
	logHeader = 20

	deletedBit = 1 << 0
	pointerBit = 1 << 1
	// A transaction's records count only once the record that ends it follows.
	withinBit = 1 << 6
	endingBit = 1 << 7
)

// logRecord is stored as its flags, a zero, the lengths of key and value, another zero, both, and a checksum.
type logRecord struct {
	meta       byte
	key, value []byte
	size       int
}

func parseLogged(data []byte) (r logRecord, sound bool) {
	if len(data) < 2 || data[1] != 0 {
		return r, false
	}
	at, lengths := 2, [3]int{}
	for i := range lengths {
		length, n := binary.Uvarint(data[at:])
		if n <= 0 || length > uint64(len(data)) {
			return r, false
		}
		at, lengths[i] = at+n, int(length)
	}
	mid, end := at+lengths[0], at+lengths[0]+lengths[1]
	if lengths[0] <= 8 || lengths[2] != 0 || end+4 > len(data) || crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]) {
		return r, false
	}
	return logRecord{data[0], data[at:mid], data[mid:end], end + 4}, true
}

func readPointer(pointer []byte) (file string, at, size int) {
	var fields [12]byte
	copy(fields[:], pointer)
	field := func(i int) int { return int(binary.NativeEndian.Uint32(fields[4*i:])) }
	return fmt.Sprintf("%06d.vlog", field(0)), field(2), field(1)
}

func badRecord(at int) string {
	return fmt.Sprintf("has a record at byte %d that fails its checksum", at)
}

// walkLog visits a log's records up to the first that is not sound, as Badger does. A log that was
// being written ends in zeros, and only such a one can have half a record because of a kill.
func (r *Reader) walkLog(file string, visit func(data []byte, record logRecord)) (unclosed bool) {
	data, err := os.ReadFile(r.path(file))
	if err != nil {
		r.flaw(file, false, "%s", unreadable(err))
		return false
	} else if len(data) < logHeader {
		r.flaw(file, r.killed && len(data) == 0, "is cut short")
		return false
	} else if binary.BigEndian.Uint64(data) != 0 {
		r.flaw(file, false, "has a wrong header")
	}
	written := len(bytes.TrimRight(data, "\x00"))
	for at := logHeader; at < written; {
		record, sound := parseLogged(data[at:])
		if !sound {
			torn := r.killed && len(data)-written > partSize && written-at <= 2*partSize
			for next := at + 1; torn && next < written; next++ {
				_, followed := parseLogged(data[next:])
				torn = !followed
			}
			r.flaw(file, torn, "%s", badRecord(at))
			break
		}
		visit(data, record)
		at += record.size
	}
	return len(data)-written > partSize
}

func (r *Reader) readMemtable(file string) {
	var waiting []logRecord
	unclosed := r.walkLog(file, func(data []byte, record logRecord) {
		if waiting = append(waiting, record); record.meta&withinBit != 0 && record.meta&endingBit == 0 {
			return
		}
		for _, w := range waiting {
			r.note(file, data, w.key, w.meta, w.value)
		}
		waiting = waiting[:0]
	})
	// Badger shortens it only while it starts.
	if !unclosed && !slices.ContainsFunc(r.flaws, func(f Flaw) bool { return f.File == file }) {
		r.flaw(file, true, "is shorter than when it was written")
	}
}

// checkValueLog also reads the records that are dead, since Badger drops the live ones after a bad one when it collects a file.
func (r *Reader) checkValueLog() {
	for _, file := range r.named("*.vlog") {
		if unclosed := r.walkLog(file, func([]byte, logRecord) {}); unclosed && !r.killed {
			r.flaw(file, true, "was not closed, but there is no .mem file, which has the latest changes")
		}
	}
}
