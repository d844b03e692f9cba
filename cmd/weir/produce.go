package main

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/topicio"
	"github.com/weir/weir/sql"
)

func produceCommand() *cobra.Command {
	var brokers []string
	var load topicio.Load
	cmd := &cobra.Command{
		Use:   "produce TOPIC [FILE]",
		Short: "Write each line of a file, or of standard input, to a topic",
		Long: "Write each line that is not blank to a topic, creating the topic if need be.\n" +
			"Lines are dealt to the partitions in turn, unless --key names a field. The file may be compressed with gzip or zstd.",
		Example: "  weir produce clicks clicks.jsonl.gz --partitions 4 --key user\n  echo '{\"n\": 1}' | weir produce numbers",
		Args:    cobra.RangeArgs(1, 2),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			load.Topic, load.Name = args[0], append(args, "-")[1]
			if err := sql.CheckTopic(load.Topic); err != nil {
				return mistake{err}
			}
			if cmd.Flags().Changed("partitions") && (load.Partitions < 1 || load.Partitions > sql.MaxPartitions) {
				return mistakef("--partitions: %d is not from 1 to %d", load.Partitions, sql.MaxPartitions)
			}
			client, err := connect(cmd, brokers)
			if err != nil {
				return err
			}
			defer client.Close()
			result := make(chan error, 1)
			go func() { result <- produce(cmd, client, &load) }()
			select {
			case err = <-result:
			case <-cmd.Context().Done(): // a read of standard input cannot be interrupted
			}
			if load.Written() > 0 || err == nil {
				say(cmd.ErrOrStderr(), "records written to %s: %s", load.Topic, humanize.Comma(load.Written()))
			}
			return err
		}),
	}
	addBrokers(cmd, &brokers, defaultBroker)
	cmd.Flags().IntVar(&load.Partitions, "partitions", 0, "the `NUMBER` of partitions, if the topic is created (default: the broker's)")
	cmd.Flags().StringVar(&load.KeyField, "key", "", "the JSON `FIELD` that gives each record's key")
	return cmd
}

func produce(cmd *cobra.Command, client *kafka.Client, load *topicio.Load) error {
	text, done, err := openText(cmd, load.Name)
	if err != nil {
		return mistake{err}
	}
	defer done()
	return load.Run(cmd.Context(), client, text)
}
