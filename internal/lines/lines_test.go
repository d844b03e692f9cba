package lines

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/weir/weir/internal/record"
)

// numbered reads to the end, and returns each line after its number.
func numbered(raw io.Reader) (all []string, err error) {
	text, err := Text(raw)
	if err != nil {
		return nil, err
	}
	for r := NewReader(text, 0); ; {
		block, err := r.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		var list record.List
		head, tail := block.Cut(block.Len() / 2)
		if err := errors.Join(head.Unpack(&list), tail.Unpack(&list)); err != nil {
			return all, err
		}
		for _, line := range list.Records {
			all = append(all, fmt.Sprintf("%d %s", line.Offset, list.Bytes(line.Value)))
		}
	}
}

const sample = "{\"a\":\"é\"}\n\n \t\n{\"a\":2}\n"

func packed(t *testing.T, open func(io.Writer) io.WriteCloser) string {
	var b bytes.Buffer
	w := open(&b)
	if _, err := io.WriteString(w, sample); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress the sample")
	}
	return b.String()
}

func gzipWriter(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }

func TestWaysOfSaving(t *testing.T) {
	encoded := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(sample)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := []string{`1 {"a":"é"}`, `4 {"a":2}`}
	for name, file := range map[string]string{
		"plain": sample, "no last line feed": strings.TrimSpace(sample), "Ctrl-Z": sample + "\x1a", "BOM": "\ufeff" + sample,
		"CRLF":     strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16LE": encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), "bare UTF-16LE": encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"UTF-16BE": encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)), "bare UTF-16BE": encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"UTF-32LE": encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)), "UTF-32BE": encoded(utf32.UTF32(utf32.BigEndian, utf32.UseBOM)),
		"gzip": packed(t, gzipWriter),
		"zstd": packed(t, func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z }),
	} {
		for how, raw := range map[string]io.Reader{"at once": strings.NewReader(file), "byte by byte": iotest.OneByteReader(strings.NewReader(file))} {
			if got, err := numbered(raw); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s, %s: got %q, %v", name, how, got, err)
			}
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	whole := packed(t, gzipWriter)
	for want, file := range map[string]string{"unexpected EOF": whole[:len(whole)-9], "gzip": "\x1f\x8bnonsense...", "Avro": "Obj\x01....", "zip": "PK\x03\x04"} {
		if _, err := numbered(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLongLineHarmsNoOther(t *testing.T) {
	got, err := numbered(strings.NewReader("a\n" + strings.Repeat("x", MaxBytes+MaxBytes/2) + "\nb\n"))
	if err != nil || len(got) != 3 || got[2] != "3 b" || len(got[1]) <= len("2 ")+MaxBytes {
		t.Errorf("got %d lines, %v", len(got), err)
	}
}

func TestSlowPipeIsNotKeptWaiting(t *testing.T) {
	text, err := Text(io.MultiReader(strings.NewReader("{}\n"), readerFunc(func() { t.Error("it read past a whole line") })))
	if err != nil {
		t.Fatal(err)
	}
	if block, err := NewReader(text, 0).Next(); err != nil || block.Len() != 1 {
		t.Errorf("got %v, %v", block, err)
	}
}

type readerFunc func()

func (f readerFunc) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}
