// Package partial stores the partial results of a Go program's aggregates, whatever their type.
//
// encoding/json and encoding/gob both pass over unexported fields without a word, the first has no
// infinities, and the second describes the type again in every value. The layout is in docs/state-format.md.
package partial

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Codec stores values of one type.
type Codec struct {
	// Shape is equal for two types only if the stored values of one read as the other, field by field.
	Shape string
	// Flat means that an assignment copies a value whole.
	Flat bool
	root *part
}

// part is a type, or one inside it.
type part struct {
	t reflect.Type
	// marshals means that it stores itself.
	marshals bool
	// parts are a struct's fields, a map's key and element, or the one element of anything else.
	parts []*part
}

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

var marshalerType = reflect.TypeFor[marshaler]()

// For refuses a type that cannot be stored.
func For(t reflect.Type) (*Codec, error) {
	d := describer{flat: true}
	root, err := d.describe(t)
	return &Codec{Shape: d.shape.String(), Flat: d.flat, root: root}, err
}

type describer struct {
	shape strings.Builder
	flat  bool
	// open are the types that the present one is inside.
	open []*part
}

// marshals is false of a struct that embeds such a type, whose methods would leave the other fields out.
func marshals(t reflect.Type) bool {
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for f := range t.Fields() {
			if f.Anonymous && (f.Type.Implements(marshalerType) || reflect.PointerTo(f.Type).Implements(marshalerType)) {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(marshalerType)
}

var errKind = errors.New("cannot be stored; use another type, or give the partial result MarshalBinary and UnmarshalBinary methods")

func (d *describer) describe(t reflect.Type) (p *part, err error) {
	if at := slices.IndexFunc(d.open, func(outer *part) bool { return outer.t == t }); at >= 0 {
		d.shape.WriteString("level " + strconv.Itoa(at))
		return d.open[at], nil
	}
	p = &part{t: t, marshals: marshals(t)}
	d.open = append(d.open, p)
	defer func() { d.open = d.open[:len(d.open)-1] }()
	add := func(before string, inner reflect.Type) {
		if d.shape.WriteString(before); err == nil {
			var found *part
			found, err = d.describe(inner)
			p.parts = append(p.parts, found)
		}
	}
	switch kind := t.Kind(); {
	case p.marshals:
		d.flat = false
		d.shape.WriteString("binary")
	case kind == reflect.Struct:
		d.shape.WriteString("{")
		for f := range t.Fields() {
			if len(p.parts) > 0 {
				d.shape.WriteString("; ")
			}
			add(f.Name+" ", f.Type)
		}
		d.shape.WriteString("}")
	case kind == reflect.Array:
		add("["+strconv.Itoa(t.Len())+"]", t.Elem())
	case kind == reflect.Slice:
		d.flat = false
		add("[]", t.Elem())
	case kind == reflect.Pointer:
		d.flat = false
		add("*", t.Elem())
	case kind == reflect.Map:
		d.flat = false
		add("map[", t.Key())
		add("]", t.Elem())
	case kind == reflect.String, reflect.Bool <= kind && kind <= reflect.Float64 && kind != reflect.Uintptr:
		d.shape.WriteString(kind.String())
	default:
		err = fmt.Errorf("a %s %w", t, errKind)
	}
	return p, err
}
