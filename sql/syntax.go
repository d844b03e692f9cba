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
	window   *windowClause
	alias    token
}

type selectStatement struct {
	at      int
	items   []selectItem
	from    fromItem
	where   *node
	groupBy []*node
	having  *node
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
