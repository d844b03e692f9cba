package sql

import (
	"strings"

	"github.com/weir/weir/internal/suggest"
)

// Limits on a script.
const (
	MaxScriptBytes = 1 << 20
	maxNesting     = 100    // of parentheses, calls and subqueries
	maxOperators   = 5000   // in one expression
	maxNodes       = 100000 // in one expression, once subqueries are written out
	maxTerms       = 500000 // in all the columns that a script refers to, likewise
	maxColumns     = 2000
	maxQueries     = 200
	maxStatements  = 5000
)

// parser reads statements and clauses itself, and leaves expressions to the library (mask.go).
type parser struct {
	script string
	tokens []token
	at     int
	depth  int
	// inEnds is the depth at which IN ends an expression, as it does inside POSITION.
	inEnds int
	// based are the OVER clauses that name one of a WINDOW clause, which has yet to be read.
	based []*overClause
	// copied counts the terms that they have taken from those.
	copied  int
	customs Customs
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.at+n, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.peek()
	p.at = min(p.at+1, len(p.tokens)-1)
	return t
}

// accept takes the given run of keywords or symbols, if it comes next.
func (p *parser) accept(run ...string) bool {
	for i, word := range run {
		if !p.ahead(i).is(word) {
			return false
		}
	}
	p.at += len(run)
	return true
}

func (p *parser) expect(word string) token {
	if !p.peek().is(word) {
		if !isWordRune(rune(word[0])) {
			p.expected(`"` + word + `"`)
		}
		p.expected(word, word)
	}
	return p.next()
}

// expected fails at the next token, suggesting a keyword that it may be a slip for.
func (p *parser) expected(what string, keywords ...string) {
	t, fix := p.peek(), p.slip()
	if near := suggest.Nearest(t.text, keywords); fix == "" && t.kind == wordToken && near != "" && !t.is(near) {
		fix = "Did you mean " + near + "?"
	}
	fail(t.at, fix, "expected %s, found %s", what, t)
}

func (p *parser) name(what string) token {
	if t := p.peek(); t.kind == stringToken {
		fail(t.at, `Write "`+t.text+`".`, "single quotes make a string, not a name")
	} else if !t.isName() {
		p.expected(what)
	}
	return p.next()
}

// topicName joins touching tokens, so that my-topic.v2 needs no quotes.
func (p *parser) topicName() token {
	t := p.peek()
	if t.kind != wordToken && t.kind != numberToken {
		return p.name("the name of a stream")
	}
	p.next()
	for n := p.peek(); n.at == t.end && (n.kind == wordToken || n.kind == numberToken || n.is(".", "-")); n = p.peek() {
		t.end = p.next().end
	}
	t.kind, t.text = wordToken, p.script[t.at:t.end]
	return t
}

func (p *parser) descend() {
	if p.depth++; p.depth > maxNesting {
		fail(p.peek().at, "", "this is nested past the limit of %d levels", maxNesting)
	}
}

func (p *parser) statements() []statement {
	var all []statement
	for p.peek().kind != endToken {
		if p.accept(";") {
			continue
		}
		if len(all) == maxStatements {
			fail(p.peek().at, "", "a script has at most %d statements", maxStatements)
		}
		all = append(all, p.statement())
		if t := p.peek(); t.is("SELECT", "INSERT", "CREATE", "SET") {
			fail(t.at, "End the statement before it with a semicolon.", "unexpected %s", t)
		} else if t.kind != endToken && !t.is(";") {
			p.expected("the end of the statement", "WHERE", "GROUP", "HAVING", "LIMIT", "WITH", "OVER")
		}
	}
	return all
}

func (p *parser) statement() statement {
	t := p.peek()
	switch {
	case t.is("SELECT", "WITH", "("):
		return p.query()
	case t.is("INSERT"):
		return p.insert(t, token{})
	case p.accept("SET"):
		return p.option()
	case p.accept("CREATE", "STREAM"), p.accept("CREATE", "OR", "REPLACE", "STREAM"):
		return p.createStream(false)
	case p.accept("CREATE", "QUERY"), p.accept("CREATE", "OR", "REPLACE", "QUERY"):
		orReplace := p.tokens[p.at-2].is("REPLACE")
		name := p.topicName()
		p.expect("AS")
		s := p.insert(t, name)
		s.orReplace = orReplace
		return s
	case p.accept("CREATE"):
		orReplace := p.accept("OR", "REPLACE")
		switch p.accept("TEMPORARY"); {
		case p.peek().is("MATERIALIZED"):
			fail(p.peek().at, "Write INSERT INTO name SELECT ... to keep its rows in a topic, or CREATE VIEW to name the query.", "weir has no materialized views")
		case p.peek().is("FUNCTION"):
			fail(p.peek().at, "Functions of your own are written in Go, in a program that embeds weir.", "weir has no CREATE FUNCTION")
		case p.accept("VIEW"):
			return p.createView(orReplace)
		case p.accept("TABLE"):
			return p.createStream(true)
		}
		p.expected("STREAM, TABLE, VIEW or QUERY", "STREAM", "TABLE", "VIEW", "QUERY")
	case p.accept("EXPLAIN"):
		return p.explain()
	case p.accept("DROP"):
		return p.drop()
	case p.accept("SHOW"), p.accept("LIST"):
		return p.show()
	case p.accept("DESCRIBE"), p.accept("DESC"):
		return &describeStatement{p.kind(), p.topicName()}
	case t.is("PRINT"):
		fail(t.at, "Write SELECT * FROM topic, or use weir tail.", "weir has no PRINT")
	case t.is("TERMINATE", "PAUSE", "RESUME"):
		fail(t.at, "Write DROP QUERY name, or use weir pause, weir resume or weir drop.", "weir has no %s statement", strings.ToUpper(t.text))
	case t.is("UPDATE", "DELETE", "ALTER"):
		fail(t.at, "", "weir has no %s: records are only ever added to a stream", strings.ToUpper(t.text))
	}
	p.expected("a statement, such as SELECT, INSERT INTO or CREATE STREAM", "CREATE", "SET", "INSERT", "SELECT", "DROP", "SHOW", "DESCRIBE", "EXPLAIN")
	return nil
}

func (p *parser) insert(first, name token) *insertStatement {
	p.expect("INSERT")
	p.expect("INTO")
	if p.peek().is("TABLE") && !p.ahead(1).is("SELECT", "WITH") && p.ahead(1).at > p.peek().end {
		p.next()
	}
	s := &insertStatement{name: name, target: p.topicName()}
	switch t := p.peek(); {
	case t.is("VALUES"):
		fail(t.at, "To write records to a topic, use weir produce.", "INSERT INTO takes a SELECT, not VALUES")
	case t.is("(") && !p.ahead(1).is("SELECT", "WITH", "("):
		fail(t.at, "Name the columns with AS, or declare the target with CREATE STREAM.", "INSERT INTO takes no list of columns")
	}
	s.query = p.query()
	s.text = p.script[first.at:p.tokens[p.at-1].end]
	return s
}

func (p *parser) option() option {
	name := p.peek()
	if !name.isName() && name.kind != stringToken {
		p.expected("the name of an option")
	}
	p.next()
	if !p.accept("TO") {
		p.expect("=")
	}
	if t := p.peek(); t.kind == symbolToken || t.kind == endToken {
		p.expected("a value, such as 20 or '2 seconds'")
	}
	interval := p.ahead(1).kind == stringToken && p.accept("INTERVAL")
	value := p.next()
	if _, isUnit := unitOf(p.peek()); isUnit && (interval || value.kind == numberToken) {
		value.text += " " + p.next().text
	}
	return option{name, value}
}
