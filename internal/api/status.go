package api

import "encoding/json"

// Time is written like 2025-03-10T10:00:05.000Z. It is empty, and left out, if it is not known.
type Time string

// Info describes the server.
type Info struct {
	Version string   `json:"version"`
	Cluster string   `json:"cluster"`
	Brokers []string `json:"brokers"`
	Started Time     `json:"started"`
}

// State is what a query is doing.
type State string

// The states.
const (
	Starting State = "starting" // waiting for a topic or another query, or restoring its state
	Running  State = "running"
	Paused   State = "paused"
	Retrying State = "retrying" // after a fault that may pass
	Failed   State = "failed"   // until it is resumed, reset or replaced
	Finished State = "finished"
	Dropping State = "dropping"
	Unknown  State = "unknown" // a server that computes it does not answer
)

// Query is a query's status. It includes work that is not yet committed.
type Query struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// WaitingFor is one plain sentence.
	WaitingFor string `json:"waiting_for"`
	SQL        string `json:"sql"`
	// Sources and Target are topics, or folders, which end in a slash.
	Sources []string `json:"sources"`
	Target  string   `json:"target"`
	Columns []Column `json:"columns"`
	// Topology is single, broadcast or shuffle. Owners are the servers that compute it.
	Topology string  `json:"topology"`
	Owners   []Owner `json:"owners"`

	Records Records `json:"records"`
	Rates   Rates   `json:"rates"`
	// Lag is how many offsets are left to read.
	Lag        int64       `json:"lag"`
	Watermark  Time        `json:"watermark,omitempty"`
	Partitions []Partition `json:"partitions"`
	// DelayMillis is how long the last batch's oldest record waited to be committed.
	DelayMillis int64     `json:"delay_ms"`
	Batches     Batches   `json:"batches"`
	StateSize   StateSize `json:"state_size"`
	// Lookups are those in databases.
	Lookups []Lookup `json:"lookups,omitempty"`
	// Restore is nil unless the query is restoring its state.
	Restore *Restore `json:"restore,omitempty"`

	LastError *Fault `json:"last_error,omitempty"`
	// Restarts counts recoveries since the server started.
	Restarts        int64  `json:"restarts"`
	DeadLetterTopic string `json:"dead_letter_topic"`
	// DeadLetters are the latest few, oldest first.
	DeadLetters []json.RawMessage `json:"dead_letters,omitempty"`
}

// Column is a name and an SQL type.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Records say what became of a query's records, over all its runs. Read is the sum of the seven after it.
type Records struct {
	Read       int64 `json:"read"`
	Used       int64 `json:"used"`
	Filtered   int64 `json:"filtered"`
	Late       int64 `json:"late"`
	Malformed  int64 `json:"malformed"`
	Future     int64 `json:"future"`
	Error      int64 `json:"error"`
	Tombstone  int64 `json:"tombstone"`
	PartlyLate int64 `json:"partly_late"`
	Rows       int64 `json:"rows"`
	FailedRows int64 `json:"failed_rows"`
}

// Rates are per second, over the last few seconds.
type Rates struct {
	Read float64 `json:"read"`
	Rows float64 `json:"rows"`
}

// Partition is one partition of a query's input.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Offset    int64  `json:"offset"` // the next to read
	End       int64  `json:"end"`
	Lag       int64  `json:"lag"`
	Watermark Time   `json:"watermark,omitempty"`
	// State is reading, caught-up, idle, ahead (paused for the others), blocked or stopped.
	State string `json:"state"`
}

// Batches describe a query's commits since it last started.
type Batches struct {
	// IntervalMillis is max_delay, or what 'auto' has chosen.
	IntervalMillis int64    `json:"interval_ms"`
	Auto           bool     `json:"auto"`
	ClosedBy       ClosedBy `json:"closed_by"`
}

// ClosedBy counts batches by their trigger.
type ClosedBy struct {
	BatchSize int64 `json:"batch_size"`
	MaxDelay  int64 `json:"max_delay"`
	// Limit is weir's own, on a transaction's bytes and length.
	Limit int64 `json:"limit"`
}

// StateSize measures a query's state.
type StateSize struct {
	// Bytes is the committed state, as it is stored.
	Bytes int64 `json:"bytes"`
	// Partials counts partial results: one for each group in each pane.
	Partials  int64 `json:"partials"`
	DiskBytes int64 `json:"disk_bytes"`
	// MemoryBytes is the state in memory, and MemoryLimit what it may take just now. Both are 0 unless the query is running.
	MemoryBytes int64 `json:"memory_bytes"`
	MemoryLimit int64 `json:"memory_limit_bytes"`
	// SpilledBytes is the part of the state that has left memory, as it is stored.
	SpilledBytes int64 `json:"spilled_bytes"`
	// Misses counts the keys that were looked for on disk, since the query last started.
	Misses int64 `json:"cache_misses"`
	// HitRate is the share of the latest records that needed no such read. It is nil until the query has used a record.
	HitRate *float64 `json:"cache_hit_rate,omitempty"`
}

// Lookup counts what a query has asked of a table in a database, since the query last started.
type Lookup struct {
	Table    string `json:"table"`
	Database string `json:"database"`
	// Misses are the keys that the database was asked for, in so many Queries. Hits are the lookups that needed no key of their own.
	Hits       int64 `json:"hits"`
	Misses     int64 `json:"misses"`
	Queries    int64 `json:"queries"`
	CacheBytes int64 `json:"cache_bytes"`
}

// Add takes in another's counts.
func (l *Lookup) Add(more Lookup) {
	l.Hits, l.Misses, l.Queries, l.CacheBytes = l.Hits+more.Hits, l.Misses+more.Misses, l.Queries+more.Queries, l.CacheBytes+more.CacheBytes
}

// Restore is how far a query has read its changelog, in offsets.
type Restore struct {
	Read  int64 `json:"read"`
	Total int64 `json:"total"`
}

// Fault is an error that a query met.
type Fault struct {
	Message string `json:"message"`
	Time    Time   `json:"time"`
}

// Sample is a query at one moment of the last few minutes.
type Sample struct {
	Time        Time  `json:"time"`
	Rates       Rates `json:"rates"`
	Lag         int64 `json:"lag"`
	DelayMillis int64 `json:"delay_ms"`
}

// Stream is a stream of the catalog: declared, or else the target of a query.
type Stream struct {
	Name     string   `json:"name"`
	Topic    string   `json:"topic"`
	Declared bool     `json:"declared"`
	Columns  []Column `json:"columns"`
	SQL      string   `json:"sql"`
	// Writers and Readers are queries.
	Writers []string `json:"writers"`
	Readers []string `json:"readers"`
}
