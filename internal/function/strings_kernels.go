package function

import (
	"bytes"
	"errors"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

var (
	errNegativeCount = errors.New("the count is negative")
	errBeforeStart   = errors.New("positions count from 1")
	errNoCharacter   = errors.New("no character has that code")
	errFormat        = errors.New("the format may have only %s and %%")
	errFewValues     = errors.New("the format has more %s than there are values")

	space = []byte(" ")
)

func runeCount(text []byte) int { return utf8.RuneCountInString(value.View(text)) }

// offsetOf returns where the first n characters end.
func offsetOf(text []byte, n int64) int {
	for at := range value.View(text) {
		if n <= 0 {
			return at
		}
		n--
	}
	return len(text)
}

func appendLower(dst, text []byte) []byte {
	for _, r := range value.View(text) {
		dst = utf8.AppendRune(dst, unicode.ToLower(r))
	}
	return dst
}

func appendUpper(dst, text []byte) []byte {
	for _, r := range value.View(text) {
		dst = utf8.AppendRune(dst, unicode.ToUpper(r))
	}
	return dst
}

func appendCapitalised(dst, text []byte) []byte {
	inWord := false
	for _, r := range value.View(text) {
		if inWord {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		} else {
			dst = utf8.AppendRune(dst, unicode.ToUpper(r))
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return dst
}

func appendReversed(dst, text []byte) []byte {
	for len(text) > 0 {
		_, size := utf8.DecodeLastRune(text)
		dst, text = append(dst, text[len(text)-size:]...), text[:len(text)-size]
	}
	return dst
}

func trimming(trim func(text []byte, characters string) []byte) maker {
	return written(func(dst []byte, c *operands, row int) ([]byte, error) {
		characters := textOr(c, 1, row, space)
		if len(characters) > MaxPatternBytes {
			return nil, errLongPattern
		}
		return append(dst, trim(c.Text(0, row), value.View(characters))...), nil
	})
}

func padding(onLeft bool) maker {
	return written(func(dst []byte, c *operands, row int) ([]byte, error) {
		text, length, fill := c.Text(0, row), max(c.Int(1, row), 0), textOr(c, 2, row, space)
		text = text[:offsetOf(text, length)]
		missing, each := length-int64(runeCount(text)), int64(runeCount(fill))
		if each == 0 {
			return append(dst, text...), nil
		}
		if missing/each > int64(value.MaxBytes/len(fill)) {
			return nil, value.ErrTooLong
		}
		if !onLeft {
			dst = append(dst, text...)
		}
		if dst = append(appendRepeated(dst, fill, missing/each), fill[:offsetOf(fill, missing%each)]...); onLeft {
			dst = append(dst, text...)
		}
		return dst, nil
	})
}

func appendRepeated(dst, text []byte, n int64) []byte {
	for range n {
		dst = append(dst, text...)
	}
	return dst
}

func repeat(dst []byte, c *operands, row int) ([]byte, error) {
	switch text, n := c.Text(0, row), c.Int(1, row); {
	case len(text) == 0:
		return dst, nil
	case n > int64(value.MaxBytes/len(text)):
		return nil, value.ErrTooLong
	default:
		return appendRepeated(dst, text, n), nil
	}
}

func left(c *operands, row int) []byte {
	text, n := c.Text(0, row), c.Int(1, row)
	if n < 0 {
		n += int64(runeCount(text))
	}
	return text[:offsetOf(text, n)]
}

func right(c *operands, row int) []byte {
	text, n := c.Text(0, row), bounded(c.Int(1, row))
	if n >= 0 {
		n -= int64(runeCount(text))
	}
	return text[offsetOf(text, -n):]
}

// bounded brings a position or a count into a range where sums cannot overflow, and no text reaches.
func bounded(n int64) int64 { return max(min(n, 1<<61), -1<<61) }

func substring(dst []byte, c *operands, row int) ([]byte, error) {
	text, start := c.Text(0, row), bounded(c.Int(1, row))
	if len(c.Args) > 2 {
		if c.Int(2, row) < 0 {
			return nil, errNegativeCount
		}
		text = text[:offsetOf(text, start-1+bounded(c.Int(2, row)))]
	}
	return append(dst, text[offsetOf(text, start-1):]...), nil
}

func overlay(dst []byte, c *operands, row int) ([]byte, error) {
	text, inserted, start := c.Text(0, row), c.Text(1, row), bounded(c.Int(2, row))
	if start < 1 {
		return nil, errBeforeStart
	}
	count := bounded(intOr(c, 3, row, int64(runeCount(inserted))))
	return append(append(append(dst, text[:offsetOf(text, start-1)]...), inserted...), text[offsetOf(text, start-1+count):]...), nil
}

func position(c *operands, row int) int {
	before, _, found := bytes.Cut(c.Text(0, row), c.Text(1, row))
	if !found {
		return 0
	}
	return runeCount(before) + 1
}

// cut is bytes.Cut, except that an empty separator is never found.
func cut(text, separator []byte) (before, after []byte, found bool) {
	if len(separator) == 0 {
		return text, nil, false
	}
	return bytes.Cut(text, separator)
}

func replace(dst []byte, c *operands, row int) ([]byte, error) {
	for text := c.Text(0, row); !tooLong(dst, c); dst = append(dst, c.Text(2, row)...) {
		before, after, found := cut(text, c.Text(1, row))
		if dst, text = append(dst, before...), after; !found {
			return dst, nil
		}
	}
	return nil, value.ErrTooLong
}

func translate(dst []byte, c *operands, row int) ([]byte, error) {
	from, to := c.Text(1, row), c.Text(2, row)
	if len(from) > MaxPatternBytes {
		return nil, errLongPattern
	}
	for _, r := range value.View(c.Text(0, row)) {
		if at := bytes.IndexRune(from, r); at < 0 {
			dst = utf8.AppendRune(dst, r)
		} else {
			rest := to[offsetOf(to, int64(runeCount(from[:at]))):]
			dst = append(dst, rest[:offsetOf(rest, 1)]...)
		}
	}
	return dst, nil
}

// joining joins the arguments from first on. If there is one before them, it is the separator.
func joining(first int) maker {
	return func(*expr.Expr) expr.Kernel {
		var scratch []byte
		return writing(func(dst []byte, c *operands, row int) ([]byte, error) {
			if first > 0 && c.Args[0].Null[row] {
				return nil, errNull
			}
			var separator []byte
			for _, a := range c.Args[first:] {
				if a.Null[row] {
					continue
				}
				if dst = appendPlain(append(dst, separator...), a, row, &scratch); tooLong(dst, c) {
					return nil, value.ErrTooLong
				}
				if first > 0 {
					separator = c.Text(0, row)
				}
			}
			return dst, nil
		})
	}
}

func format(*expr.Expr) expr.Kernel {
	var scratch []byte
	return writing(func(dst []byte, c *operands, row int) ([]byte, error) {
		if c.Args[0].Null[row] {
			return nil, errNull
		}
		for text, values := c.Text(0, row), c.Args[1:]; !tooLong(dst, c); text = text[1:] {
			before, after, found := bytes.Cut(text, []byte("%"))
			switch dst, text = append(dst, before...), after; {
			case !found:
				return dst, nil
			case len(text) > 0 && text[0] == '%':
				dst = append(dst, '%')
			case len(text) == 0 || text[0] != 's':
				return nil, errFormat
			case len(values) == 0:
				return nil, errFewValues
			case values[0].Null[row]:
				values = values[1:]
			default:
				dst, values = appendPlain(dst, values[0], row, &scratch), values[1:]
			}
		}
		return nil, value.ErrTooLong
	})
}

func splitPart(dst []byte, c *operands, row int) ([]byte, error) {
	text, separator, n := c.Text(0, row), c.Text(1, row), c.Int(2, row)
	if n == 0 {
		return nil, errBeforeStart
	}
	if n < 0 {
		if n += 2; len(separator) > 0 {
			n += int64(bytes.Count(text, separator))
		}
	}
	for found := true; found && n > 0; n-- {
		var piece []byte
		if piece, text, found = cut(text, separator); n == 1 {
			dst = append(dst, piece...)
		}
	}
	return dst, nil
}

func stringToArray(dst []byte, c *operands, row int) ([]byte, error) {
	if c.Args[0].Null[row] {
		return nil, errNull
	}
	dst = append(dst, '[')
	text := c.Text(0, row)
	for more := len(text) > 0; more; {
		var piece []byte
		if size := offsetOf(text, 1); c.Args[1].Null[row] {
			piece, text, more = text[:size], text[size:], size < len(text)
		} else {
			piece, text, more = cut(text, c.Text(1, row))
		}
		dst = append(value.AppendQuoted(dst, piece), ',')
	}
	return jsonrow.Close(dst, ']'), nil
}

func firstCodePoint(c *operands, row int) int {
	if r, size := utf8.DecodeRune(c.Text(0, row)); size > 0 {
		return int(r)
	}
	return 0
}

func character(dst []byte, c *operands, row int) ([]byte, error) {
	code := c.Int(0, row)
	if code < 1 || code > utf8.MaxRune || !utf8.ValidRune(rune(code)) {
		return nil, errNoCharacter
	}
	return utf8.AppendRune(dst, rune(code)), nil
}
