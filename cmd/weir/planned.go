package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// refusePlanned names what users may look for and weir lacks, which "unknown command" would leave them to guess at.
func refusePlanned(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use: "test", Hidden: true, DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return failure{mistakef("the command test is not supported yet; weir run --input runs a script on files")}
		},
	})
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if text := err.Error(); strings.Contains(text, "--command-config") || strings.Contains(text, "flag: 'X'") {
			return fmt.Errorf("client properties (-X, --command-config) are not supported yet: %w", err)
		} else if text == "unknown flag: --token" {
			return fmt.Errorf("%w; other users could see it there, so give --token-file FILE or set WEIR_TOKEN", err)
		}
		return err
	})
}
