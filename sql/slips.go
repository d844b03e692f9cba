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
	case t.is("TO") && isIntervalUnit(p.ahead(1)) && p.ahead(2).is(")"):
		return "To round a time down, write DATE_TRUNC('" + strings.ToLower(p.ahead(1).text) + "', time)."
	case before.is("*") && t.is("EXCEPT", "EXCLUDE", "REPLACE"):
		return "Nothing can follow *: list the columns that you want."
	case t.is("=>"):
		return "Did you mean >=?"
	case t.is("NOT") && p.ahead(1).is("NULL"), t.is("NOTNULL"):
		return "A test is written IS NOT NULL."
	case t.is("ISNULL"):
		return "A test is written IS NULL."
	case t.is("WHERE", "GROUP", "HAVING") && before.kind != symbolToken, t.is("WHERE", "GROUP", "HAVING") && before.is(")"):
		return "The clauses go in the order SELECT, FROM, WHERE, GROUP BY, HAVING, QUALIFY, ORDER BY, LIMIT, each at most once."
	case t.is("-", ".") && before.kind == wordToken && before.end == t.at:
		return "Put double quotes around a name with " + t.text + " in it, and single quotes around a value."
	}
	return ""
}

// refuseOperator names the operators of other dialects, which would otherwise be taken for an alias.
func (p *parser) refuseOperator() {
	switch t := p.peek(); {
	case t.is("REGEXP", "RLIKE") && p.ahead(1).kind == stringToken, t.is("SIMILAR") && p.ahead(1).is("TO"),
		t.is("NOT") && p.ahead(1).is("REGEXP", "RLIKE", "SIMILAR"):
		fail(t.at, "Write text ~ 'pattern' for a regular expression, or !~ for its opposite.", "weir has no REGEXP, RLIKE or SIMILAR TO")
	case t.is("COLLATE") && p.ahead(1).isName() && !p.ahead(1).is(clauseWords...):
		fail(t.at, "To ignore case, use LOWER or ILIKE.", "weir has no COLLATE: strings compare by their bytes")
	}
}
