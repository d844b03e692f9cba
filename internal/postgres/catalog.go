package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/dburl"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// relation is a table or a view, as the database's catalog has it.
type relation struct {
	// name is qualified and quoted.
	name    string
	indexed bool // it is of a kind that can have indexes
	columns []column
	indexes []index // the primary key first
}

type index struct {
	unique  bool
	columns []string // an expression is ""
}

const (
	relations = `SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relkind IN ('r', 'p', 'm'), c.relname
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND `
	asInSQL   = relations + `c.oid = pg_catalog.to_regclass($1::text)`
	asWritten = relations + `(n.nspname || '.' || c.relname = $1::text OR c.relname = $1::text AND pg_catalog.pg_table_is_visible(c.oid))`
	readable  = relations + `n.nspname NOT IN ('pg_catalog', 'information_schema') AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT') ORDER BY 2 LIMIT 10000`

	// columnsOf looks through domains and arrays, to the type that values are made of. An extension's equality is named
	// by its schema, which may be off the search path: a citext would then be compared as text, by case and with no index.
	columnsOf = `WITH RECURSIVE c(number, name, type, modifier, depth) AS (
			SELECT attnum, attname, atttypid, atttypmod, 0 FROM pg_catalog.pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped
			UNION ALL
			SELECT number, name, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END, greatest(modifier, t.typtypmod), depth + (t.typtype <> 'd')::int
			FROM c JOIN pg_catalog.pg_type t ON t.oid = c.type WHERE t.typtype = 'd' OR t.typcategory = 'A' AND t.typelem <> 0)
		SELECT name, type, modifier, depth, t.typtype, pg_catalog.format_type(type, -1), coalesce((SELECT format('OPERATOR(%s.=)', oprnamespace::regnamespace)
			FROM pg_catalog.pg_operator WHERE oprname = '=' AND oprleft = type AND oprright = type AND oprnamespace = t.typnamespace), '=')
		FROM c JOIN pg_catalog.pg_type t ON t.oid = c.type WHERE NOT (t.typtype = 'd' OR t.typcategory = 'A' AND t.typelem <> 0) ORDER BY number`

	indexesOf = `SELECT i.indexrelid, i.indisunique AND i.indpred IS NULL AND i.indexprs IS NULL, a.attname
		FROM pg_catalog.pg_index i CROSS JOIN LATERAL unnest(i.indkey::int2[]) WITH ORDINALITY AS k(number, place)
		LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
		WHERE i.indrelid = $1::oid AND i.indisvalid AND k.place <= i.indnkeyatts ORDER BY i.indisprimary DESC, i.indnkeyatts, i.indexrelid, k.place`
)

// Describe gives a table's columns, and its primary key or else that of a unique index, if it has either.
func Describe(ctx context.Context, url dburl.URL, table string) (columns []value.Field, key []string, err error) {
	c, err := connect(ctx, url)
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	r, err := c.describe(ctx, table)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range r.columns {
		columns = append(columns, value.Field{Name: c.name, Type: c.natural()})
	}
	if i := slices.IndexFunc(r.indexes, func(x index) bool { return x.unique }); i >= 0 {
		key = r.indexes[i].columns
	}
	return columns, key, nil
}

func (c connection) describe(ctx context.Context, table string) (*relation, error) {
	found, err := c.findRelation(ctx, table)
	if err != nil {
		return nil, err
	}
	r := &relation{name: found[1], indexed: found[2] == "t"}
	rows, err := c.texts(ctx, columnsOf, found[0])
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		number := func(i int) int {
			n, _ := strconv.Atoi(row[i]) // the catalog's are numbers
			return n
		}
		r.columns = append(r.columns, column{name: row[0], oid: number(1), modifier: number(2), depth: number(3), kind: row[4], typeName: row[5], equality: row[6]})
	}
	rows, err = c.texts(ctx, indexesOf, found[0])
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			r.indexes = append(r.indexes, index{unique: row[1] == "t"})
		}
		last := &r.indexes[len(r.indexes)-1]
		last.columns = append(last.columns, row[2])
	}
	return r, err
}

// findRelation reads a name as SQL would, and failing that as it is written.
func (c connection) findRelation(ctx context.Context, table string) ([]string, error) {
	const forbidden = "42501"
	for _, statement := range []string{asInSQL, asWritten} {
		rows, err := c.texts(ctx, statement, table)
		if len(rows) > 0 && err == nil {
			return rows[0], nil
		} else if errors.Is(err, ErrDown) || hasState(err, forbidden) { // any other error is that it is no name
			return nil, err
		}
	}
	rows, err := c.texts(ctx, readable)
	if err != nil {
		return nil, err
	}
	var whole, short []string
	for _, row := range rows {
		whole, short = append(whole, row[1]), append(short, row[3])
	}
	if near := suggest.Nearest(table[strings.LastIndexByte(table, '.')+1:], short); near != "" {
		return nil, fmt.Errorf("there is no table %q; did you mean %s?", table, whole[slices.Index(short, near)])
	}
	return nil, fmt.Errorf("there is no table %q; this user can read %s", table, some(whole))
}

// column prefers one of exactly that name to one that differs in case.
func (r *relation) column(name string) (column, error) {
	var names []string
	for _, c := range r.columns {
		names = append(names, c.name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	}
	if i >= 0 {
		return r.columns[i], nil
	} else if near := suggest.Nearest(name, names); near != "" {
		return column{}, fmt.Errorf("%s has no column %q; did you mean %s?", r.name, name, near)
	}
	return column{}, fmt.Errorf("%s has no column %q; it has %s", r.name, name, some(names))
}

func some(names []string) string {
	const most = 20
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
