package jsonrow

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Part is something to read from each record: a column, or what lies at a path inside one.
type Part struct {
	value.Field
	// Path starts with the name of a declared column.
	Path []Step
}

// Step leads into an object or an array.
type Step struct {
	Name string
	// Exact means that the member of a MAP or of JSON must have the same case. No other does.
	Exact bool
	// Index, unless it is 0, takes that element of an array, counting from 1.
	Index int
}

// target is what is wanted of one value.
type target struct {
	declared value.Type
	depth    int   // of the object or array that holds it
	whole    []int // the columns that take the value itself
	within   []int // those, and the columns that take a part of it
	// objects has more than one only if the names wanted of JSON could match the same member.
	objects  []*object
	elements []element

	step Step
	// member is the one that the general path found for it, or -1.
	member int
	exact  bool
}

type element struct {
	index  int
	target *target
}

// object is what is wanted of the members of an object.
type object struct {
	depth int
	// declared holds a STRUCT's fields, so that an unwanted one is not taken for another that differs in case.
	declared map[string]value.Type
	byName   map[string]*target
	wanted   []*target

	layouts layouts
	members []member
}

// member is one value of the object being decoded.
type member struct {
	start, end int
	target     *target // nil if unwanted
}

func newObject(declared []value.Field, depth int) *object {
	o := &object{depth: depth, declared: map[string]value.Type{}, byName: map[string]*target{}}
	for _, f := range slices.Backward(declared) {
		o.declared[f.Name], o.byName[f.Name] = f.Type, nil
	}
	return o
}

func (o *object) want(path []Step, column int) {
	name := path[0].Name
	if o.byName[name] == nil {
		o.byName[name] = &target{declared: o.declared[name], depth: o.depth, step: path[0]}
		o.wanted = append(o.wanted, o.byName[name])
	}
	o.byName[name].want(path[1:], column)
}

func (t *target) want(path []Step, column int) {
	if t.within = append(t.within, column); len(path) == 0 {
		t.whole = append(t.whole, column)
		return
	}
	step, inner := path[0], value.JSON
	switch t.declared.Kind() {
	case value.StructKind:
		if len(t.objects) == 0 {
			t.objects = []*object{newObject(t.declared.Fields(), t.depth+1)}
		}
		t.objects[0].want(path, column)
		return
	case value.ArrayKind, value.MapKind:
		inner = t.declared.Element()
	}
	if step.Index > 0 {
		i := slices.IndexFunc(t.elements, func(e element) bool { return e.index == step.Index })
		if i < 0 {
			i, t.elements = len(t.elements), append(t.elements, element{step.Index, &target{declared: inner, depth: t.depth + 1}})
		}
		t.elements[i].target.want(path[1:], column)
		return
	}
	rival := func(other *target) bool { return other.step != step && strings.EqualFold(other.step.Name, step.Name) }
	i := slices.IndexFunc(t.objects, func(o *object) bool { return !slices.ContainsFunc(o.wanted, rival) })
	if i < 0 {
		i, t.objects = len(t.objects), append(t.objects, newObject(nil, t.depth+1))
	}
	t.objects[i].declared[step.Name] = inner
	t.objects[i].want(path, column)
}

// match gives the member that is about to be added to the target that its name suits.
func (o *object) match(name []byte) {
	if t, ok := o.byName[string(name)]; ok {
		if t != nil {
			t.member, t.exact = len(o.members), true
		}
		return
	}
	for _, t := range o.wanted {
		if !t.exact && !t.step.Exact && sameButForCase(t.step.Name, name) {
			t.member = len(o.members)
			return
		}
	}
}

func sameButForCase(name string, other []byte) bool {
	return len(name) == len(other) && strings.EqualFold(name, value.View(other))
}

// checkShape takes a value that is not null.
func checkShape(t value.Type, raw []byte) error {
	switch kind := t.Kind(); {
	case kind == value.ArrayKind && raw[0] != '[':
		return errNotArray
	case (kind == value.MapKind || kind == value.StructKind) && raw[0] != '{':
		return errNotObject
	}
	return nil
}
