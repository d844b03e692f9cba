package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/version"
	"github.com/weir/weir/state"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version",
		Example: "  weir version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			say(cmd.OutOrStdout(), "weir %s (state format %d, %s, %s/%s)", version.String(), state.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
