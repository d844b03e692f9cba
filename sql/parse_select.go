package sql

// clauseWords cannot be an alias without AS, since they would start a clause or go on with an expression.
var clauseWords = []string{
	"FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "FETCH", "EMIT", "QUALIFY", "WINDOW", "OVER", "UNION", "EXCEPT",
	"INTERSECT", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "ON", "USING", "FOR", "SELECT", "INSERT", "CREATE", "SET",
	"WITH", "PARTITION", "NOT", "NULL", "ISNULL", "NOTNULL", "SLIDE", "WITHIN",
}

func (p *parser) query() *selectStatement {
	p.descend()
	defer func() { p.depth-- }()
	at, with := p.peek().at, p.with()
	s, enclosed := p.term()
	if p.peek().is("UNION") || enclosed && (with != nil || p.peek().is("ORDER", "LIMIT")) {
		s = &selectStatement{at: at, union: []*selectStatement{s}}
	}
	for t := p.peek(); p.accept("UNION"); t = p.peek() {
		if !p.accept("ALL") {
			fail(t.at, "Write UNION ALL. To drop repeats, put SELECT DISTINCT around it.", "UNION without ALL is not supported")
		}
		branch, _ := p.term()
		if s.union = append(s.union, branch); len(s.union) > maxOperations {
			fail(t.at, "", "a UNION ALL has at most %d parts", maxOperations)
		}
	}
	s.with = append(with, s.with...)
	p.orderLimitAndEmit(s)
	return s
}

func (p *parser) with() (named []namedQuery) {
	if !p.accept("WITH") {
		return nil
	}
	if t := p.peek(); t.is("RECURSIVE") && !p.ahead(1).is("AS") {
		fail(t.at, "", "weir has no recursive queries")
	}
	for more := true; more; more = p.accept(",") {
		item := namedQuery{name: p.name("a name for the query"), columns: p.columnNames()}
		p.expect("AS")
		_ = p.accept("MATERIALIZED") || p.accept("NOT", "MATERIALIZED") // neither changes the rows
		p.expect("(")
		p.namedBody(&item)
		named = append(named, item)
		p.expect(")")
	}
	return named
}

// term reads one SELECT up to its ORDER BY, or a query in parentheses.
func (p *parser) term() (s *selectStatement, enclosed bool) {
	if p.accept("(") {
		s = p.query()
		p.expect(")")
		return s, true
	}
	s = &selectStatement{at: p.expect("SELECT").at}
	based := len(p.based)
	if t := p.peek(); t.is("DISTINCT") && !p.ahead(1).is(",", "FROM", "AS") {
		if s.distinct = p.next(); p.peek().is("ON") && p.ahead(1).is("(") {
			fail(t.at, "Write QUALIFY ROW_NUMBER() OVER (PARTITION BY ... ORDER BY ...) = 1.", "weir has no DISTINCT ON")
		}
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
	if t := p.peek(); t.kind == endToken || t.is(";") {
		fail(t.at, "Every SELECT reads a stream: add FROM and its name.", "expected a comma or FROM, found %s", t)
	}
	if !p.accept("FROM") {
		p.expected("a comma or FROM", "FROM")
	}
	s.from = p.fromItem()
	s.joins = p.joins()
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
	if p.namedOvers(s); p.accept("QUALIFY") {
		s.qualify = p.expression()
	}
	p.namedOvers(s) // dialects differ on which of the two comes first
	p.resolveOvers(s, based)
	return s, false
}

func (p *parser) sortItems() (items []sortItem) {
	p.expect("BY")
	for more := true; more; more = p.accept(",") {
		item := sortItem{expr: p.expression()}
		item.descending = !p.accept("ASC") && p.accept("DESC")
		item.nullsFirst = p.accept("NULLS", "FIRST") || !p.accept("NULLS", "LAST") && item.descending
		if items = append(items, item); len(items) > maxColumns {
			fail(item.expr.start(), "", "ORDER BY takes at most %d columns", maxColumns)
		}
	}
	return items
}

func (p *parser) orderLimitAndEmit(s *selectStatement) {
	for {
		switch t := p.peek(); {
		case s.orderBy == nil && s.limit.kind == endToken && p.accept("ORDER"):
			based := len(p.based)
			s.orderBy = p.sortItems()
			p.resolveOvers(s, based)
		case t.is("UNION"):
			fail(t.at, "Put that part in parentheses.", "ORDER BY, LIMIT and EMIT come after the whole UNION ALL")
		case t.is("EXCEPT"):
			fail(t.at, "Write a LEFT JOIN, and keep the rows whose right side IS NULL.", "weir has no EXCEPT")
		case t.is("INTERSECT"):
			fail(t.at, "Write a JOIN, with SELECT DISTINCT.", "weir has no INTERSECT")
		case t.is("OFFSET"):
			fail(t.at, "Write QUALIFY ROW_NUMBER() OVER (ORDER BY ...) BETWEEN 11 AND 20.", "weir has no OFFSET")
		case s.limit.kind == endToken && (p.accept("FETCH", "FIRST") || p.accept("FETCH", "NEXT")):
			s.limit = p.fetchCount(t)
		case t.is("OVER") && len(s.joins) > 0:
			fail(t.at, "To put a window over a join, make the join a subquery: FROM (SELECT ... JOIN ...) OVER (WINDOW 1 MINUTE).", "a window goes straight after a stream or subquery in FROM")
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

// fetchCount reads the rest of the standard's spelling of LIMIT.
func (p *parser) fetchCount(fetch token) token {
	count := token{kind: numberToken, text: "1", at: fetch.at}
	if p.peek().kind == numberToken {
		count = p.next()
	}
	if !p.accept("ROW") {
		p.expect("ROWS")
	}
	if t := p.peek(); t.is("WITH") {
		fail(t.at, "Write QUALIFY RANK() OVER (ORDER BY ...) <= "+count.text+".", "weir has no WITH TIES")
	}
	p.expect("ONLY")
	return count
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
