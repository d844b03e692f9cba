package api

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/lines"
)

const blanks = " \t\r\n"

// readBody returns a request's body as text. It goes by the bytes and not by Content-Type, since curl -d calls everything a form.
func (h *handler) readBody(x *exchange, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return Errorf(TooLarge, "the body is over the limit of %d MiB, which also holds once it is unpacked; send it in parts", limit>>20)
	}
	if x.request.ContentLength > limit {
		return nil, tooLarge()
	}
	switch encoding := strings.ToLower(x.request.Header.Get("Content-Encoding")); encoding {
	case "", "identity", "gzip", "x-gzip":
	default:
		return nil, Errorf(Invalid, "Content-Encoding %s is not supported; send the body plain or as gzip", quote(encoding))
	}
	// This reader repeats its first error, so a peek cannot lose it.
	raw := bufio.NewReader(http.MaxBytesReader(x.ResponseWriter, x.request.Body, limit))
	if head, _ := raw.Peek(4); string(head) == "\x28\xb5\x2f\xfd" {
		// A few bytes of zstd can ask for hundreds of megabytes to unpack them in.
		return nil, Errorf(Invalid, "the body is zstd, which is not supported; send it plain or as gzip")
	}
	text, err := h.readText(x, raw, limit+1)
	var refusal *Error
	var overflow *http.MaxBytesError
	switch {
	case errors.As(err, &refusal):
		return nil, err
	case errors.As(err, &overflow), int64(len(text)) > limit:
		return nil, tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, Errorf(Invalid, "the body did not arrive within %v", bodyTimeout)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, Errorf(Invalid, "the body is cut short")
	case err != nil:
		return nil, Errorf(Invalid, "cannot read the body: %v", err)
	}
	_ = x.control.SetReadDeadline(time.Time{})
	return text, nil
}

// readText reads at most so many bytes, and claims a slot before it holds a large number of them.
func (h *handler) readText(x *exchange, raw io.Reader, most int64) ([]byte, error) {
	r, err := lines.Text(raw)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r, largeBodyBytes))
	if err != nil || len(text) < largeBodyBytes {
		return text, err
	}
	if err := h.largeBodies.take(largeBodyWait); err != nil {
		return nil, err
	}
	x.body = &claim{slots: h.largeBodies}
	x.body.hold()
	return io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(text), r), most))
}

// readSQL fills a Script or a Selection from a body that is either its JSON or only its SQL, which never starts with a brace.
func (h *handler) readSQL(x *exchange, document any, sql *string) error {
	text, err := h.readBody(x, MaxScriptBytes)
	if err != nil {
		return err
	}
	if at := firstInvalid(text); at >= 0 {
		return errorAt(Invalid, text, at, "the body is not UTF-8")
	}
	if !isObject(text) {
		*sql = string(text)
	} else if err := decodeStrictly(text, document); err != nil {
		return err
	}
	if strings.Trim(*sql, blanks) == "" {
		return Errorf(Invalid, `there is no SQL: send it as the body, or as {"sql": "..."}`)
	}
	return nil
}

func decodeStrictly(text []byte, document any) error {
	if !json.Valid(text) {
		at, cause := syntaxMistake(text)
		return errorAt(Invalid, text, at, "the body is not valid JSON: "+cause)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(document)
	if err == nil {
		return nil
	}
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		wanted := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Map: "an object of strings"}
		return Errorf(Invalid, "the field %s has a JSON %s where %s belongs", quote(mismatch.Field), mismatch.Value, wanted[mismatch.Type.Kind()])
	}
	// encoding/json has no type for this error.
	if name, notQuoted := strconv.Unquote(strings.TrimPrefix(err.Error(), "json: unknown field ")); notQuoted == nil {
		return unknown("field", name, fieldNames(reflect.TypeOf(document).Elem()))
	}
	return Errorf(Invalid, "cannot read the body: %v", err)
}

func fieldNames(document reflect.Type) []string {
	var names []string
	for field := range document.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

// syntaxMistake says where and why text, which is not JSON, stops being so.
func syntaxMistake(text []byte) (at int, cause string) {
	text = bytes.TrimRight(text, blanks)
	var mistake *json.SyntaxError
	if !errors.As(json.Unmarshal(text, new(json.RawMessage)), &mistake) {
		return 0, "it is malformed"
	}
	return max(int(mistake.Offset)-1, 0), mistake.Error()
}

// firstInvalid is the place of the first byte that is not UTF-8, or -1.
func firstInvalid(text []byte) int {
	if utf8.Valid(text) {
		return -1
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}

func errorAt(code Code, text []byte, at int, cause string) *Error {
	e := &Error{Code: code, Cause: cause}
	e.Line, e.Column = place(text, at)
	e.Message = "line " + strconv.Itoa(e.Line) + ", column " + strconv.Itoa(e.Column) + ": " + cause
	return e
}

func place(text []byte, at int) (line, column int) {
	before := text[:at]
	return 1 + bytes.Count(before, []byte("\n")), 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
}

func isJSON(text []byte) bool { return utf8.Valid(text) && json.Valid(text) }

// isObject looks only at how text starts.
func isObject(text []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(text, blanks), []byte("{")) }

// holdsNothing accepts what HTTP libraries send when they must send something.
func holdsNothing(text []byte) bool {
	rest := string(bytes.Trim(text, blanks))
	return rest == "" || rest == "{}" || rest == "null"
}
