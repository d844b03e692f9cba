package record

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Overhead is the most that a batch of one record adds to its key, value and headers.
const Overhead = headerSize + 32

// Builder collects the records of one batch.
type Builder struct {
	body        []byte
	count       int
	first, last int64
}

// Count is the number of records added.
func (b *Builder) Count() int { return b.count }

// Size is the batch's size before compression.
func (b *Builder) Size() int { return len(b.body) }

// Reset empties the builder and keeps its storage.
func (b *Builder) Reset() { b.body, b.count = b.body[:0], 0 }

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

// Add appends a record. A nil key or value is null, and headers are already encoded.
func (b *Builder) Add(timestamp int64, key, val, headers []byte) {
	if b.count == 0 {
		b.first, b.last = timestamp, timestamp
	}
	b.last = max(b.last, timestamp)
	if len(headers) == 0 {
		headers = []byte{0}
	}
	delta := timestamp - b.first
	length := 1 + varintSize(delta) + varintSize(int64(b.count)) +
		varintSize(int64(len(key))) + len(key) + varintSize(int64(len(val))) + len(val) + len(headers)
	body := append(binary.AppendVarint(b.body, int64(length)), 0)
	body = binary.AppendVarint(binary.AppendVarint(body, delta), int64(b.count))
	b.body = append(appendBytes(appendBytes(body, key), val), headers...)
	b.count++
}

// Writer identifies who produces a batch, so that the broker can drop a repeat and fence a zombie.
type Writer struct {
	ID            int64
	Epoch         int16
	Transactional bool
}

// Seal builds the batch in dst's storage, compressed with snappy if that makes it smaller.
func (b *Builder) Seal(dst []byte, w Writer, sequence int32) Batch {
	dst = slices.Grow(dst[:0], headerSize+s2.MaxEncodedLen(len(b.body)))[:headerSize]
	clear(dst)
	var attributes uint16
	if packed := s2.EncodeSnappy(dst[headerSize:cap(dst)], b.body); len(packed) < len(b.body) {
		dst, attributes = dst[:headerSize+len(packed)], codecSnappy
	} else {
		dst = append(dst, b.body...)
	}
	if w.Transactional {
		attributes |= transactional
	}
	be.PutUint32(dst[atLength:], uint32(len(dst)-atLength-4))
	be.PutUint32(dst[atLength+4:], 0xffffffff) // the leader's epoch, which the broker fills in
	dst[atMagic] = 2
	be.PutUint16(dst[atAttributes:], attributes)
	be.PutUint32(dst[atLastDelta:], uint32(b.count-1))
	be.PutUint64(dst[atFirstTimestamp:], uint64(b.first))
	be.PutUint64(dst[atMaxTimestamp:], uint64(b.last))
	be.PutUint64(dst[atProducerID:], uint64(w.ID))
	be.PutUint16(dst[atProducerEpoch:], uint16(w.Epoch))
	be.PutUint32(dst[atSequence:], uint32(sequence))
	be.PutUint32(dst[atCount:], uint32(b.count))
	be.PutUint32(dst[atCRC:], crc32.Checksum(dst[atAttributes:], castagnoli))
	return dst
}
