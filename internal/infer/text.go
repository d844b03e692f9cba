package infer

import (
	"bytes"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/value"
)

func (in *Inferrer) kindOfString(s []byte) kinds {
	if k := in.kindOfTime(s); k != 0 {
		return k
	}
	if marks, _ := csvrow.MarksOf(s); marks != csvrow.Comma && csvrow.KindOf(s) == csvrow.Number {
		if _, err := value.ParseDouble(s); err == nil {
			return numberText
		}
	}
	return text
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
	f.add(cell)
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
			if k := t.in.kindOfCell(bytes.TrimSpace(c.Text)); s.kinds&k != k {
				t.in.now.offset = offset
				t.in.note(s, k, []byte(`"`+string(c.Text)+`"`))
			}
		}
	}
}

// isPlainNumber passes most numbers without trying each way of writing one.
func isPlainNumber(s []byte) bool {
	const maxBytes = 18
	if len(s) > 0 && s[0] == '-' {
		s = s[1:]
	}
	if len(s) == 0 || len(s) > maxBytes || s[0] == '0' && len(s) > 1 && s[1] != '.' {
		return false
	}
	points := 0
	for i, c := range s {
		if c-'0' > 9 {
			if points++; c != '.' || points > 1 || i == len(s)-1 {
				return false
			}
		}
	}
	return true
}

func (in *Inferrer) kindOfCell(s []byte) kinds {
	if in.format == nil && isPlainNumber(s) {
		return number
	}
	if k := in.kindOfTime(s); k != 0 {
		return k
	}
	switch csvrow.KindOf(s) {
	case csvrow.Missing:
		return 0
	case csvrow.Number:
		return number
	case csvrow.NumberLike:
		return numberText
	case csvrow.Boolean:
		return booleanText
	}
	// A spreadsheet writes times as it shows them, so every spelling with a time of day counts.
	if _, err := (value.TimeReader{}).Parse(s); err == nil && bytes.IndexByte(s, ':') >= 0 {
		return instant
	}
	return text
}
