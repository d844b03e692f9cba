package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// find returns the column that a name refers to, or nil.
func (r *relation) find(name token) (found *expr.Expr) {
	for _, b := range bounds {
		if r.window != nil && name.matches(b.Name) {
			return b.Expr
		}
	}
	var in scope
	for _, s := range r.scopes() {
		e := findOutput(s.columns, name)
		if e == nil || slices.Contains(s.merged, strings.ToLower(name.text)) {
			continue
		} else if found != nil {
			fail(name.at, "Write "+cmp.Or(in.name.text, s.name.text, "alias")+"."+name.text+", or the other's.", "both sides of the join have a column %s", name)
		}
		found, in = e, s
	}
	return cmp.Or(found, findOutput(r.hidden, name))
}

// scopeOf returns the FROM item of a name, or nil.
func (r *relation) scopeOf(name token) *scope {
	scopes := r.scopes()
	if i := slices.IndexFunc(scopes, func(s scope) bool { return s.name.kind != endToken && name.matches(s.name.text) }); i >= 0 {
		return &scopes[i]
	}
	return nil
}

// at is find for a name that may have a qualifier.
func (r *relation) at(path []token) *expr.Expr {
	if len(path) == 1 {
		return r.find(path[0])
	}
	s := r.scopeOf(path[0])
	switch name := path[1]; {
	case s == nil:
		return nil
	case r.window != nil && s.bound(name) != nil:
		return s.bound(name)
	}
	return cmp.Or(findOutput(s.columns, path[1]), findOutput(s.hidden, path[1]))
}

// bound returns the bound of a FROM item's own windows that a name refers to, or nil.
func (s *scope) bound(name token) *expr.Expr {
	e := findOutput(bounds, name)
	if e == bounds[0].Expr && s.lead > 0 {
		return expr.New(expr.Add, value.Timestamp, e, expr.NewInt(value.Interval, s.lead))
	}
	return e
}

func findOutput(outputs []Output, name token) *expr.Expr {
	var near []Output
	for _, o := range outputs {
		if o.Name == name.text {
			return o.Expr
		}
		if name.matches(o.Name) {
			near = append(near, o)
		}
	}
	if len(near) > 1 {
		fail(name.at, "Write it in the same case as one of them.", "%s could be %q or %q", name, near[0].Name, near[1].Name)
	}
	if len(near) == 0 {
		return nil
	}
	return near[0].Expr
}

func columnHint(name string, names []string) string {
	if near := suggest.Nearest(name, names); near != "" {
		return "Did you mean " + near + "?"
	}
	if len(names) > 20 {
		names = append(names[:20:20], "...")
	}
	return "The columns are " + printable(strings.Join(names, ", ")) + "."
}

func (b *binder) checkQualifier(t token) *scope {
	if s := b.from.scopeOf(t); s != nil {
		return s
	}
	var names []string
	for _, s := range b.from.scopes() {
		if s.name.kind != endToken {
			names = append(names, s.name.text)
		}
	}
	switch {
	case b.from.find(t) != nil:
		fail(t.at, "Name the fields that you want.", "%s is a column, and * takes a stream or a subquery", t)
	case len(names) == 0:
		fail(t.at, "Name the subquery: (SELECT ...) AS "+t.text+".", "there is no %s in FROM", t)
	}
	fail(t.at, "Did you mean "+cmp.Or(suggest.Nearest(t.text, append(b.from.names(), names...)), strings.Join(names, " or "))+"?", "there is no %s in FROM", t)
	return nil
}

func (r *relation) names() (names []string) {
	for _, s := range r.scopes() {
		for _, c := range s.columns {
			names = append(names, c.Name)
		}
	}
	if r.window != nil {
		names = append(names, "window_start", "window_end")
	}
	return names
}
