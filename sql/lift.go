package sql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xwb1989/sqlparser"

	"github.com/weir/weir/internal/expr"
)

// parse has the library build the tree, and turns that into ours. after is the token that ended the expression.
func (m *masked) parse(after token) *node {
	if len(m.operators) == 0 {
		return m.operands[0]
	}
	const prefix = "select"
	parsed, err := sqlparser.ParseStrictDDL(prefix + m.text.String())
	if err != nil {
		// The position, one past the end of the token, is only in the message.
		position := 0
		_, _ = fmt.Sscanf(err.Error(), "syntax error at position %d", &position)
		bad := after
		for _, s := range m.sent {
			if len(prefix)+s.end >= position-1 {
				bad = s.source
				break
			}
		}
		m.checkBetween()
		fail(bad.at, "Parentheses may make the meaning clear.", "unexpected %s", bad)
	}
	n := m.lift(parsed.(*sqlparser.Select).SelectExprs[0].(*sqlparser.AliasedExpr).Expr)
	if len(m.operators) > 0 {
		fail(m.operators[0].token.at, "Parentheses may make the meaning clear.", "unexpected %s", m.operators[0].token)
	}
	return n
}

// checkBetween explains a syntax error by a BETWEEN with no AND after it, if there is one.
func (m *masked) checkBetween() {
	for _, s := range slices.Backward(m.sent) {
		if s.text == "and" {
			return
		}
		if s.text == "between" {
			fail(s.source.at, "Write x BETWEEN low AND high.", "BETWEEN has no AND")
		}
	}
}

func (m *masked) pop() operator {
	o := m.operators[0]
	m.operators = m.operators[1:]
	return o
}

func apply(t token, op expr.Op, args ...*node) *node {
	return &node{kind: operatorNode, token: t, op: op, args: args, from: min(t.at, args[0].start())}
}

func (o operator) negate(n *node) *node {
	if o.negated {
		return apply(o.token, expr.Not, n)
	}
	return n
}

// lift visits the tree in the order written, so that each operator meets its true meaning.
func (m *masked) lift(e sqlparser.Expr) *node {
	switch e := e.(type) {
	case *sqlparser.ColName:
		slot, _ := strconv.Atoi(strings.TrimPrefix(e.Name.String(), "_"))
		return m.operands[slot]
	case *sqlparser.ParenExpr:
		return m.lift(e.Expr)
	case *sqlparser.NotExpr:
		return m.liftPrefix(e.Expr)
	case *sqlparser.UnaryExpr:
		return m.liftPrefix(e.Expr)
	case *sqlparser.AndExpr:
		return m.liftInfix(e.Left, e.Right, nil)
	case *sqlparser.OrExpr:
		return m.liftInfix(e.Left, e.Right, nil)
	case *sqlparser.BinaryExpr:
		return m.liftInfix(e.Left, e.Right, nil)
	case *sqlparser.ComparisonExpr:
		return m.liftInfix(e.Left, e.Right, e.Escape)
	case *sqlparser.CollateExpr:
		operand := m.lift(e.Expr)
		return m.pop().suffix(operand)
	case *sqlparser.RangeCond:
		tested, o := m.lift(e.Left), m.pop()
		low, and := m.lift(e.From), m.pop()
		both := apply(and.token, expr.And,
			apply(o.token, expr.GreaterOrEqual, tested, low), apply(o.token, expr.LessOrEqual, tested, m.lift(e.To)))
		both.between = true
		return o.negate(both)
	case *sqlparser.IsExpr:
		tested, o := m.lift(e.Expr), m.pop()
		if o.truth == "NULL" {
			return o.negate(apply(o.token, expr.IsNull, tested))
		}
		truth := &node{kind: literalNode, token: token{kind: wordToken, text: o.truth, at: o.token.at}}
		o.negated = !o.negated
		return o.negate(apply(o.token, expr.Distinct, tested, truth))
	}
	fail(m.sent[0].source.at, "", "this expression cannot be read")
	return nil
}

func (m *masked) liftPrefix(operand sqlparser.Expr) *node {
	o := m.pop()
	return apply(o.token, o.op, m.lift(operand))
}

func (m *masked) liftInfix(left, right, escape sqlparser.Expr) *node {
	args := []*node{m.lift(left)}
	o := m.pop()
	if list, ok := right.(sqlparser.ValTuple); ok && o.op == expr.In {
		for _, item := range list {
			args = append(args, m.lift(item))
		}
	} else {
		args = append(args, m.lift(right))
	}
	if escape != nil {
		args = append(args, m.lift(escape))
	} else if o.token.is("~*", "!~*") {
		args = append(args, stringNode("i", o.token.at))
	}
	if o.function != "" {
		return o.negate(callOf(o.function, o.token.at, args...))
	}
	return o.negate(apply(o.token, o.op, args...))
}
