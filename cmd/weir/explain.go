package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
)

func explainCommand() *cobra.Command {
	var f scriptFlags
	cmd := &cobra.Command{
		Use:     "explain [FILE.sql]",
		Short:   "Check a script and show how its queries would run",
		Example: "  weir explain stats.sql",
		Args:    cobra.MaximumNArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			script, err := f.read(cmd, args)
			if err != nil {
				return err
			}
			plan, err := engine.Explain(script.text, engine.Config{Set: script.set})
			if err != nil {
				return script.locate(err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), plan)
			return err
		}),
	}
	f.add(cmd)
	return cmd
}
