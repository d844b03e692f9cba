package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
)

func stateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "state",
		Short:   "Check a stopped state directory",
		Example: "  weir state verify",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(verifyCommand())
	return cmd
}

func verifyCommand() *cobra.Command {
	var config entry.VerifyConfig
	cmd := &cobra.Command{
		Use:   "verify [QUERY]",
		Short: "Check a stopped state directory, and name any damage",
		Long: "Read every file, entry and spilled block of the queries in a state directory, and name any damage.\n" +
			"It changes nothing and needs no broker. It exits with 1 if a query's state is damaged, or in use by a running weir.",
		Example: "  weir state verify --state-dir weir-state\n  weir state verify word_stats --output json",
		Args:    cobra.MaximumNArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			config.Query = strings.Join(args, "")
			document, err := entry.Verify(cmd.Context(), config)
			if err != nil {
				return err
			}
			var all []api.Verification
			if err := json.Unmarshal(document, &all); err != nil {
				return err
			}
			return errors.Join(newOutput(cmd).Verifications(all), unsound(all))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&config.StateDir, "state-dir", "weir-state", "the `DIR` of a weir serve or weir run")
	flags.StringVar(&config.Cluster, "cluster", "", "only the queries of the cluster with this `NAME` (default: all)")
	addOutput(cmd)
	return cmd
}

func unsound(all []api.Verification) error {
	var faults []string
	for _, kind := range []struct {
		verdict api.Verdict
		format  string
	}{
		{api.Damaged, "the state of %s is damaged"},
		{api.InUse, "the state of %s is in use by a running weir, so it was not checked"},
		{api.Unchecked, "the state of %s could not be checked"},
	} {
		var names []string
		for _, v := range all {
			if v.Verdict == kind.verdict {
				names = append(names, v.Query)
			}
		}
		if len(names) > 0 {
			faults = append(faults, fmt.Sprintf(kind.format, strings.Join(names, ", ")))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}
