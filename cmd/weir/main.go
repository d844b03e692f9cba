// Command weir runs continuous SQL on Kafka topics and files.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/render"
)

const (
	exitFailed  = 1
	exitMistake = 2
)

func main() {
	tuneCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// failure is an error from a command that had started. Any other is a mistake in how it was called.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// mistake is an error in the flags or arguments that a command finds itself.
type mistake struct{ error }

func mistakef(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

func action(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := flagsFromEnvironment(cmd); err != nil {
			return err
		}
		if err := run(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "Continuous SQL on Kafka, exactly once",
		Example:       "  weir demo\n  weir run query.sql --brokers localhost:9092",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetGlobalNormalizationFunc(kafkaSpellings)
	root.AddCommand(runCommand(), explainCommand(), demoCommand(), brokerCommand(), produceCommand(), tailCommand(), versionCommand())
	refusePlanned(root)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return 0
	}
	say(stderr, "weir: %s", render.Safe(err.Error()))
	switch {
	case !errors.As(err, &failure{}):
		say(stderr, "See '%s --help'.", cmd.CommandPath())
	case !errors.As(err, &mistake{}) && !errors.Is(err, engine.ErrInvalid):
		return exitFailed
	}
	return exitMistake
}

// say writes a line for a person. If that fails there is nobody left to tell.
func say(to io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(to, format+"\n", args...) }
