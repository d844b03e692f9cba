package shell

import (
	"regexp"
	"strings"
)

// piece matches a comment, a string, a quoted name, a word, blanks or any other character. What is open runs to the end.
// Unlike the compiler's lexer, it takes any half-typed text.
var piece = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|'(?:[^']|'')*'?|"(?:[^"]|"")*"?|` + "`(?:[^`]|``)*`?" + `|[\pL\pM\pN_]+|\s+|.`)

var plainName = regexp.MustCompile(`^[\pL_][\pL\pM\pN_]*$`)

func isComment(piece string) bool {
	return strings.HasPrefix(piece, "--") || strings.HasPrefix(piece, "/*")
}

func isBlank(piece string) bool { return isComment(piece) || strings.TrimSpace(piece) == "" }

// words gives the pieces that mean something.
func words(text string) (all []string) {
	for _, p := range piece.FindAllString(text, -1) {
		if !isBlank(p) {
			all = append(all, p)
		}
	}
	return all
}

// oneLine turns each run of blanks and comments into a space.
func oneLine(text string) string {
	var line strings.Builder
	blank := false
	for _, p := range piece.FindAllString(text, -1) {
		if !isBlank(p) {
			if blank && line.Len() > 0 {
				line.WriteByte(' ')
			}
			line.WriteString(p)
		}
		blank = isBlank(p)
	}
	return line.String()
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func unquote(name string) string {
	if name == "" || name[0] != '"' && name[0] != '`' {
		return name
	}
	mark := name[:1]
	return strings.ReplaceAll(strings.TrimSuffix(name[1:], mark), mark+mark, mark)
}
