package function

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// formatCode is one of PostgreSQL's patterns for a part of a time.
type formatCode struct {
	code string
	// directive is how a value.TimeFormat reads it, if it can.
	directive string
	// A number is filled with zeros to the width, and a word with spaces.
	width  int
	number func(t time.Time) int64
	word   func(t time.Time) string
	layout string // of the time package
}

func hour12(t time.Time) int64 { return int64(t.Hour()+11)%12 + 1 }

func meridiem(t time.Time) string { return [...]string{"AM", "PM"}[t.Hour()/12] }

func milliOfSecond(t time.Time) int64 { return sinceLast(t, value.Second) }

// formatCodes has each code before any that is a prefix of it.
var formatCodes = []formatCode{
	{code: "YYYY", directive: "%Y", width: 4, number: timeFields["year"]},
	{code: "YY", directive: "%y", width: 2, number: func(t time.Time) int64 { return int64(t.Year() % 100) }},
	{code: "IYYY", width: 4, number: timeFields["isoyear"]},
	{code: "IW", width: 2, number: timeFields["week"]},
	{code: "ID", number: timeFields["isodow"]},
	{code: "Q", number: timeFields["quarter"]},
	{code: "MONTH", directive: "%B", width: 9, word: func(t time.Time) string { return t.Month().String() }},
	{code: "MON", directive: "%b", word: func(t time.Time) string { return t.Month().String()[:3] }},
	{code: "MM", directive: "%m", width: 2, number: timeFields["month"]},
	{code: "WW", width: 2, number: func(t time.Time) int64 { return int64(t.YearDay()+6) / 7 }},
	{code: "DAY", directive: "%A", width: 9, word: func(t time.Time) string { return t.Weekday().String() }},
	{code: "DY", directive: "%a", word: func(t time.Time) string { return t.Weekday().String()[:3] }},
	{code: "DDD", directive: "%j", width: 3, number: timeFields["doy"]},
	{code: "DD", directive: "%d", width: 2, number: timeFields["day"]},
	{code: "D", number: func(t time.Time) int64 { return int64(t.Weekday()) + 1 }},
	{code: "HH24", directive: "%H", width: 2, number: timeFields["hour"]},
	{code: "HH12", directive: "%I", width: 2, number: hour12},
	{code: "HH", directive: "%I", width: 2, number: hour12},
	{code: "MI", directive: "%M", width: 2, number: timeFields["minute"]},
	{code: "SSSS", number: func(t time.Time) int64 { return sinceLast(t, value.Day) / value.Second }},
	{code: "SS", directive: "%S", width: 2, number: func(t time.Time) int64 { return int64(t.Second()) }},
	{code: "MS", directive: "%f", width: 3, number: milliOfSecond},
	{code: "FF3", directive: "%f", width: 3, number: milliOfSecond},
	{code: "US", directive: "%f", width: 6, number: func(t time.Time) int64 { return milliOfSecond(t) * 1000 }},
	{code: "AM", directive: "%p", word: meridiem},
	{code: "PM", directive: "%p", word: meridiem},
	{code: "TZH:TZM", directive: "%z", layout: "-07:00"},
	{code: "TZHTZM", directive: "%z", layout: "-0700"},
	{code: "TZH", directive: "%z", layout: "-07"},
	{code: "TZ", word: func(t time.Time) string { name, _ := t.Zone(); return name }},
	{code: "OF", directive: "%z", layout: "-07"},
}

// formatPart is a code as the format spells it, or if there is none, plain text.
type formatPart struct {
	*formatCode
	text   string
	filled bool
}

var errJavaFormat = errors.New("HH:mm would be the hour of 12 and the month; write HH24:MI")

func compileFormat(format string) (parts []formatPart, err error) {
	if strings.Contains(format, "HH:mm") {
		return nil, errJavaFormat
	}
	if strings.Contains(format, "%Y") || strings.Contains(format, "%H") || strings.Contains(format, "%d") {
		return nil, errors.New("this format has no % codes; write it like 'YYYY-MM-DD HH24:MI:SS'")
	}
	for format != "" {
		if quoted, ok := strings.CutPrefix(format, `"`); ok {
			quoted, format, _ = strings.Cut(quoted, `"`)
			parts = append(parts, formatPart{text: quoted})
			continue
		}
		part := formatPart{text: format[:1], filled: !hasCode(format, "FM")}
		if !part.filled {
			format, part.text = format[2:], ""
		}
		if i := slices.IndexFunc(formatCodes, func(c formatCode) bool { return hasCode(format, c.code) }); i >= 0 {
			part.formatCode, part.text = &formatCodes[i], format[:len(formatCodes[i].code)]
		}
		parts, format = append(parts, part), format[len(part.text):]
	}
	return parts, nil
}

func hasCode(format, code string) bool {
	return len(format) >= len(code) && strings.EqualFold(format[:len(code)], code)
}

func (p *formatPart) append(dst []byte, t time.Time) []byte {
	switch {
	case p.formatCode == nil:
		return append(dst, p.text...)
	case p.code == "OF" && offsetMillis(t)%value.Hour != 0:
		return t.AppendFormat(dst, "-07:00")
	case p.layout != "":
		return t.AppendFormat(dst, p.layout)
	case p.word != nil:
		return p.appendWord(dst, p.word(t))
	}
	var buffer [20]byte
	digits := strconv.AppendInt(buffer[:0], p.number(t), 10)
	for n := len(digits); n < p.width && (p.filled || p.directive == "%f"); n++ {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// appendWord follows the case of the code: MON, Mon or mon.
func (p *formatPart) appendWord(dst []byte, word string) []byte {
	for i, r := range word {
		if unicode.IsLower(rune(p.text[min(i, 1)])) {
			dst = append(dst, byte(unicode.ToLower(r)))
		} else {
			dst = append(dst, byte(unicode.ToUpper(r)))
		}
	}
	for n := len(word); n < p.width && p.filled; n++ {
		dst = append(dst, ' ')
	}
	return dst
}

func toChar(*expr.Expr) expr.Kernel {
	formats := memo[[]formatPart]{compile: compileFormat}
	return zoned(2, func(c *operands, row int, zone *time.Location) error {
		parts, err := formats.get(c.Text(1, row))
		t, start := time.UnixMilli(c.Int(0, row)).In(zone), len(c.Out.Bytes)
		for i := range parts {
			c.Out.Bytes = parts[i].append(c.Out.Bytes, t)
		}
		c.Out.SealText(row, start)
		return err
	})
}

func compileReader(format string) (*value.TimeFormat, error) {
	parts, err := compileFormat(format)
	if err != nil {
		return nil, err
	}
	var directives strings.Builder
	for _, p := range parts {
		switch {
		case p.formatCode == nil:
			directives.WriteString(strings.ReplaceAll(p.text, "%", "%%"))
		case p.directive == "":
			return nil, fmt.Errorf("%s can be written, but not read", p.code)
		default:
			directives.WriteString(p.directive)
		}
	}
	reader, err := value.NewTimeFormat(directives.String())
	if err != nil {
		return nil, errors.New("the format must give a year, a month and a day, like 'YYYY-MM-DD HH24:MI:SS'")
	}
	return reader, nil
}

func fromText(*expr.Expr) expr.Kernel {
	formats := memo[*value.TimeFormat]{compile: compileReader}
	reader := &value.TimeReader{}
	return zoned(2, func(c *operands, row int, zone *time.Location) (err error) {
		if reader.Format, err = formats.get(c.Text(1, row)); err != nil {
			return err
		}
		reader.Zone = zone
		return c.Out.Parse(row, c.Text(0, row), reader)
	})
}
