package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
)

func explainCommand() *cobra.Command {
	var f scriptFlags
	var config engine.Config
	var inputs []string
	cmd := &cobra.Command{
		Use:     "explain [FILE.sql]",
		Short:   "Check a script and show how its queries would run",
		Long:    "Check a script and show how its queries would run.\nA stream that has no columns needs --input or --brokers, to infer them from its records.",
		Example: "  weir explain stats.sql\n  weir explain -e 'DESCRIBE sales' --input sales=sales.csv",
		Args:    cobra.MaximumNArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			script, err := f.read(cmd, args)
			if err != nil {
				return err
			}
			if config.Inputs, err = readInputs(inputs); err != nil {
				return err
			}
			config.Set, config.Stdin, config.Notice = script.set, cmd.InOrStdin(), newConsole(cmd.ErrOrStderr()).notice
			plan, err := engine.Explain(script.text, config)
			if err != nil {
				return script.locate(err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), plan)
			return err
		}),
	}
	f.add(cmd)
	addBrokers(cmd, &config.Brokers)
	cmd.Flags().StringArrayVar(&inputs, "input", nil, "infer a stream's columns from a file, as `NAME=PATH`; - is standard input (repeatable)")
	cmd.Flags().StringVar(&config.Cluster, "cluster", "weir", "the `NAME` that starts internal topics, where a query's inferred columns are stored")
	return cmd
}
