package main

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/present"
)

const minWatchInterval = 100 * time.Millisecond

type inspectFlags struct {
	options           api.InspectOptions
	stateDir, cluster string
	watch             bool
	interval          time.Duration
	client            *api.Client
}

func inspectCommand() *cobra.Command {
	var f inspectFlags
	cmd := &cobra.Command{
		Use:   "inspect QUERY",
		Short: "Show a query's open windows and their values so far",
		Long: "Show a query's open windows and their values so far, or its running totals, without holding it up.\n" +
			"With --state-dir, read the directory of a weir serve or weir run that has stopped or been killed.",
		Example: "  weir inspect word_stats --watch\n  weir inspect word_stats --key word=hello --panes\n" +
			"  weir inspect word_stats --state-dir weir-state",
		Args:              needsQuery(cobra.ExactArgs(1)),
		ValidArgsFunction: completeQuery,
		RunE:              action(f.run),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.options.Keys, "key", nil, "only groups with this `VALUE` in a GROUP BY column, or with COLUMN=VALUE (repeatable: all must match)")
	flags.IntVarP(&f.options.Limit, "limit", "n", api.DefaultInspectRows, "the greatest `NUMBER` of rows")
	flags.IntVar(&f.options.Stage, "stage", 0, "the `NUMBER` of a nested aggregation, from 1 for the innermost (default: the last that holds anything)")
	flags.BoolVar(&f.options.Panes, "panes", false, "draw the panes and FlatFATs of the first few groups")
	flags.BoolVarP(&f.watch, "watch", "w", false, "look again at every --interval, until Ctrl-C")
	flags.DurationVar(&f.interval, "interval", time.Second, "the `TIME` between looks")
	flags.StringVar(&f.stateDir, "state-dir", "", "read this stopped `DIR` instead of asking a server")
	flags.StringVar(&f.cluster, "cluster", "weir", "with --state-dir, the `NAME` of the cluster that the query ran in")
	return addRemote(cmd)
}

func (f *inspectFlags) run(cmd *cobra.Command, args []string) (err error) {
	switch flags := cmd.Flags(); {
	case f.options.Limit < 1 || f.options.Limit > api.MaxInspectRows:
		return mistakef("--limit: %d is not from 1 to %d", f.options.Limit, api.MaxInspectRows)
	case flags.Changed("stage") && f.options.Stage < 1:
		return mistakef("--stage: aggregations are counted from 1")
	case f.interval < minWatchInterval:
		return mistakef("--interval: %v is less than %v", f.interval, minWatchInterval)
	case flags.Changed("interval") && !f.watch:
		return mistakef("--interval needs --watch")
	case flags.Changed("state-dir") && flags.Changed("server"):
		return mistakef("give either --server or --state-dir")
	case f.options.Panes && flags.Changed("output") && flagText(cmd, "output") == "csv":
		return mistakef("--panes gives a drawing or JSON, and not CSV")
	case !flags.Changed("state-dir"):
		if f.client, err = newClient(cmd); err != nil {
			return err
		}
	}
	show := func(out present.Output) error {
		inspection, err := f.inspect(cmd, args[0], out)
		if err != nil {
			return err
		} else if f.options.Panes {
			return out.Panes(inspection)
		}
		return out.Inspection(inspection)
	}
	if f.watch {
		return watch(cmd, f.interval, "weir inspect "+args[0], show)
	}
	return show(newOutput(cmd))
}

// inspect takes a state directory from a variable or the config file only as a last resort:
// those name it for serve and run, and a server that answers knows better.
func (f *inspectFlags) inspect(cmd *cobra.Command, query string, out present.Output) (in api.Inspection, err error) {
	if f.client != nil {
		in, err = f.client.Inspect(cmd.Context(), query, f.options)
		if !errors.Is(err, api.ErrUnreachable) || given(cmd, "server") || f.stateDir == "" {
			f.stateDir = "" // a watch must not hold the directory while the server restarts
			return in, err
		}
		out.Note("No server answers at %s, so this is from %s.", f.client.Server(), f.stateDir)
	}
	document, err := entry.Inspect(query, entry.InspectConfig{
		StateDir: f.stateDir, Cluster: f.cluster, Keys: f.options.Keys, Limit: f.options.Limit, Stage: f.options.Stage, Panes: f.options.Panes,
	})
	if err != nil {
		return in, err
	}
	err = json.Unmarshal(document, &in)
	return in, err
}
