package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// refusePlanned names what users may look for and weir lacks, which "unknown command" would leave them to guess at.
func refusePlanned(root *cobra.Command) {
	for _, name := range []string{"serve", "submit", "list", "status", "pause", "resume", "drop", "reset", "inspect", "shell", "test"} {
		root.AddCommand(&cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: action(func(*cobra.Command, []string) error {
				return mistakef("the command %s is not supported yet; weir run runs queries in the foreground", name)
			}),
		})
	}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if text := err.Error(); strings.Contains(text, "--command-config") || strings.Contains(text, "flag: 'X'") {
			return fmt.Errorf("client properties (-X, --command-config) are not supported yet: %w", err)
		}
		return err
	})
}
