package csvrow

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/value"
)

// Headers that are not line numbers.
const (
	NoHeader   = -1
	SomeHeader = -2 // there is one, even if it looks like data
)

// sampleRows is how many rows decide the delimiter and the header.
const sampleRows = 200

// delimiters are in the order that settles a tie: the less usual one is in text, the more it says.
const delimiters = "\t;|,"

// ErrNeedMore means that the start of the text does not yet show how the table is laid out.
var ErrNeedMore = errors.New("more text is needed")

// Hints are what is known of a table beforehand. Each that is zero is detected.
type Hints struct {
	Delimiter byte
	Header    int
	// Columns are the declared ones, which name the cells if there is no header.
	Columns []value.Field
	Western bool
}

// row is a sampled row that is not empty.
type row struct {
	cells            []Cell
	line, start, end int
	filled           int
}

// layout is the sample as one delimiter splits it.
type layout struct {
	delimiter byte
	rows      []row
	width     int // the commonest
	agreeing  int // rows of that width
	fullest   int // the most cells that one of them fills
	header    int // in rows
	known     int // declared columns that the header names
}

// Sniff finds the delimiter and the header in the start of a text. Unless that is final, it
// may return ErrNeedMore. A text with no rows gives a table with no names.
func Sniff(head []byte, final bool, hints Hints) (*Table, error) {
	start, line := 0, 1
	if first, _, whole := bytes.Cut(head, []byte("\n")); whole || final {
		if hint := bytes.Trim(first, "\"\r"); len(hint) == len("sep=;") && equalFold(hint[:4], "sep=") {
			hints.Delimiter, start, line = cmp.Or(hints.Delimiter, hint[4]), min(len(first)+1, len(head)), 2
		}
	}
	candidates := delimiters
	if hints.Delimiter != 0 {
		candidates = string([]byte{hints.Delimiter})
	}
	var best *layout
	for _, delimiter := range []byte(candidates) {
		l := sample(head, start, line, final, delimiter, hints.Header)
		if l.findHeader(hints); best == nil || l.beats(best) {
			best = l
		}
	}
	if !final && !best.settled(hints) {
		return nil, ErrNeedMore
	}
	t := &Table{Delimiter: best.delimiter, Start: start, Western: hints.Western}
	if len(best.rows) == 0 && hints.Header > 0 {
		return nil, fmt.Errorf("header = %d, but there is no row from that line on", hints.Header)
	} else if len(best.rows) == 0 {
		t.Names = []string{}
		return t, nil
	}
	return t, best.describe(t, head, hints)
}

func sample(head []byte, at, line int, final bool, delimiter byte, fromLine int) *layout {
	l, s := &layout{delimiter: delimiter}, Scanner{Table: &Table{Delimiter: delimiter}}
	for len(l.rows) < sampleRows {
		n := s.Next(head[at:], final)
		if line < fromLine { // a title's quotes mean nothing
			n = bytes.IndexByte(head[at:], '\n') + 1
		}
		if n == 0 {
			break
		}
		r := row{line: line, start: at, end: at + n}
		at, line = r.end, line+bytes.Count(head[r.start:r.end], []byte("\n"))
		var err error
		if r.cells, _, err = scan(nil, head[r.start:r.end], delimiter); err != nil {
			r.cells = []Cell{{Text: bytes.TrimSpace(head[r.start:r.end])}}
		}
		for _, cell := range r.cells {
			if filled(cell) {
				r.filled++
			}
		}
		if r.filled > 0 && r.line >= fromLine {
			l.rows = append(l.rows, r)
		}
	}
	l.vote()
	return l
}

// vote finds the width. Lines of one cell have no say if they are broken rows under a wider
// first one, or could all be a title.
func (l *layout) vote() {
	voters, counts := l.rows, map[int]int{}
	single := func(r row) bool { return len(r.cells) == 1 }
	if first := slices.IndexFunc(l.rows, func(r row) bool { return !single(r) }); first == 0 {
		voters = slices.DeleteFunc(slices.Clone(voters), single)
	} else if first > 0 && !slices.ContainsFunc(l.rows[first:], single) {
		voters = l.rows[min(first, len(l.rows)-2):]
	}
	for _, r := range voters {
		counts[len(r.cells)]++
	}
	for _, r := range voters {
		if counts[len(r.cells)] > l.agreeing {
			l.width, l.agreeing = len(r.cells), counts[len(r.cells)]
		}
	}
	for _, r := range voters {
		if len(r.cells) == l.width {
			l.fullest = max(l.fullest, r.filled)
		}
	}
}

// isValue reports whether a cell holds a number or a time, which a name seldom is.
func isValue(cell Cell) bool {
	if _, isNumber := MarksOf(cell.Text); isNumber {
		return true
	}
	_, err := value.TimeReader{}.Parse(cell.Text)
	return err == nil || errors.Is(err, value.ErrAmbiguousDate)
}

func (r row) allText() bool { return !slices.ContainsFunc(r.cells, isValue) }

// sparse allows a header its first cell blank, as above the labels of rows.
func (l *layout) sparse(r row) bool {
	return r.filled < l.fullest && (filled(r.cells[0]) || r.filled+1 < l.fullest)
}

func (l *layout) isTitle(i int) bool {
	r, below := l.rows[i], l.rows[i+1:]
	remark := bytes.HasPrefix(r.cells[0].Text, []byte("#")) || bytes.HasPrefix(r.cells[0].Text, []byte("```"))
	if l.width == 1 {
		return remark && len(r.cells[0].Text) > 1
	}
	if r.filled == 1 && filled(r.cells[0]) && l.fullest > 1 || remark && len(r.cells) != l.width {
		return true
	}
	next := slices.IndexFunc(below, func(r row) bool { return len(r.cells) == l.width && !l.sparse(r) })
	if next < 0 || !below[next].allText() {
		return false
	}
	return l.sparse(r) || r.filled > l.width || !r.allText() && next+1 < len(below) && !below[next+1].allText()
}

func (l *layout) findHeader(hints Hints) {
	if len(l.rows) == 0 || hints.Header == NoHeader {
		return
	}
	for hints.Header <= 0 && l.header < len(l.rows)-1 && l.isTitle(l.header) {
		l.header++
	}
	if len(hints.Columns) == 0 {
		return
	}
	const maxTitleRows = 30
	l.known = l.rows[l.header].names(hints.Columns)
	for i := 0; i < min(len(l.rows), maxTitleRows) && l.known < len(hints.Columns) && hints.Header <= 0; i++ {
		// One match alone may be a value that happens to be a column's name.
		if known := l.rows[i].names(hints.Columns); known > l.known && (known > 1 || i < l.header || len(hints.Columns) == 1) {
			l.header, l.known = i, known
		}
	}
}

// names counts the columns that the row names.
func (r row) names(columns []value.Field) int {
	names, _ := (&Table{Western: true}).name(r.cells)
	return len(slices.DeleteFunc(match(columns, names), func(place int) bool { return place < 0 }))
}

func (l *layout) beats(other *layout) bool {
	rank := func(l *layout) []int {
		if l.width < 2 {
			return []int{l.known, 0, l.agreeing}
		}
		return []int{l.known, 1, l.agreeing, -l.header}
	}
	order := slices.Compare(rank(l), rank(other))
	return order > 0 || order == 0 && l.width < 2 && l.delimiter == ',' && l.agreeing == len(l.rows)
}

// settled reports whether a record has been seen, before which waiting costs nothing.
func (l *layout) settled(hints Hints) bool {
	if hints.Header == NoHeader || len(l.rows) == sampleRows {
		return len(l.rows) > 0
	}
	return l.header+1 < len(l.rows) && (l.known > 0 || len(hints.Columns) == 0 || !l.rows[len(l.rows)-1].allText())
}

func (l *layout) describe(t *Table, head []byte, hints Hints) error {
	if hints.Header == NoHeader {
		t.Names, _ = t.name(make([]Cell, max(l.width, 1)))
		t.Unnamed, t.rowWidth = make([]bool, len(t.Names)), len(t.Names)
		for i := range min(len(t.Names), len(hints.Columns)) {
			t.Names[i] = hints.Columns[i].Name
		}
		return t.checkNames()
	}
	header := l.rows[l.header]
	t.Names, t.Unnamed = t.name(header.cells)
	t.HeaderLine, t.Titled, t.Start = header.line, l.header > 0, header.end
	t.header, t.rowWidth = bytes.Clone(bytes.TrimRight(head[header.start:header.end], "\r\n")), len(t.Names)
	if l.width > len(t.Names) || !slices.Contains(t.Unnamed[l.width:], false) {
		t.rowWidth = l.width
	}
	if err := t.checkNames(); err != nil {
		return err
	}
	const choices = "give header = 'false' if there is no header, or header = N if it is on line N"
	if len(hints.Columns) > 0 && l.known == 0 {
		return fmt.Errorf("line %d, %s, names none of the stream's columns, such as %s; %s, or the delimiter if it is an unusual one",
			header.line, excerpt(t.header), hints.Columns[0].Name, choices)
	}
	if cell, found := l.valueInHeader(); found && hints.Header == 0 && l.known == 0 {
		return fmt.Errorf("line %d should name the columns, but %s looks like a value; give header = 'true' if it is a name, or %s",
			header.line, excerpt(cell.Text), strings.TrimPrefix(choices, "give "))
	}
	return nil
}

// valueInHeader finds a number or time above another. Years are let pass, since columns are named for them.
func (l *layout) valueInHeader() (Cell, bool) {
	header, below := l.rows[l.header].cells, l.rows[min(l.header+1, len(l.rows)-1)].cells
	for i, cell := range header[:min(len(header), len(below))] {
		year := len(cell.Text) == 4 && digitRun(cell.Text) == 4 && (cell.Text[0] == '1' || cell.Text[0] == '2') && i > 0
		_, number := MarksOf(cell.Text)
		_, numberBelow := MarksOf(below[i].Text)
		if !year && isValue(cell) && isValue(below[i]) && number == numberBelow {
			return cell, true
		}
	}
	return Cell{}, false
}

// name gives a blank cell a name by its place, and a repeated one a number.
func (t *Table) name(cells []Cell) (names []string, unnamed []bool) {
	uses := map[string]int{}
	for i, cell := range cells {
		written := strings.Join(strings.Fields(string(t.appendText(nil, cell))), " ")
		base := cmp.Or(written, fmt.Sprintf("col_%d", i+1))
		name := base
		for uses[name] > 0 {
			uses[base]++
			name = fmt.Sprintf("%s_%d", base, uses[base])
		}
		uses[name]++
		names, unnamed = append(names, name), append(unnamed, written == "")
	}
	return names, unnamed
}

func (t *Table) checkNames() error {
	if len(t.Names) > MaxColumns {
		return fmt.Errorf("it has more than the limit of %d columns", MaxColumns)
	}
	for _, name := range t.Names {
		if len(name) > MaxNameBytes {
			return fmt.Errorf("line %d: the name %s is longer than the limit of %d bytes", t.HeaderLine, excerpt([]byte(name)), MaxNameBytes)
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("line %d: the name %s is not UTF-8 text; %s", t.HeaderLine, excerpt([]byte(name)), EncodingAdvice)
		}
	}
	return nil
}

// EncodingAdvice is what to do about text that is not UTF-8.
const EncodingAdvice = "give the file's encoding, such as encoding = 'windows-1251' or 'shift_jis'"

func excerpt(text []byte) string {
	const limit = 60
	if len(text) > limit {
		return fmt.Sprintf("%q...", bytes.ToValidUTF8(text[:limit], nil))
	}
	return fmt.Sprintf("%q", text)
}
