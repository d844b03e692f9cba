package api

import "encoding/json"

// Limits on an inspection's rows.
const (
	DefaultInspectRows = 1000
	MaxInspectRows     = 100000
)

// InspectOptions narrow an inspection.
type InspectOptions struct {
	// Keys must all match a group. Each is VALUE, for any GROUP BY column, or COLUMN=VALUE.
	Keys  []string
	Limit int // 0: DefaultInspectRows
	// Panes asks for the panes and trees of the first few groups.
	Panes bool
	// Stage is an aggregation, counted from 1 with the innermost first. 0 is the last that holds anything.
	Stage int
}

// Inspection is a query's state at one moment.
type Inspection struct {
	Query string `json:"query"`
	// AsOf is that moment. Live is false if the query is stopped, and this is what it had committed then.
	AsOf      Time `json:"as_of"`
	Live      bool `json:"live"`
	Watermark Time `json:"watermark,omitempty"`
	// Stage is the one that is shown, or 0 if the query keeps no state.
	Stage int `json:"stage"`
	// Rows are objects with the Columns: one for each open window and group, in that order, or for each running total.
	Columns []Column          `json:"columns"`
	Rows    []json.RawMessage `json:"rows"`
	// Truncated means that there are more rows than the limit.
	Truncated bool `json:"truncated"`
	// HeldBack lists the places in Rows of those that HAVING would not pass as they are.
	HeldBack []int `json:"held_back"`
	// Windows are those of the Rows.
	Windows []Window `json:"windows"`
	Groups  []Group  `json:"groups,omitempty"`
	// Notes are sentences for people: why there are no rows, or what to bear in mind about them.
	Notes []string `json:"notes"`
}

// Window is an open window.
type Window struct {
	Start Time `json:"start"`
	End   Time `json:"end"`
	Rows  int  `json:"rows"`
}

// Group is how one key's state is laid out.
type Group struct {
	Key json.RawMessage `json:"key"` // an object with the GROUP BY columns
	// Aggregates name each pane's Values.
	Aggregates []string `json:"aggregates"`
	Panes      []Pane   `json:"panes"`
	Trees      []Tree   `json:"trees"`
}

// Pane is a group's partial results for a stretch of time. A running total has one, with no times.
type Pane struct {
	Start Time `json:"start,omitempty"`
	End   Time `json:"end,omitempty"`
	// Entered means that the sliding aggregates and trees hold it. The others wait for their first window to close.
	Entered bool `json:"entered"`
	// Values are text, and null for NULL.
	Values []*string `json:"values"`
}

// Tree is one aggregate's FlatFAT.
type Tree struct {
	Aggregate string `json:"aggregate"`
	// Levels go from the root to the leaves. An empty node is null.
	Levels [][]*string `json:"levels"`
	// Front is the leaf with the oldest pane, and Back the one with the newest, counted from 0.
	Front int `json:"front"`
	Back  int `json:"back"`
}
