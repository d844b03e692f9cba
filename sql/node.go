package sql

import (
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

type nodeKind uint8

const (
	columnNode     nodeKind = iota // path: perhaps a qualifier, the column, and perhaps fields
	literalNode                    // token: a number, a string, TRUE, FALSE or NULL
	intervalNode                   // months and millis
	callNode                       // token: an aggregate function; args, filter
	caseNode                       // args: perhaps a value to compare, each WHEN and THEN, and the ELSE
	functionNode                   // token: any other function; args
	operatorNode                   // op; token: its symbol; args
	castNode                       // op, to; args: the value
	fieldNode                      // token: the field; args: the whole
	subscriptNode                  // args: the whole and the key
	arrowNode                      // token: -> or ->>; args: the whole and the key
	zoneNode                       // args: a time and a zone
	quantifierNode                 // token: ANY, SOME or ALL; args: the array
	overNode                       // token: a function; args, filter, over
)

// node is an expression as it was written.
type node struct {
	kind     nodeKind
	token    token
	path     []token
	op       expr.Op
	args     []*node
	distinct bool
	filter   *node // the condition of an aggregate's FILTER, or nil
	over     *overClause
	custom   *Custom // nil unless it calls one
	star     bool    // COUNT(*)
	boxed    bool    // a FIRST_VALUE or LAST_VALUE that does not skip NULL
	from     int     // where the expression begins, if that is before its token
	between  bool    // an AND of two comparisons that share their left side
	compares bool    // a CASE that starts with a value

	to             value.Type
	anyDecimal     bool // a cast to DECIMAL with no precision
	months, millis int64
	// within is the whole path, if this column was cut from the start of one.
	within []token
}

// start is where the expression's text begins.
func (n *node) start() int {
	if n.from > 0 {
		return n.from
	}
	return n.token.at
}

// isLiteral reports whether the expression is a value written out.
func (n *node) isLiteral() bool { return n.kind == literalNode || n.kind == intervalNode }
