package api

// Verdict is what a check makes of a query's state directory.
type Verdict string

// The verdicts.
const (
	Sound Verdict = "sound"
	// Unfinished is as a kill can leave it. The next start mends it.
	Unfinished Verdict = "unfinished"
	Damaged    Verdict = "damaged"
	InUse      Verdict = "in-use"
	// Unchecked is of a later format, or cannot be opened.
	Unchecked Verdict = "unchecked"
)

// Verification is what weir state verify says of one query. No route gives it, since a server's directory is in use.
type Verification struct {
	Cluster   string  `json:"cluster"`
	Query     string  `json:"query"`
	Directory string  `json:"directory"`
	Verdict   Verdict `json:"verdict"`
	// AsOf is the time of the checkpoint.
	AsOf         Time  `json:"as_of,omitempty"`
	Records      int   `json:"records"`
	SpilledBytes int64 `json:"spilled_bytes"`
	DiskBytes    int64 `json:"disk_bytes"`
	// Problems are the first of ProblemCount.
	Problems     []Problem `json:"problems"`
	ProblemCount int       `json:"problem_count"`
	// Next says what will happen, or what to do.
	Next string `json:"next,omitempty"`
}

// Problem is one thing that is wrong, with as much of its place as is known.
type Problem struct {
	File    string `json:"file,omitempty"`
	Shard   *int   `json:"shard,omitempty"`
	Entry   string `json:"entry,omitempty"`
	Message string `json:"message"`
}
