package sql

import "strings"

// slip is the likely fix for the next token, which the grammar has no place for, or "".
func (p *parser) slip() string {
	t, before := p.peek(), p.tokens[max(p.at-1, 0)]
	switch {
	case before.is(",") && (t.kind == endToken || t.is(")", ";", "FROM", "HAVING")):
		return "Remove the comma before it."
	case before.is("TOP") && t.kind == numberToken:
		return "Write LIMIT " + t.text + " at the end of the query."
	case before.is("(") && p.at > 1 && p.tokens[p.at-2].is("COUNT") && t.is(")", "*"):
		return "To count rows, write COUNT(*)."
	case before.is("OVER"), t.is("(") && p.ahead(1).is("WINDOW"), before.is("(") && p.at > 1 && p.tokens[p.at-2].is("OVER") && !t.isName():
		return windowHint
	case t.is("=>"):
		return "Did you mean >=?"
	case t.is("NOT") && p.ahead(1).is("NULL"), t.is("NOTNULL"):
		return "A test is written IS NOT NULL."
	case t.is("ISNULL"):
		return "A test is written IS NULL."
	case t.is("WHERE", "GROUP", "HAVING") && before.kind != symbolToken, t.is("WHERE", "GROUP", "HAVING") && before.is(")"):
		return "The clauses go in the order SELECT, FROM, WHERE, GROUP BY, HAVING, LIMIT, each at most once."
	case t.is("-", ".") && before.kind == wordToken && before.end == t.at:
		return "Put double quotes around a name with " + t.text + " in it, and single quotes around a value."
	}
	return ""
}

// refuseOperator names the operators of other dialects, which would otherwise be taken for an alias.
func (p *parser) refuseOperator() {
	switch t := p.peek(); {
	case t.is("REGEXP", "RLIKE") && p.ahead(1).kind == stringToken, t.is("SIMILAR") && p.ahead(1).is("TO"):
		unsupported(t.at, strings.ToUpper(t.text))
	case t.is("AT") && p.ahead(1).is("TIME") && p.ahead(2).is("ZONE"):
		unsupported(t.at, "AT TIME ZONE")
	}
}

// startsCase tells CASE x WHEN from a column called case, by whether a WHEN follows in the same item.
func (p *parser) startsCase() bool {
	const lookahead = 30
	for i := 1; i < lookahead && !p.ahead(i).is("FROM", "AS", "CASE", ",", ";"); i++ {
		if p.ahead(i).is("WHEN") {
			return true
		}
	}
	return false
}
