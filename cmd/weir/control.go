package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
)

// controlCommand completes a command that does one thing to several queries: to all of them, or to none.
func controlCommand(control *api.Control, cmd *cobra.Command) *cobra.Command {
	cmd.Use = string(control.Verb) + " QUERY..."
	cmd.Args, cmd.ValidArgsFunction = needsQuery(cobra.ArbitraryArgs), completeQueries
	cmd.RunE = remoteAction(func(cmd *cobra.Command, args []string, client *api.Client) error {
		control.Queries = args
		outcome, err := client.Control(cmd.Context(), *control)
		if err != nil {
			return err
		}
		return newOutput(cmd).Outcome(outcome)
	})
	return addRemote(cmd)
}

func needsQuery(then cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name the query to %s; weir list shows them", cmd.Name())
		}
		return then(cmd, args)
	}
}

func pauseCommand() *cobra.Command {
	return controlCommand(&api.Control{Verb: api.Pause}, &cobra.Command{
		Short:   "Stop queries, keeping their state and positions",
		Example: "  weir pause word_stats",
	})
}

func resumeCommand() *cobra.Command {
	control := api.Control{Verb: api.Resume}
	cmd := controlCommand(&control, &cobra.Command{
		Short:   "Start paused or failed queries where they stopped",
		Example: "  weir resume word_stats\n  weir resume word_stats --accept-loss",
	})
	cmd.Flags().BoolVar(&control.AcceptLoss, "accept-loss", false, "go on past input that was deleted before it was read, or files missing from a folder")
	return cmd
}

func resetCommand() *cobra.Command {
	control := api.Control{Verb: api.Reset}
	cmd := controlCommand(&control, &cobra.Command{
		Short: "Drop queries' state and positions, so that they start again",
		Long: "Drop queries' state and positions, so that they start again. Their output stays, so rows will repeat.\n" +
			"The queries that read that output must be reset with them.",
		Example: "  weir reset word_stats --downstream",
	})
	cmd.Flags().BoolVar(&control.Downstream, "downstream", false, "also reset the queries that read their output, by any route")
	return cmd
}

func dropCommand() *cobra.Command {
	control := api.Control{Verb: api.Drop}
	cmd := controlCommand(&control, &cobra.Command{
		Short:   "Remove queries, with their state and internal topics",
		Long:    "Remove queries, with their state and internal topics. The topics that they read and wrote stay.",
		Example: "  weir drop word_peaks\n  weir drop word_stats --downstream",
	})
	cmd.Flags().BoolVar(&control.Force, "force", false, "drop them although other queries read their output")
	cmd.Flags().BoolVar(&control.Downstream, "downstream", false, "also drop the queries that read their output, by any route")
	return cmd
}
