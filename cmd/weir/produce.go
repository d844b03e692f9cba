package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/topicio"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// fileFlags are the stream options that say how a file is written, with their help.
var fileFlags = [][2]string{
	{"format", "the `FORMAT` of the files: json, csv, tsv or parquet (default: detected)"},
	{"delimiter", "the `MARK` between a table's cells, or tab (default: detected)"},
	{"decimal", "the `MARK` before a fraction: . or , (default: detected)"},
	{"header", "the `LINE` that names a table's columns, or true or false (default: detected)"},
	{"encoding", "the `NAME` of the files' encoding, such as windows-1251 (default: detected)"},
}

type produceFlags struct {
	brokers []string
	load    topicio.Load
	schema  schemaFlags
}

func produceCommand() *cobra.Command {
	var f produceFlags
	cmd := &cobra.Command{
		Use:   "produce TOPIC [FILE...]",
		Short: "Write the records of files, or of standard input, to a topic",
		Long: "Write records to a topic, creating the topic if need be. Lines are written as they are, and the rows of a CSV file\n" +
			"or the values of a JSON array as JSON objects. Files may be compressed with gzip or zstd.\n" +
			"Records are dealt to the partitions in turn, unless --key names a field.",
		Example: "  weir produce clicks clicks.jsonl.gz --partitions 4 --key user\n  weir produce sales 'exports/*.csv'\n  echo '{\"n\": 1}' | weir produce numbers",
		Args:    cobra.MinimumNArgs(1),
		RunE:    action(f.run),
	}
	addBrokers(cmd, &f.brokers, defaultBroker)
	cmd.Flags().IntVar(&f.load.Partitions, "partitions", 0, "the `NUMBER` of partitions, if the topic is created (default: the broker's)")
	cmd.Flags().StringVar(&f.load.KeyField, "key", "", "the `FIELD` that gives each record's key")
	f.schema.add(cmd)
	for _, flag := range fileFlags {
		cmd.Flags().String(flag[0], "", flag[1])
	}
	return cmd
}

func (f *produceFlags) run(cmd *cobra.Command, args []string) error {
	load, console := &f.load, newConsole(cmd.ErrOrStderr())
	load.Topic = args[0]
	if err := sql.CheckTopic(load.Topic); err != nil {
		return mistake{err}
	}
	if cmd.Flags().Changed("partitions") && (load.Partitions < 1 || load.Partitions > sql.MaxPartitions) {
		return mistakef("--partitions: %d is not from 1 to %d", load.Partitions, sql.MaxPartitions)
	}
	from, err := findInput(cmd, args[1:])
	if err != nil {
		return mistake{err}
	}
	from.Notice = console.notice
	client, err := connect(cmd, f.brokers)
	if err != nil {
		return err
	}
	defer client.Close()
	writer, err := f.schema.writer(cmd, load.Topic, console.notice)
	if err != nil {
		return err
	}
	load.Transcoder, load.Wrap = writer.NewTranscoder(value.TimeReader{}, load.KeyField), f.schema.wraps()
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	result := make(chan error, 1)
	go func() {
		if err := load.Prepare(ctx, from); err != nil {
			result <- mistake{err}
		} else {
			result <- load.Run(ctx, client)
		}
	}()
	err = f.await(ctx, result, console, from.Size())
	if load.Written() > 0 || err == nil {
		say(cmd.ErrOrStderr(), "records written to %s: %s", load.Topic, humanize.Comma(load.Written()))
	}
	return err
}

func findInput(cmd *cobra.Command, paths []string) (*input.Input, error) {
	var options sql.FileOptions
	for _, flag := range fileFlags {
		if given := cmd.Flags().Lookup(flag[0]); given.Changed {
			if err := options.Set(flag[0], given.Value.String()); err != nil {
				return nil, fmt.Errorf("--%w", err)
			}
		}
	}
	if (format.Spec{Name: options.Format}).Versioned() {
		return nil, fmt.Errorf("--format is that of the files; to write %s, give --value-format %[1]s", options.Format)
	}
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	from, err := input.Find(lines.Host{}, cmd.InOrStdin(), paths...)
	if err == nil {
		from.Options = input.Options(options)
	}
	return from, err
}

// await shows progress on a terminal until there is a result.
func (f *produceFlags) await(ctx context.Context, result <-chan error, console *console, size int64) error {
	var tick <-chan time.Time
	if isTerminal(console.to) && size > 0 {
		ticker := time.NewTicker(250 * time.Millisecond)
		defer ticker.Stop()
		defer console.show("")
		tick = ticker.C
	}
	var surveying, copying bar
	for {
		select {
		case err := <-result:
			return err
		case <-ctx.Done(): // a read of standard input cannot be interrupted
			return nil
		case now := <-tick:
			if copied := f.load.Copied.Load(); copied > 0 {
				console.show(fmt.Sprintf("%s: %s, %s written", f.load.Topic, copying.draw(copied, size, now), humanize.Comma(f.load.Written())))
			} else {
				console.show("finding the columns: " + surveying.draw(f.load.Surveyed.Load(), size, now))
			}
		}
	}
}
