package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/registry"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/sql"
)

const (
	progressEvery   = 250 * time.Millisecond
	defaultStateDir = "weir-state"
)

// run is one call of Run or Start.
type run struct {
	Config
	tasks   []*task
	printer *render.Printer
	pool    *memory.Pool
	// client is for checks and lookups. Whatever writes has its own, which it closes after a fault.
	client *kafka.Client
	// registry is nil if there is none. impatient means that compiling gives up on one that is down.
	registry  *registry.Client
	impatient bool
	// keepsProgress, if it is set, says that a query which has yet to claim a stream is about to use its progress topic.
	keepsProgress func(topic string) bool
	opened        map[string]*inputFile // by their names in Inputs
	// databases is nil unless the run is a server's.
	databases *allowedDatabases
	// rehearsal is set if the topics and the clock are a test file's.
	rehearsal *rehearsal
	// wereEmpty are the topics whose first record was waited for, which start = 'latest' must not pass over.
	wereEmpty []string
	// listing means that the script is compiled only to list its topics.
	listing bool

	isJob   bool
	feeders []*feeder

	// callbacks is held for each, and closed means that there are to be no more.
	closed      bool
	callbacks   sync.Mutex
	deadLetters sync.Mutex
}

func (r *run) storedQuery(ctx context.Context, query, topic string) (d sql.Definition, found bool, err error) {
	if err := r.connect(ctx); err != nil {
		return d, false, err
	}
	board, err := r.liveBoard(ctx, topic)
	if err != nil {
		return d, false, err
	}
	stored, _, err := r.storedDefinition(ctx, query, board)
	if stored.Query == nil {
		return d, false, err
	}
	return *stored.Query, true, err
}

var errNoQuery = invalidf("the script has no query; add a SELECT or an INSERT INTO")

// Explain checks a script and describes how each of its queries would run. It reads Inputs, or
// asks the Brokers, only to infer the columns of a stream that has none. The text is for people, and may change.
func Explain(ctx context.Context, script string, config Config) (string, error) {
	r := &run{Config: config}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer r.close()
	compiled, answers, err := r.explained(ctx, script, sql.Env{})
	if err != nil {
		return "", err
	}
	plans := slices.DeleteFunc([]string{answers}, func(text string) bool { return text == "" })
	for _, q := range compiled.Queries {
		plans = append(plans, q.Explain())
	}
	return strings.Join(plans, "\n"), nil
}

// Run runs a script's queries until their input ends, one of them fails, or the context ends.
// The last is a clean stop and no error: what has been read is committed, and open windows stay open.
// It returns the status of each query that started. SHOW, DESCRIBE, EXPLAIN and DROP come before any query.
func Run(ctx context.Context, script string, config Config) ([]Status, error) {
	if len(config.Feeds) > 0 {
		return nil, invalidf("Feeds: Run has no way to send rows; call Start")
	}
	r := &run{Config: config}
	defer r.close()
	if err := r.checkConfig(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	compiled, err := r.compile(ctx, script, sql.Env{}, r.Until == "")
	if err == nil {
		err = r.prepare(ctx, compiled)
	}
	if err != nil {
		return nil, unlessStopped(ctx, err)
	}
	return r.runTasks(ctx)
}

// prepare does all that comes before a script's queries start.
func (r *run) prepare(ctx context.Context, script *sql.Script) error {
	if len(script.Queries)+len(script.Answers)+len(script.Drops) == 0 {
		return errNoQuery
	}
	if err := r.wire(script); err != nil {
		return err
	}
	if len(script.Drops) > 0 && len(r.Brokers) == 0 {
		return invalid{script.Drops[0].Place.Mistake("Give --brokers.", "with no broker there are no stored queries to drop")}
	}
	if len(script.Drops) > 0 || slices.ContainsFunc(r.tasks, (*task).usesKafka) {
		if err := r.connect(ctx); err != nil {
			return err
		}
	}
	if len(script.Drops) > 0 {
		if err := r.dropInScript(ctx, script.Drops); err != nil {
			return err
		}
	}
	if err := r.checkBrokers(ctx); err != nil {
		return err
	}
	if err := r.checkRepeats(); err != nil {
		return err
	}
	if _, err := r.checkDatabases(ctx, script.Queries); err != nil { // the queries say what they wait for
		return err
	}
	if err := r.surveyNewHistories(ctx); err != nil {
		return err
	}
	if err := r.findWriters(ctx); err != nil {
		return err
	}
	for _, warning := range script.Warnings {
		if slices.ContainsFunc(r.tasks, func(t *task) bool { return t.query == warning.Query && !t.bounded() }) {
			r.notice(warning.Text)
		}
	}
	return r.printAnswers(ctx, script.Answers)
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) || errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

func (r *run) checkConfig() error {
	if r.Cluster == "" {
		r.Cluster = "weir"
	}
	if r.StateDir == "" {
		r.StateDir = defaultStateDir
	}
	if r.Format == "" {
		r.Format = string(render.JSON)
	}
	if r.Output == nil {
		r.Output = io.Discard
	}
	if err := r.readProperties(); err != nil {
		return invalid{err}
	}
	if err := r.findRegistry(); err != nil {
		return invalid{err}
	}
	format := render.Format(r.Format)
	r.printer = render.NewPrinter(r.Output, format)
	switch err := sql.CheckCluster(r.Cluster); {
	case err != nil:
		return invalidf("--cluster: %w", err)
	case r.Memory != 0 && (r.Memory < memory.Least || r.Memory > memory.Most):
		return invalidf("--memory: %d bytes is not from 1MB to 1024TB", r.Memory)
	case r.Until != "" && r.Until != UntilEnd && r.Until != UntilCaughtUp:
		return invalidf("--until: %q is neither end nor caught-up", r.Until)
	case format != render.JSON && format != render.CSV && format != render.Table:
		return invalidf("--output: %q is not json, csv or table", r.Format)
	case len(r.Brokers) > 0:
		if err := kafka.CheckBrokers(r.Brokers); err != nil {
			return invalidf("--brokers: %w", err)
		}
	}
	return nil
}

// runTasks stops every task cleanly once one fails.
func (r *run) runTasks(ctx context.Context) ([]Status, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The queries share the most that any of them may have.
	most, usual := int64(0), cmp.Or(r.Memory, memory.Default())
	for _, t := range r.tasks {
		most = max(most, cmp.Or(t.query.Settings.Memory, usual))
	}
	r.pool = memory.NewPool(most)
	failures := make([]error, len(r.tasks))
	var tasks sync.WaitGroup
	for i, t := range r.tasks {
		tasks.Go(func() {
			if err := unlessStopped(ctx, t.execute(ctx)); err != nil {
				failures[i] = fmt.Errorf("query %s: %w", t.query.Name, err)
				stop()
			}
		})
	}
	done := make(chan struct{})
	go func() {
		tasks.Wait()
		close(done)
	}()
	var tick <-chan time.Time
	if r.Progress != nil {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		tick = ticker.C
	}
	for {
		select {
		case <-tick:
			r.callbacks.Lock()
			r.Progress(r.statuses())
			r.callbacks.Unlock()
		case <-done:
			return r.statuses(), errors.Join(append(failures, r.checkMalformed(ctx))...)
		}
	}
}

// checkMalformed fails a run that ended having understood nothing.
func (r *run) checkMalformed(ctx context.Context) error {
	for _, s := range r.statuses() {
		if n := s.Records; ctx.Err() == nil && n.Read > 0 && n.Malformed == n.Read {
			return fmt.Errorf("query %s: every record was malformed; compare the dead letters with the stream's declaration", s.Query)
		}
	}
	return nil
}

func (r *run) statuses() (all []Status) {
	for _, t := range r.tasks {
		if s := t.status.Load(); s != nil {
			all = append(all, *s)
		}
	}
	return all
}

func (r *run) notice(message string) {
	if r.Notice != nil {
		r.callbacks.Lock()
		defer r.callbacks.Unlock()
		if !r.closed {
			r.Notice(render.Safe(message))
		}
	}
}

// close comes last. What reads a file may take a moment longer to stop, and is not heard any more.
func (r *run) close() {
	r.disconnect()
	r.callbacks.Lock()
	defer r.callbacks.Unlock()
	r.closed = true
}

func (r *run) kafkaOptions(prefix string) kafka.Options {
	return kafka.Options{
		Brokers: r.Brokers, Security: r.security, Prefix: r.Cluster + ".", Dial: r.test.dial,
		Notice: func(message string) { r.notice(prefix + message) },
	}
}
