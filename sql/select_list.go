package sql

import (
	"slices"
	"strconv"
	"strings"
)

// item binds one entry of a select list, the first of whose columns has the given position.
func (b *binder) item(item selectItem, position int) []Output {
	if item.expr != nil {
		name := item.alias.text
		if name == "" {
			name = defaultName(item.expr, position)
		}
		return []Output{{name, b.bind(item.expr)}}
	}
	return b.star(item)
}

// star gives a column that two sides of a join have the name of each side in front.
func (b *binder) star(item selectItem) (all []Output) {
	scopes := b.from.scopes()
	if item.qualifier.kind != endToken {
		scopes = []scope{*b.checkQualifier(item.qualifier)}
		scopes[0].merged = nil
	}
	shown := func(s scope) []Output {
		return slices.DeleteFunc(slices.Clone(s.columns), func(c Output) bool { return slices.Contains(s.merged, strings.ToLower(c.Name)) })
	}
	sides := map[string]int{}
	for _, s := range b.from.scopes() {
		if item.qualifier.kind != endToken && !slices.ContainsFunc(b.starred, func(t token) bool { return t.kind != endToken && t.matches(s.name.text) }) {
			continue
		}
		names := map[string]bool{}
		for _, c := range shown(s) {
			names[strings.ToLower(c.Name)] = true
		}
		for name := range names {
			sides[name]++
		}
	}
	for _, s := range scopes {
		for _, c := range shown(s) {
			path := []token{{kind: quotedToken, text: c.Name, at: item.at}}
			if s.name.kind != endToken && b.from.joined != nil {
				path = slices.Insert(path, 0, s.name)
			}
			if sides[strings.ToLower(c.Name)] > 1 && s.name.kind != endToken {
				c.Name = s.name.text + "_" + c.Name
			}
			all = append(all, Output{c.Name, b.bind(&node{kind: columnNode, token: path[len(path)-1], path: path, within: path})})
		}
	}
	return all
}

// starred are the qualifiers of the select list's stars, with no token for a bare one.
func (s *selectStatement) starred() (qualifiers []token) {
	for _, item := range s.items {
		if item.expr == nil {
			qualifiers = append(qualifiers, item.qualifier)
		}
	}
	return qualifiers
}

// defaultName names an output that has no alias.
func defaultName(n *node, position int) string {
	call := n.kind == callNode || n.kind == overNode
	switch {
	case n.kind == columnNode:
		return n.path[len(n.path)-1].text
	case call && len(n.args) == 0:
		return strings.ToLower(n.token.text)
	case call && n.args[0].kind == columnNode && n.distinct:
		return strings.ToLower(n.token.text) + "_distinct_" + defaultName(n.args[0], 0)
	case call && n.args[0].kind == columnNode:
		return strings.ToLower(n.token.text) + "_" + defaultName(n.args[0], 0)
	}
	return "col_" + strconv.Itoa(position)
}
