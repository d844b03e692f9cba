package sql

import (
	"github.com/weir/weir/internal/value"
)

type selectItem struct {
	at        int
	expr      *node // nil for *
	qualifier token // of t.*
	alias     token
}

type fromItem struct {
	stream   token
	subquery *selectStatement
	asOf     *node
	window   *windowClause
	alias    token
	columns  []token // new names, after the alias
}

// joinClause adds a FROM item, or the elements of an array, to those before it.
type joinClause struct {
	at    int
	outer [2]bool
	item  fromItem
	on    *node
	using []token

	unnest *node
	names  []token // of the element, and perhaps of its place
}

type sortItem struct {
	expr                   *node
	descending, nullsFirst bool
}

func (s sortItem) key(arg int) SortKey { return SortKey{arg, s.descending, s.nullsFirst} }

// overClause is a function's. With no frame it goes back without bound, by time.
type overClause struct {
	// base is the name of a WINDOW that it adds to, if any.
	base         token
	partition    []*node
	order        []sortItem
	framed, rows bool
	back         int64
}

// selectStatement is one SELECT, or else the union of several.
type selectStatement struct {
	at    int
	with  []namedQuery
	union []*selectStatement

	distinct token
	items    []selectItem
	from     fromItem
	joins    []joinClause
	where    *node
	groupBy  []*node
	// groupsAll means that groupBy was written as ALL, and so groups even if it is empty.
	groupsAll bool
	having    *node
	qualify   *node
	windows   []namedOver

	orderBy []sortItem
	limit   token
	emit    token // the word after EMIT
}

type option struct {
	name, value token
}

type createStream struct {
	name        token
	ifNotExists bool
	columns     []value.Field
	table       bool
	primaryKey  []token
	options     []option
}

type insertStatement struct {
	name      token // of CREATE QUERY
	target    token
	query     *selectStatement
	orReplace bool
	text      string
}

// statement is one of the types that compiler.statement takes.
type statement any
