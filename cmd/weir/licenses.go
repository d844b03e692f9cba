package main

import (
	_ "embed"
	"io"

	"github.com/spf13/cobra"
)

// licenses travel in the binary, so that no way of installing it can leave them behind. make licenses renews the file.
//
//go:embed licenses.txt
var licenses string

func licensesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "licenses",
		Short:   "Show the licences of weir and of the software in it",
		Example: "  weir licenses",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := io.WriteString(cmd.OutOrStdout(), licenses); err != nil {
				return failure{err}
			}
			return nil
		},
	}
}
