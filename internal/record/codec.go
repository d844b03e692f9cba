package record

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// MaxUnpackedBytes limits the size of one batch after decompression.
const MaxUnpackedBytes = 256 << 20

const (
	codecNone = iota
	codecGzip
	codecSnappy
	codecLZ4
	codecZstd
)

var errTooLarge = fmt.Errorf("it holds more than the limit of %d MB", MaxUnpackedBytes>>20)

// xerialMagic starts the framed snappy that Java clients write.
var xerialMagic = []byte("\x82SNAPPY\x00")

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(MaxUnpackedBytes))
	})
)

func decompress(dst, src []byte, codec byte) ([]byte, error) {
	switch codec {
	case codecNone:
		return append(dst, src...), nil
	case codecSnappy:
		return appendSnappy(dst, src)
	case codecGzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return nil, err
		}
		return appendAll(dst, r)
	case codecLZ4:
		r := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(r)
		r.Reset(bytes.NewReader(src))
		return appendAll(dst, r)
	case codecZstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		return decoder.DecodeAll(src, dst)
	}
	return nil, fmt.Errorf("unknown compression %d", codec)
}

func appendAll(dst []byte, r io.Reader) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	n, err := buffer.ReadFrom(io.LimitReader(r, MaxUnpackedBytes+1))
	if n > MaxUnpackedBytes {
		return nil, errTooLarge
	}
	return buffer.Bytes(), err
}

func appendSnappy(dst, src []byte) ([]byte, error) {
	const xerialHeader = 16
	limit := len(dst) + MaxUnpackedBytes
	if len(src) < xerialHeader || !bytes.HasPrefix(src, xerialMagic) {
		return appendSnappyBlock(dst, src, limit)
	}
	for src = src[xerialHeader:]; len(src) > 0; {
		if len(src) < 4 || int64(be.Uint32(src)) > int64(len(src)-4) {
			return nil, io.ErrUnexpectedEOF
		}
		end := 4 + int(be.Uint32(src))
		var err error
		if dst, err = appendSnappyBlock(dst, src[4:end], limit); err != nil {
			return nil, err
		}
		src = src[end:]
	}
	return dst, nil
}

func appendSnappyBlock(dst, block []byte, limit int) ([]byte, error) {
	n, err := s2.DecodedLen(block)
	if err != nil {
		return nil, err
	}
	if len(dst)+n > limit {
		return nil, errTooLarge
	}
	dst = slices.Grow(dst, n)
	_, err = s2.Decode(dst[len(dst):len(dst)+n], block)
	return dst[:len(dst)+n], err
}
