package api

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func gzipped(text string) string {
	var packed strings.Builder
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestPostTakesEveryShape(t *testing.T) {
	const a, b = `{"z":1.50,"a":12345678901234567890123,"z":1E+2}`, `{"s":"é <}\\\" \u00e9\\","o":{"l":[{},[]]}}`
	want := a + "\n" + b + "\n"
	var pretty bytes.Buffer
	must(t, json.Indent(&pretty, []byte("["+a+","+b+"]"), "", "\t"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(want)
	must(t, err)
	f := &fake{}
	h := NewHandler(f, Options{})
	for name, body := range map[string]string{
		"lines": want, "array": "[" + a + "," + b + "]", "pretty array": pretty.String(), "curl -d @file": a + b, "an array a line": "[" + a + "]\n[]\n[" + b + "]",
		"pretty objects": strings.ReplaceAll(want, `":`, "\":\n  "), "windows": "\ufeff\r\n" + a + "\r\n \r\n" + b, "UTF-16": utf16, "gzip": gzipped(want), "gzip of UTF-16": gzipped(utf16),
	} {
		t.Run(name, func(t *testing.T) {
			same(t, ask(h, "POST /v1/streams/s", body).Body.String(), `{"topic":"s","written":2}`+"\n")
			f.expect(t, "s", "", want)
		})
	}
}

func TestOneBadEventRefusesTheBody(t *testing.T) {
	f := &fake{}
	h := NewHandler(f, Options{})
	packed := gzipped("{}\n{}\n")
	for _, c := range []struct {
		body   string
		status int
		text   string
	}{
		{"", 400, "the body is empty"},
		{"a=1&b=2", 400, `line 1, column 1: event 1 must be a JSON object, but starts with "a=1&b=2"; nothing was written`},
		{"{}\n\n{\"é\":tru}", 400, "line 3, column 9: event 2 is not valid JSON"},
		{"{}\n{\"a\":1\n{}\n", 400, "line 3, column 1: event 2, which starts on line 2, is not valid JSON"},
		{"{}\n{\"a\":1\n", 400, "line 2, column 6: event 2 is not valid JSON: unexpected end"},
		{"{}\n{\"a\":\"\xe9\"}", 400, "line 2, column 7: event 2 is not UTF-8"},
		{"[{}, {}, null]", 400, "event 3 must be a JSON object"},
		{"[[{}]]", 400, "event 1 must be a JSON object"},
		{"[{},]", 400, "event 2 must be a JSON object"},
		{"[{} {}]", 400, "expected , or ] after event 1"},
		{"[{},", 400, "ends before the array's ]"},
		{strings.Repeat(`{"a":`, 20000), 400, "exceeded max depth"},
		{packed[:len(packed)-4], 400, "cut short"},
		{"\x28\xb5\x2f\xfd....", 400, "zstd"},
		{strings.Repeat("{}", MaxPostEvents+1), 413, "event 100001 is past the limit"},
		{`{"a":"` + strings.Repeat("x", MaxEventBytes) + `"}`, 413, "event 1 has 921608 bytes"},
		{gzipped("{}" + strings.Repeat(" ", MaxPostBytes-1)), 413, "limit of 16 MiB"},
	} {
		refused(t, ask(h, "POST /v1/streams/s", c.body), c.status, c.text)
		f.expect(t)
	}
	refused(t, ask(h, "POST /v1/streams/s", "{}", "Content-Encoding: br"), 400, `"br" is not supported`)
	same(t, ask(h, "POST /v1/streams/s", strings.Repeat("{}\n", MaxPostEvents)).Code, 200)
	f.expect(t, "s", "", strings.Repeat("{}\n", MaxPostEvents))
}

// splitNaively is splitEvents on a json.Decoder.
func splitNaively(text []byte) (events [][]byte, ok bool) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; ok = true {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return events, ok && errors.Is(err, io.EOF) && utf8.Valid(text)
		}
		values := []json.RawMessage{nil}
		if value[0] != '[' || json.Unmarshal(value, &values) != nil {
			values[0] = value
		}
		for _, v := range values {
			var event bytes.Buffer
			if v[0] != '{' || json.Compact(&event, v) != nil {
				return nil, false
			}
			events = append(events, event.Bytes())
		}
	}
}

func FuzzSplitEvents(f *testing.F) {
	for _, seed := range []string{`{"a": 1}`, "{}\r\n{\"a\":\"\\\"}\"}\n", `[{"a":[1,{}]}, {}]`, `[]`, `[{},]`, `{"a":"\`, `{}]`, "{\"\xff\":1}", `[null]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		want, ok := splitNaively(text)
		got, err := splitEvents(text)
		if ok != (err == nil) || ok && joined(got) != joined(want) {
			t.Fatalf("got %q, %v; want %q, %v", got, err, want, ok)
		}
	})
}
