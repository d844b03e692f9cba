package sql

import (
	"strings"
)

// clauseWords cannot be an alias without AS, since they would start a clause or go on with an expression.
var clauseWords = []string{
	"FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "FETCH", "EMIT", "QUALIFY", "WINDOW", "OVER", "UNION", "EXCEPT",
	"INTERSECT", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "ON", "USING", "FOR", "SELECT", "INSERT", "CREATE", "SET",
	"WITH", "PARTITION", "NOT", "NULL", "ISNULL", "NOTNULL", "SLIDE",
}

func (p *parser) query() *selectStatement {
	p.descend()
	defer func() { p.depth-- }()
	if t := p.peek(); t.is("WITH") {
		fail(t.at, "Write the subquery in FROM.", "WITH is not supported yet")
	}
	s := &selectStatement{at: p.expect("SELECT").at}
	if t := p.peek(); t.is("DISTINCT") {
		fail(t.at, "GROUP BY the same columns.", "SELECT DISTINCT is not supported yet")
	}
	if p.peek().is("ALL") && !p.ahead(1).is(",", "FROM", "AS") {
		p.next()
	}
	for more := true; more; more = p.accept(",") {
		s.items = append(s.items, p.selectItem())
	}
	if last := s.items[len(s.items)-1].alias; !p.peek().is("FROM") && last.kind == wordToken && p.peek().isName() && !p.tokens[p.at-2].is("AS") {
		p.at-- // more likely a slip for FROM, or a missing comma, than an alias
	}
	if !p.accept("FROM") {
		p.expected("a comma or FROM", "FROM")
	}
	s.from = p.fromItem()
	if p.accept("WHERE") {
		s.where = p.expression()
	}
	if p.accept("GROUP") {
		p.expect("BY")
		for more := true; more; more = p.accept(",") {
			s.groupBy = append(s.groupBy, p.expression())
		}
	}
	if p.accept("HAVING") {
		s.having = p.expression()
	}
	p.limitAndEmit(s)
	return s
}

func (p *parser) limitAndEmit(s *selectStatement) {
	for {
		switch t := p.peek(); {
		case t.is("ORDER"):
			unsupported(t.at, "ORDER BY")
		case t.is("QUALIFY", "UNION", "EXCEPT", "INTERSECT", "OFFSET", "FETCH"):
			unsupported(t.at, strings.ToUpper(t.text))
		case t.is("OVER", "WINDOW"):
			fail(t.at, windowHint, "a window goes straight after the stream in FROM")
		case s.limit.kind == endToken && p.accept("LIMIT"):
			if p.peek().kind != numberToken {
				p.expected("a number of rows")
			}
			s.limit = p.next()
		case s.emit.kind == endToken && p.accept("EMIT"):
			if !p.peek().is("CHANGES", "FINAL") {
				p.expected("CHANGES or FINAL", "CHANGES", "FINAL")
			}
			s.emit = p.next()
		default:
			return
		}
	}
}

func (p *parser) selectItem() selectItem {
	item := selectItem{at: p.peek().at}
	switch {
	case p.accept("*"):
	case p.peek().isName() && p.ahead(1).is(".") && p.ahead(2).is("*"):
		item.qualifier = p.next()
		p.at += 2
	default:
		item.expr = p.expression()
		item.alias = p.alias()
	}
	return item
}

func (p *parser) alias() token {
	if p.accept("AS") {
		if p.peek().is("FROM") && p.ahead(1).isName() && !p.ahead(1).is(clauseWords...) {
			p.expected("a name")
		}
		return p.name("a name")
	}
	if t := p.peek(); t.isName() && !t.is(clauseWords...) {
		return p.next()
	}
	return token{}
}

func (p *parser) fromItem() fromItem {
	var from fromItem
	if t := p.peek(); t.is("TABLE", "TUMBLE", "HOP", "SESSION") && p.ahead(1).is("(") {
		fail(t.at, windowHint, "weir writes windows with OVER, not %s(...)", strings.ToUpper(t.text))
	}
	if p.accept("(") {
		from.subquery = p.query()
		p.expect(")")
		if emit := &from.subquery.emit; emit.is("CHANGES") {
			fail(emit.at, "Put it at the end of the outermost query.", "a subquery cannot EMIT CHANGES")
		} else if from.subquery.from.window != nil {
			*emit = token{} // FINAL is the default
		}
	} else {
		from.stream = p.topicName()
	}
	if p.peek().is("OVER") {
		from.window = p.window()
	}
	if t := p.peek(); t.kind == wordToken && !t.is(clauseWords...) && !t.is("AS") && (p.ahead(1).is("(", "BY") || p.ahead(1).isName() && !p.ahead(1).is(clauseWords...)) {
		p.expected("OVER, WHERE, GROUP BY or the end of the statement", "OVER", "WHERE", "GROUP")
	}
	from.alias = p.alias()
	switch t := p.peek(); {
	case t.is("JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", ","):
		unsupported(t.at, "JOIN")
	case t.is("PARTITION") && p.ahead(1).is("BY"):
		fail(t.at, "To key the output, declare its stream WITH (key = '...').", "weir has no PARTITION BY clause")
	case t.is("OVER"):
		fail(t.at, windowHint, "OVER goes before the alias")
	case t.is("WINDOW"):
		fail(t.at, windowHint, "weir writes windows with OVER")
	}
	return from
}
