package sql

import (
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

type nodeKind uint8

const (
	columnNode   nodeKind = iota // path
	literalNode                  // token: a number, a string, TRUE, FALSE or NULL
	timeNode                     // token: the string of TIMESTAMP '...'
	callNode                     // token: the function; args
	operatorNode                 // op; token: its symbol; args
)

// node is an expression as it was written.
type node struct {
	kind     nodeKind
	token    token
	path     []token
	op       expr.Op
	args     []*node
	distinct bool
	star     bool // COUNT(*)
	from     int  // where an operator's expression begins
	between  bool // an AND of two comparisons that share their left side
}

// start is where the expression's text begins.
func (n *node) start() int {
	if n.kind == operatorNode {
		return n.from
	}
	return n.token.at
}

type selectItem struct {
	at        int
	expr      *node // nil for *
	qualifier token // of t.*
	alias     token
}

type windowClause struct {
	at          int
	size, slide int64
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
	name   token // of CREATE QUERY
	target token
	query  *selectStatement
}

// statement is *createStream, option (SET), *insertStatement or *selectStatement.
type statement any
