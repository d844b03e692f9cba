package function

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/expr"
)

var (
	errLongEscape = errors.New("the escape must be one character, or empty")
	errLastEscape = errors.New("the pattern ends with its escape character")

	backslash = []byte(`\`)
)

// likePattern is the text between each %, or if the pattern has a _, a regular expression.
type likePattern struct {
	pieces [][]byte
	re     *regexp.Regexp
}

// compileLike takes the escape, a zero byte, and the pattern.
func compileLike(key string, fold bool) (p likePattern, err error) {
	escape, pattern, _ := strings.Cut(key, "\x00")
	if utf8.RuneCountInString(escape) > 1 {
		return p, errLongEscape
	}
	p.pieces = [][]byte{nil}
	source, escaped, single := "", false, false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
		case !escaped && r == '%':
			p.pieces, source = append(p.pieces, nil), source+".*"
		case !escaped && r == '_':
			single, source = true, source+"."
		default:
			if fold {
				r = unicode.ToLower(r)
			}
			last := &p.pieces[len(p.pieces)-1]
			*last, source, escaped = utf8.AppendRune(*last, r), source+regexp.QuoteMeta(string(r)), false
		}
	}
	if escaped {
		return p, errLastEscape
	}
	if single {
		p.re, err = regexp.Compile("(?s)^" + source + "$")
	}
	return p, err
}

func (p *likePattern) matches(text []byte) bool {
	if p.re != nil {
		return p.re.Match(text)
	}
	text, ok := bytes.CutPrefix(text, p.pieces[0])
	last := len(p.pieces) - 1
	if last == 0 {
		return ok && len(text) == 0
	}
	for i := 1; ok && i < last; i++ {
		_, text, ok = bytes.Cut(text, p.pieces[i])
	}
	return ok && bytes.HasSuffix(text, p.pieces[last])
}

func like(fold bool) maker {
	return func(*expr.Expr) expr.Kernel {
		patterns := memo[likePattern]{compile: func(key string) (likePattern, error) { return compileLike(key, fold) }}
		var scratch []byte
		return func(c *operands, row int) error {
			scratch = append(append(append(scratch[:0], textOr(c, 2, row, backslash)...), 0), c.Text(1, row)...)
			p, err := patterns.get(scratch)
			if err != nil {
				return err
			}
			text := c.Text(0, row)
			if fold {
				scratch = appendLower(scratch[:0], text)
				text = scratch
			}
			c.Out.SetBool(row, p.matches(text))
			return nil
		}
	}
}

func checkLike(args []*expr.Expr) (int, error) {
	escape, known := `\`, true
	if len(args) > 2 {
		escape, known = args[2].Text()
	}
	if _, err := compileLike(escape+"\x00", false); err != nil || !known {
		return 2, err
	}
	return literal(1, func(pattern string) (likePattern, error) { return compileLike(escape+"\x00"+pattern, false) })(args)
}
