package sql

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/dburl"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // "x" or `x`
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind    tokenKind
	text    string // without quotes
	at, end int
}

// is reports whether the token is one of these keywords or symbols.
func (t token) is(choices ...string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) &&
		slices.ContainsFunc(choices, func(c string) bool { return strings.EqualFold(t.text, c) })
}

func (t token) isName() bool { return t.kind == wordToken || t.kind == quotedToken }

// matches reports whether the token, as a name, refers to declared.
func (t token) matches(declared string) bool {
	return t.text == declared || t.kind != quotedToken && strings.EqualFold(t.text, declared)
}

func (t token) String() string {
	text := dburl.Redact(t.text)
	if runes := []rune(text); len(runes) > 60 {
		text = string(runes[:60]) + "..."
	}
	switch t.kind {
	case endToken:
		return "the end of the script"
	case stringToken:
		return "'" + text + "'"
	}
	return `"` + text + `"`
}

var pairedSymbols = []string{"<=", ">=", "<>", "!=", "||", "::", "==", "=>", "->", "~*", "!~"}

func lex(script string) []token {
	var tokens []token
	for at := skipBlanks(script, 0); at < len(script); {
		t := lexToken(script, at)
		tokens = append(tokens, t)
		at = skipBlanks(script, t.end)
	}
	end := 0
	if len(tokens) > 0 {
		end = tokens[len(tokens)-1].end
	}
	return append(tokens, token{kind: endToken, at: end, end: end})
}

func skipBlanks(script string, at int) int {
	for {
		rest := strings.TrimLeftFunc(script[at:], func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
		at = len(script) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			at = spanOf(script, at, inLine)
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				fail(at, "End it with */.", "this comment never ends")
			}
			at += end + 4
		default:
			return at
		}
	}
}

func inLine(r rune) bool { return r != '\n' && r != '\r' }

func isWordRune(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func spanOf(script string, at int, keep func(rune) bool) int {
	return len(script) - len(strings.TrimLeftFunc(script[at:], keep))
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

// characterHints are for the habits of other languages.
var characterHints = map[rune]string{
	'#': "A comment starts with --, and DIV divides whole numbers.",
	'&': "Write AND.",
	'|': "Write OR for logic, and || to join strings.",
	'!': "Write NOT.",
	':': "For part of an array, write ARRAY_SLICE(array, first, last). A cast is written x::type.",
	'?': "To test for a name in JSON, write JSONB_EXISTS(json, 'name').",
	'@': "A name with such a character needs double quotes.",
}

func lexToken(script string, at int) token {
	r, size := utf8.DecodeRuneInString(script[at:])
	kind, end := symbolToken, at+size
	switch {
	case r == '\'':
		return lexQuoted(script, at, stringToken)
	case r == '"' || r == '`':
		return lexQuoted(script, at, quotedToken)
	case isDigit(r) || r == '.' && spanOf(script, end, isDigit) > end:
		kind, end = numberToken, numberEnd(script, at)
		if wordEnd := spanOf(script, end, isWordRune); wordEnd > end {
			end = wordEnd // 10s or 2fa: what it means depends on where it stands
		}
	case isWordRune(r):
		kind, end = wordToken, spanOf(script, at, isWordRune)
	case strings.HasPrefix(script[at:], "->>"), strings.HasPrefix(script[at:], "!~*"):
		end = at + 3
	case at+2 <= len(script) && slices.Contains(pairedSymbols, script[at:at+2]):
		end = at + 2
	case strings.ContainsRune("‘’“”", r):
		fail(at, `Use plain quotes: ' around a string, and " around a name.`, "unexpected curly quote")
	case r == utf8.RuneError && size == 1:
		fail(at, "Save the script as UTF-8.", "this text is not UTF-8")
	case strings.HasPrefix(script[at:], "//"):
		fail(at, characterHints['#'], `unexpected "//"`)
	case !strings.ContainsRune("()[],.;*/%+-<>=~^", r):
		fail(at, characterHints[r], "unexpected character %q", r)
	}
	return token{kind, script[at:end], at, end}
}

func numberEnd(script string, at int) int {
	at = spanOf(script, at, isDigit)
	if strings.HasPrefix(script[at:], ".") {
		at = spanOf(script, at+1, isDigit)
	}
	if at+1 < len(script) && script[at]|0x20 == 'e' {
		digits := at + 1
		if script[digits] == '+' || script[digits] == '-' {
			digits++
		}
		if end := spanOf(script, digits, isDigit); end > digits {
			return end
		}
	}
	return at
}

// lexQuoted reads up to the closing quote. A doubled quote is a quote; a backslash is a backslash.
func lexQuoted(script string, at int, kind tokenKind) token {
	quote := script[at : at+1]
	for end := at + 1; ; end++ {
		next := strings.Index(script[end:], quote)
		if next < 0 {
			fail(at, "Close it with "+quote+". To include a quote, double it.", "this quote is never closed")
		}
		if end += next + 1; strings.HasPrefix(script[end:], quote) {
			continue
		}
		text := strings.ReplaceAll(script[at+1:end-1], quote+quote, quote)
		if !utf8.ValidString(text) {
			fail(at, "Save the script as UTF-8.", "this text is not UTF-8")
		}
		if text == "" && kind == quotedToken {
			fail(at, "An empty string is written ''.", "a name cannot be empty")
		}
		return token{kind, text, at, end}
	}
}
