package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/sql"
)

const progressEvery = 250 * time.Millisecond

// run is one call of Run.
type run struct {
	Config
	tasks   []*task
	printer *render.Printer
	// client is for checks and lookups. Whatever writes has its own, which it closes after a fault.
	client *kafka.Client
	opened map[string]*inputFile // by their names in Inputs

	callbacks   sync.Mutex
	deadLetters sync.Mutex
}

// Explain checks a script and describes how each of its queries would run. It reads Inputs, or
// asks the Brokers, only to infer the columns of a stream that has none. The text is for people, and may change.
func Explain(script string, config Config) (string, error) {
	var answers strings.Builder
	r := &run{Config: config}
	r.Output, r.Format = &answers, string(render.Table)
	if err := r.checkConfig(); err != nil {
		return "", err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	defer r.disconnect()
	compiled, err := r.compile(ctx, script, false)
	if err == nil {
		err = r.answer(ctx, compiled)
	}
	if err != nil {
		return "", err
	}
	plans := slices.DeleteFunc([]string{answers.String()}, func(text string) bool { return text == "" })
	for _, q := range compiled.Queries {
		plans = append(plans, q.Explain())
	}
	return strings.Join(plans, "\n"), nil
}

// Run runs a script's queries until their input ends, one of them fails, or the context ends.
// The last is a clean stop and no error: what has been read is committed, and open windows stay open.
// It returns the status of each query that started.
func Run(ctx context.Context, script string, config Config) ([]Status, error) {
	r := &run{Config: config}
	if err := r.checkConfig(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer r.disconnect()
	compiled, err := r.compile(ctx, script, r.Until == "")
	if err != nil {
		return nil, unlessStopped(ctx, err)
	}
	if err := r.wire(compiled); err != nil {
		return nil, err
	}
	if err := r.answer(ctx, compiled); err != nil {
		return nil, unlessStopped(ctx, err)
	}
	if slices.ContainsFunc(r.tasks, (*task).usesKafka) {
		if err := r.connect(ctx); err != nil {
			return nil, unlessStopped(ctx, err)
		}
		if err := r.checkBrokers(ctx); err != nil {
			return nil, unlessStopped(ctx, err)
		}
	}
	for _, warning := range compiled.Warnings {
		if slices.ContainsFunc(r.tasks, func(t *task) bool { return t.query == warning.Query && !t.bounded() }) {
			r.notice(warning.Text)
		}
	}
	err = r.runTasks(ctx, stop)
	return r.statuses(), err
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) || errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

func (r *run) checkConfig() error {
	const maxClusterName = 50
	if r.Cluster == "" {
		r.Cluster = "weir"
	}
	if r.StateDir == "" {
		r.StateDir = "weir-state"
	}
	if r.Format == "" {
		r.Format = string(render.JSON)
	}
	if r.Output == nil {
		r.Output = io.Discard
	}
	format := render.Format(r.Format)
	r.printer = render.NewPrinter(r.Output, format)
	switch {
	case sql.CheckTopic(r.Cluster) != nil || len(r.Cluster) > maxClusterName:
		return invalidf("--cluster: %q is not a name of up to %d ASCII letters, digits, dots, dashes and underscores", r.Cluster, maxClusterName)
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
func (r *run) runTasks(ctx context.Context, stop context.CancelFunc) error {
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
			return errors.Join(append(failures, r.checkMalformed(ctx))...)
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
		r.Notice(render.Safe(message))
	}
}

func (r *run) kafkaOptions(prefix string) kafka.Options {
	return kafka.Options{Brokers: r.Brokers, Dial: r.test.dial, Notice: func(message string) { r.notice(prefix + message) }}
}
