package sql

import (
	"strconv"
	"strings"

	"github.com/weir/weir/internal/expr"
)

// masked is an expression as the library is given it. The library reads MySQL, and would misread
// names, strings and comments, so it gets none of the user's text: each operand is a placeholder,
// and each operator a fixed spelling. What it contributes is precedence and the tree.
type masked struct {
	text      strings.Builder
	sent      []sentToken
	operands  []*node
	operators []operator // in the order written
}

type sentToken struct {
	text   string
	end    int // in the masked text
	source token
}

// operator is what a masked operator really is.
type operator struct {
	token   token
	op      expr.Op
	negated bool
	truth   string // of IS: NULL, TRUE or FALSE
	// function is set if the operator stands for one, and suffix if it follows its operand.
	function string
	suffix   func(*node) *node
}

func (m *masked) send(text string, source token) {
	m.text.WriteString(" " + text)
	m.sent = append(m.sent, sentToken{text, m.text.Len(), source})
}

func (m *masked) sendOperator(text string, o operator) {
	if len(m.operators) == maxOperators {
		fail(o.token.at, "", "an expression has at most %d operators", maxOperators)
	}
	m.send(text, o.token)
	m.operators = append(m.operators, o)
}

var binaryOperators = map[string]struct {
	sent string
	op   expr.Op
}{
	"+": {"+", expr.Add}, "-": {"-", expr.Subtract}, "*": {"*", expr.Multiply}, "/": {"/", expr.Divide},
	"%": {"%", expr.Modulo}, "DIV": {"div", expr.IntDivide},
	"||": {"|", expr.Concat}, // the library's || is OR; its | binds as PostgreSQL's || does
	"=":  {"=", expr.Equal}, "==": {"=", expr.Equal}, "<>": {"!=", expr.NotEqual}, "!=": {"!=", expr.NotEqual},
	"<": {"<", expr.Less}, "<=": {"<=", expr.LessOrEqual}, ">": {">", expr.Greater}, ">=": {">=", expr.GreaterOrEqual},
	"AND": {"and", expr.And}, "OR": {"or", expr.Or},
}

// expression reads as far as the text goes on being one. It tracks only whether an operand or an
// operator is due, which is what lets words such as end and order be columns.
func (p *parser) expression() *node {
	var m masked
	var open []bool // for each parenthesis, whether it is an IN's list
	for {
		for prefix := true; prefix; {
			switch t := p.peek(); {
			case t.is("(") && p.ahead(1).is("SELECT"):
				fail(t.at, "A subquery can stand in FROM.", "a subquery in an expression is not supported")
			case t.is("("):
				p.descend()
				open = append(open, p.tokens[p.at-1].is("IN") && len(m.sent) > 0)
				m.send("(", p.next())
			case t.is("NOT"):
				m.sendOperator("not", operator{token: p.next(), op: expr.Not})
			case t.is("-"):
				m.sendOperator("-", operator{token: p.next(), op: expr.Negate})
			default:
				prefix = p.accept("+")
			}
		}
		first := p.peek()
		m.operands = append(m.operands, p.operand())
		m.send("_"+strconv.Itoa(len(m.operands)-1), first)
		for more := true; more; {
			more = p.postfix(&m, &open)
		}
		if len(open) > 0 && open[len(open)-1] && p.peek().is(",") {
			m.send(",", p.next())
		} else if !p.infix(&m) {
			break
		}
	}
	if len(open) > 0 {
		p.expected(`an operator or ")"`)
	}
	return m.parse(p.peek())
}

// postfix takes something after which an operator is still due.
func (p *parser) postfix(m *masked, open *[]bool) bool {
	t := p.peek()
	if t.is(")") && len(*open) > 0 {
		*open = (*open)[:len(*open)-1]
		p.depth--
		m.send(")", p.next())
		return true
	}
	if suffix := p.suffix(); suffix != nil {
		m.sendOperator("collate x", operator{token: t, suffix: suffix}) // the library's tightest
		return true
	}
	for _, truth := range []string{"NULL", "TRUE", "FALSE"} {
		if negated := p.accept("IS", "NOT", truth); negated || p.accept("IS", truth) {
			m.sendOperator("is null", operator{token: t, op: expr.IsNull, negated: negated, truth: truth})
			return true
		}
	}
	return false
}

// infix takes an operator after which an operand is due.
func (p *parser) infix(m *masked) bool {
	t := p.peek()
	if b, ok := binaryOperators[strings.ToUpper(t.text)]; ok && t.is(t.text) {
		m.sendOperator(b.sent, operator{token: p.next(), op: b.op})
		return true
	}
	if t.is("IN") && p.inEnds > 0 && p.depth == p.inEnds {
		return false
	}
	negated := t.is("NOT") && p.ahead(1).is("IN", "BETWEEN", "LIKE", "ILIKE")
	if negated {
		p.next()
	}
	switch word := p.peek(); {
	case p.accept("IN"):
		if !p.peek().is("(") {
			p.expected("a list in parentheses")
		}
		m.sendOperator("in", operator{token: t, op: expr.In, negated: negated})
	case p.accept("BETWEEN"):
		m.sendOperator("between", operator{token: t, negated: negated})
	case p.accept("IS", "DISTINCT", "FROM"):
		m.sendOperator("<=>", operator{token: t, op: expr.Distinct})
	case p.accept("IS", "NOT", "DISTINCT", "FROM"):
		m.sendOperator("<=>", operator{token: t, op: expr.Distinct, negated: true})
	case p.accept("IS"):
		p.accept("NOT")
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM", "NULL", "DISTINCT")
	case p.accept("LIKE"), p.accept("ILIKE"):
		m.sendOperator("like", operator{token: t, negated: negated, function: word.text})
	case word.is("ESCAPE") && p.ahead(1).kind == stringToken:
		m.send("escape", p.next())
	case word.is("~", "~*", "!~", "!~*"):
		m.sendOperator("|", operator{token: p.next(), negated: word.text[0] == '!', function: "REGEXP_LIKE"})
	case p.accept("^"):
		m.sendOperator("^", operator{token: t, function: "POWER"})
	default:
		p.refuseOperator()
		return false
	}
	return true
}

func (p *parser) call() *node {
	p.descend()
	defer func() { p.depth-- }()
	n := &node{kind: functionNode, token: p.next()}
	if n.token.is("FIRST_VALUE", "LAST_VALUE") {
		return p.edgeValue(n)
	}
	name := strings.ToUpper(n.token.text)
	_, aggregate := functions[name]
	if n.custom = p.customs[name]; aggregate || n.custom != nil && n.custom.Aggregate != nil {
		n.kind = callNode
	} else if n.custom == nil && !n.token.is(rankerNames...) && !n.token.is("LAG") {
		refuseForeignAggregate(n.token)
		checkFunction(n.token, p.customs)
	}
	p.expect("(")
	if n.star = p.accept("*"); !n.star && (n.kind == callNode || !p.peek().is(")")) {
		n.distinct = p.accept("DISTINCT")
		for more := true; more; more = p.accept(",") {
			n.args = append(n.args, p.expression())
		}
	}
	p.closeCall(n)
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		n.filter = p.expression()
		p.expect(")")
	}
	if t := p.peek(); t.is("IGNORE") && p.ahead(1).is("NULLS") {
		fail(t.at, "LAST_VALUE(x) IGNORE NULLS OVER (...) gives the last value so far; take LAG of that in an outer query.", "only FIRST_VALUE and LAST_VALUE take IGNORE NULLS")
	}
	switch own := n.token.is(rankerNames...) || n.token.is("LAG"); {
	case p.peek().is("OVER") && (own || n.kind == callNode):
		n.kind, n.over = overNode, p.over()
	case own:
		p.expected("OVER (PARTITION BY ... ORDER BY ...)", "OVER")
	case p.peek().is("OVER"):
		fail(p.peek().at, "", "only aggregates, LAG, FIRST_VALUE, LAST_VALUE, ROW_NUMBER, RANK and DENSE_RANK take OVER")
	}
	return n
}
