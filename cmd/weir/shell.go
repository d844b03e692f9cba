package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/cmd/weir/internal/shell"
	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/present"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/version"
	"github.com/weir/weir/sql"
)

type shellFlags struct {
	config      engine.Config
	inputs, set []string
	history     string
}

func shellCommand() *cobra.Command {
	var f shellFlags
	cmd := &cobra.Command{
		Use:   "shell",
		Short: "Type SQL at a prompt",
		Long: "Type SQL at a prompt, with history, editing and completion. Ctrl-C ends the running SELECT, and Ctrl-D exits.\n" +
			"Statements go to the server, or with --brokers or --input run in this process. Piped input is run as a script.",
		Example: "  weir shell\n  weir shell --input clicks=clicks.jsonl\n  echo 'SHOW STREAMS;' | weir shell",
		Args:    cobra.NoArgs,
		RunE:    action(f.run),
	}
	addBrokers(cmd, &f.config.Brokers)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.inputs, "input", nil, "read a stream from a file, as `NAME=PATH` (repeatable)")
	flags.StringArrayVar(&f.set, "set", nil, "a setting or default stream option for the session, as `NAME=VALUE` (repeatable)")
	flags.StringVar((*string)(&f.config.Until), "until", "", "`WHEN` each query on topics stops: end or caught-up (default: at Ctrl-C)")
	flags.StringVar(&f.config.StateDir, "state-dir", "weir-state", "with --brokers, the `DIR` for checkpoints")
	flags.StringVar(&f.config.Cluster, "cluster", "weir", "with --brokers, the `NAME` that starts internal topics, groups and transactional ids")
	flags.StringVar(&f.history, "history-file", "", "the `FILE` that keeps statements between runs (default: weir/history in the user's config directory)")
	return addRemote(cmd)
}

func (f *shellFlags) run(cmd *cobra.Command, _ []string) error {
	out := newOutput(cmd)
	session, where, err := f.open(cmd, out)
	if err != nil {
		return err
	}
	sh := &shell.Shell{Session: session, Output: out}
	screen := out.Notes
	if !isTerminal(screen) {
		screen = out.To
	}
	if !isTerminal(cmd.InOrStdin()) || !isTerminal(screen) {
		err := sh.Script(cmd.Context(), cmd.InOrStdin())
		if _, inSQL := errors.AsType[*sql.Error](err); inSQL {
			return reported{mistake{err}}
		} else if err != nil {
			return reported{err}
		}
		return nil
	}
	interrupt := func() {
		say(screen, "") // past the terminal's ^C
		sh.Interrupt()
	}
	interceptor.Store(&interrupt)
	defer interceptor.Store(nil)
	if !given(cmd, "history-file") {
		f.history = userFile("history")
	}
	out.Note("weir %s, %s. Statements end with a semicolon; help says more.", version.String(), where)
	return sh.Converse(cmd.Context(), cmd.InOrStdin().(*os.File), screen.(*os.File), f.history)
}

// open takes brokers from a variable or the config file only as a last resort, as inspect does a state directory.
func (f *shellFlags) open(cmd *cobra.Command, out present.Output) (session shell.Session, where string, err error) {
	defaults, local := sql.NewDefaults(), brokersNamed(cmd) || len(f.inputs) > 0
	f.config.Properties = propertiesOf(cmd).values
	f.config.SchemaRegistry = registryURLs(cmd)
	if f.config.Set, err = readSet(f.set); err != nil {
		return nil, "", err
	}
	switch err := defaults.SetAll(f.config.Set); {
	case err != nil:
		return nil, "", mistakef("--set: %w", err)
	case f.config.Until != "" && f.config.Until != engine.UntilEnd && f.config.Until != engine.UntilCaughtUp:
		return nil, "", mistakef("--until: %q is neither end nor caught-up", f.config.Until)
	case local && cmd.Flags().Changed("server"):
		return nil, "", mistakef("give either --server, or --brokers and --input")
	case local:
		return f.openLocal(cmd, out, defaults)
	}
	client, err := newClient(cmd)
	if err != nil {
		return nil, "", err
	}
	_, err = client.Info(cmd.Context())
	if errors.Is(err, api.ErrUnreachable) && !given(cmd, "server") {
		if len(f.config.Brokers) > 0 {
			return f.openLocal(cmd, out, defaults)
		}
		err = errors.Join(err, errors.New("to run statements with no server, give --brokers HOST:PORT or --input NAME=FILE"))
	}
	return &shell.Remote{Client: client, Output: out, Set: f.config.Set, Until: string(f.config.Until)}, "connected to " + client.Server(), err
}

func (f *shellFlags) openLocal(cmd *cobra.Command, out present.Output, defaults sql.Defaults) (shell.Session, string, error) {
	inputs, err := readInputs(f.inputs)
	if err != nil {
		return nil, "", err
	}
	for name, path := range inputs {
		if path == "-" {
			return nil, "", mistakef("standard input cannot hold both the statements and stream %s", name)
		} else if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) && !strings.ContainsAny(path, "*?[") {
			return nil, "", mistakef("--input %s: %w", name, err)
		}
	}
	local := &shell.Local{Kafka: len(f.config.Brokers) > 0, Inputs: inputs, Defaults: defaults, Output: out}
	local.Run = func(ctx context.Context, script string, inputs map[string]string) error {
		config, console := f.config, newConsole(out.Notes)
		config.Inputs, config.Format = inputs, string(out.Format)
		console.attach(&config, out.To)
		statuses, err := engine.Run(ctx, script, config)
		console.summarise(statuses, "")
		return err
	}
	local.Ask = func(ctx context.Context, script string, inputs map[string]string) (string, error) {
		var text strings.Builder
		config := f.config
		config.Inputs, config.Output, config.Format, config.Notice = inputs, &text, string(render.Table), newConsole(out.Notes).notice
		_, err := engine.Run(ctx, script, config)
		return text.String(), err
	}
	if local.Kafka {
		return local, "with no server, on brokers " + strings.Join(f.config.Brokers, ","), nil
	}
	return local, "with no server, on files", nil
}
