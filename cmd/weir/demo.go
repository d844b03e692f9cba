package main

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/demo"
	"github.com/weir/weir/internal/embedded"
	"github.com/weir/weir/internal/entry"
)

func demoCommand() *cobra.Command {
	var duration time.Duration
	var listen, format string
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch two chained queries on generated traffic, here and in the console, with no setup",
		Example: "  weir demo\n  weir demo --duration 30s --listen 127.0.0.1:8080",
		Args:    cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			if duration < 0 {
				return mistakef("--duration cannot be negative")
			}
			listener, err := listenOnLoopback(listen, !cmd.Flags().Changed("listen"))
			if err != nil {
				return err
			}
			defer func() { _ = listener.Close() }()
			return serveDemo(cmd, listener, duration, format)
		}),
	}
	cmd.Flags().DurationVar(&duration, "duration", 0, "stop after this long, such as 30s (default: at Ctrl-C)")
	cmd.Flags().StringVar(&listen, "listen", api.DefaultAddress, "the loopback `HOST:PORT` of the console; if the default is taken, it picks a free port")
	cmd.Flags().StringVarP(&format, "output", "o", "", "the `FORMAT` of rows: json, csv or table (default: table on a terminal, else json)")
	return cmd
}

func listenOnLoopback(text string, anyPort bool) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, mistakef("--listen: %w", err)
	}
	if address.IP == nil {
		address.IP = net.IPv4(127, 0, 0, 1)
	} else if !address.IP.IsLoopback() {
		return nil, mistakef("--listen: the demo has no token, so it listens only on loopback, such as %s", api.DefaultAddress)
	}
	listener, err := net.Listen("tcp", address.String())
	if address.Port = 0; err != nil && anyPort {
		return net.Listen("tcp", address.String())
	}
	return listener, err
}

func serveDemo(cmd *cobra.Command, listener net.Listener, duration time.Duration, format string) (err error) {
	d, err := demo.Start()
	if err != nil {
		return err
	}
	defer d.Close()
	// Dead letters and waits are for the console and weir status to show.
	f := serveFlags{config: entry.ServerConfig{Brokers: []string{d.Address}, StateDir: d.StateDir, Loopback: true, Log: newLog(cmd.ErrOrStderr(), "text", "error")}}
	web, err := f.webServer()
	if err != nil {
		return err
	}
	server, err := entry.NewServer(cmd.Context(), f.config)
	if err != nil {
		return err
	}
	web.Handler = server
	go func() { _ = web.Serve(listener) }() // if it fails, so do the requests below
	defer func() { err = errors.Join(err, stopServing(web, server)) }()

	url := "http://" + listener.Addr().String()
	client, err := api.NewClient(api.ClientOptions{Server: url})
	if err != nil {
		return err
	}
	if _, err := client.Submit(cmd.Context(), api.Script{SQL: demo.Script}); err != nil {
		return err
	}
	console := newConsole(cmd.ErrOrStderr())
	introduceDemo(console, url, d.Address)
	config := engine.Config{Brokers: f.config.Brokers, Format: format}
	console.attach(&config, cmd.OutOrStdout())
	config.Progress, config.Notice = nil, nil
	if err := showDemo(cmd.Context(), d, config, duration); err != nil {
		return err
	}
	queries, err := client.Queries(context.WithoutCancel(cmd.Context()))
	if err == nil {
		concludeDemo(console, queries)
	}
	return err
}

// showDemo sends traffic and prints results until the duration, if there is one, or the context ends.
func showDemo(ctx context.Context, d *demo.Demo, config engine.Config, duration time.Duration) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if duration > 0 {
		defer time.AfterFunc(duration, stop).Stop()
	}
	traffic := make(chan error, 1)
	go func() {
		traffic <- d.Generate(ctx)
		stop()
	}()
	_, err := engine.Run(ctx, demo.Results, config)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	stop()
	return errors.Join(err, <-traffic)
}

func introduceDemo(c *console, url, broker string) {
	server := ""
	if url != defaultServer {
		server = " --server " + url
	}
	say(c.to, "A made-up shop is sending requests to an embedded Kafka broker at %s.\n%s\n\n%s", broker, embedded.Purpose, demo.Script)
	say(c.to, "The console is at %[2]s\n\n"+
		"Watch for /checkout to slow down every so often. A few requests are late or malformed. Meanwhile, in another terminal:\n\n"+
		"  %[1]s status page_stats%[3]s\n"+
		"  %[1]s inspect page_stats --watch%[3]s\n"+
		"  %[1]s inspect page_peaks --key /checkout --panes%[3]s\n"+
		"  %[1]s tail requests -b %[4]s --start latest\n\nCtrl-C stops the demo.\n", os.Args[0], url, server, broker)
}

func concludeDemo(c *console, queries []api.Query) {
	var statuses []engine.Status
	for _, q := range slices.Backward(queries) { // page_stats before page_peaks
		statuses = append(statuses, engine.Status{Query: q.Name, Records: engine.Counts(q.Records), DeadLetterTopic: q.DeadLetterTopic})
	}
	c.notice("")
	c.summarise(statuses, "")
	say(c.to, "\nThe broker and its records are gone. Next, try your own data:\n\n"+
		"  %[1]s run query.sql --input requests=requests.jsonl    on a file of JSON lines\n"+
		"  %[1]s run query.sql --brokers localhost:9092           on your topics\n"+
		"  %[1]s serve                                            to keep queries running, with this console", os.Args[0])
}
