package main

import (
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
)

func submitCommand() *cobra.Command {
	var f scriptFlags
	var request api.Script
	cmd := &cobra.Command{
		Use:   "submit [FILE.sql]",
		Short: "Give a script's streams and queries to the server",
		Long: "Give a script's streams and queries to the server, which keeps them running. The file - is standard input.\n" +
			"Nothing changes unless the whole script is sound, and submitting it again changes nothing.",
		Example: "  weir submit stats.sql\n  weir submit stats.sql --dry-run\n  weir submit -e 'SHOW STREAMS'",
		Args:    cobra.MaximumNArgs(1),
		RunE: remoteAction(func(cmd *cobra.Command, args []string, client *api.Client) error {
			script, err := f.read(cmd, args)
			if err != nil {
				return err
			}
			request.SQL, request.Set = script.text, script.set
			outcome, err := client.Submit(cmd.Context(), request)
			if err != nil {
				return script.locate(err)
			}
			out := newOutput(cmd)
			err = out.Outcome(outcome)
			if next := nextStep(outcome); next != "" {
				out.Note("%s", next)
			}
			return err
		}),
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&request.DryRun, "dry-run", false, "only say what would change")
	flags.BoolVar(&request.Reset, "reset", false, "let a query whose meaning has changed drop its state and start again; rows will repeat")
	flags.BoolVar(&request.Force, "force", false, "let the script drop or redirect what other queries read")
	return addRemote(cmd)
}

func nextStep(outcome api.Outcome) string {
	if outcome.DryRun {
		return "This was a dry run: nothing has changed."
	}
	for _, c := range outcome.Changes {
		if c.Kind == "query" && c.Action == "created" {
			return "weir status says what each query waits for, and weir inspect QUERY shows its open windows."
		}
	}
	return ""
}
