// Package function is the registry of scalar functions. One Definition gives each its signature,
// its line in the manual, an example that runs as a test, and its kernel.
//
// Kernels allocate nothing per row, except where the regexp package does. One whose result can be
// many times its arguments checks value.MaxBytes as it goes.
package function

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// Definition is one form of a function.
type Definition struct {
	// Signature is like LPAD(text STRING, length BIGINT[, fill STRING]) STRING.
	// The name, the parameters and the type are read from it.
	Signature   string
	Description string
	// Example is an expression, and Result its value as JSON.
	Example, Result string

	Name     string
	Aliases  []string
	Category string
	Params   []Param
	// Required is how many of Params must be given. If Repeats is set, the last may be given again.
	Required int
	Repeats  bool
	// Op, unless it is zero, is the operation that computes the function, in place of a kernel.
	Op expr.Op

	form      string
	returns   Param
	takesNull bool
	kernel    func(call *expr.Expr) expr.Kernel
	// typed gives the type of a result that depends on the arguments.
	typed func(args []*expr.Expr) value.Type
	// check finds a mistake in the arguments before any row is read, and says which has it.
	check func(args []*expr.Expr) (int, error)
}

// Class is what a parameter takes.
type Class uint8

// The classes, with the words that a Signature has for them.
const (
	Fixed       Class = iota // the parameter's Type
	AnyNumber                // number
	AnyValue                 // any
	AnyMap                   // MAP<STRING, T>
	Shared                   // T: one type for all such arguments
	SharedArray              // ARRAY<T>
)

// Param is one parameter.
type Param struct {
	Name  string
	Class Class
	Type  value.Type
}

var paramTypes = map[string]Param{
	"number": {Class: AnyNumber}, "any": {Class: AnyValue}, "T": {Class: Shared}, "ARRAY<T>": {Class: SharedArray}, "MAP<STRING,T>": {Class: AnyMap},
	"BOOLEAN": {Type: value.Boolean}, "BIGINT": {Type: value.Bigint}, "DOUBLE": {Type: value.Double}, "STRING": {Type: value.String},
	"TIMESTAMP": {Type: value.Timestamp}, "INTERVAL": {Type: value.Interval}, "JSON": {Type: value.JSON},
	"ARRAY<STRING>": {Type: value.ArrayOf(value.String)},
}

func newParam(name, word string) Param {
	p, known := paramTypes[word]
	if !known {
		panic("a function's signature has the unknown type " + word)
	}
	p.Name = name
	return p
}

func (d *Definition) readSignature() {
	var rest string
	d.Name, rest, _ = strings.Cut(d.Signature, "(")
	params, returns, _ := strings.Cut(rest, ") ")
	d.form, d.returns = d.Signature[:strings.Index(d.Signature, ")")+1], newParam("", returns)
	params, d.Repeats = strings.CutSuffix(params, ", ...")
	required, _, _ := strings.Cut(params, "[")
	d.Required = len(strings.Fields(required)) / 2
	for pair := range slices.Chunk(strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(params)), 2) {
		d.Params = append(d.Params, newParam(pair[0], strings.TrimSuffix(pair[1], ",")))
	}
}

var all, byName = func() (all []*Definition, byName map[string][]*Definition) {
	byName = map[string][]*Definition{}
	for _, category := range []struct {
		name        string
		definitions []Definition
	}{
		{"Conditions", conditionFunctions}, {"Strings", stringFunctions}, {"Patterns", patternFunctions}, {"Maths", mathFunctions},
		{"Time", timeFunctions}, {"JSON", jsonFunctions}, {"Arrays and maps", arrayFunctions}, {"Hashes and encodings", hashFunctions},
	} {
		for _, d := range category.definitions {
			d.readSignature()
			d.Category, all = category.name, append(all, &d)
			for _, name := range append([]string{d.Name}, d.Aliases...) {
				byName[name] = append(byName[name], &d)
			}
		}
	}
	return all, byName
}()

// All returns every form of every function, a category at a time. The caller must not change them.
func All() []*Definition { return all }

// Lookup returns the forms of the function with that name or alias, in any case.
func Lookup(name string) []*Definition { return byName[strings.ToUpper(name)] }

// Names returns every name and alias, sorted.
func Names() []string { return slices.Sorted(maps.Keys(byName)) }

// Form is the Signature without the type of the result.
func (d *Definition) Form() string { return d.form }

// Takes reports whether the form has room for n arguments, and needs no more.
func (d *Definition) Takes(n int) bool { return n >= d.Required && (d.Repeats || n <= len(d.Params)) }

// Param returns the parameter that an argument goes to.
func (d *Definition) Param(i int) Param { return d.Params[min(i, len(d.Params)-1)] }

// Call applies the function to arguments that suit its parameters, with shared standing for T.
// An error comes with the number of the argument that has it.
func (d *Definition) Call(args []*expr.Expr, shared value.Type) (call *expr.Expr, wrong int, err error) {
	if d.check != nil {
		if wrong, err = d.check(args); err != nil {
			return nil, wrong, err
		}
	}
	t := d.returns.Type
	switch {
	case d.typed != nil:
		t = d.typed(args)
	case d.returns.Class == AnyNumber:
		t = args[0].Type
	case d.returns.Class == Shared:
		t = shared
	case d.returns.Class == SharedArray:
		t = value.ArrayOf(shared)
	}
	if d.kernel == nil {
		return expr.New(d.Op, t, args...), 0, nil
	}
	return expr.NewCall(&expr.Function{Name: d.Name, TakesNull: d.takesNull, New: d.kernel}, t, args...), 0, nil
}
