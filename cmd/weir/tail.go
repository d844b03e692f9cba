package main

import (
	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/topicio"
	"github.com/weir/weir/sql"
)

func tailCommand() *cobra.Command {
	var brokers []string
	var until, start string
	var dump topicio.Dump
	cmd := &cobra.Command{
		Use:   "tail TOPIC",
		Short: "Print a topic's committed records",
		Long: "Print the value of each committed record of a topic, one per line, and wait for more. A tombstone is printed as null.\n" +
			"With --schema-registry, Avro, Protobuf and JSON Schema are printed as JSON.",
		Example: "  weir tail word_stats\n  weir tail weir.dead-letter.word_stats --until end",
		Args:    cobra.ExactArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			dump.Topic, dump.FromEnd, dump.ToEnd, dump.Escape = args[0], start == "latest", until != "", isTerminal(cmd.OutOrStdout())
			switch err := sql.CheckTopic(dump.Topic); {
			case err != nil:
				return mistake{err}
			case until != "" && until != string(engine.UntilEnd) && until != string(engine.UntilCaughtUp):
				return mistakef("--until: %q is neither end nor caught-up", until)
			case start != "earliest" && start != "latest":
				return mistakef("--start: %q is neither earliest nor latest", start)
			case dump.Limit < 0:
				return mistakef("--limit cannot be negative")
			}
			var err error
			if dump.Registry, err = findRegistry(cmd); err != nil {
				return err
			}
			defer dump.Registry.Close()
			dump.Notice = newConsole(cmd.ErrOrStderr()).notice
			client, err := connect(cmd, brokers)
			if err != nil {
				return err
			}
			defer client.Close()
			return dump.Run(cmd.Context(), client, cmd.OutOrStdout())
		}),
	}
	addBrokers(cmd, &brokers, defaultBroker)
	flags := cmd.Flags()
	flags.StringVar(&start, "start", "earliest", "`WHERE` to start: earliest or latest")
	flags.StringVar(&until, "until", "", "`WHEN` to stop: end is the offsets seen at the start")
	flags.IntVarP(&dump.Limit, "limit", "n", 0, "stop after this `NUMBER` of records")
	flags.BoolVar(&dump.Keys, "keys", false, "print each record's key and a tab before its value")
	flags.BoolVar(&dump.Unwrap, "unwrap", false, "print only the payloads of Kafka Connect's JSON envelopes, with decimals and times decoded")
	return cmd
}
