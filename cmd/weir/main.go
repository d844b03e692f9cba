// Command weir runs continuous SQL on Kafka topics and files.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/version"
)

const (
	exitFailed  = 1
	exitMistake = 2
)

func main() {
	memory.TuneCollector()
	os.Exit(execute(untilSignal(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// failure is an error from a command that had started. Any other is a mistake in how it was called.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// mistake is an error in the flags or arguments that a command finds itself.
type mistake struct{ error }

// reported is an error that the command has shown in its own way.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

func mistakef(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

func action(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := configure(cmd); err != nil {
			return err
		}
		if err := readProperties(cmd); err != nil {
			return failure{mistake{err}}
		}
		if err := run(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// buildCommands are added by files with build tags.
var buildCommands []func() *cobra.Command

func rootCommand(stdin io.Reader, stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Continuous SQL on Kafka, exactly once",
		Example: "  weir demo\n  weir run query.sql --brokers localhost:9092\n" +
			"  weir serve &\n  weir submit query.sql\n  weir status",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetGlobalNormalizationFunc(kafkaSpellings)
	root.PersistentFlags().String("config", "", "a YAML `FILE` of flags (default: weir/config.yaml in the user's config directory)")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Try and run SQL", demoCommand(), runCommand(), shellCommand(), explainCommand(), planCommand(), testCommand())
	group("Keep queries running on a server", serveCommand(), submitCommand(), pauseCommand(), resumeCommand(), resetCommand(), dropCommand())
	group("See what they are doing", listCommand(), statusCommand(), nodesCommand(), inspectCommand(), stateCommand())
	group("Work with topics", produceCommand(), tailCommand(), brokerCommand(), doctorCommand())
	root.AddCommand(versionCommand(), licensesCommand())
	for _, command := range buildCommands {
		root.AddCommand(command())
	}
	root.SetFlagErrorFunc(explainFlagError)
	addCompletion(root)
	return root
}

func init() { cobra.EnableCommandSorting = false } // they are listed in the order that one needs them

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand(stdin, stdout, stderr)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return 0
	}
	if !errors.As(err, &reported{}) {
		say(stderr, "weir: %s", render.Safe(err.Error()))
	}
	switch {
	case !errors.As(err, &failure{}):
		say(stderr, "See '%s --help'.", cmd.CommandPath())
	case !errors.As(err, &mistake{}) && !errors.Is(err, engine.ErrInvalid) && !refused(err):
		return exitFailed
	}
	return exitMistake
}

// say writes a line for a person. If that fails there is nobody left to tell.
func say(to io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(to, format+"\n", args...) }
