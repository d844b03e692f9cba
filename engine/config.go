// Package engine is weir's Go API, and its only one: the module's other packages are not for outside use.
//
// [Run] and [Explain] do what the commands of the same names do. [Start] runs a script in the background, as a [Job] that
// takes rows from the program and whose state can be inspected. [Config.Results] receives rows as Go values, and
// [Config.Functions] adds a [Scalar] or an [Aggregate] to the SQL. Messages name a field of Config by its flag, as --reset for Reset.
//
// Each query is a task with one goroutine, which takes input from a feed, hands it to a pipeline,
// and passes the results to an output. Fetching, committing and checkpoints overlap with it.
// A query that writes to Kafka commits its rows, state and input positions in one transaction.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/weir/weir/engine/internal/archive"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/postgres"
	"github.com/weir/weir/internal/security"
	"github.com/weir/weir/state"
)

// ErrInvalid matches, with errors.Is, a mistake in the SQL or the Config that was found before anything ran.
var ErrInvalid = errors.New("invalid script or configuration")

type invalid struct{ error }

func (e invalid) Is(target error) bool { return target == ErrInvalid }
func (e invalid) Unwrap() error        { return e.error }

func invalidf(format string, args ...any) error { return invalid{fmt.Errorf(format, args...)} }

// Until says when a run that reads topics stops by itself.
type Until string

const (
	// UntilEnd reads to the offsets seen at the start, closes every window and finishes the queries.
	UntilEnd Until = "end"
	// UntilCaughtUp reads as far, and leaves open windows for the next run.
	UntilCaughtUp Until = "caught-up"
)

// Config is where and how a script runs. Set its fields by name; more may be added.
type Config struct {
	// Brokers are host:port addresses. With none, streams come from Inputs, INSERT INTO feeds the
	// script's other queries directly, and a stream that none of them reads is printed.
	Brokers []string
	// Properties are Kafka client properties, in Java's form or librdkafka's, such as security.protocol and sasl.jaas.config.
	// Their bootstrap.servers is the default of Brokers. Notice is told of those that have no effect.
	Properties map[string]string
	// SchemaRegistry is the URL of one, or several with commas between. It defaults to the property schema.registry.url.
	SchemaRegistry string
	// Cluster starts the names of internal topics, groups and transactional ids. It defaults to "weir".
	Cluster string
	// StateDir holds checkpoints, which only speed up a restart. It defaults to "weir-state".
	StateDir string
	// Memory is the default of the memory setting, in bytes: state past it goes to the disk. 0 is half of what the process may use.
	Memory int64
	// Inputs maps names of streams to files of JSON, CSV or Parquet, or to folders or patterns of them. The path "-" is Stdin.
	Inputs map[string]string
	Stdin  io.Reader
	// Feeds names the streams and tables whose rows come from [Job.Send], and not from a topic or a file. They must declare their columns.
	Feeds []string
	// Functions can be called by the script.
	Functions []Function
	// Set has the effect of SET statements at the top of the script.
	Set map[string]string

	// Until is empty to run until the context ends.
	Until Until
	// Reset drops the queries' state and positions first. Their output stays, so rows will repeat.
	Reset bool
	// AcceptLoss lets queries go on past input that was deleted before they read it, or committed files that their folder lacks.
	AcceptLoss bool

	// Results takes the rows that would otherwise be printed, each query's in order. The query waits for it, and fails if it returns an error.
	// Those rows are in no transaction, and their query starts afresh in each run. To be given only what an INSERT INTO
	// has committed to Kafka, SELECT from its target.
	Results func(Row) error
	// Output takes printed rows and the answers of SHOW, DESCRIBE and EXPLAIN, in the Format "json" (the default), "csv" or "table".
	Output io.Writer
	Format string
	// DeadLetters takes, as JSON lines, those of queries that do not write to Kafka.
	DeadLetters io.Writer
	// Notice is told what a user should know: faults, the first dead letters, and what a query waits for.
	Notice func(message string)
	// Progress is given every query's status a few times a second.
	// Only one of Results, Notice and Progress is called at a time, and none after Run or Wait has returned.
	Progress func([]Status)

	// files is where the paths of inputs are looked up, such as an *os.Root. Nil is the whole file system.
	files lines.FileSystem
	// security is made once from Properties, so that a server's clients share their tokens.
	security *security.Config
	test     testHooks
}

// testHooks replace the network and the disk, and shrink limits so that small inputs reach them.
type testHooks struct {
	dial         func(ctx context.Context, network, address string) (net.Conn, error)
	dialPeer     func(ctx context.Context, network, address string) (net.Conn, error)
	dialRegistry func(ctx context.Context, network, address string) (net.Conn, error)
	disk         func(dir string) (state.Disk, error)
	folders      archive.Disk
	database     func(postgres.Config) databaseTable
	threads      int
	pieceRows    int
	// batchBytes is how much output closes a batch.
	batchBytes int
	// memory is every query's allowance, and blockBytes the size of what it spills in.
	memory, blockBytes int
	// spilled is called whenever some state is out of memory.
	spilled func()
}
