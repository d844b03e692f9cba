// Package lines reads text files as people save them, in blocks of whole lines.
package lines

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// PipeBytes is what a pipe holds, so that the first read shows all that it has.
const PipeBytes = 64 << 10

// Text unwraps gzip or zstd, drops a byte-order mark, and turns UTF-16 and UTF-32 into UTF-8.
// It waits for the input's first bytes.
func Text(raw io.Reader) (io.Reader, error) { return TextIn(raw, "") }

// TextIn is Text for a named encoding. A byte-order mark counts for more than the name.
func TextIn(raw io.Reader, encoding string) (io.Reader, error) {
	r := bufio.NewReaderSize(raw, PipeBytes)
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
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("Obj\x01")):
		return nil, errors.New("it is a zip, spreadsheet or Avro file, where text or Parquet was expected")
	}
	switch head := peek(r); {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, err := r.Discard(3)
		return r, err
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return transform.NewReader(r, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder()), nil
	case encoding != "" && encoding != "utf-8" && !marked16(head):
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, err
		}
		return transform.NewReader(r, named.NewDecoder()), nil
	case len(head) < 2:
	case marked16(head), head[0] != 0 && head[1] == 0:
		return transform.NewReader(r, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()), nil
	case head[0] == 0 && head[1] != 0:
		return transform.NewReader(r, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()), nil
	}
	return r, nil
}

func marked16(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// LooksWestern reports whether text that is not UTF-8 could be Windows-1252: it has no UTF-8, and
// its other bytes come in the short runs of accents and punctuation, not in those of another script.
func LooksWestern(text []byte) bool {
	letter := func(at int) bool { return uint(at) < uint(len(text)) && text[at]|0x20-'a' < 26 }
	for at := 0; at < len(text); at++ {
		start := at
		for ; at < len(text) && text[at] >= utf8.RuneSelf; at++ {
			if _, size := utf8.DecodeRune(text[at:]); size > 1 || strings.IndexByte("\x81\x8d\x8f\x90\x9d\xff", text[at]) >= 0 {
				return false
			}
		}
		if run := at - start; run > 3 || run > 1 && !letter(start-1) && !letter(at) && bytes.IndexByte(text[start:at], 0xa0) < 0 {
			return false
		}
	}
	return true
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
