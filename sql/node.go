package sql

import (
	"github.com/weir/weir/internal/expr"
)

type nodeKind uint8

const (
	columnNode   nodeKind = iota // path
	literalNode                  // token: a number, a string, TRUE, FALSE or NULL
	timeNode                     // token: the string of TIMESTAMP '...'
	callNode                     // token: an aggregate function; args, filter
	functionNode                 // token: any other function; args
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
	filter   *node // the condition of an aggregate's FILTER, or nil
	star     bool  // COUNT(*)
	from     int   // where an operator's expression begins
	between  bool  // an AND of two comparisons that share their left side
}

// start is where the expression's text begins.
func (n *node) start() int {
	if n.kind == operatorNode {
		return n.from
	}
	return n.token.at
}
