// Bench measures a weir binary from outside, beside Flink SQL, Kafka Streams
// and DuckDB, and checks the output of every run. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string) int {
	var err error
	if len(args) > 0 && helpers[args[0]] != nil {
		err = helpers[args[0]](ctx, args[1:])
	} else {
		opts, usageErr := parseOptions(args, os.Stderr)
		if errors.Is(usageErr, flag.ErrHelp) {
			return 0
		}
		if usageErr != nil {
			fmt.Fprintln(os.Stderr, "bench:", usageErr)
			return 2
		}
		err = runSuites(ctx, opts)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		return 1
	}
	return 0
}

// runSuites goes on after a suite fails, so that one failure does not cost the
// other figures. A missed target is a result and not a failure.
func runSuites(ctx context.Context, opts options) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark reads CPU time and memory from /proc, so it needs Linux")
	}
	b, err := newBench(opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()

	var failures []error
	for _, s := range opts.suites {
		log.Printf("suite %s", s.name)
		if err := s.run(ctx, b); err != nil {
			log.Printf("suite %s failed", s.name)
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			b.results.failed = append(b.results.failed, s.name)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return errors.Join(append(failures, b.results.finish(opts))...)
}
