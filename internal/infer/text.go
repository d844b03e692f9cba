package infer

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/value"
)

func (in *Inferrer) kindOfString(s []byte) kinds {
	if k := in.kindOfTime(s); k != 0 {
		return k
	}
	if marks, _ := csvrow.MarksOf(s); marks != csvrow.Comma && csvrow.KindOf(s) == csvrow.Number {
		if _, err := value.ParseDouble(s); err == nil && bytes.IndexByte(s, '.') >= 0 {
			return numberText | quotedFraction
		} else if err == nil {
			return numberText
		}
	}
	return kindOfText(s)
}

// kindOfText takes any spelling with a time of day for a time, since spreadsheets and logs write times as they show them.
func kindOfText(s []byte) kinds {
	if bytes.IndexByte(s, ':') >= 0 {
		if _, err := (value.TimeReader{}).Parse(s); err == nil {
			return instant
		}
	}
	return text
}

// A BIGINT holds any safeDigits digits, and a DECIMAL maxDigits.
const safeDigits, maxDigits = 18, 38

// kindOfWhole takes digits, with or without a minus.
func kindOfWhole(s []byte) kinds {
	digits, most := s, "9223372036854775807"
	if s[0] == '-' {
		digits, most = s[1:], "9223372036854775808"
	}
	switch {
	case len(digits) > maxDigits:
		return number | wide | huge
	case len(digits) > len(most), len(digits) == len(most) && string(digits) > most:
		return number | wide
	}
	return number
}

var amount = regexp.MustCompile(`^[-+(]?(\p{Sc}[ \x{a0}]?-?\d[\d.,' ]*|\d[\d.,' ]*[ \x{a0}]?[\p{Sc}%])\)?$`)

// advice is for text that MAX or < would put in an order that nobody expects.
func (s *shape) advice() string {
	written := strings.TrimSpace(strings.Trim(s.odd, `"`))
	switch _, err := (value.TimeReader{}).Parse([]byte(written)); {
	case s.kinds&text != 0 && s.kinds&(number|instant) != 0:
		return "TRY_CAST makes such values NULL, and declaring the stream's columns makes their records dead letters"
	case s.kinds&^(numberText|quotedFraction) == 0 && s.odd != "":
		return "quoted numbers are compared as text, unless they are CAST AS NUMBER or the column is declared"
	case errors.Is(err, value.ErrAmbiguousDate):
		return "it is compared as text, and as a time " + err.Error()
	case amount.MatchString(written):
		return "it is compared as text, unless the sign is taken off with REPLACE and the rest is CAST AS NUMBER"
	}
	return ""
}

// kindOfTime wants a whole date and a time of day. Less than that, such as 20250310 or
// 2025-03-10-01, is as likely a name for something, which a TIMESTAMP would rewrite.
func (in *Inferrer) kindOfTime(s []byte) kinds {
	if in.format != nil && in.format.Matches(s) {
		return instant
	}
	if len(s) < len("2025-03-10") || s[4] != s[7] || s[4] != '-' && s[4] != '/' {
		return 0
	}
	k := date
	if len(s) > len("2025-03-10") {
		if k = instant; len(s) < len("2025-03-10 1:00") || s[10] != 'T' && s[10] != ' ' || s[12] != ':' && s[13] != ':' {
			return 0
		}
	}
	if isPlainInstant(s) {
		return k
	}
	if _, err := (value.TimeReader{}).Parse(s); err != nil {
		return 0
	}
	return k
}

// isPlainInstant passes most times in UTC without working out which they are.
func isPlainInstant(s []byte) bool {
	const least, most = "0000-00-00 00:00:00", "9999/19/29T29:59:59"
	if len(s) < len(least) {
		return false
	}
	for i := range len(least) {
		if s[i] < least[i] || s[i] > most[i] {
			return false
		}
	}
	rest := bytes.TrimSuffix(s[len(least):], []byte("Z"))
	for i, c := range rest {
		if i == 0 && (c != '.' || len(rest) == 1) || i > 0 && c-'0' > 9 {
			return false
		}
	}
	month, day, hour := string(s[5:7]), string(s[8:10]), string(s[11:13])
	return month != "00" && month <= "12" && day != "00" && day <= "28" && hour <= "23"
}

// Table takes the rows of one table.
type Table struct {
	in      *Inferrer
	table   *csvrow.Table
	columns []*field // nil for one with no name, until it has a value
	offset  int64
}

// Table starts on a table, whose rows come after the offset.
func (in *Inferrer) Table(table *csvrow.Table, offset int64) *Table {
	t := &Table{in: in, table: table, columns: make([]*field, len(table.Names)), offset: offset}
	for i := range table.Names {
		if !table.Unnamed[i] {
			t.start(i)
		}
	}
	in.objects++
	for _, f := range t.columns {
		if f != nil {
			f.spellings.together = f.spellings.together || f.spellings.object == in.objects
			f.spellings.object = in.objects
		}
	}
	return t
}

func (t *Table) start(i int) {
	name := t.table.Names[i]
	f, seen := t.in.root.fields[name], moment{t.offset, 1<<62 + int64(i)}
	if f == nil {
		f = t.in.addField(&t.in.root, name, seen)
	}
	t.columns[i] = f
}

// Add takes a row's cells.
func (t *Table) Add(cells []csvrow.Cell, offset int64) {
	t.in.Records++
	for i, c := range cells {
		if len(c.Text) == 0 {
			continue
		}
		if t.columns[i] == nil {
			t.start(i)
		}
		if s := &t.columns[i].shape; s.kinds&text == 0 {
			if k := cell | t.in.kindOfCell(bytes.TrimSpace(c.Text)); s.kinds&k != k {
				t.in.now.offset = offset
				t.in.note(s, k, []byte(`"`+string(c.Text)+`"`))
			}
		}
	}
}

// kindOfPlainNumber passes most numbers without trying each way of writing one. It is 0 for the rest.
func kindOfPlainNumber(written []byte) kinds {
	s := bytes.TrimPrefix(written, []byte("-"))
	if len(s) == 0 || s[0] == '0' && len(s) > 1 && s[1] != '.' {
		return 0
	}
	points := 0
	for i, c := range s {
		if c-'0' > 9 {
			if points++; c != '.' || points > 1 || i == len(s)-1 {
				return 0
			}
		}
	}
	switch {
	case points == 0:
		return kindOfWhole(written)
	case len(s) <= safeDigits:
		return number | fraction
	}
	return 0
}

func (in *Inferrer) kindOfCell(s []byte) kinds {
	if k := kindOfPlainNumber(s); k != 0 && (in.format == nil || !in.format.Matches(s)) {
		return k
	}
	if k := in.kindOfTime(s); k != 0 {
		return k
	}
	switch csvrow.KindOf(s) {
	case csvrow.Missing:
		return 0
	case csvrow.Number:
		return number | fraction
	case csvrow.NumberLike:
		return numberText | fraction
	case csvrow.Boolean:
		return booleanText
	}
	return kindOfText(s)
}
