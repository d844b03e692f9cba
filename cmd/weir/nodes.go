package main

import (
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
)

func nodesCommand() *cobra.Command {
	return addRemote(&cobra.Command{
		Use:     "nodes",
		Short:   "List the cluster's servers, and who owns what",
		Example: "  weir nodes\n  weir nodes --output json | jq -r .url",
		Args:    cobra.NoArgs,
		RunE: remoteAction(func(cmd *cobra.Command, _ []string, client *api.Client) error {
			cluster, err := client.Nodes(cmd.Context())
			if err != nil {
				return err
			}
			return newOutput(cmd).Nodes(cluster)
		}),
	})
}
