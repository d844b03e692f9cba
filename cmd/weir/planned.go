package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// refusePlanned names what users may look for and weir lacks, which "unknown flag" would leave them to guess at.
func refusePlanned(root *cobra.Command) {
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if text := err.Error(); strings.Contains(text, "--command-config") || strings.Contains(text, "flag: 'X'") {
			return fmt.Errorf("client properties (-X, --command-config) are not supported yet: %w", err)
		} else if text == "unknown flag: --token" {
			return fmt.Errorf("%w; other users could see it there, so give --token-file FILE or set WEIR_TOKEN", err)
		}
		return err
	})
}
