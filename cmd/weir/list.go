package main

import (
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
)

func listCommand() *cobra.Command {
	return addRemote(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the server's queries",
		Example: "  weir list\n  weir list --output json | jq -r .name",
		Args:    cobra.NoArgs,
		RunE: remoteAction(func(cmd *cobra.Command, _ []string, client *api.Client) error {
			queries, err := client.Queries(cmd.Context())
			if err != nil {
				return err
			}
			return newOutput(cmd).List(queries)
		}),
	})
}
