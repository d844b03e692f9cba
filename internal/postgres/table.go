package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weir/weir/internal/dburl"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// One query asks for at most this many keys, and takes no more once their text is this long.
const (
	maxKeys     = 1024
	maxKeyBytes = 4 << 20
)

// Config is a table as SQL has declared it.
type Config struct {
	URL   dburl.URL
	Table string
	// Columns must all exist. Used names those to fetch, and Key those to look up by.
	Columns   []value.Field
	Used, Key []string
	Times     value.TimeReader
}

// Table fetches rows over one connection, which it makes again whenever it has to. Any goroutine may use it.
type Table struct {
	config Config

	mu         sync.Mutex
	connection connection
	key        []keyPart
	fields     []field
	// statement takes an array for each part of the key, and casts only converts those.
	statement, casts string
	advice           string
	// batch is how many keys to ask for at once. It shrinks while queries time out.
	batch int
}

// field is a column in the JSON of a row.
type field struct {
	name   []byte // with its quotes and its colon
	isJSON bool
}

// NewTable does not connect.
func NewTable(c Config) *Table { return &Table{config: c, batch: maxKeys} }

// Open connects, and checks that the table can be asked for what is declared. It may give advice for the user.
func (t *Table) Open(ctx context.Context) (advice string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	err = t.open(ctx)
	return t.advice, err
}

// Close drops the connection.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.disconnect()
}

func (t *Table) disconnect() {
	t.connection.close()
	t.connection = connection{}
}

// open reads the catalog each time, since the table may have been altered.
func (t *Table) open(ctx context.Context) (err error) {
	t.disconnect()
	if t.connection, err = connect(ctx, t.config.URL); err != nil {
		return err
	}
	r, err := t.connection.describe(ctx, t.config.Table)
	if err == nil {
		err = t.plan(r)
	}
	if err == nil { // which needs the privileges, and the operators
		err = t.connection.query(ctx, t.statement, append(t.arrays(nil), []byte("0")), func([][]byte) {})
	}
	if err != nil {
		t.disconnect()
	}
	return err
}

func (t *Table) plan(r *relation) error {
	t.key, t.fields, t.advice = make([]keyPart, len(t.config.Key)), nil, ""
	selected := []string{"k.place"}
	for _, declared := range t.config.Columns {
		c, err := r.column(declared.Name)
		if err != nil {
			return err
		}
		if i := slices.Index(t.config.Key, declared.Name); i >= 0 {
			t.key[i] = keyPart{c, t.config.Times}
			if err := t.key[i].check(declared.Type); err != nil {
				return err
			}
		}
		if slices.Contains(t.config.Used, declared.Name) {
			if err := c.checkTimes(t.config.Times); err != nil {
				return err
			}
			expression, isJSON := c.selected(declared.Type)
			selected, t.fields = append(selected, expression), append(t.fields, field{append(jsonrow.AppendString(nil, []byte(declared.Name)), ':'), isJSON})
		}
	}
	var arrays, parts, equalities, casts, names []string
	for i, k := range t.key {
		part := fmt.Sprintf("part%d", i+1)
		arrays, parts, names = append(arrays, fmt.Sprintf("$%d::text[]", i+1)), append(parts, part), append(names, k.name)
		equalities, casts = append(equalities, k.equals("k."+part)), append(casts, "count("+k.cast("k."+part)+")")
	}
	keys := fmt.Sprintf("unnest(%s) WITH ORDINALITY AS k(%s, place)", strings.Join(arrays, ", "), strings.Join(parts, ", "))
	t.statement = fmt.Sprintf("SELECT %s FROM %s JOIN %s AS t ON %s LIMIT $%d", strings.Join(selected, ", "), keys, r.name, strings.Join(equalities, " AND "), len(t.key)+1)
	t.casts = "SELECT " + strings.Join(casts, ", ") + " FROM " + keys
	if r.indexed && !slices.ContainsFunc(r.indexes, func(x index) bool { return slices.Contains(names, x.columns[0]) }) {
		t.advice = fmt.Sprintf("%s has no index on %s, so every query reads all of it", r.name, strings.Join(names, ", "))
	}
	return nil
}

// candidate is a key that the table may have.
type candidate struct {
	place int // among those asked for
	parts [][]byte
}

// Fetch looks for the keys in the first few of some rows, and returns for how many. It gives found
// each row that it finds, as a JSON object that is valid during the call, with its key's place in rows.
// A key with several rows is given more than once. After an error, what has been given counts for nothing.
func (t *Table) Fetch(ctx context.Context, keys []*value.Column, rows []int32, found func(place int, row []byte)) (asked int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		fresh, given := t.connection.PgConn == nil, false
		if fresh {
			if err := t.open(ctx); err != nil {
				return 0, err
			}
		}
		var candidates []candidate
		candidates, asked = t.candidates(keys, rows)
		err = t.fetch(ctx, candidates, func(place int, row []byte) {
			given = true
			found(place, row)
		})
		if err == nil {
			t.batch = min(t.batch+t.batch/8+1, maxKeys)
			return asked, nil
		}
		if t.disconnect(); hasState(err, timedOut) {
			t.batch = max(asked/2, 1)
		}
		// An old connection may have been closed while it was idle, or have planned for a table that has since been altered.
		if fresh || given || hasState(err, timedOut) || ctx.Err() != nil {
			return 0, err
		}
	}
}

func (t *Table) candidates(keys []*value.Column, rows []int32) (all []candidate, asked int) {
	var text []byte
	for ; asked < min(len(rows), t.batch) && len(text) < maxKeyBytes; asked++ {
		c, possible := candidate{place: asked}, true
		for i := 0; i < len(t.key) && possible; i++ {
			start := len(text)
			text, possible = t.key[i].appendText(text, keys[i], int(rows[asked]))
			c.parts = append(c.parts, text[start:])
		}
		if possible {
			all = append(all, c)
		}
	}
	return all, asked
}

func (t *Table) arrays(candidates []candidate) [][]byte {
	arrays := make([][]byte, len(t.key))
	for i := range arrays {
		array := []byte{'{'}
		for _, c := range candidates {
			array = appendElement(array, c.parts[i])
		}
		arrays[i] = append(array, '}')
	}
	return arrays
}

func (t *Table) fetch(ctx context.Context, candidates []candidate, found func(place int, row []byte)) error {
	given := make([]bool, len(candidates))
	err := t.ask(ctx, candidates, func(i int, row []byte) {
		given[i] = true
		found(candidates[i].place, row)
	})
	if !hasState(err, badData) {
		return err
	}
	var rest []candidate
	for i, c := range candidates {
		if !given[i] {
			rest = append(rest, c)
		}
	}
	// If it is no key that is bad, but something in a view, the error comes again.
	if rest, err = t.castable(ctx, rest); err != nil {
		return err
	}
	return t.ask(ctx, rest, func(i int, row []byte) { found(rest[i].place, row) })
}

// ask takes one row more than there are keys, which is enough to show that some key has two.
func (t *Table) ask(ctx context.Context, candidates []candidate, found func(i int, row []byte)) error {
	if len(candidates) == 0 {
		return nil
	}
	var row []byte
	var wrong error
	err := t.connection.query(ctx, t.statement, append(t.arrays(candidates), strconv.AppendInt(nil, int64(len(candidates)+1), 10)), func(values [][]byte) {
		if len(values) != 1+len(t.fields) {
			wrong = errGarbled
		} else if place, err := strconv.Atoi(string(values[0])); err != nil || place < 1 || place > len(candidates) {
			wrong = errGarbled
		} else {
			row = t.appendRow(row[:0], values[1:])
			found(place-1, row)
		}
	})
	return errors.Join(err, wrong)
}

var errGarbled = errors.New("the database has answered with a row that was not asked for")

// appendRow writes every scalar as a string, which is converted with no loss or else refused.
func (t *Table) appendRow(dst []byte, values [][]byte) []byte {
	dst = append(dst, '{')
	for i, f := range t.fields {
		if values[i] == nil {
			continue
		} else if dst = append(dst, f.name...); f.isJSON {
			dst = append(append(dst, values[i]...), ',')
		} else {
			dst = append(jsonrow.AppendString(dst, values[i]), ',')
		}
	}
	return jsonrow.Close(dst, '}')
}

// castable leaves out the keys that the database cannot read as its types, which it finds by halves.
func (t *Table) castable(ctx context.Context, candidates []candidate) ([]candidate, error) {
	err := t.connection.query(ctx, t.casts, t.arrays(candidates), func([][]byte) {})
	switch {
	case !hasState(err, badData):
		return candidates, err
	case len(candidates) <= 1:
		return nil, nil
	}
	first, err := t.castable(ctx, candidates[:len(candidates)/2])
	if err != nil {
		return nil, err
	}
	second, err := t.castable(ctx, candidates[len(candidates)/2:])
	return slices.Concat(first, second), err
}
