package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"time"
)

// exchange is one request and its response.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	control *http.ResponseController
	// route is one of a fixed set, so that it can be a metric's label.
	route      string
	parameters *parameters
	// body is nil unless the request's is large.
	body *claim
	// status is 0 until the response has begun.
	status int
}

func (x *exchange) WriteHeader(status int) {
	if x.status == 0 {
		x.status = status
		x.ResponseWriter.WriteHeader(status)
	}
}

func (x *exchange) Write(b []byte) (int, error) {
	x.WriteHeader(http.StatusOK)
	return x.ResponseWriter.Write(b)
}

func (x *exchange) name() string { return x.request.PathValue("name") }

// extendWriteDeadline ignores failure: a writer without deadlines is not a connection, and cannot stall.
func (x *exchange) extendWriteDeadline() {
	_ = x.control.SetWriteDeadline(time.Now().Add(writeTimeout))
}

type errorDocument struct {
	Error *Error `json:"error"`
}

func (x *exchange) writeError(status int, e *Error) {
	switch status {
	case http.StatusUnauthorized:
		x.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		x.Header().Set("Retry-After", "1")
	}
	_ = x.writeDocument(status, errorDocument{e}) // text and integers always encode
}

// writeDocument fails only before anything is written. That a client has gone is not an error.
func (x *exchange) writeDocument(status int, document any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(withEmptyLists(reflect.ValueOf(document)).Interface()); err != nil {
		return fmt.Errorf("encoding the answer: %w", err)
	}
	x.Header().Set("Content-Type", "application/json")
	x.Header().Set("Content-Length", strconv.Itoa(text.Len()))
	x.extendWriteDeadline()
	x.WriteHeader(status)
	_, _ = x.Write(text.Bytes())
	return nil
}

// withEmptyLists copies a document, with empty slices for nil ones, so that a list is never null.
// The original may be shared with the backend, and is not touched.
func withEmptyLists(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Struct:
		filled := reflect.New(v.Type()).Elem()
		for i := range v.NumField() {
			filled.Field(i).Set(withEmptyLists(v.Field(i)))
		}
		return filled
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return v
		}
		filled := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range v.Len() {
			filled.Index(i).Set(withEmptyLists(v.Index(i)))
		}
		return filled
	}
	return v
}

var statuses = map[Code]int{
	Invalid: http.StatusBadRequest, Unauthorized: http.StatusUnauthorized, Forbidden: http.StatusForbidden,
	NotFound: http.StatusNotFound, Conflict: http.StatusConflict, TooLarge: http.StatusRequestEntityTooLarge,
	TooMany: http.StatusTooManyRequests, Unavailable: http.StatusServiceUnavailable,
}

func (c Code) status() int {
	if status, ok := statuses[c]; ok {
		return status
	}
	return http.StatusInternalServerError
}

// quote shows a stranger's text in a message: short, and harmless on a terminal.
func quote(text string) string {
	const most = 100
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}
