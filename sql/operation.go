package sql

import (
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// Operation is what a Node does.
type Operation uint8

// The operations, with the columns that each makes. Those that its inputs carry come after them.
const (
	// Scan gives a record's Reads.
	Scan Operation = iota
	// Union gives the rows of all its inputs, which carry the same columns.
	Union
	// Unnest gives each element of the array Args[0], and its place from 1.
	Unnest
	// Lookup finds each row of input 0 in the table that input 1 fills, as of Args[0] if there is one.
	Lookup
	// Aggregate gives the keys, the calls, and any window's start and end.
	Aggregate
	// Ranking gives each window's rows in order: ROW_NUMBER, RANK, DENSE_RANK, and the window's start and end.
	Ranking
	// Analytic gives each row, in event-time order, with its Functions.
	Analytic
	// WindowJoin gives the window's start and end.
	WindowJoin
	// IntervalJoin gives two numbers that order its rows.
	IntervalJoin
)

// Node is an operation of a plan.
type Node struct {
	Op     Operation
	Inputs []*Input
	Own    []value.Field

	Source      *Source      // of a Scan
	Aggregation *Aggregation // of an Aggregate

	// Outer says, of a join or an Unnest, whose rows stay if they match nothing.
	Outer [2]bool
	// Condition is what a join's keys leave of its ON, over its own rows. It may be nil.
	Condition *expr.Expr
	// An IntervalJoin's pairs have times that differ, side 1 less side 0, by from Low to High.
	// A Lookup's AS OF is never further from its row's time than Low.
	Low, High int64
	// Window is that of a WindowJoin's results: the longer of its inputs'.
	Window *Window

	// Sort and then Ties order a Ranking, by their places in Args.
	Sort, Ties []SortKey
	Functions  []Function
	// Limit, unless it is NoLimit, is the greatest LimitBy that a Ranking or an Analytic need give.
	Limit   int64
	LimitBy Ranker

	at int
}

// Input is what an operation takes from each row of another.
type Input struct {
	From   *Node
	Filter *expr.Expr // may be nil
	// Window, unless it is nil, is the windows that the operation puts the rows in.
	Window *Window
	// Keys are sorted, so that their order in the SQL is no part of what state means.
	Keys          []Output
	Args, Carried []*expr.Expr
	// Order decides between rows of one time.
	Order []*expr.Expr
	// ties is how many of those, from the first, the SQL asked for.
	ties int
}

// Aggregation groups rows. With no Window it is a running total.
type Aggregation struct {
	Input
	// Calls are sorted, as keys are.
	Calls []aggregator.Call
}

// Ranker is a way of numbering rows in order.
type Ranker uint8

// The rankers, in the order of a Ranking's columns.
const (
	RowNumber Ranker = iota
	Rank
	DenseRank
)

var rankerNames = []string{"ROW_NUMBER", "RANK", "DENSE_RANK"}

// SortKey is one item of an ORDER BY.
type SortKey struct {
	Arg                    int
	Descending, NullsFirst bool
}

// FunctionKind is a kind of function of the rows before.
type FunctionKind uint8

// The kinds.
const (
	Lag FunctionKind = iota
	Numbering
	Trailing
)

// Function is one of an Analytic's. See window.Analytic.
type Function struct {
	Kind         FunctionKind
	Arg, Default int
	Back         int64
	ByTime       bool
	Ranker       Ranker
	Call         aggregator.Call
}

// Stateful reports whether the operation keeps anything.
func (n *Node) Stateful() bool { return n.Op >= Lookup && n.Database() == nil }

// Columns are those of the operation's rows.
func (n *Node) Columns() []value.Field {
	columns := slices.Clone(n.Own)
	if n.Op == Scan {
		for _, r := range n.Source.Reads {
			columns = append(columns, r.Field)
		}
	}
	for side, in := range n.Inputs {
		for _, e := range in.Carried {
			if side == 0 || n.Op != Union {
				columns = append(columns, value.Field{Name: n.carriedName(side, e), Type: e.Type})
			}
		}
	}
	return columns
}

// carriedName is canonical, since stored state is identified by the expressions that use it.
func (n *Node) carriedName(side int, e *expr.Expr) string {
	name := e.String()
	if input, _ := e.Path(); input == nil {
		name = "(" + name + ")"
	}
	switch {
	case n.Op == WindowJoin || n.Op == IntervalJoin:
		return [...]string{"left.", "right."}[side] + name
	case n.Op == Lookup && side == 1:
		return expr.ColumnName(n.Inputs[1].From.Source.Options.Topic) + "." + name
	}
	return name
}

// own refers to one of the columns that the operation makes.
func (n *Node) own(i int) *expr.Expr { return expr.NewInput(i, n.Own[i].Name, n.Own[i].Type) }

// carrier returns a function that has the operation carry an expression of one input's rows, and gives
// its column. The operation's own columns must be settled, and all that the inputs before carry.
func (n *Node) carrier(side int) func(e *expr.Expr) *expr.Expr {
	first, in, known := len(n.Own), n.Inputs[side], map[string]*expr.Expr{}
	for _, before := range n.Inputs[:side] {
		first += len(before.Carried)
	}
	return func(e *expr.Expr) *expr.Expr {
		if e.Type == value.Unknown {
			return e
		}
		id := identity(e)
		if known[id] == nil {
			known[id] = expr.NewInput(first+len(in.Carried), n.carriedName(side, e), e.Type)
			in.Carried = append(in.Carried, e)
		}
		return known[id]
	}
}

// carriedBy says which input carries a column, and as what. The side is -1 for one of the operation's own.
func (n *Node) carriedBy(column int) (side, place int) {
	place = column - len(n.Own)
	for side, in := range n.Inputs {
		if place >= 0 && place < len(in.Carried) {
			return side, place
		}
		place -= len(in.Carried)
	}
	return -1, column
}

// walk visits an operation after those whose rows it takes.
func (n *Node) walk(visit func(*Node)) {
	for _, in := range n.Inputs {
		in.From.walk(visit)
	}
	visit(n)
}

// holdsRows reports whether any of the operation's rows have come out of state.
func (n *Node) holdsRows() bool {
	if n.Op == Lookup {
		return n.Inputs[0].From.holdsRows()
	}
	return n.Stateful() || slices.ContainsFunc(n.Inputs, func(in *Input) bool { return in.From.holdsRows() })
}

// MixesWindows reports whether rows of several inherited windows can come together, so that only a row's time says which it is in.
func (n *Node) MixesWindows() bool {
	return n.Op == Analytic || n.Op <= Lookup && slices.ContainsFunc(n.Inputs, func(in *Input) bool { return in.From.MixesWindows() })
}

// HoldsRows reports whether results wait in state, instead of coming straight from records.
func (q *Query) HoldsRows() bool { return q.From.holdsRows() }
