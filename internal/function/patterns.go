package function

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

var patternFunctions = []Definition{
	{
		Signature:   "LIKE(text STRING, pattern STRING[, escape STRING]) BOOLEAN",
		Description: "Written `text LIKE pattern [ESCAPE escape]`. `%` is any text and `_` one character, unless a backslash or the escape comes first.",
		Example:     "'SEA' LIKE 'S_A'", Result: "true", kernel: like(false), check: checkLike,
	},
	{
		Signature: "ILIKE(text STRING, pattern STRING[, escape STRING]) BOOLEAN", Description: "LIKE, ignoring case.",
		Example: "'Disk 100% FULL' ILIKE '%!% full' ESCAPE '!'", Result: "true", kernel: like(true), check: checkLike,
	},
	{
		Signature:   "REGEXP_LIKE(text STRING, pattern STRING[, flags STRING]) BOOLEAN",
		Description: "Whether a regular expression matches anywhere. Also `text ~ pattern`; `~*` ignores case, and `!~` and `!~*` are their opposites.",
		Example:     `'error 503' ~ '5\d\d$'`, Result: "true", kernel: matching(2, regexpLike), check: checkRegexp(2),
	},
	{
		Signature:   "REGEXP_REPLACE(text STRING, pattern STRING, new STRING[, flags STRING]) STRING",
		Description: "Replaces the first match, or with the flag `g` all of them. In new, `\\1` to `\\9` are groups and `\\&` is the match.",
		Example:     `REGEXP_REPLACE('/user/17/post/4', '\d+', ':id', 'g')`, Result: `"/user/:id/post/:id"`, kernel: finding(3, regexpReplace), check: checkRegexp(3),
	},
	{
		Signature:   "REGEXP_SUBSTR(text STRING, pattern STRING[, start BIGINT, n BIGINT, flags STRING, group BIGINT]) STRING",
		Description: "The nth match from a position on, or one of its groups. NULL if there is none.",
		Example:     `REGEXP_SUBSTR('took 250ms', '\d+')`, Result: `"250"`, kernel: finding(4, regexpSubstr), check: checkRegexp(4),
	},
	{
		Signature:   "SUBSTRING(text STRING, pattern STRING) STRING",
		Description: "The first group of the first match, or with no group the match. Also `SUBSTRING(text FROM pattern)`.",
		Example:     `SUBSTRING('user=ada id=7' FROM 'id=(\d+)')`, Result: `"7"`, kernel: finding(2, firstGroup), check: checkRegexp(2),
	},
	{
		Signature:   "REGEXP_MATCH(text STRING, pattern STRING[, flags STRING]) ARRAY<STRING>",
		Description: "The groups of the first match, or with no group the match. NULL if there is none.",
		Example:     `REGEXP_MATCH('GET /cart', '(\w+) (\S+)')`, Result: `["GET","/cart"]`, kernel: finding(2, regexpMatch), check: checkRegexp(2),
	},
	{
		Signature: "REGEXP_COUNT(text STRING, pattern STRING[, start BIGINT, flags STRING]) BIGINT", Description: "The number of matches from a position on.",
		Example: `REGEXP_COUNT('a1b22c333', '\d+')`, Result: "3", kernel: matching(3, regexpCount), check: checkRegexp(3),
	},
	{
		Signature: "REGEXP_SPLIT_TO_ARRAY(text STRING, pattern STRING[, flags STRING]) ARRAY<STRING>", Description: "Splits at each match.",
		Example: `REGEXP_SPLIT_TO_ARRAY('a, b;c', '[,;] *')`, Result: `["a","b","c"]`, kernel: finding(2, regexpSplit), check: checkRegexp(2),
	},
}

// MaxMatches limits the matches of a regular expression in one value.
const MaxMatches = 100000

var errManyMatches = fmt.Errorf("there are more matches than the limit of %d", MaxMatches)

type pattern struct {
	*regexp.Regexp
	global   bool
	landmark landmark
}

// escapes are those of PostgreSQL that the regexp package lacks, or applies only to ASCII.
var escapes = map[byte]string{'y': `\b`, 'Y': `\B`, 'Z': `\z`, 'w': `[\pL\pN_]`, 'W': `[^\pL\pN_]`}

func respell(source string) string {
	var b strings.Builder
	first := -1 // of the bracketed set that is open
	for i := 0; i < len(source); i++ {
		part := source[i : i+1]
		switch rest := source[i:]; {
		case part == `\` && len(rest) > 1:
			part, i = rest[:2], i+1
			if first < 0 {
				part = cmp.Or(escapes[rest[1]], part)
			} else if rest[1] == 'w' {
				part = `\pL\pN_`
			}
		case first < 0 && part == "[":
			if first = i + 1; strings.HasPrefix(rest, "[^") {
				first++
			}
		case strings.HasPrefix(rest, ":]") && strings.Contains(source[max(first, 0):max(i, first)], "[:"):
			part, i = ":]", i+1
		case part == "]" && i > first:
			first = -1
		}
		b.WriteString(part)
	}
	return b.String()
}

// compileRegexp takes the flags, a zero byte, and the pattern.
func compileRegexp(key string) (p pattern, err error) {
	flags, source, _ := strings.Cut(key, "\x00")
	fold, lines := "", "s"
	for _, flag := range flags {
		switch flag {
		case 'g':
			p.global = true
		case 'i':
			fold = "i"
		case 'c':
			fold = ""
		case 'm', 'n':
			lines = "m"
		case 's':
			lines = "s"
		default:
			return p, fmt.Errorf("%q is not one of the flags g, i, c, m, n and s", flag)
		}
	}
	source = respell(source)
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return p, fmt.Errorf("%w (patterns have no backreferences or lookaround)", err)
	}
	p.landmark = landmarkOf(tree, fold != "")
	if p.Regexp, err = regexp.Compile("(?" + fold + lines + ")" + source); err == nil && !isLazy(tree) {
		p.Longest() // as PostgreSQL chooses between alternatives
	}
	return p, err
}

func isLazy(tree *syntax.Regexp) bool {
	return tree.Flags&syntax.NonGreedy != 0 || slices.ContainsFunc(tree.Sub, isLazy)
}

func checkRegexp(flags int) checker {
	return both(
		literal(1, func(source string) (pattern, error) { return compileRegexp("\x00" + source) }),
		literal(flags, func(text string) (pattern, error) { return compileRegexp(text + "\x00") }))
}

// patternOf returns a function that gives each row's pattern. flags is the number of an optional argument.
func patternOf(flags int) func(c *operands, row int) (pattern, error) {
	patterns := memo[pattern]{compile: compileRegexp}
	var key []byte
	return func(c *operands, row int) (pattern, error) {
		key = append(append(append(key[:0], textOr(c, flags, row, nil)...), 0), c.Text(1, row)...)
		return patterns.get(key)
	}
}

func matching(flags int, compute func(p pattern, c *operands, row int) error) maker {
	return func(*expr.Expr) expr.Kernel {
		get := patternOf(flags)
		return func(c *operands, row int) error {
			p, err := get(c, row)
			if err != nil {
				return err
			}
			return compute(p, c, row)
		}
	}
}

func finding(flags int, write func(dst []byte, p pattern, c *operands, row int) ([]byte, error)) maker {
	return func(*expr.Expr) expr.Kernel {
		get := patternOf(flags)
		return writing(func(dst []byte, c *operands, row int) ([]byte, error) {
			p, err := get(c, row)
			if err != nil {
				return nil, err
			}
			return write(dst, p, c, row)
		})
	}
}

// find returns up to n matches. Each group of a match counts against the limit, since it takes room.
func (p pattern) find(text []byte, n int64) ([][]int, error) {
	limit := MaxMatches / (1 + p.NumSubexp()/10)
	matches := p.FindAllSubmatchIndex(text, int(min(n, int64(limit)+1)))
	if len(matches) > limit {
		return nil, errManyMatches
	}
	return matches, nil
}

// group is nil if there is no such group, or it took no part in the match.
func group(text []byte, match []int, n int64) []byte {
	if n >= int64(len(match)/2) || match[2*n] < 0 {
		return nil
	}
	if text == nil {
		return []byte{}
	}
	return text[match[2*n]:match[2*n+1]]
}

func appendGroup(dst, text []byte, match []int, n int64) ([]byte, error) {
	if part := group(text, match, n); part != nil {
		return append(dst, part...), nil
	}
	return nil, errNull
}

func regexpLike(p pattern, c *operands, row int) error {
	c.Out.SetBool(row, p.Match(c.Text(0, row)))
	return nil
}

func regexpReplace(dst []byte, p pattern, c *operands, row int) ([]byte, error) {
	text, replacement, n, at := c.Text(0, row), c.Text(2, row), int64(1), 0
	if p.global {
		n = math.MaxInt64
	}
	matches, err := p.find(text, n)
	for _, match := range matches {
		dst, at = append(dst, text[at:match[0]]...), match[1]
		for i := 0; i < len(replacement); i++ {
			var escaped byte
			if replacement[i] == '\\' && i+1 < len(replacement) {
				escaped = replacement[i+1]
			}
			switch {
			case escaped == '&':
				dst, i = append(dst, group(text, match, 0)...), i+1
			case escaped >= '1' && escaped <= '9':
				dst, i = append(dst, group(text, match, int64(escaped-'0'))...), i+1
			case escaped == '\\':
				dst, i = append(dst, '\\'), i+1
			default:
				dst = append(dst, replacement[i])
			}
			if tooLong(dst, c) {
				return nil, value.ErrTooLong
			}
		}
	}
	return append(dst, text[at:]...), err
}

// findFrom searches the text from the position in the third argument.
func (p pattern) findFrom(c *operands, row int, n int64) (text []byte, matches [][]int, err error) {
	text, start := c.Text(0, row), intOr(c, 2, row, 1)
	switch {
	case start < 1 || n < 1:
		return nil, nil, errBeforeStart
	case start > 1 && start-1 > int64(runeCount(text)):
		return nil, nil, nil
	}
	text = text[offsetOf(text, start-1):]
	matches, err = p.find(text, n)
	return text, matches, err
}

func regexpSubstr(dst []byte, p pattern, c *operands, row int) ([]byte, error) {
	n, wanted := intOr(c, 3, row, 1), intOr(c, 5, row, 0)
	switch text, matches, err := p.findFrom(c, row, n); {
	case err != nil:
		return nil, err
	case wanted < 0:
		return nil, errBeforeStart
	case int64(len(matches)) < n:
		return nil, errNull
	case wanted == 1 && p.NumSubexp() == 0:
		return appendGroup(dst, text, matches[n-1], 0)
	default:
		return appendGroup(dst, text, matches[n-1], wanted)
	}
}

func regexpCount(p pattern, c *operands, row int) error {
	_, matches, err := p.findFrom(c, row, math.MaxInt64)
	c.Out.SetInt(row, int64(len(matches)))
	return err
}

func firstGroup(dst []byte, p pattern, c *operands, row int) ([]byte, error) {
	return appendGroup(dst, c.Text(0, row), p.FindSubmatchIndex(c.Text(0, row)), int64(min(p.NumSubexp(), 1)))
}

func regexpMatch(dst []byte, p pattern, c *operands, row int) ([]byte, error) {
	text := c.Text(0, row)
	match := p.FindSubmatchIndex(text)
	if match == nil {
		return nil, errNull
	}
	dst = append(dst, '[')
	for n := min(p.NumSubexp(), 1); n <= p.NumSubexp(); n++ {
		if part := group(text, match, int64(n)); part == nil {
			dst = append(dst, "null,"...)
		} else if dst = append(value.AppendQuoted(dst, part), ','); tooLong(dst, c) {
			return nil, value.ErrTooLong
		}
	}
	return jsonrow.Close(dst, ']'), nil
}

func regexpSplit(dst []byte, p pattern, c *operands, row int) ([]byte, error) {
	text, at := c.Text(0, row), 0
	matches, err := p.find(text, math.MaxInt64)
	dst = append(dst, '[')
	for _, match := range matches {
		if match[1] > 0 && match[0] < len(text) { // an empty match at either end splits nothing
			dst, at = append(value.AppendQuoted(dst, text[at:match[0]]), ','), match[1]
		}
	}
	return append(value.AppendQuoted(dst, text[at:]), ']'), err
}
