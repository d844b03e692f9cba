package main

import (
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
)

func statusCommand() *cobra.Command {
	return addRemote(&cobra.Command{
		Use:   "status [QUERY]",
		Short: "Say what queries wait for, and what became of their records",
		Long: "Say what each query waits for, and what became of its records. Start here when there is no output.\n" +
			"With a name, also show that query's partitions, batches, state, last error and latest dead letters.",
		Example:           "  weir status\n  weir status word_stats",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeQuery,
		RunE: remoteAction(func(cmd *cobra.Command, args []string, client *api.Client) error {
			if len(args) == 0 {
				queries, err := client.Queries(cmd.Context())
				if err != nil {
					return err
				}
				return newOutput(cmd).Overview(queries)
			}
			query, err := client.Query(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return newOutput(cmd).Status(query)
		}),
	})
}
