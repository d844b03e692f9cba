package govalue

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// AppendJSON writes a Go value as weir reads it. It differs from encoding/json where that would change a value or
// refuse it: a time.Duration is not taken for seconds, NaN is kept, and a string that is not UTF-8 is an error.
func AppendJSON(dst []byte, v any) ([]byte, error) { return appendValue(dst, reflect.ValueOf(v), 0) }

var (
	errDeep = fmt.Errorf("it is nested past the limit of %d levels, or refers to itself", jsonrow.MaxDepth)

	durationType  = reflect.TypeFor[time.Duration]()
	timeType      = reflect.TypeFor[time.Time]()
	numberType    = reflect.TypeFor[json.Number]()
	jsonMarshaler = reflect.TypeFor[json.Marshaler]()
	textMarshaler = reflect.TypeFor[encoding.TextMarshaler]()
)

func appendValue(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	switch kind := v.Kind(); {
	case depth > jsonrow.MaxDepth:
		return dst, errDeep
	case !v.IsValid(), (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice) && v.IsNil():
		return append(dst, "null"...), nil
	case kind == reflect.Interface, kind == reflect.Pointer:
		return appendValue(dst, v.Elem(), depth+1)
	}
	t := v.Type()
	switch {
	case t == durationType:
		return append(value.AppendInterval(append(dst, '"'), time.Duration(v.Int()).Milliseconds()), '"'), nil
	case t == timeType:
		moment, _ := reflect.TypeAssert[time.Time](v)
		return append(moment.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"'), nil
	case formOf(t).marshals:
		own := reflect.New(t) // the method may want a pointer
		own.Elem().Set(v)
		text, err := json.Marshal(own.Interface())
		return append(dst, text...), err
	}
	switch kind := v.Kind(); {
	case v.CanInt():
		return strconv.AppendInt(dst, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(dst, v.Uint(), 10), nil
	case v.CanFloat():
		return appendFloat(dst, v.Float(), t.Bits()), nil
	case kind == reflect.Bool:
		return strconv.AppendBool(dst, v.Bool()), nil
	case kind == reflect.String:
		return appendString(dst, v.String())
	case kind == reflect.Slice, kind == reflect.Array:
		return appendArray(dst, v, depth)
	case kind == reflect.Map:
		return appendMap(dst, v, depth)
	case kind == reflect.Struct:
		return appendStruct(dst, v, depth)
	}
	return dst, fmt.Errorf("SQL has no value for a %s", t)
}

func appendFloat(dst []byte, x float64, bits int) []byte {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return append(value.AppendDouble(append(dst, '"'), x), '"')
	case bits == 32:
		return strconv.AppendFloat(dst, x, 'g', -1, bits)
	}
	return value.AppendDouble(dst, x)
}

func appendString(dst []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return dst, fmt.Errorf("%.40q: %w", text, value.ErrNotUTF8)
	}
	return value.AppendQuoted(dst, []byte(text)), nil
}

func appendArray(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range v.Len() {
		if dst, err = appendValue(dst, v.Index(i), depth+1); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	return jsonrow.Close(dst, ']'), nil
}

func appendMember(dst []byte, name string, v reflect.Value, depth int) (_ []byte, err error) {
	if dst, err = appendString(dst, name); err == nil {
		dst, err = appendValue(append(dst, ':'), v, depth+1)
	}
	if err != nil && !errors.Is(err, errDeep) {
		err = fmt.Errorf("field %.40q: %w", name, err)
	}
	return append(dst, ','), err
}

// appendMap sorts the members, since of two that differ only in case the order says which is read.
func appendMap(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
	if v.Type().Key().Kind() != reflect.String {
		return dst, fmt.Errorf("the keys of a %s are not strings", v.Type())
	}
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	dst = append(dst, '{')
	for _, key := range keys {
		if dst, err = appendMember(dst, key.String(), v.MapIndex(key), depth); err != nil {
			return dst, err
		}
	}
	return jsonrow.Close(dst, '}'), nil
}

func appendStruct(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
	fields := formOf(v.Type()).fields
	if len(fields) == 0 && v.NumField() > 0 {
		return dst, fmt.Errorf("a %s has no exported fields", v.Type())
	}
	dst = append(dst, '{')
	for _, f := range fields {
		part, missing := v.FieldByIndexErr(f.index)
		if missing != nil || f.omitsZero && part.IsZero() {
			continue
		}
		if dst, err = appendMember(dst, f.name, part, depth); err != nil {
			return dst, err
		}
	}
	return jsonrow.Close(dst, '}'), nil
}

// form is how a type is written.
type form struct {
	// marshals leaves it to encoding/json.
	marshals bool
	fields   []field
}

type field struct {
	name      string
	index     []int
	omitsZero bool
}

var forms sync.Map

func formOf(t reflect.Type) *form {
	if known, ok := forms.Load(t); ok {
		return known.(*form)
	}
	pointer := reflect.PointerTo(t)
	f := &form{marshals: pointer.Implements(jsonMarshaler) || pointer.Implements(textMarshaler) || t == numberType ||
		t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8}
	if t.Kind() == reflect.Struct {
		f.fields = fieldsOf(t)
	}
	forms.Store(t, f)
	return f
}

// fieldsOf follows json tags. An embedded struct that has no name there gives its own fields.
func fieldsOf(t reflect.Type) (fields []field) {
	var whole []int // the last field whose own fields are not the struct's
	for _, f := range reflect.VisibleFields(t) {
		tag := f.Tag.Get("json")
		options := strings.Split(tag, ",")
		isStruct := f.Type.Kind() == reflect.Struct || f.Type.Kind() == reflect.Pointer && f.Type.Elem().Kind() == reflect.Struct
		if whole != nil && len(f.Index) > len(whole) && slices.Equal(f.Index[:len(whole)], whole) || f.Anonymous && isStruct && options[0] == "" {
			continue
		}
		if whole = f.Index; !f.IsExported() || tag == "-" {
			continue
		}
		if options[0] != "" {
			f.Name = options[0]
		}
		fields = append(fields, field{f.Name, f.Index, slices.Contains(options[1:], "omitempty") || slices.Contains(options[1:], "omitzero")})
	}
	return fields
}
