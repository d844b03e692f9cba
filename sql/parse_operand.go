package sql

import (
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// operand reads what stands between operators, up to any postfix.
func (p *parser) operand() *node {
	t, after := p.peek(), p.ahead(1)
	switch {
	case t.kind == numberToken, t.kind == stringToken, t.is("NULL", "TRUE", "FALSE"):
		return &node{kind: literalNode, token: p.next()}
	case t.is("INTERVAL") && p.startsInterval():
		return p.interval()
	case p.startsTypedLiteral():
		n := p.castTo(t, expr.Cast)
		if p.peek().kind != stringToken {
			p.expected("a value in single quotes")
		}
		return n(&node{kind: literalNode, token: p.next()})
	case t.is("CASE") && p.startsCase():
		return p.caseExpression()
	case t.is("CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "CURRENT_DATE"):
		return p.clock()
	case t.is("ARRAY") && after.is("["):
		return p.array()
	case !t.isName(), t.is("SELECT", "AND", "OR", "AS", "WHERE", "HAVING"),
		t.is("GROUP", "ORDER") && after.is("BY"), t.is("FROM") && (after.is("(") || after.isName() && !after.is("FROM", "AS", "IS", "IN", "AND", "OR") && !after.is(clauseWords...)):
		p.expected("a column, a value or an expression")
	case t.is("EXISTS", "ANY", "ALL", "SOME", "ARRAY") && after.is("(") && p.ahead(2).is("SELECT"):
		fail(t.at, "A subquery can stand in FROM.", "a subquery in an expression is not supported")
	case t.kind == wordToken && after.is("("):
		if n := p.specialForm(); n != nil {
			return n
		}
		return p.call()
	}
	n := &node{kind: columnNode, token: t, path: []token{p.next()}}
	for p.accept(".") {
		if n.path = append(n.path, p.name("the name of a column")); len(n.path) > maxNesting {
			fail(t.at, "", "this path is past the limit of %d levels", maxNesting)
		}
	}
	return n
}

// nested reads an expression that stands inside another.
func (p *parser) nested() *node {
	p.descend()
	defer func() { p.depth-- }()
	return p.expression()
}

func word(text string, at int) token { return token{kind: wordToken, text: text, at: at} }

func stringNode(text string, at int) *node {
	return &node{kind: literalNode, token: token{kind: stringToken, text: text, at: at}}
}

// callOf is a call of a function that the text gives in another form.
func callOf(name string, at int, args ...*node) *node {
	n := &node{kind: functionNode, token: word(name, at), args: args, from: at}
	for _, a := range args {
		n.from = min(n.from, a.start())
	}
	return n
}

func (p *parser) startsTypedLiteral() bool {
	t, after := p.peek(), p.ahead(1)
	_, named := typeNames[strings.ToUpper(t.text)]
	return t.kind == wordToken && (named || t.is("DATE")) && after.kind == stringToken ||
		t.is("TIMESTAMP") && after.is("WITH", "WITHOUT") && p.ahead(2).is("TIME", "LOCAL")
}

// castTo reads a type, and returns what casts to it. A DATE is the start of its day in UTC.
func (p *parser) castTo(t token, op expr.Op) func(*node) *node {
	to, date := value.Timestamp, p.accept("DATE")
	bare := p.peek().is("DECIMAL", "NUMERIC", "DEC") && !p.ahead(1).is("(")
	if !date {
		to = p.columnType()
	}
	return func(arg *node) *node {
		n := apply(t, op, arg)
		n.kind, n.to, n.anyDecimal = castNode, to, bare && to == plainDecimal
		if dayAlone := arg.token.kind == stringToken && len(arg.token.text) == len("2025-03-10") && strings.Count(arg.token.text, "-") == 2; date && !dayAlone {
			return callOf("DATE_TRUNC", t.at, stringNode("day", t.at), n)
		}
		return n
	}
}

func isIntervalUnit(t token) bool {
	_, fixed := value.UnitMillis(t.text)
	_, calendar := value.UnitMonths(t.text)
	return t.kind == wordToken && (fixed || calendar)
}

// startsInterval tells a literal from a column called interval.
func (p *parser) startsInterval() bool {
	after := p.ahead(1)
	if after.isName() && !after.is("AS") && len(p.ahead(2).text) > 2 && isIntervalUnit(p.ahead(2)) && !after.is(clauseWords...) && !after.is("AND", "OR", "DIV", "BETWEEN", "LIKE", "THEN", "ELSE") {
		fail(after.at, "Write "+after.text+" * INTERVAL '1' "+strings.ToUpper(p.ahead(2).text)+".", "an INTERVAL is written with a literal")
	}
	return after.kind == stringToken || after.kind == numberToken || after.is("-") && p.ahead(2).kind == numberToken && isIntervalUnit(p.ahead(3))
}

func (p *parser) interval() *node {
	n := &node{kind: intervalNode, token: p.next()}
	sign := ""
	if p.accept("-") {
		sign = "-"
	}
	amount := p.next()
	text := sign + amount.text
	if _, err := value.ParseDouble([]byte(text)); err == nil && isIntervalUnit(p.peek()) {
		text += " " + p.next().text
		if p.peek().is("(") && p.ahead(1).kind == numberToken && p.ahead(2).is(")") {
			p.at += 3 // a precision changes nothing
		}
	} else if err == nil {
		p.expected("a unit such as SECOND, MINUTE, HOUR or DAY", "SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "YEAR")
	}
	if t := p.peek(); isIntervalUnit(t) && p.ahead(1).is("TO") {
		fail(t.at, "Put the units in the text: INTERVAL '1 day 02:30:00'.", "an INTERVAL takes no range of units")
	}
	var err error
	if n.months, n.millis, err = value.ParseInterval(text); err != nil {
		fail(amount.at, "", "%s is not an INTERVAL: %v", amount, err)
	}
	return n
}

// startsCase tells CASE x WHEN from a column called case, by whether a WHEN follows in the same item.
func (p *parser) startsCase() bool {
	const lookahead = 500
	if after := p.ahead(1); after.kind == symbolToken && !after.is("(", "-") || after.is("FROM", "AS", "AND", "OR", "IS", "IN", "THEN", "ELSE", "END") {
		return false
	}
	for i, depth := 1, 0; i < lookahead && depth >= 0; i++ {
		switch t := p.ahead(i); {
		case t.is("(", "["):
			depth++
		case t.is(")", "]"):
			depth--
		case depth == 0 && t.is("WHEN"):
			return true
		case t.kind == endToken, depth == 0 && t.is("FROM", "AS", ",", ";"):
			return false
		}
	}
	return false
}

func (p *parser) caseExpression() *node {
	n := &node{kind: caseNode, token: p.next()}
	if n.compares = !p.peek().is("WHEN"); n.compares {
		n.args = append(n.args, p.nested())
	}
	for p.expect("WHEN"); ; {
		n.args = append(n.args, p.nested())
		p.expect("THEN")
		if n.args = append(n.args, p.nested()); !p.accept("WHEN") {
			break
		}
	}
	if p.accept("ELSE") {
		n.args = append(n.args, p.nested())
	} else {
		n.args = append(n.args, &node{kind: literalNode, token: word("NULL", n.token.at)})
	}
	p.expect("END")
	return n
}

func (p *parser) clock() *node {
	t := p.next()
	if p.accept("(") {
		if p.peek().kind == numberToken {
			p.next() // a precision changes nothing
		}
		p.expect(")")
	}
	if t.is("CURRENT_DATE") {
		return callOf("DATE_TRUNC", t.at, stringNode("day", t.at), callOf("NOW", t.at))
	}
	return callOf("NOW", t.at)
}

func (p *parser) array() *node {
	p.descend()
	defer func() { p.depth-- }()
	n := callOf("ARRAY", p.peek().at)
	p.accept("ARRAY")
	p.expect("[")
	for more := !p.peek().is("]"); more; more = p.accept(",") {
		if p.peek().is("[") {
			n.args = append(n.args, p.array())
		} else {
			n.args = append(n.args, p.expression())
		}
	}
	p.expect("]")
	return n
}
