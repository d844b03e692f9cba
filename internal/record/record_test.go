package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	firstOffset = 1000
	firstTime   = 1741600805000
)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"xerial": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func compress(t testing.TB, codec string, body []byte) ([]byte, int16) {
	t.Helper()
	if codec == "none" {
		return body, 0
	}
	if codec == "xerial" {
		framed := append(slices.Clone(xerialMagic), 0, 0, 0, 1, 0, 0, 0, 1)
		for chunk := range slices.Chunk(body, 100) {
			block, _ := compress(t, "snappy", chunk)
			framed = append(be.AppendUint32(framed, uint32(len(block))), block...)
		}
		return framed, codecSnappy
	}
	compressor, err := kgo.DefaultCompressor(codecs[codec])
	if err != nil {
		t.Fatal(err)
	}
	packed, kind := compressor.Compress(new(bytes.Buffer), body)
	return packed, int16(kind)
}

// theirBatch writes a batch with franz-go alone.
func theirBatch(t testing.TB, codec string, attributes int16, records []kmsg.Record) Batch {
	t.Helper()
	var body []byte
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		body = r.AppendTo(body)
	}
	packed, kind := compress(t, codec, body)
	batch := kmsg.RecordBatch{
		FirstOffset: firstOffset, Magic: 2, Attributes: attributes | kind, LastOffsetDelta: records[len(records)-1].OffsetDelta,
		FirstTimestamp: firstTime, MaxTimestamp: firstTime + 999, ProducerID: 7, NumRecords: int32(len(records)), Records: packed,
	}
	return mend(batch.AppendTo(nil))
}

func mend(b []byte) Batch {
	be.PutUint32(b[atLength:], uint32(len(b)-atLength-4))
	be.PutUint32(b[atCRC:], crc32.Checksum(b[atAttributes:], castagnoli))
	return b
}

func theirRecords(t testing.TB, b Batch) []*kgo.Record {
	p, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &kmsg.FetchResponseTopicPartition{RecordBatches: b}, kgo.DefaultDecompressor(), nil)
	if p.Err != nil {
		t.Fatal(p.Err)
	}
	return p.Records
}

func unpackAll(b Batch, into *List) error {
	return (&Slice{Batches: []Batch{b}, From: math.MinInt64, To: math.MaxInt64}).Unpack(into)
}

func randomBytes(r *rand.Rand) []byte {
	if r.IntN(4) == 0 {
		return nil
	}
	return []byte(strings.Repeat("ab", []int{0, 1, 32, 200}[r.IntN(4)]))
}

func randomRecords(r *rand.Rand) []kmsg.Record {
	records := make([]kmsg.Record, 1+r.IntN(80))
	for i := range records {
		records[i] = kmsg.Record{OffsetDelta: int32(2 * i), TimestampDelta64: r.Int64N(2000) - 1000, Key: randomBytes(r), Value: randomBytes(r)}
		for h := range r.IntN(3) {
			records[i].Headers = append(records[i].Headers, kmsg.Header{Key: fmt.Sprint("h", h), Value: randomBytes(r)})
		}
	}
	return records
}

func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func TestReadsWhatFranzGoWrites(t *testing.T) {
	for codec := range codecs {
		for seed := range uint64(10) {
			records := randomRecords(rand.New(rand.NewPCG(seed, 0)))
			batch := theirBatch(t, codec, int16(seed%2*appendTime), records)
			list := List{Data: []byte("earlier")}
			if err := unpackAll(batch, &list); err != nil || list.Len() != len(records) {
				t.Fatalf("%s, seed %d: got %d records, %v; want %d", codec, seed, list.Len(), err, len(records))
			}
			for i, want := range theirRecords(t, batch) {
				got := list.Records[i]
				ok := got.Offset == want.Offset && got.Timestamp == want.Timestamp.UnixMilli() &&
					same(list.Bytes(got.Key), records[i].Key) && same(list.Bytes(got.Value), records[i].Value)
				for _, h := range records[i].Headers {
					ok = ok && same(Header(list.Bytes(got.Headers), h.Key), h.Value)
				}
				if !ok {
					t.Fatalf("%s, seed %d: record %d is %+v, want %+v", codec, seed, i, got, want)
				}
			}
		}
	}
}

func TestFranzGoReadsWhatWeWrite(t *testing.T) {
	var b Builder
	used := map[uint8]bool{}
	for seed := range uint64(100) {
		records := randomRecords(rand.New(rand.NewPCG(seed, 0)))
		if seed == 0 {
			records = []kmsg.Record{{}} // too small to compress
		}
		b.Reset()
		for i, r := range records {
			var headers []byte
			if i%2 == 1 {
				headers = AppendHeaders(nil, nil, []byte("5"), nil)
			}
			b.Add(firstTime+r.TimestampDelta64, r.Key, r.Value, headers)
		}
		got := theirRecords(t, b.Seal([]byte("old"), Writer{ID: 7, Epoch: 3, Transactional: true}, 0))
		if len(got) != len(records) {
			t.Fatalf("seed %d: got %d records, want %d", seed, len(got), len(records))
		}
		for i, want := range records {
			r := got[i]
			used[r.Attrs.CompressionType()] = true
			if r.Offset != int64(i) || r.Timestamp.UnixMilli() != firstTime+want.TimestampDelta64 || !same(r.Key, want.Key) || !same(r.Value, want.Value) ||
				len(r.Headers) != i%2 || r.ProducerID != 7 || r.ProducerEpoch != 3 || !r.Attrs.IsTransactional() {
				t.Fatalf("seed %d: record %d is %+v, want %+v", seed, i, r, want)
			}
		}
	}
	if !used[codecNone] || !used[codecSnappy] {
		t.Errorf("only the codecs %v were used", used)
	}
}

// A producer that stamps one record in nanoseconds must not make its whole batch unreadable.
func TestHugeTimestampDelta(t *testing.T) {
	var list List
	const delta = firstTime * 1e6
	err := unpackAll(theirBatch(t, "none", 0, []kmsg.Record{{}, {OffsetDelta: 1, TimestampDelta64: delta}}), &list)
	if err != nil || list.Records[1].Timestamp != firstTime+delta {
		t.Errorf("got %+v, %v", list.Records, err)
	}
}

func TestSliceKeepsItsOffsets(t *testing.T) {
	batch := theirBatch(t, "none", 0, []kmsg.Record{{}, {OffsetDelta: 2}, {OffsetDelta: 4}})
	var list List
	err := (&Slice{Batches: []Batch{batch}, From: firstOffset + 1, To: firstOffset + 4}).Unpack(&list)
	if err != nil || list.Len() != 1 || list.Records[0].Offset != firstOffset+2 || batch.Next() != firstOffset+5 {
		t.Errorf("got %+v, %v, and next offset %d", list.Records, err, batch.Next())
	}
}

func TestCutBatch(t *testing.T) {
	batch := theirBatch(t, "none", 0, []kmsg.Record{{Value: []byte("v")}})
	for n := range len(batch) {
		got, rest, err := CutBatch(slices.Concat(batch, batch[:n]))
		if partial, _, again := CutBatch(rest); !bytes.Equal(got, batch) || partial != nil || errors.Join(err, again) != nil {
			t.Fatalf("with %d bytes after it: got %x then %x, %v, %v", n, got, partial, err, again)
		}
	}
	batch[atMagic] = 1
	if _, _, err := CutBatch(batch); !errors.Is(err, ErrDamaged) {
		t.Errorf("an old format: got %v", err)
	}
}

func TestDamageIsRefused(t *testing.T) {
	sound := theirBatch(t, "none", 0, []kmsg.Record{{Value: []byte("value")}})
	withBody := func(codec byte, body []byte) Batch {
		b := slices.Concat(sound[:headerSize], body)
		b[atAttributes+1] = codec
		return mend(b)
	}
	flipped := slices.Clone(sound)
	flipped[len(flipped)-2]++
	for name, b := range map[string]Batch{
		"checksum":      flipped,
		"cut short":     withBody(codecNone, sound[headerSize:len(sound)-1]),
		"unknown codec": withBody(7, sound[headerSize:]),
		"snappy bomb":   withBody(codecSnappy, binary.AppendUvarint(nil, MaxUnpackedBytes+1)),
		"huge value":    withBody(codecNone, append(binary.AppendVarint([]byte{2 * 15, 0, 0, 0, 1}, math.MaxInt64), 0)),
	} {
		if err := unpackAll(b, new(List)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestMarkers(t *testing.T) {
	for kind, want := range []bool{true, false} {
		b := theirBatch(t, "none", control|transactional, []kmsg.Record{{Key: []byte{0, 0, 0, byte(kind)}}})
		if b.Aborts() != want || !b.Control() || !b.Transactional() || b.ProducerID() != 7 {
			t.Errorf("marker of type %d: Aborts is %t", kind, b.Aborts())
		}
	}
}

func TestForwardedHeaders(t *testing.T) {
	foreign := appendBytes(appendBytes([]byte{2}, []byte("trace")), []byte("abc"))
	first := AppendHeaders(nil, foreign, []byte("1"), []byte("9"))
	var b Builder
	b.Add(0, nil, nil, first)
	b.Add(0, nil, nil, AppendHeaders(nil, first, []byte("2"), nil))
	records := theirRecords(t, b.Seal(nil, Writer{}, 0))
	const want = "[{trace abc} {weir.time 1} {weir.watermark 9}] [{trace abc} {weir.time 2}]"
	if got := fmt.Sprintf("%s %s", records[0].Headers, records[1].Headers); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestListKeepsNullApartFromEmpty(t *testing.T) {
	var list, copied List
	list.Add(1, 0, []byte("k"), []byte("v"), nil)
	list.Add(2, 0, []byte{}, nil, nil)
	_, tail := list.Cut(1)
	if err := tail.Unpack(&copied); err != nil || copied.Len() != 1 || copied.Bytes(copied.Records[0].Key) == nil || copied.Bytes(copied.Records[0].Value) != nil {
		t.Errorf("got %+v, %v", copied, err)
	}
}

func TestPartitionMatchesFranzGo(t *testing.T) {
	theirs := kgo.StickyKeyPartitioner(nil).ForTopic("t")
	r := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		key, n := make([]byte, r.IntN(20)), 1+r.IntN(1000)
		for i := range key {
			key[i] = byte(r.Uint32())
		}
		if got, want := Partition(key, n), theirs.Partition(&kgo.Record{Key: key}, n); got != want {
			t.Fatalf("key %x of %d: got %d, want %d", key, n, got, want)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	for codec := range codecs {
		f.Add([]byte(theirBatch(f, codec, 0, []kmsg.Record{{Key: []byte("k")}, {OffsetDelta: 1, Value: []byte("v"), Headers: []kmsg.Header{{Key: "h"}}}})))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < headerSize {
			return
		}
		var list List
		batch, _, err := CutBatch(mend(slices.Clone(data)))
		if err == nil {
			err = unpackAll(batch, &list)
		}
		if err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatalf("got %v, want ErrDamaged", err)
		}
		for _, r := range list.Records {
			if int(r.Headers.End) > len(list.Data) || r.Key.End > r.Headers.Start || r.Value.End > r.Headers.Start {
				t.Fatalf("record %+v lies outside its %d bytes", r, len(list.Data))
			}
			if got := Header(AppendHeaders(nil, list.Bytes(r.Headers), []byte("5"), nil), TimeHeader); string(got) != "5" {
				t.Fatalf("after headers %x, the time is %q", list.Bytes(r.Headers), got)
			}
		}
	})
}

func BenchmarkUnpack(b *testing.B) {
	records := make([]kmsg.Record, 1000)
	for i := range records {
		records[i] = kmsg.Record{OffsetDelta: int32(i), Value: fmt.Appendf(nil, `{"word":"w%d","num":%d,"ts":%d}`, i*7919%1000, i*31, firstTime+i)}
	}
	for _, codec := range []string{"none", "snappy"} {
		batch := theirBatch(b, codec, 0, records)
		var list List
		run := func(name string, unpack func() int) {
			b.Run(codec+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if n := unpack(); n != len(records) {
						b.Fatalf("got %d records", n)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/record")
			})
		}
		run("weir", func() int {
			if list.Reset(); unpackAll(batch, &list) != nil {
				return 0
			}
			return list.Len()
		})
		run("franz-go", func() int { return len(theirRecords(b, batch)) })
	}
}
