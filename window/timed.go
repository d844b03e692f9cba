package window

import (
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
)

// Timed is one shard of an operator that holds rows, or results, until the watermark lets them go.
//
// No row that it is given is late: a row's time, or the end of its first window, is never below a
// watermark that Release has had. Its results do not depend on the order in which rows come, on how
// they are cut into calls, or on when it is saved and loaded.
type Timed interface {
	Operator
	// Due is the least watermark at which Release has anything to do, even if only to forget, or Never.
	Due() int64
	// Awaited is the watermark at which it will have given every row that it can, or Unknown if it has.
	Awaited() int64
	// Hold is at most the event time of any row that it will give for what it holds, or Never.
	Hold() int64
	// Horizon is a watermark, up to the one given, at which Release gives about budget rows.
	// It is not below Due, if the one given is not.
	Horizon(watermark int64, budget int) int64
	// Release returns some of the rows that a watermark lets go, about piece at most and oldest first, or
	// nil once Due is above it. Rows of different time windows come in different calls. The state can be saved between calls.
	Release(watermark int64, piece int) *Rows
	// Discard stands in for Save, in a run that stores nothing.
	Discard()
	// Partials counts the rows and partial results that it holds.
	Partials() int
	// Peek shows what it holds, in the columns of its results and with NULL for what is not known yet.
	// It visits up to limit rows, the oldest if that is cheap, in bounded time, and changes no result.
	Peek(keys KeyFilter, limit int, visit func(*Rows))
}

// KeyFilter picks keys. The zero value picks all.
type KeyFilter struct {
	Passes func(key []byte) bool
	// Only, if it is not nil, has every key that can pass.
	Only [][]byte
}

func (f KeyFilter) picks(key []byte) bool {
	if f.Passes != nil {
		return f.Passes(key)
	}
	return f.Only == nil || slices.ContainsFunc(f.Only, func(only []byte) bool { return string(only) == string(key) })
}

// Ranker is a way of numbering rows in order.
type Ranker uint8

// The rankers.
const (
	RowNumber Ranker = iota
	Rank
	DenseRank
)

// SortKey is one item of an ORDER BY.
type SortKey struct {
	Arg                    int
	Descending, NullsFirst bool
}

// RankingConfig describes an operator that keeps the rows of each time window and key, and gives them
// in order when the window closes. Its columns are ROW_NUMBER, RANK, DENSE_RANK, the window's start and end, and the carried.
type RankingConfig struct {
	Config
	// Spec is nil if all the input is one window, which closes at Finished and whose rows keep their times.
	Spec *Spec
	// Rows that Sort leaves equal share a rank. Ties then orders them, and failing that their carried values do.
	Sort, Ties []SortKey
	// Limit, unless it is negative, drops the rows whose LimitBy is greater, as early as it can.
	Limit   int64
	LimitBy Ranker
}

// AnalyticKind is a kind of function of the rows before.
type AnalyticKind uint8

// The kinds.
const (
	Lag AnalyticKind = iota
	Numbering
	Trailing
)

// Analytic is a function of a row and of those before it with the same key.
type Analytic struct {
	Kind AnalyticKind
	// Arg is LAG's value. Default, unless it is negative, is the argument to give where there is no such row.
	Arg, Default int
	// Back is LAG's number of rows, or a frame's: rows, or with ByTime milliseconds. Negative is UNBOUNDED.
	Back int64
	// ByTime means RANGE, which includes its lower bound, and later rows of the same time.
	ByTime bool
	Ranker Ranker // rows of the same time share a rank
	Call   aggregator.Call
}

// AnalyticConfig describes an operator that gives each row, in event-time order, once the watermark is
// above its time. Its columns are the functions, and then the carried. With no functions it only delays.
type AnalyticConfig struct {
	Config
	Functions []Analytic
	// Limit, unless it is negative, drops the rows whose ROW_NUMBER is greater. It is set only if that is the one function.
	Limit int64
}

// JoinConfig describes a join of sides 0 and 1 on equal keys. Its own columns, which depend on the
// kind, come first, then those carried from side 0, then those from side 1. A missing side is NULL.
type JoinConfig struct {
	Config
	Sides [2][]value.Type
	// Outer says whose rows are given once if they match nothing.
	Outer [2]bool
	// Match says which pairs meet the rest of the condition. It is nil if all do.
	Match func(pairs *Rows) []bool
}
