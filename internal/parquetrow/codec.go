package parquetrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errPageSize = errors.New("it does not unpack to the size in its header")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxPageBytes))
})

func checkCodec(codec format.CompressionCodec) error {
	if codec == format.LZO || codec < format.Uncompressed || codec > format.Lz4Raw {
		return fmt.Errorf("is compressed with %v, which weir cannot read; write it with snappy, zstd, gzip, lz4 or brotli", codec)
	}
	return nil
}

// decompress never makes more than size bytes.
func decompress(codec format.CompressionCodec, packed []byte, size int) (page []byte, err error) {
	if codec == format.Uncompressed || len(packed) == 0 && size == 0 {
		return packed, nil
	}
	page = make([]byte, size)
	switch codec {
	case format.Snappy:
		if n, err := snappy.DecodedLen(packed); err != nil || n != size {
			return nil, errPageSize
		}
		page, err = snappy.Decode(page, packed)
	case format.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			page, err = decoder.DecodeAll(packed, page[:0])
		}
	case format.Gzip:
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(packed)); err == nil {
			err = readExactly(r, page)
		}
	case format.Brotli:
		err = readExactly(brotli.NewReader(bytes.NewReader(packed)), page)
	default:
		if codec == format.Lz4Raw || !unframeLZ4(packed, page) { // writers differ on whether the older LZ4 has frames
			var n int
			if n, err = lz4.UncompressBlock(packed, page); err == nil {
				page = page[:n]
			}
		}
	}
	if err == nil && len(page) != size {
		err = errPageSize
	}
	return page, err
}

// readExactly reads on to the end, where a checksum may be.
func readExactly(r io.Reader, page []byte) error {
	if _, err := io.ReadFull(r, page); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); err == nil {
		return errPageSize
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// unframeLZ4 reads Hadoop's frames: the size of a part of the page, and then blocks that each start with their own.
func unframeLZ4(packed, page []byte) bool {
	for owed := 0; len(packed) >= 4; {
		size := int(binary.BigEndian.Uint32(packed))
		if packed = packed[4:]; owed == 0 {
			owed = size
			continue
		}
		if size < 0 || size > len(packed) {
			return false
		}
		n, err := lz4.UncompressBlock(packed[:size], page)
		if err != nil || n > owed {
			return false
		}
		packed, page, owed = packed[size:], page[n:], owed-n
	}
	return len(packed) == 0 && len(page) == 0
}
