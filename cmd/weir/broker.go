package main

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/embedded"
)

func brokerCommand() *cobra.Command {
	var listen, dataDir string
	cmd := &cobra.Command{
		Use:     "broker",
		Short:   "Run the embedded Kafka broker alone",
		Long:    "Run the embedded Kafka broker alone.\n" + embedded.Caveat + "\nWith --data-dir it keeps them on disk instead, and finds them again after a restart.",
		Example: "  weir broker --listen 127.0.0.1:9092\n  weir broker --data-dir ./kafka",
		Args:    cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			host, port, err := net.SplitHostPort(listen)
			if err != nil {
				return mistakef("--listen: %w", err)
			}
			if host == "" {
				host = "127.0.0.1" // it has no authentication, so it is not opened to others by accident
			}
			start, caveat := embedded.Start, embedded.Caveat
			if dataDir != "" {
				start = func(address string) (*embedded.Broker, error) { return embedded.Open(address, dataDir) }
				caveat = embedded.StoredCaveat
			}
			broker, err := start(net.JoinHostPort(host, port))
			if err != nil {
				return err
			}
			defer broker.Close()
			say(cmd.ErrOrStderr(), "Listening on %s. Ctrl-C stops it.\n%s", broker.ListenAddrs()[0], caveat)
			<-cmd.Context().Done()
			return nil
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", defaultBroker, "the `HOST:PORT` to listen on")
	cmd.Flags().StringVar(&dataDir, "data-dir", "", "keep topics in this `DIR` (default: in memory)")
	return cmd
}
