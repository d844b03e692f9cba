package main

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/embedded"
)

func brokerCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:     "broker",
		Short:   "Run the embedded Kafka broker alone",
		Long:    "Run the embedded Kafka broker alone.\n" + embedded.Caveat,
		Example: "  weir broker --listen 127.0.0.1:9092",
		Args:    cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			host, port, err := net.SplitHostPort(listen)
			if err != nil {
				return mistakef("--listen: %w", err)
			}
			if host == "" {
				host = "127.0.0.1" // it has no authentication, so it is not opened to others by accident
			}
			broker, err := embedded.Start(net.JoinHostPort(host, port))
			if err != nil {
				return err
			}
			defer broker.Close()
			say(cmd.ErrOrStderr(), "Listening on %s. Ctrl-C stops it.\n%s", broker.ListenAddrs()[0], embedded.Caveat)
			<-cmd.Context().Done()
			return nil
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", defaultBroker, "the `HOST:PORT` to listen on")
	return cmd
}
