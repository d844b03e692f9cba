package embedded

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A segment is BASE.dat, which holds Kafka's record batches, and BASE.idx, which has an entry for each.
const (
	batchesSuffix = ".dat"
	indexSuffix   = ".idx"
	indexEntry    = 15

	lengthEnd    = 12 // a batch's length counts the bytes after this
	checksumFrom = 21

	transactional = 0x10
	control       = 0x20
)

// partition is what a partition's files say once they are whole.
type partition struct {
	segment     string // the last one's path, with no suffix
	end         int64
	leaderEpoch int32
	open        map[int64]int16 // the epoch of each producer that has records after its last marker
}

func mendPartition(dir string) (*partition, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var bases []int64
	for _, entry := range entries {
		name, found := strings.CutSuffix(entry.Name(), batchesSuffix)
		if base, err := strconv.ParseInt(name, 10, 64); found && err == nil {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	p := &partition{open: map[int64]int16{}}
	for _, base := range bases {
		p.segment = filepath.Join(dir, strconv.FormatInt(base, 10))
		var indexed int64
		if stored, err := os.Stat(p.segment + indexSuffix); err == nil {
			indexed = stored.Size()
		}
		index, err := p.readBatches(indexed)
		if err != nil {
			return nil, err
		}
		// kfake writes the entry after the batch, and takes a batch with none to be outside any transaction.
		if indexed != int64(len(index)) {
			if err := os.WriteFile(p.segment+indexSuffix, index, 0o600); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// readBatches follows the segment's transactions, cuts off a torn last batch, and returns the index it should have.
func (p *partition) readBatches(indexed int64) (index []byte, err error) {
	path := p.segment + batchesSuffix
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var raw bytes.Buffer
	for in, at := bufio.NewReaderSize(file, 64<<10), int64(0); ; at += int64(raw.Len()) {
		raw.Reset()
		if _, err = io.CopyN(&raw, in, lengthEnd); err == nil {
			_, err = io.CopyN(&raw, in, int64(binary.BigEndian.Uint32(raw.Bytes()[lengthEnd-4:])))
		}
		switch {
		case errors.Is(err, io.EOF) && raw.Len() == 0:
			return index, nil
		case errors.Is(err, io.EOF) && indexed <= int64(len(index)): // a batch that has an entry was once whole
			return index, os.Truncate(path, at)
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		}
		var batch kmsg.RecordBatch
		if err != nil || batch.ReadFrom(raw.Bytes()) != nil || uint32(batch.CRC) != crc32.Checksum(raw.Bytes()[checksumFrom:], castagnoli) {
			// No kill does this, and kfake would drop the rest of the file without a word.
			return nil, fmt.Errorf("%s is damaged at byte %d; cut it there to give up the records that follow, or remove the directory to start afresh", path, at)
		}
		index = append(index, p.follow(&batch)...)
	}
}

// follow takes in the partition's next batch and returns its index entry.
func (p *partition) follow(batch *kmsg.RecordBatch) []byte {
	p.end, p.leaderEpoch = batch.FirstOffset+int64(batch.LastOffsetDelta)+1, batch.PartitionLeaderEpoch
	// The entry is a version, a checksum, the leader's epoch, a time that kfake works out afresh, and a flag.
	entry := [indexEntry]byte{formatVersion}
	binary.LittleEndian.PutUint32(entry[2:], uint32(p.leaderEpoch))
	if batch.Attributes&control != 0 {
		delete(p.open, batch.ProducerID)
	} else if batch.Attributes&transactional != 0 {
		p.open[batch.ProducerID], entry[indexEntry-1] = batch.ProducerEpoch, 1
	}
	entry[1] = byte(crc32.Checksum(entry[2:], castagnoli))
	return entry[:]
}

// endTransaction appends a marker.
func (p *partition) endTransaction(writer producer, commit bool) error {
	key := kmsg.ControlRecordKey{Type: kmsg.ControlRecordKeyTypeAbort}
	if commit {
		key.Type = kmsg.ControlRecordKeyTypeCommit
	}
	marker, now := kmsg.Record{Key: key.AppendTo(nil), Value: new(kmsg.EndTxnMarker).AppendTo(nil)}, time.Now().UnixMilli()
	marker.Length = int32(len(marker.AppendTo(nil)) - 1) // less the one byte of the length itself
	batch := kmsg.RecordBatch{
		FirstOffset: p.end, PartitionLeaderEpoch: p.leaderEpoch, Magic: 2, Attributes: transactional | control,
		FirstTimestamp: now, MaxTimestamp: now, ProducerID: writer.id, ProducerEpoch: writer.epoch, FirstSequence: -1,
		NumRecords: 1, Records: marker.AppendTo(nil),
	}
	raw := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(raw)-lengthEnd), int32(crc32.Checksum(raw[checksumFrom:], castagnoli))
	if err := appendTo(p.segment+batchesSuffix, batch.AppendTo(nil)); err != nil {
		return err
	}
	return appendTo(p.segment+indexSuffix, p.follow(&batch))
}
