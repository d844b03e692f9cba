package sql

import (
	"regexp"
	"strings"
)

var joinWords = []string{"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS"}

var dataFile = regexp.MustCompile(`(?i)\.(csv|tsv|json|jsonl|ndjson|gz|zst)$`)

func (p *parser) fromItem() fromItem {
	var from fromItem
	if t := p.peek(); t.is("TABLE", "TUMBLE", "HOP", "SESSION") && p.ahead(1).is("(") {
		fail(t.at, windowHint, "weir writes windows with OVER, not %s(...)", strings.ToUpper(t.text))
	} else if t.is("UNNEST") && p.ahead(1).is("(") {
		fail(t.at, "Write FROM stream CROSS JOIN UNNEST(array) AS x.", "UNNEST needs the rows whose arrays it takes")
	}
	if p.accept("(") {
		if t := p.peek(); t.isName() && !t.is("SELECT", "WITH") && (p.ahead(1).is(joinWords...) || p.ahead(2).is(joinWords...) || p.ahead(3).is(joinWords...)) {
			fail(t.at, "Write the joins in a row, or make these a subquery: (SELECT ... FROM a JOIN b ON ...) AS ab.", "joins cannot be put in parentheses")
		}
		from.subquery = p.query()
		p.expect(")")
	} else if t := p.peek(); t.kind == stringToken && dataFile.MatchString(t.text) {
		fail(t.at, "Write FROM data, and give --input data="+t.text+".", "FROM takes the name of a stream, not a file")
	} else {
		from.stream = p.topicName()
	}
	if p.accept("FOR", "SYSTEM_TIME", "AS", "OF") {
		from.asOf = p.expression()
	}
	if p.peek().is("OVER") {
		from.window = p.window()
	}
	if t := p.peek(); t.is("MATCH_RECOGNIZE") && p.ahead(1).is("(") {
		fail(t.at, "LAG, frames, sessions and interval joins find many patterns.", "weir has no MATCH_RECOGNIZE")
	}
	listsColumns := p.ahead(2).isName() && p.ahead(3).is(",", ")")
	if t := p.peek(); t.kind == wordToken && !t.is(clauseWords...) && !t.is("AS") && (p.ahead(1).is("BY") || p.ahead(1).is("(") && !listsColumns || p.ahead(1).isName() && !p.ahead(1).is(clauseWords...)) {
		p.expected("OVER, WHERE, GROUP BY or the end of the statement", "OVER", "WHERE", "GROUP")
	}
	if from.alias = p.alias(); from.alias.kind != endToken {
		from.columns = p.columnNames()
	}
	switch t := p.peek(); {
	case t.is("PARTITION") && p.ahead(1).is("BY"):
		fail(t.at, "To key the output, declare its stream WITH (key = '...').", "weir has no PARTITION BY clause")
	case t.is("OVER"):
		fail(t.at, windowHint, "OVER goes before the alias")
	case t.is("WINDOW") && !p.startsNamedOver():
		fail(t.at, windowHint, "weir writes windows with OVER")
	case t.is("FOR"):
		fail(t.at, "Write JOIN rates FOR SYSTEM_TIME AS OF p.ts AS r.", "FOR SYSTEM_TIME AS OF goes between the table and its alias")
	case t.is("WITHIN"):
		fail(t.at, boundingHint, "weir has no WITHIN")
	}
	return from
}

func (p *parser) joins() (joins []joinClause) {
	for {
		t := p.peek()
		j, cross := joinClause{at: t.at}, false
		switch {
		case t.is("NATURAL"):
			fail(t.at, "Name the columns, with ON or USING.", "weir has no NATURAL JOIN")
		case p.accept(","), p.accept("CROSS", "JOIN"):
			cross = true
		case t.is("LEFT", "RIGHT", "FULL"):
			j.outer = [2]bool{!t.is("RIGHT"), !p.next().is("LEFT")}
			p.accept("OUTER")
			p.expect("JOIN")
		case !p.accept("JOIN") && !p.accept("INNER", "JOIN"):
			return joins
		}
		if p.accept("LATERAL", "UNNEST", "(") || p.accept("UNNEST", "(") {
			p.unnest(&j)
		} else if j.item = p.fromItem(); !cross {
			p.joinCondition(&j)
		}
		if joins = append(joins, j); len(joins) > maxOperations {
			fail(t.at, "", "a query has at most %d joins", maxOperations)
		}
	}
}

func (p *parser) joinCondition(j *joinClause) {
	switch {
	case p.accept("ON"):
		j.on = p.expression()
	case p.accept("USING"):
		p.list(func() { j.using = append(j.using, p.name("the name of a column")) })
	default:
		p.expected("ON", "ON", "USING")
	}
}

// unnest reads what follows UNNEST and its parenthesis: AS x, or AS t (x), with perhaps WITH ORDINALITY and a second name.
func (p *parser) unnest(j *joinClause) {
	j.unnest = p.expression()
	p.expect(")")
	numbered := p.accept("WITH", "ORDINALITY")
	alias := p.alias()
	if alias.kind == endToken {
		p.expected("AS and a name for the element")
	}
	if j.names = []token{alias}; p.peek().is("(") {
		j.item.alias, j.names = alias, p.columnNames()
	}
	if numbered && len(j.names) == 1 {
		j.names = append(j.names, word("ordinality", alias.at))
	}
	if len(j.names) > 2 || len(j.names) == 2 && !numbered {
		fail(j.names[1].at, "Take its fields as "+j.names[0].text+".name. WITH ORDINALITY adds its place.", "UNNEST gives one column, the element")
	}
	if t := p.peek(); j.outer[1] || t.is("ON") && !p.accept("ON", "TRUE") {
		fail(t.at, "Write CROSS JOIN UNNEST(...), or LEFT JOIN UNNEST(...) to keep rows with no elements, and filter with WHERE.", "UNNEST takes no condition")
	}
}
