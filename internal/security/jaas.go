package security

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// jaas is the value of sasl.jaas.config: a login module's class, a flag, and options.
type jaas struct {
	module  string
	options map[string]string
}

type jaasToken struct {
	text string
	// mark is = or ; for those, " for quoted text, and 0 for a word.
	mark byte
}

const jaasShape = `the form is: CLASS required username="..." password="...";  and in a file, each of its lines but the last ends with a backslash`

// parseJAAS never quotes the text in an error, since any part of it may be a password.
func parseJAAS(text string) (j jaas, err error) {
	// A value that was quoted whole, as for a shell.
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '\'' || text[0] == '"') {
		text = text[1:last]
	}
	tokens, err := jaasTokens(text)
	if err != nil {
		return j, err
	}
	flags := []string{"required", "requisite", "sufficient", "optional"}
	if len(tokens) < 2 || tokens[0].mark != 0 || !slices.Contains(flags, strings.ToLower(tokens[1].text)) {
		return j, errors.New("expected a login module and the word required; " + jaasShape)
	}
	j = jaas{className(tokens[0].text), map[string]string{}}
	for tokens = tokens[2:]; len(tokens) > 0 && tokens[0].mark != ';'; tokens = tokens[3:] {
		if len(tokens) < 3 || tokens[0].mark == '=' || tokens[1].mark != '=' || tokens[2].mark == '=' || tokens[2].mark == ';' {
			return j, fmt.Errorf(`option %d is not NAME="VALUE"; %s`, len(j.options)+1, jaasShape)
		}
		j.options[tokens[0].text] = tokens[2].text
	}
	if slices.ContainsFunc(tokens, func(t jaasToken) bool { return t.mark != ';' }) {
		return j, errors.New("there is more after the semicolon; a client has one login module")
	}
	return j, nil
}

func jaasTokens(text string) (tokens []jaasToken, err error) {
	for {
		text = strings.TrimLeftFunc(text, func(r rune) bool { return r <= ' ' })
		switch {
		case text == "":
			return tokens, nil
		case strings.HasPrefix(text, "//"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
		case text[0] == '=' || text[0] == ';':
			tokens, text = append(tokens, jaasToken{mark: text[0]}), text[1:]
		case text[0] == '"' || text[0] == '\'':
			token := jaasToken{mark: '"'}
			if token.text, text, err = jaasQuoted(text); err != nil {
				return nil, err
			}
			tokens = append(tokens, token)
		default:
			end := strings.IndexFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`=;"'`, r) })
			if end < 0 {
				end = len(text)
			}
			tokens, text = append(tokens, jaasToken{text: text[:end]}), text[end:]
		}
	}
}

// jaasQuoted has the escapes of Java's StreamTokenizer, which is what Kafka reads this with.
func jaasQuoted(text string) (value, rest string, err error) {
	var out strings.Builder
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return out.String(), text[i+1:], nil
		} else if c == '\\' && i+1 < len(text) {
			i++
			octal := func() bool { return i < len(text) && text[i] >= '0' && text[i] <= '7' }
			if octal() {
				code := rune(0)
				for digits := 0; digits < 3 && code < 0o40 && octal(); digits, i = digits+1, i+1 {
					code = code*8 + rune(text[i]-'0')
				}
				out.WriteRune(code)
				i--
				continue
			} else if named := strings.IndexByte("abfnrtv", text[i]); named >= 0 {
				c = "\a\b\f\n\r\t\v"[named]
			} else {
				c = text[i]
			}
		}
		out.WriteByte(c)
	}
	return "", "", errors.New("a quotation is not closed; " + jaasShape)
}
