// Package doctor checks that a Kafka cluster lets weir do what it needs to, and says what to change if not.
//
// It writes only to a topic, a group and a transactional id of its own, under the cluster's prefix,
// and creates the first two only if it may delete them again.
package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/registry"
	"github.com/weir/weir/internal/security"
)

// defaultPatience allows for the first use of a new cluster, which creates its coordinators' topics.
const defaultPatience = 15 * time.Second

// Result is how a check came out.
type Result string

// Only Failed keeps weir from running. A check is Skipped if it cannot be made.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failed  Result = "failed"
	Skipped Result = "skipped"
)

// Check is one finding.
type Check struct {
	Name   string `json:"check"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	// Fix is what to change: a sentence, or a command.
	Fix string `json:"fix,omitempty"`
}

// Config is what to check.
type Config struct {
	// Kafka must have a Prefix.
	Kafka kafka.Options
	// Registry is nil if there is none.
	Registry *registry.Client
	// Uses lists the topics to check. It is called once the brokers are known to answer.
	Uses func(ctx context.Context) (entry.Uses, error)
	// Report is given each check as it ends.
	Report func(Check)

	// now and patience, which bounds each step, are for tests.
	now      func() time.Time
	patience time.Duration
}

type exam struct {
	Config
	client  *kafka.Client
	brokers []kafka.Broker
	// scratch is the name of its topic, its group and its transactional id.
	scratch string
	// retrying is what the client last said of a fault.
	retrying atomic.Pointer[string]
	failures int
}

// Run makes every check that it can, and returns how many failed. Its error is that of Uses, or the context's.
func Run(ctx context.Context, config Config) (failures int, err error) {
	e := &exam{Config: config, scratch: config.Kafka.Prefix + "doctor." + strings.ToLower(rand.Text()[:10])}
	if e.patience = cmp.Or(e.patience, defaultPatience); e.now == nil {
		e.now = time.Now
	}
	e.Kafka.Security = cmp.Or(e.Kafka.Security, &security.Config{})
	e.Kafka.Notice = func(message string) { e.retrying.Store(&message) }
	if !e.connect(ctx) {
		return e.failures, ctx.Err()
	}
	defer e.client.Close()
	if !e.checkBrokers(ctx) { // any request could go to that one, and each would wait in vain
		e.report(ctx, Check{"the rest", Skipped, "they need every broker", ""})
		return e.failures, ctx.Err()
	}
	e.checkRegistry(ctx)
	if err := e.checkTopics(ctx); err != nil {
		return e.failures, err
	}
	mayWrite := e.checkInternalTopics(ctx)
	mayCommit := e.checkGroups(ctx)
	producer := e.checkTransactionalIDs(ctx)
	if mayWrite {
		e.checkWithScratch(ctx, producer, mayCommit)
	} else {
		e.report(ctx, Check{transactions, Skipped, needsScratch, ""})
		e.report(ctx, Check{clock, Skipped, needsScratch, ""})
	}
	return e.failures, ctx.Err()
}

const needsScratch = "it needs an internal topic"

// report leaves out what an interruption cut short.
func (e *exam) report(ctx context.Context, c Check) {
	if ctx.Err() != nil {
		return
	}
	if c.Result == Failed {
		e.failures++
	}
	e.Report(c)
}

// step bounds some requests. If they run out of time, its error is the fault that they were retrying.
func (e *exam) step(ctx context.Context, do func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, e.patience)
	defer cancel()
	e.retrying.Store(nil)
	err := do(ctx)
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if fault := e.retrying.Load(); fault != nil && strings.Contains(*fault, ", retrying") {
		return errors.New(strings.Replace(*fault, ", retrying", fmt.Sprint(" in ", e.patience), 1))
	}
	return fmt.Errorf("no answer in %v", e.patience)
}

// failure is the check that an error ended. An error's later lines say what to do.
func (e *exam) failure(ctx context.Context, name string, err error) Check {
	if denied, is := errors.AsType[*kafka.Denied](err); is {
		if denied.Name == e.scratch {
			denied.Name = e.Kafka.Prefix + "*"
		}
		return Check{name, Failed, denied.Missing(), denied.Grant()}
	}
	detail, fix, _ := strings.Cut(err.Error(), "\n")
	return Check{name, Failed, detail, cmp.Or(fix, e.advice(ctx, detail))}
}
