package api

import "encoding/json"

// Script is SQL for the catalog. Nothing changes unless all of it can.
type Script struct {
	SQL string            `json:"sql"`
	Set map[string]string `json:"set,omitempty"`
	// DryRun only says what would change.
	DryRun bool `json:"dry_run,omitempty"`
	// Reset lets a query whose meaning has changed start again.
	Reset bool `json:"reset,omitempty"`
	// Force lets DROP QUERY take a query whose output others read.
	Force bool `json:"force,omitempty"`
}

// Verb is what a Control does.
type Verb string

// The verbs.
const (
	Pause  Verb = "pause"
	Resume Verb = "resume"
	Reset  Verb = "reset"
	Drop   Verb = "drop"
)

// Control acts on several queries together, or on none of them.
type Control struct {
	Verb    Verb
	Queries []string
	// Downstream adds, to a Reset or a Drop, the queries that read their output by any route.
	Downstream bool
	// Force lets a Drop take a query whose output others read.
	Force bool
	// AcceptLoss lets a Resume go on past input that was deleted before it was read.
	AcceptLoss bool
}

// Outcome is what a Script or a Control did, or with DryRun would do.
type Outcome struct {
	DryRun   bool     `json:"dry_run"`
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings"`
	// Answers are those of SHOW, DESCRIBE and EXPLAIN, in order.
	Answers []Answer `json:"answers"`
}

// Change is what became of one object.
type Change struct {
	Kind string `json:"kind"` // stream, view or query
	Name string `json:"name"`
	// Action is created, replaced, unchanged, dropped, paused, resumed or reset.
	Action string `json:"action"`
	Detail string `json:"detail,omitempty"`
}

// Answer is either Text, or Rows that are objects with the Columns.
type Answer struct {
	Text    string            `json:"text,omitempty"`
	Columns []Column          `json:"columns,omitempty"`
	Rows    []json.RawMessage `json:"rows,omitempty"`
}

// Selection is a script with one SELECT, which may use the catalog's streams. It leaves nothing behind.
type Selection struct {
	SQL string            `json:"sql"`
	Set map[string]string `json:"set,omitempty"`
	// Inputs read streams from files, by paths inside the server's --files-dir.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Until is empty, end or caught-up.
	Until string `json:"until,omitempty"`
	// Bounds adds window_start and window_end, if they are not selected.
	Bounds bool `json:"bounds,omitempty"`
}

// The kinds of Event, with what their data is.
const (
	ColumnsEvent = "columns" // []Column
	RowEvent     = "row"     // an object with the columns
	DeleteEvent  = "delete"  // {"key": text}: the Kafka key of a row that no longer holds
	NoticeEvent  = "notice"  // {"message": text}
	DoneEvent    = "done"    // Records
	ErrorEvent   = "error"   // Error; it comes last
)

// Event is one server-sent event. Data is JSON, valid only during the call that is given it.
type Event struct {
	Kind string
	Data []byte
}

// Posted says where events went.
type Posted struct {
	Topic   string `json:"topic"`
	Written int    `json:"written"`
}
