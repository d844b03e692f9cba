package csvrow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/value"
)

// doubtMark follows a number whose decimal mark is in doubt. That makes it fail to convert, but
// only in a query that uses it.
const doubtMark = "?"

// Encoder writes a table's rows as JSON objects. It does not change, so threads can share it.
type Encoder struct {
	table   *Table
	columns []column
	decimal byte
	// numbers are the cells that hold them, used or not, so that every query reads a file alike.
	numbers []int
	// Evidence is asked for only when a cell could be read under either decimal mark.
	Evidence func() Evidence
	// Absent are the wanted columns that the table does not have.
	Absent []string
}

type column struct {
	value.Field
	cell int
	lead []byte
}

// NewEncoder writes those of the declared columns that have the name of a used one, each spelled
// for its type. A decimal of 0 is to be detected.
func NewEncoder(t *Table, declared, used []value.Field, decimal byte) *Encoder {
	e, wanted := &Encoder{table: t, decimal: decimal}, map[string]bool{}
	for _, f := range used {
		wanted[f.Name] = true
	}
	for i, cell := range match(declared, t.Names) {
		f := declared[i]
		if cell >= 0 && f.Type.Numeric() {
			e.numbers = append(e.numbers, cell)
		}
		if wanted[f.Name] && cell < 0 {
			e.Absent = append(e.Absent, f.Name)
		} else if wanted[f.Name] {
			e.columns = append(e.columns, column{f, cell, append(jsonrow.AppendString(nil, []byte(f.Name)), ':')})
		}
	}
	return e
}

// match finds each field's place among the names: exactly, else ignoring case, else ignoring
// spaces, dashes and underscores too. It is -1 for a field that has none.
func match(fields []value.Field, names []string) []int {
	places, taken := slices.Repeat([]int{-1}, len(fields)), make([]bool, len(names))
	for _, normal := range []func(string) string{func(name string) string { return name }, strings.ToLower, bare} {
		byName := map[string]int{}
		for i, name := range slices.Backward(names) {
			if !taken[i] {
				byName[normal(name)] = i
			}
		}
		for i, f := range fields {
			if place, ok := byName[normal(f.Name)]; ok && places[i] < 0 && !taken[place] {
				places[i], taken[place] = place, true
			}
		}
	}
	return places
}

func bare(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Append writes a row that Split gave. It reports whether the row has a number that is in doubt.
func (e *Encoder) Append(dst []byte, cells []Cell) (_ []byte, doubted bool) {
	dst = append(dst, '{')
	for i := range e.columns {
		c := &e.columns[i]
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, c.lead...)
		cell := cells[c.cell]
		if c.Type != value.String {
			cell.Text = bytes.TrimSpace(cell.Text)
		}
		switch {
		case len(cell.Text) == 0 || c.Type != value.String && isMissing(cell.Text):
			dst = append(dst, "null"...)
		case c.Type.Numeric():
			var sure bool
			dst, sure = e.appendNumber(dst, cell, c.cell)
			doubted = doubted || !sure
		case c.Type == value.Boolean:
			dst = e.appendBoolean(dst, cell)
		case c.Type.Nested():
			if start := len(dst); json.Valid(e.table.appendText(dst, cell)[start:]) {
				dst = e.table.appendText(dst, cell)
				break
			}
			fallthrough
		default:
			dst = e.table.appendString(dst, cell)
		}
	}
	return append(dst, '}'), doubted
}

// appendNumber leaves as text what it cannot read, for the decoder to judge.
func (e *Encoder) appendNumber(dst []byte, cell Cell, place int) (_ []byte, sure bool) {
	if digitRun(cell.Text) == len(cell.Text) {
		if cell.Text[0] == '0' && len(cell.Text) > 1 {
			return e.table.appendString(dst, cell), true
		}
		return append(dst, cell.Text...), true
	}
	decimal := e.decimal
	if decimal == 0 {
		if decimal = e.decimalOf(cell.Text, place); decimal == 0 {
			dst = e.table.appendString(dst, cell)
			return append(dst[:len(dst)-1], doubtMark+`"`...), false
		}
	}
	if number, ok := appendNumber(dst, cell.Text, decimal); ok {
		return number, true
	}
	if _, err := value.ParseDouble(cell.Text); decimal == ',' && err == nil && bytes.IndexByte(cell.Text, '.') >= 0 {
		dst = e.table.appendString(dst, cell) // the decoder would take its point for a decimal one
		return append(dst[:len(dst)-1], doubtMark+`"`...), false
	}
	return e.table.appendString(dst, cell), true
}

// decimalOf goes by the cell, else by its column, else by the table's other numbers. It is 0 if they leave doubt.
func (e *Encoder) decimalOf(text []byte, place int) byte {
	marks, _ := MarksOf(text)
	if marks == Either {
		evidence, hasPoint := e.Evidence(), bytes.IndexByte(text, '.') >= 0
		// Where commas part the cells, a point is a decimal one unless its own column says otherwise.
		if marks = evidence[place]; marks == 0 && (!hasPoint || e.table.Delimiter != ',') {
			for _, other := range e.numbers {
				marks |= evidence[other]
			}
		}
		if marks == 0 && (!hasPoint || e.table.Delimiter == ';') {
			marks = Either
		}
	}
	return [...]byte{0: '.', Point: '.', Comma: ',', Either: 0}[marks]
}

// Doubt is a number that could be misread.
type Doubt struct {
	Column string
	// Written is how it appears in the row's JSON.
	Written string
	Advice  string
}

// Doubts lists a row's numbers that are in doubt.
func (e *Encoder) Doubts(cells []Cell) (doubts []Doubt) {
	for _, c := range e.columns {
		cell := Cell{Text: bytes.TrimSpace(cells[c.cell].Text)}
		if !c.Type.Numeric() || len(cell.Text) == 0 {
			continue
		}
		written, sure := e.appendNumber(nil, cell, c.cell)
		if sure {
			continue
		}
		advice := fmt.Sprintf("column %s: %s has a decimal point, but the stream has decimal = ','", c.Name, cell.Text)
		if e.decimal == 0 {
			point, _ := appendNumber(nil, cell.Text, '.')
			comma, _ := appendNumber(nil, cell.Text, ',')
			advice = fmt.Sprintf("column %s: %s is ambiguous: give decimal = '.' to read it as %s, or decimal = ',' to read it as %s", c.Name, cell.Text, point, comma)
		}
		doubts = append(doubts, Doubt{c.Name, string(written), advice})
	}
	return doubts
}

func (e *Encoder) appendBoolean(dst []byte, cell Cell) []byte {
	for i, word := range [...]string{"true", "false", "yes", "no", "t", "f", "y", "n"} {
		if equalFold(cell.Text, word) {
			return append(dst, [...]string{"true", "false"}[i%2]...)
		}
	}
	return e.table.appendString(dst, cell)
}

// appendString keeps bytes that are not UTF-8, so that the decoder refuses them where they are used.
func (t *Table) appendString(dst []byte, cell Cell) []byte {
	plain := true
	for _, c := range cell.Text {
		plain = plain && c-' ' < utf8.RuneSelf-' ' && c != '"' && c != '\\'
	}
	if plain {
		return append(append(append(dst, '"'), cell.Text...), '"')
	}
	// The plain text is built after dst, its escaped form after that, and then that is moved down.
	start := len(dst)
	dst = t.appendText(dst, cell)
	end := len(dst)
	dst = append(dst, '"')
	for _, c := range dst[start:end] {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', '0'+c>>4, "0123456789abcdef"[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(append(dst[:start], dst[end:]...), '"')
}

// appendText undoes a cell's doubled quotes, its Windows line ends and its Windows-1252.
func (t *Table) appendText(dst []byte, cell Cell) []byte {
	text := cell.Text
	western := t.Western && !utf8.Valid(text) && lines.LooksWestern(text)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\r' && i+1 < len(text) && text[i+1] == '\n':
		case c >= utf8.RuneSelf && western:
			dst = utf8.AppendRune(dst, charmap.Windows1252.DecodeByte(c))
		default:
			if dst = append(dst, c); c == '"' && cell.Quoted {
				i++
			}
		}
	}
	return dst
}
