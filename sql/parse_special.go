package sql

import (
	"strings"

	"github.com/weir/weir/internal/expr"
)

// specialForm reads a call whose arguments may be separated by words. For any other it returns nil.
func (p *parser) specialForm() *node {
	t := p.peek()
	if !t.is("CAST", "TRY_CAST", "EXTRACT", "SUBSTRING", "OVERLAY", "POSITION", "TRIM", "ANY", "SOME", "ALL") {
		return nil
	}
	p.at += 2
	n := callOf(t.text, t.at)
	switch {
	case t.is("CAST", "TRY_CAST"):
		arg, op := p.nested(), expr.Cast
		if p.expect("AS"); t.is("TRY_CAST") {
			op = expr.TryCast
		}
		n = p.castTo(t, op)(arg)
	case t.is("EXTRACT") && p.ahead(1).is("FROM"):
		field := p.next()
		p.next()
		n.args = []*node{stringNode(strings.ToLower(field.text), field.at), p.nested()}
	case t.is("POSITION"):
		outer := p.inEnds
		p.inEnds = p.depth + 1
		part := p.nested()
		p.inEnds = outer
		p.expect("IN")
		n = callOf("STRPOS", t.at, p.nested(), part)
	case t.is("TRIM"):
		n = p.trim(t)
	case t.is("ANY", "SOME", "ALL"):
		n.kind, n.args = quantifierNode, []*node{p.nested()}
	default:
		n.args = []*node{p.nested()}
		if t.is("SUBSTRING") && p.peek().is("FOR") {
			n.args = append(n.args, &node{kind: literalNode, token: token{kind: numberToken, text: "1", at: t.at}})
		}
		for p.accept(",") || p.accept("PLACING") || p.accept("FROM") || p.accept("FOR") {
			n.args = append(n.args, p.nested())
		}
	}
	p.expect(")")
	return n
}

func (p *parser) trim(t token) *node {
	name := "BTRIM"
	if side := p.peek(); side.is("BOTH", "LEADING", "TRAILING") && !p.ahead(1).is(")", ",") {
		name = strings.NewReplacer("BOTH", "B", "LEADING", "L", "TRAILING", "R").Replace(strings.ToUpper(p.next().text)) + "TRIM"
	}
	p.accept("FROM")
	first := p.nested()
	switch {
	case p.accept("FROM"):
		return callOf(name, t.at, p.nested(), first)
	case p.accept(","):
		return callOf(name, t.at, first, p.nested())
	}
	return callOf(name, t.at, first)
}

// suffix reads a cast, a step into a value or AT TIME ZONE, and returns what applies it. If none comes next, that is nil.
// All of them bind more tightly than any operator.
func (p *parser) suffix() func(*node) *node {
	t := p.peek()
	step := func(kind nodeKind, op expr.Op, key *node) func(*node) *node {
		return func(whole *node) *node {
			n := apply(t, op, whole, key)
			n.kind = kind
			return n
		}
	}
	switch {
	case p.accept("::"):
		return p.castTo(t, expr.Cast)
	case p.accept("."):
		name := p.name("the name of a field")
		return func(whole *node) *node { return fieldOf(whole, name) }
	case p.accept("["):
		key := p.nested()
		p.expect("]")
		return step(subscriptNode, expr.Element, key)
	case p.accept("->"), p.accept("->>"):
		return step(arrowNode, expr.Member, p.tight())
	case p.accept("AT", "TIME", "ZONE"):
		return step(zoneNode, expr.Call, p.tight())
	}
	return nil
}

// tight reads the right side of an operator that binds more tightly than the rest.
func (p *parser) tight() *node {
	switch t := p.peek(); {
	case p.accept("("):
		n := p.nested()
		p.expect(")")
		return n
	case t.is("-") && p.ahead(1).kind == numberToken:
		p.next()
		return apply(t, expr.Negate, p.operand())
	}
	return p.operand()
}

func fieldOf(whole *node, name token) *node {
	return &node{kind: fieldNode, token: name, args: []*node{whole}, from: whole.start()}
}
