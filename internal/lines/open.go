// Package lines reads text files as people save them, in blocks of whole lines.
package lines

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// Text unwraps gzip or zstd, drops a byte-order mark, and turns UTF-16 and UTF-32 into UTF-8.
// It waits for the input's first bytes.
func Text(raw io.Reader) (io.Reader, error) {
	r := bufio.NewReader(raw)
	switch head := peek(r); {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("reading it as gzip: %w", err)
		}
		r = bufio.NewReader(unpacked)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		unpacked, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, fmt.Errorf("reading it as zstd: %w", err)
		}
		r = bufio.NewReader(unpacked)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PAR1")), bytes.HasPrefix(head, []byte("Obj\x01")):
		return nil, errors.New("it is a zip, spreadsheet, Parquet or Avro file, where text was expected")
	}
	switch head := peek(r); {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, err := r.Discard(3)
		return r, err
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return transform.NewReader(r, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder()), nil
	case len(head) < 2:
	case string(head[:2]) == "\xff\xfe", string(head[:2]) == "\xfe\xff", head[0] != 0 && head[1] == 0:
		return transform.NewReader(r, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()), nil
	case head[0] == 0 && head[1] != 0:
		return transform.NewReader(r, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()), nil
	}
	return r, nil
}

// peek returns the first few bytes. An error is left for the next read to meet again.
func peek(r *bufio.Reader) []byte {
	if _, err := r.Peek(2); err != nil {
		return nil
	}
	head, _ := r.Peek(min(r.Buffered(), 4))
	if len(head) < 4 && !bytes.Contains(head, []byte("\n")) { // a short first line must not wait for a second
		head, _ = r.Peek(4)
	}
	return head
}
