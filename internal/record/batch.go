package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/weir/weir/internal/value"
)

// Positions in the header of a version 2 record batch.
const (
	atLength         = 8
	atMagic          = 16
	atCRC            = 17
	atAttributes     = 21
	atLastDelta      = 23
	atFirstTimestamp = 27
	atMaxTimestamp   = 35
	atProducerID     = 43
	atProducerEpoch  = 51
	atSequence       = 53
	atCount          = 57
	headerSize       = 61
)

// Attribute bits.
const (
	codecMask     = 0x07
	appendTime    = 0x08
	transactional = 0x10
	control       = 0x20
)

// ErrDamaged means that a batch fails its checksum or cannot be parsed.
var ErrDamaged = errors.New("damaged record batch")

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	be         = binary.BigEndian
)

// Batch is one Kafka record batch, as it travels.
type Batch []byte

// CutBatch takes the first batch from fetched bytes. It is nil if only part of one is left,
// which is how a broker ends a full response.
func CutBatch(data []byte) (batch Batch, rest []byte, err error) {
	if len(data) <= atMagic {
		return nil, nil, nil
	}
	if data[atMagic] != 2 {
		return nil, nil, fmt.Errorf("%w: message format %d, where weir reads format 2 (Kafka 0.11 and later)", ErrDamaged, data[atMagic])
	}
	size := atLength + 4 + int(int32(be.Uint32(data[atLength:])))
	if size < headerSize {
		return nil, nil, ErrDamaged
	}
	if size > len(data) {
		return nil, nil, nil
	}
	return data[:size:size], data[size:], nil
}

// First is the offset at which the batch starts.
func (b Batch) First() int64 { return int64(be.Uint64(b)) }

// Next is the offset after the batch, which compaction does not change.
func (b Batch) Next() int64 { return b.First() + int64(int32(be.Uint32(b[atLastDelta:]))) + 1 }

// Count is the number of records that the batch holds.
func (b Batch) Count() int { return int(int32(be.Uint32(b[atCount:]))) }

// ProducerID identifies the batch's writer.
func (b Batch) ProducerID() int64 { return int64(be.Uint64(b[atProducerID:])) }

// Transactional reports whether the batch was written in a transaction.
func (b Batch) Transactional() bool { return b[atAttributes+1]&transactional != 0 }

// Control reports whether the batch is a marker, which ends its producer's transaction.
func (b Batch) Control() bool { return b[atAttributes+1]&control != 0 }

// Slice is the records of some batches with offsets from From up to To.
type Slice struct {
	Batches  []Batch
	From, To int64
}

// Unpack checks and decompresses the batches, and appends the records.
func (s *Slice) Unpack(into *List) error {
	for _, b := range s.Batches {
		if err := b.unpack(into, s.From, s.To); err != nil {
			return fmt.Errorf("offset %d: %w", b.First(), err)
		}
	}
	return nil
}

func (b Batch) unpack(into *List, from, to int64) error {
	if crc32.Checksum(b[atAttributes:], castagnoli) != be.Uint32(b[atCRC:]) {
		return fmt.Errorf("%w: wrong checksum", ErrDamaged)
	}
	at := len(into.Data)
	data, err := decompress(into.Data, b[headerSize:], b[atAttributes+1]&codecMask)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	into.Data = data
	first := b.First()
	timestamp, deltaMask := int64(be.Uint64(b[atFirstTimestamp:])), int64(-1)
	if b[atAttributes+1]&appendTime != 0 {
		timestamp, deltaMask = int64(be.Uint64(b[atMaxTimestamp:])), 0
	}
	records := into.Records
	for range b.Count() {
		var length, timeDelta, offsetDelta, size int64
		length, at = varint(data, at)
		if length <= 0 || length > int64(len(data)-at) {
			return ErrDamaged
		}
		end := at + int(length)
		timeDelta, at = varint(data, at+1)
		offsetDelta, at = varint(data, at)
		key, val := Null, Null
		if size, at = varint(data, at); size >= 0 {
			key = value.Span{Start: uint32(at), End: uint32(at + int(size))}
			at += int(size)
		}
		if size, at = varint(data, at); size >= 0 {
			val = value.Span{Start: uint32(at), End: uint32(at + int(size))}
			at += int(size)
		}
		if uint(at) >= uint(end) { // unsigned, since a huge size wraps
			return ErrDamaged
		}
		if offset := first + offsetDelta; offset >= from && offset < to {
			records = append(records, Record{offset, timestamp + timeDelta&deltaMask, key, val, value.Span{Start: uint32(at), End: uint32(end)}})
		}
		at = end
	}
	into.Records = records
	return nil
}

// varint reads a zigzag varint. On damage it returns a position past the data,
// so that one check after several reads is enough.
func varint(data []byte, at int) (int64, int) {
	var u uint64
	for shift := uint(0); uint(at) < uint(len(data)) && shift < 64; shift += 7 {
		c := data[at]
		at++
		u |= uint64(c&0x7f) << (shift & 63)
		if c < 0x80 {
			return int64(u>>1) ^ -int64(u&1), at
		}
	}
	return -1, len(data) + 1
}

// Aborts reports whether the batch is the marker of an aborted transaction.
func (b Batch) Aborts() bool {
	var marker List
	if !b.Control() || b.unpack(&marker, b.First(), b.Next()) != nil || len(marker.Records) == 0 {
		return false
	}
	key := marker.Bytes(marker.Records[0].Key) // a version, and a type that is 0 for abort
	return len(key) >= 4 && be.Uint16(key[2:]) == 0
}
