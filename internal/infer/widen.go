package infer

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Widen merges the columns of two schemas by name, into types that hold the values of both.
// A name matches exactly, or else ignoring case. An Unknown type gives way to any other.
func Widen(columns, more []value.Field) []value.Field {
	if len(columns) == 0 || slices.Equal(columns, more) {
		return more
	}
	columns = slices.Clone(columns)
	exact, folded, spelled := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, f := range more {
		spelled[f.Name] = true
	}
	for i, f := range slices.Backward(columns) {
		if exact[f.Name] = i; !spelled[f.Name] {
			folded[strings.ToLower(f.Name)] = i
		}
	}
	for _, f := range more {
		i, found := exact[f.Name]
		if !found {
			i, found = folded[strings.ToLower(f.Name)]
			delete(folded, strings.ToLower(f.Name))
		}
		if found {
			columns[i].Type = widerType(columns[i].Type, f.Type)
		} else {
			columns = append(columns, f)
		}
	}
	return columns
}

func widerType(a, b value.Type) value.Type {
	switch kind := a.Kind(); {
	case a == b || b == value.Unknown:
		return a
	case a == value.Unknown:
		return b
	case kind == b.Kind() && kind == value.StructKind:
		return value.StructOf(Widen(a.Fields(), b.Fields()))
	case kind == b.Kind() && kind == value.ArrayKind:
		return value.ArrayOf(widerType(a.Element(), b.Element()))
	case kind == b.Kind() && kind == value.MapKind:
		return value.MapOf(widerType(a.Element(), b.Element()))
	case a.Nested() || b.Nested():
		return value.JSON
	case !a.Numeric() || !b.Numeric():
		return value.String
	}
	wholeA, exactA := wholeDigits(a)
	wholeB, exactB := wholeDigits(b)
	scale := max(a.Scale(), b.Scale())
	switch {
	case !exactA || !exactB:
		return value.Number
	case max(wholeA, wholeB)+scale > maxDigits:
		return value.DecimalOf(maxDigits, scale) // a value that does not fit makes its own record malformed
	}
	return value.DecimalOf(max(wholeA, wholeB)+scale, scale)
}

func wholeDigits(t value.Type) (digits int, exact bool) {
	if t.Kind() == value.DecimalKind {
		return t.Precision() - t.Scale(), true
	}
	return safeDigits + 1, t == value.Bigint
}

// Settle makes JSON of what is still Unknown, or is nested too deeply.
func Settle(columns []value.Field) []value.Field { return settleFields(columns, 1) }

func settleFields(fields []value.Field, depth int) []value.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Type = settleType(fields[i].Type, depth)
	}
	return fields
}

func settleType(t value.Type, depth int) value.Type {
	switch kind := t.Kind(); {
	case t == value.Unknown, t.Nested() && depth >= MaxDepth:
		return value.JSON
	case kind == value.StructKind:
		return value.StructOf(settleFields(t.Fields(), depth+1))
	case kind == value.ArrayKind:
		return value.ArrayOf(settleType(t.Element(), depth+1))
	case kind == value.MapKind:
		return value.MapOf(settleType(t.Element(), depth+1))
	}
	return t
}
