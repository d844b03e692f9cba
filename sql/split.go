package sql

import (
	"strings"
	"unicode/utf8"
)

// StatementKind is what a statement is for, going by its first words.
type StatementKind uint8

// The kinds. Ask is SHOW, DESCRIBE and EXPLAIN.
const (
	Other StatementKind = iota
	Select
	Insert
	Set
	Declare
	Remove // DROP
	Ask
)

// Statement is one statement's text, with its semicolon.
type Statement struct {
	Text string
	Kind StatementKind
}

// Split cuts text after each semicolon. rest is a statement that has not ended, or empty if only
// blanks and comments are left. Mistakes are left for the compiler to find.
func Split(text string) (statements []Statement, rest string) {
	tokens := lexLoosely(text)
	first := 0
	for i, t := range tokens {
		if !t.is(";") {
			continue
		}
		if i > first {
			statements = append(statements, Statement{text[tokens[first].at:t.end], kindOf(tokens[first : i+1])})
		}
		first = i + 1
	}
	if first < len(tokens) {
		rest = text[tokens[first].at:]
	}
	return statements, rest
}

func kindOf(tokens []token) StatementKind {
	p := parser{tokens: tokens}
	switch t := p.peek(); {
	case t.is("SELECT", "WITH", "("):
		return Select
	case t.is("INSERT"), p.accept("CREATE", "QUERY"), p.accept("CREATE", "OR", "REPLACE", "QUERY"):
		return Insert
	case t.is("SET"):
		return Set
	case t.is("CREATE"):
		return Declare
	case t.is("DROP"):
		return Remove
	case t.is("SHOW", "LIST", "DESCRIBE", "DESC", "EXPLAIN"):
		return Ask
	}
	return Other
}

// lexLoosely never fails: what cannot be read becomes a token of no meaning.
func lexLoosely(text string) (tokens []token) {
	for at := 0; ; {
		t, ok := nextLoosely(text, at)
		if !ok {
			return tokens
		}
		tokens, at = append(tokens, t), t.end
	}
}

func nextLoosely(text string, at int) (t token, ok bool) {
	defer func() {
		mistake, failed := recover().(*Error)
		if !failed {
			return
		}
		rest := text[mistake.at:]
		_, size := utf8.DecodeRuneInString(rest)
		if strings.HasPrefix(rest, "/*") {
			size = len(rest)
		} else if strings.ContainsAny(rest[:1], "'\"`") {
			if size = strings.Index(rest[1:], rest[:1]) + 2; size == 1 {
				size = len(rest)
			}
		}
		t, ok = token{kind: stringToken, text: rest[:size], at: mistake.at, end: mistake.at + size}, true
	}()
	if at = skipBlanks(text, at); at == len(text) {
		return t, false
	}
	return lexToken(text, at), true
}
