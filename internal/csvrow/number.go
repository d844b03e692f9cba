package csvrow

import (
	"bytes"
	"net/netip"

	"github.com/weir/weir/internal/value"
)

// Marks is a set of decimal marks.
type Marks uint8

// The decimal marks. A cell with Either is a different number under each, such as 1,234.
const (
	Point Marks = 1 << iota
	Comma
	Either = Point | Comma
)

var groupMarks = [...]string{".", ",", "'", " ", "\u00a0", "\u202f", "\u2009", "\u2019"}

func digitRun(text []byte) int {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// cutSign also knows the typographic minus, and the brackets and trailing minus of accounts.
func cutSign(text []byte) (negative bool, rest []byte) {
	switch last := len(text) - 1; {
	case last < 1:
	case text[0] == '-' || text[0] == '+':
		return text[0] == '-', text[1:]
	case text[0] == '(' && text[last] == ')':
		return true, text[1:last]
	case text[last] == '-':
		return true, text[:last]
	case text[0] == 0xe2:
		rest, negative = bytes.CutPrefix(text, []byte("\u2212"))
		return negative, rest
	}
	return false, text
}

// appendNumber writes a number in JSON's spelling. If it is not one, what was appended is rubbish.
func appendNumber(dst, text []byte, decimal byte) (_ []byte, ok bool) {
	negative, text := cutSign(text)
	if negative {
		dst = append(dst, '-')
	}
	n := digitRun(text)
	whole, text := text[:n], text[n:]
	groupable := n > 0 && n <= 3 && whole[0] != '0'
	for len(whole) > 1 && whole[0] == '0' {
		whole = whole[1:]
	}
	if dst, ok = append(dst, whole...), n > 0; !ok {
		dst = append(dst, '0')
	}
	if groupable && len(text) > 3 && text[0] != decimal {
		if dst, text, ok = appendGroups(dst, text); !ok {
			return dst, false
		}
	}
	if len(text) > 0 && text[0] == decimal {
		n = digitRun(text[1:])
		dst = append(append(dst, '.'), text[1:1+n]...)
		ok, text = n > 0, text[1+n:]
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		digits := text[1:]
		if digits[0] == '-' || digits[0] == '+' {
			digits = digits[1:]
		}
		return append(dst, text...), ok && len(digits) > 0 && len(digits) <= 3 && digitRun(digits) == len(digits)
	}
	return dst, ok && len(text) == 0
}

// appendGroups reads groups of three digits, with groups of two before the last as in India.
func appendGroups(dst, text []byte) (_, rest []byte, ok bool) {
	for _, mark := range groupMarks {
		size := 0
		for len(text) > len(mark) && string(text[:len(mark)]) == mark {
			text = text[len(mark):]
			next := digitRun(text)
			if next != 3 && (next != 2 || mark != "," || size == 3) {
				return dst, text, false
			}
			dst, text, size = append(dst, text[:next]...), text[next:], next
		}
		if size > 0 {
			return dst, text, size == 3
		}
	}
	return dst, text, true
}

// MarksOf reports whether a cell is a number, and under which decimal marks. It returns no
// marks for a number that is the same under both.
func MarksOf(text []byte) (marks Marks, isNumber bool) {
	if n := digitRun(text); n == len(text) || len(text) > 100 {
		return 0, n > 0 && n == len(text)
	}
	var scratch [104]byte
	_, point := appendNumber(scratch[:0], text, '.')
	_, comma := appendNumber(scratch[:0], text, ',')
	if point && comma && !bytes.ContainsAny(text, ".,") {
		return 0, true
	}
	if point {
		marks |= Point
	}
	if comma {
		marks |= Comma
	}
	return marks, point || comma
}

// Kind is what a cell looks like.
type Kind uint8

// The kinds of cell.
const (
	// Missing is an empty cell, or a word such as N/A, which is NULL unless the column is text.
	Missing Kind = iota
	Number
	// NumberLike is a number only among other numbers: it could be a code, an address or a telephone.
	NumberLike
	Boolean
	Text
)

// KindOf takes a number for text if it would not be written back the same: 007, or a very long one.
func KindOf(text []byte) Kind {
	text = bytes.TrimSpace(text)
	if isMissing(text) {
		return Missing
	}
	_, isNumber := MarksOf(text)
	_, unsigned := cutSign(text)
	switch digits := digitRun(unsigned); {
	case !isNumber && (equalFold(text, "true") || equalFold(text, "false")):
		return Boolean
	case !isNumber && isSpreadsheetError(text):
		return NumberLike // so that it spoils its row, and not its column
	case !isNumber && (equalFold(unsigned, "nan") || equalFold(unsigned, "inf") || equalFold(unsigned, "infinity")):
		return NumberLike
	case !isNumber, digits > 1 && unsigned[0] == '0', digits > 18 && digits == len(unsigned) && !fitsBigint(text):
		return Text
	case bytes.IndexByte(text, '.') >= 0 || bytes.IndexByte(text, ',') >= 0:
		if bytes.Count(text, []byte(".")) == 3 && isAddress(text) {
			return NumberLike
		}
	case text[0] == '+' || text[0] == '(' || text[len(text)-1] == '-' || digits < len(unsigned) && bytes.ContainsAny(text, " eE"):
		return NumberLike
	}
	return Number
}

func fitsBigint(text []byte) bool {
	_, err := value.ParseBigint(text)
	return err == nil
}

func isAddress(text []byte) bool {
	_, err := netip.ParseAddr(string(text))
	return err == nil
}

func equalFold(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

func isSpreadsheetError(text []byte) bool {
	switch string(text) {
	case "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!":
		return true
	}
	return false
}

func isMissing(text []byte) bool {
	if len(text) == 0 || len(text) > 4 || text[len(text)-1]-'0' <= 9 {
		return len(text) == 0
	}
	for _, word := range [...]string{"na", "n/a", "#n/a", "null", "none", `\n`, "-"} {
		if equalFold(text, word) {
			return true
		}
	}
	return false
}

// Evidence is, for each column, the decimal marks of the cells that leave no doubt.
type Evidence []Marks

// Observe adds a row's cells.
func (e Evidence) Observe(cells []Cell) {
	for i, cell := range cells {
		if marks, _ := MarksOf(cell.Text); marks != 0 && marks != Either && KindOf(cell.Text) == Number {
			e[i] |= marks
		}
	}
}
