package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
)

type runFlags struct {
	scriptFlags
	config     engine.Config
	inputs     []string
	deadLetter string
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [FILE.sql]",
		Short: "Run a script's queries in the foreground",
		Long: "Run a script's queries on Kafka topics, files of JSON or CSV, or standard input.\n" +
			"A SELECT prints its rows. An INSERT INTO commits them to a topic, and resumes where it stopped.",
		Example: "  weir run stats.sql --brokers localhost:9092\n" +
			"  weir run stats.sql --input clicks=clicks.jsonl\n" +
			"  weir run stats.sql -b localhost:9092 --until caught-up --set lateness=30s",
		Args: cobra.MaximumNArgs(1),
		RunE: action(f.run),
	}
	f.add(cmd)
	addBrokers(cmd, &f.config.Brokers)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.inputs, "input", nil, "read a stream from a file, as `NAME=PATH`; - is standard input (repeatable)")
	flags.StringVar(&f.config.StateDir, "state-dir", "weir-state", "the `DIR` for checkpoints")
	flags.Var((*sizeFlag)(&f.config.Memory), "memory", "the `SIZE` of the state that the queries keep in memory, such as 512MB (default: half of what the process may use)")
	flags.StringVar(&f.config.Cluster, "cluster", "weir", "the `NAME` that starts internal topics, groups and transactional ids")
	flags.StringVar((*string)(&f.config.Until), "until", "", "`WHEN` to stop: end closes every window for good, and caught-up leaves them for the next run")
	flags.BoolVar(&f.config.Reset, "reset", false, "drop the queries' state and positions first; rows will repeat")
	flags.BoolVar(&f.config.AcceptLoss, "accept-loss", false, "go on past input that was deleted before it was read, or files missing from a folder")
	flags.StringVarP(&f.config.Format, "output", "o", "", "the `FORMAT` of printed rows: json, csv or table (default: table on a terminal, else json)")
	flags.StringVar(&f.deadLetter, "dead-letter", "", "append the dead letters of queries that do not write to Kafka to this `FILE`")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	script, err := f.read(cmd, args)
	if err != nil {
		return err
	}
	config, console := f.config, newConsole(cmd.ErrOrStderr())
	if config.Inputs, err = readInputs(f.inputs); err != nil {
		return err
	}
	for name, path := range config.Inputs {
		if path == "-" && script.path == "-" {
			return mistakef("standard input cannot hold both the script and stream %s", name)
		}
	}
	config.Set, config.Stdin, config.Properties = script.set, cmd.InOrStdin(), propertiesOf(cmd).values
	config.SchemaRegistry = registryURLs(cmd)
	console.attach(&config, cmd.OutOrStdout())
	closeLetters := func() error { return nil }
	if f.deadLetter != "" {
		file, err := f.openDeadLetters(config.Inputs, script.path)
		if err != nil {
			return err
		}
		config.DeadLetters, closeLetters = file, file.Close
	}
	statuses, err := engine.Run(cmd.Context(), script.text, config)
	console.summarise(statuses, f.deadLetter)
	return errors.Join(script.locate(err), closeLetters())
}

func (f *runFlags) openDeadLetters(inputs map[string]string, scriptPath string) (*os.File, error) {
	if existing, err := os.Stat(f.deadLetter); err == nil && existing.Mode().IsRegular() {
		paths := []string{scriptPath}
		for _, path := range inputs {
			paths = append(paths, path)
		}
		for _, path := range paths {
			if read, err := os.Stat(path); err == nil && os.SameFile(existing, read) {
				return nil, mistakef("--dead-letter: %s is also being read", f.deadLetter)
			}
		}
	}
	file, err := os.OpenFile(f.deadLetter, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, mistakef("--dead-letter: %w", err)
	}
	return file, nil
}
