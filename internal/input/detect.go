package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/parquetrow"
	"github.com/weir/weir/internal/value"
)

// headBytes is how much of a regular file shows its form, unless its first rows are longer.
const headBytes = 256 << 10

type form uint8

const (
	jsonLines  form = iota
	jsonValues      // an array, or objects that are not one to a line
	delimited
)

// opened is a file whose form is known.
type opened struct {
	*file
	form  form
	table *csvrow.Table
	// text starts at the first record, on line.
	text io.Reader
	line int64
	// head is the start of the text.
	head []byte
}

// errMore means that the head does not yet show the form.
var errMore = csvrow.ErrNeedMore

// detect reads no more of a pipe than its first record needs.
func (in *Input) detect(f *file, raw io.Reader, declared []value.Field) (*opened, error) {
	text, err := lines.TextIn(raw, in.Options.Encoding)
	if err != nil {
		return nil, err
	}
	o := &opened{file: f, line: 1}
	var head []byte
	var ended error
	var returns bool
	for {
		if head, ended = readMore(text, head, f.info != nil); len(head) == 0 && ended != nil && !errors.Is(ended, io.EOF) {
			return nil, ended
		}
		final := ended != nil || len(head) > lines.MaxBytes
		if returns = returns || endsLinesWithReturns(head, final); returns {
			replaceReturns(head)
		}
		if err = in.recognise(o, head, final, declared); !errors.Is(err, errMore) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if ended != nil {
		text = failing{ended}
	} else if returns {
		text = returnsAsFeeds{text}
	}
	if o.head = head; o.form == delimited {
		o.head, o.line = head[o.table.Start:], 1+int64(bytes.Count(head[:o.table.Start], []byte("\n")))
	}
	o.text = io.MultiReader(bytes.NewReader(o.head), text)
	if in.Options.Encoding == "" && !validUTF8(head) && lines.LooksWestern(head) {
		in.notice("%s is not UTF-8, and is read as Windows-1252; if that is wrong, %s", f.name, csvrow.EncodingAdvice)
		if o.form != delimited { // a table's cells are converted one by one, wherever the first accent comes
			o.text = transform.NewReader(o.text, charmap.Windows1252.NewDecoder())
		}
	}
	return o, nil
}

// readMore fills the room from a regular file, but takes from a pipe only what it has.
func readMore(r io.Reader, buffer []byte, regular bool) ([]byte, error) {
	if len(buffer) == cap(buffer) {
		buffer = slices.Grow(buffer, max(len(buffer), headBytes))
	}
	for {
		n, err := r.Read(buffer[len(buffer):cap(buffer)])
		if buffer = buffer[:len(buffer)+n]; err != nil || len(buffer) == cap(buffer) || !regular && n > 0 {
			return buffer, err
		}
	}
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// validUTF8 forgives a character that the end of the head has cut.
func validUTF8(head []byte) bool {
	for cut := 1; cut < utf8.UTFMax && cut <= len(head); cut++ {
		if tail := head[len(head)-cut:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			return utf8.Valid(head[:len(head)-cut])
		}
	}
	return utf8.Valid(head)
}

// endsLinesWithReturns goes by the first line's end.
func endsLinesWithReturns(head []byte, final bool) bool {
	end := bytes.IndexAny(head, "\r\n")
	if end < 0 || head[end] == '\n' {
		return false
	}
	after := bytes.TrimLeft(head[end:], "\r")
	return len(after) == 0 && final || len(after) > 0 && after[0] != '\n'
}

func replaceReturns(text []byte) {
	for i, c := range text {
		if c == '\r' {
			text[i] = '\n'
		}
	}
}

type returnsAsFeeds struct{ io.Reader }

func (r returnsAsFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	replaceReturns(p[:n])
	return n, err
}

func extension(name string) string {
	name = strings.ToLower(name)
	for _, packed := range []string{".gz", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, packed)
	}
	return path.Ext(name)
}

// recognise goes by the options, then by the content, and by the name only where that leaves doubt.
func (in *Input) recognise(o *opened, head []byte, final bool, declared []value.Field) (err error) {
	options, suffix := in.Options, extension(o.name)
	namedTable := suffix == ".csv" || suffix == ".tsv" || suffix == ".tab" || suffix == ".psv"
	namedJSON := suffix == ".json" || suffix == ".jsonl" || suffix == ".ndjson" || suffix == ".geojson"
	toldTable := options.Delimiter != 0 || options.Header != 0
	text := bytes.TrimLeft(head, " \t\r\n\x1a\x1e")
	if len(text) == 0 && !final {
		return errMore
	}
	switch start := jsonStart(text); {
	case parquetrow.Starts(head):
		return errors.New("it is Parquet within gzip or zstd; unpack it first, or pipe it through zcat")
	case options.Format == "raw":
		o.form = jsonLines
		return nil
	case options.Format == "csv" && (!namedJSON || start != 0): // JSON lines can stand in for a topic of CSV
	case len(text) == 0:
		return nil
	case start == 0, start > 0 && (!namedTable || options.Format == "json"):
		o.form, err = jsonForm(text[start:], final)
		return err
	case !final && bytes.IndexByte(text, '\n') < 0:
		return errMore
	case isBinary(head):
		return errors.New("it is not text, plain or compressed with gzip or zstd, nor Parquet")
	case options.Format == "json" || namedJSON:
		return in.notJSON(o, text, final)
	}
	o.form = delimited
	o.table, err = csvrow.Sniff(head, final, csvrow.Hints{
		Delimiter: options.Delimiter, Header: options.Header, Columns: declared,
		Western: options.Encoding == "" && (validUTF8(head) || lines.LooksWestern(head)),
	})
	if namedTable || toldTable || options.Format == "csv" {
		return err
	}
	first, _, _ := bytes.Cut(text, []byte("\n"))
	switch {
	case in.AnyLines && (!bytes.ContainsAny(text, ",;\t|") || err == nil && !isRegular(o.table, head, final)):
		o.form = jsonLines
		return nil
	case text[0] == '<' && bytes.HasSuffix(bytes.TrimSpace(first), []byte(">")):
		return errors.New("it is XML or HTML, where JSON or CSV was expected")
	case err != nil && !errors.Is(err, errMore):
		return fmt.Errorf("it does not start like JSON, so without format = 'json' it is read as CSV: %w", err)
	}
	return err
}

// notJSON refuses a regular file with no object near its start.
func (in *Input) notJSON(o *opened, text []byte, final bool) error {
	if in.AnyLines || o.info == nil || bytes.IndexByte(text, '{') >= 0 {
		return nil
	}
	if table, err := csvrow.Sniff(text, final, csvrow.Hints{}); err == nil && isRegular(table, text, final) {
		return errors.New("it holds no JSON objects; if it is a table, give format = 'csv'")
	}
	return nil // its lines are malformed records, and are reported as such
}

// isRegular reports whether the head is plainly a table, and not just text with commas in it.
func isRegular(table *csvrow.Table, head []byte, final bool) bool {
	s, good, bad := csvrow.Scanner{Table: table}, 0, 0
	for rest := head[table.Start:]; ; {
		n := s.Next(rest, final)
		if n == 0 {
			return len(table.Names) > 1 && good > 2*bad
		}
		if cells, err := s.Split(bytes.TrimRight(rest[:n], "\r\n")); err != nil {
			bad++
		} else if cells != nil {
			good++
		}
		rest = rest[n:]
	}
}

func isBinary(head []byte) bool {
	head = head[:min(len(head), 4096)]
	controls := 0
	for _, c := range head {
		if c < ' ' && !strings.ContainsRune("\t\r\n\x01\x1a\x1b\x1e\x1f", rune(c)) {
			controls++
		}
	}
	return controls > 2 && controls > len(head)/20
}

// jsonStart finds the first line that opens an object or an array of them, or returns -1.
func jsonStart(text []byte) int {
	const maxLines = 1000
	for at, n := 0, 0; n < maxLines; n++ {
		line, _, more := bytes.Cut(text[at:], []byte("\n"))
		trimmed := bytes.TrimSpace(line)
		inside, isArray := bytes.CutPrefix(trimmed, []byte("["))
		if inside = bytes.TrimSpace(inside); isArray && (len(inside) == 0 || inside[0] == '{' || inside[0] == ']') {
			return at
		}
		if inside, isObject := bytes.CutPrefix(trimmed, []byte("{")); isObject {
			// Further down, a brace may be a table's: a GUID, say.
			if inside = bytes.TrimSpace(inside); n == 0 || len(inside) == 0 || inside[0] == '"' && inside[len(inside)-1] != '"' {
				return at
			}
		}
		if at += len(line) + 1; !more {
			break
		}
	}
	return -1
}

// jsonForm takes text for JSON lines, the faster form, unless its start shows otherwise.
func jsonForm(text []byte, final bool) (form, error) {
	first, rest, whole := bytes.Cut(text, []byte("\n"))
	first = bytes.TrimSpace(first)
	next := bytes.TrimSpace(rest)
	if first[0] == '[' {
		if first[len(first)-1] == ']' && bytes.HasPrefix(next, []byte("{")) {
			return jsonLines, nil // the array is one bad record
		}
		return jsonValues, nil
	}
	var values valueSplitter
	switch c := values.next(first, false); {
	case c.next > 0 && c.next < len(first):
		if after := bytes.TrimSpace(first[c.next:]); after[0] == '{' || after[0] == ',' {
			return jsonValues, nil
		}
	case c.next > 0 && !whole && !final:
		return jsonValues, nil // a pipe that may never end its lines
	case c.next == 0 && len(next) == 0 && !final:
		return 0, errMore
	case c.next == 0 && len(next) > 0: // the first object either goes on, or was cut short
		if values = (valueSplitter{}); json.Valid(text[:values.next(text, true).end]) || !hasObjectLine(rest) {
			return jsonValues, nil
		}
	}
	if bytes.Contains(text, []byte("\n{\n ")) || bytes.Contains(text, []byte("\n{\r\n ")) {
		return jsonValues, nil
	}
	return jsonLines, nil
}

// hasObjectLine looks for a line, not indented, that is a whole object.
func hasObjectLine(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line[0] == '{' && json.Valid(line) {
			return true
		}
	}
	return false
}
