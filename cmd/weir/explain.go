package main

import (
	"github.com/spf13/cobra"
)

func explainCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "explain [FILE.sql]",
		Short: "Check a script and show how its queries would run",
		Long: "Check a script and show how its queries would run, with the predicted delay under each topology.\n" +
			"A stream that has no columns needs --input, --brokers or --server, to infer them from its records.\n" +
			"With --brokers or --server the load is measured. With --query, it gives advice on a query that has been submitted.",
		Example: "  weir explain stats.sql\n  weir explain stats.sql --server http://localhost:7470\n  weir explain --query word_stats\n" +
			"  weir explain -e 'DESCRIBE sales' --input sales=sales.csv",
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			plans, err := f.ask(cmd, args)
			if err != nil {
				return err
			}
			return planOutput(cmd).Explanation(plans)
		}),
	}
	f.add(cmd)
	return cmd
}
