package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/demo"
	"github.com/weir/weir/internal/embedded"
)

func demoCommand() *cobra.Command {
	var duration time.Duration
	var config engine.Config
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch two chained queries on generated traffic, with no setup",
		Example: "  weir demo --duration 30s",
		Args:    cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			if duration < 0 {
				return mistakef("--duration cannot be negative")
			} else if duration > 0 {
				defer time.AfterFunc(duration, stop).Stop()
			}
			return runDemo(ctx, cmd, config)
		}),
	}
	cmd.Flags().DurationVar(&duration, "duration", 0, "stop after this long, such as 30s (default: at Ctrl-C)")
	cmd.Flags().StringVarP(&config.Format, "output", "o", "", "the `FORMAT` of rows: json, csv or table (default: table on a terminal, else json)")
	return cmd
}

func runDemo(ctx context.Context, cmd *cobra.Command, config engine.Config) error {
	d, err := demo.Start()
	if err != nil {
		return err
	}
	defer d.Close()
	console, self := newConsole(cmd.ErrOrStderr()), os.Args[0]
	console.attach(&config, cmd.OutOrStdout())
	say(console.to, "A made-up shop is sending requests to an embedded Kafka broker at %s.\n%s\n\n%s", d.Address, embedded.Caveat, demo.Script)
	say(console.to, "Watch for /checkout to slow down every so often. Meanwhile, in another terminal:\n\n"+
		"  %[1]s tail requests -b %[2]s --start latest\n  %[1]s tail page_stats -b %[2]s --start latest\n\nCtrl-C stops the demo.\n", self, d.Address)

	config.Brokers, config.StateDir, config.Progress = []string{d.Address}, d.StateDir, nil
	ctx, stop := context.WithCancel(ctx)
	traffic := make(chan error, 1)
	go func() {
		traffic <- d.Generate(ctx)
		stop()
	}()
	statuses, err := engine.Run(ctx, demo.Script, config)
	stop()
	if failed := <-traffic; err == nil {
		err = failed
	}
	if err != nil {
		return err
	}
	console.notice("")
	console.summarise(statuses, "")
	say(console.to, "\nThe broker and its records are gone. Next, try your own data:\n\n"+
		"  %[1]s run query.sql --input requests=requests.jsonl    on a file of JSON lines\n"+
		"  %[1]s run query.sql --brokers localhost:9092           on your topics\n"+
		"  %[1]s explain query.sql                                to see the plan", self)
	return nil
}
