package sql

import (
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// MaxElements limits the rows that UNNEST makes of one.
const MaxElements = 1 << 20

// unnest gives a row for each element of an array.
func (c *compiler) unnest(r *relation, j *joinClause) {
	array := (&binder{from: r, clause: "UNNEST"}).bind(j.unnest)
	if r.pending() && array.Uses(isBound) {
		r.needBounds(j.unnest.start())
		c.settle(r)
		array = (&binder{from: r, clause: "UNNEST"}).bind(j.unnest)
	}
	if kind := array.Type.Kind(); kind != value.ArrayKind && kind != value.JSONKind {
		fix := map[value.Kind]string{
			value.MapKind:    "Write UNNEST(MAP_KEYS(m)) AS k, and take each value as m[k].",
			value.StringKind: "Write UNNEST(STRING_TO_ARRAY(text, ',')), or for JSON text UNNEST(CAST(text AS JSON)).",
			value.StructKind: "Take its fields by name, as in s.name.",
		}[kind]
		fail(j.unnest.start(), fix, "UNNEST takes an ARRAY, but %.200s is a %s", array, array.Type)
	}
	in := r.input()
	in.Args = []*expr.Expr{r.resolve(array)}
	element := partType(array.Type)
	if element == value.Unknown {
		element = value.JSON
	}
	name := "UNNEST(" + in.Args[0].String() + ")"
	n := c.newNode(Unnest, j.at, []value.Field{{Name: name, Type: element}, {Name: "ORDINALITY(" + name + ")", Type: value.Bigint}}, in)
	n.Outer[0] = j.outer[0]
	r.pass(n, 0)
	r.order = refine(r.order, expr.New(expr.Coalesce, value.Bigint, n.own(1), expr.NewInt(value.Bigint, 0)), MaxElements+1)
	r.sort, r.key = nil, nil
	added := scope{name: j.item.alias}
	for i, column := range j.names {
		added.columns = append(added.columns, Output{column.text, n.own(i)})
	}
	r.add(r.scopes(), added)
}
