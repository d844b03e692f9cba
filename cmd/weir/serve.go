package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/embedded"
	"github.com/weir/weir/internal/entry"
)

const (
	// brokerDir starts with a dot, so that it is not mistaken for a cluster's directory.
	brokerDir = ".broker"

	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// drainTimeout is how long a stop waits for the requests in progress.
	drainTimeout = 2 * time.Second
)

type serveFlags struct {
	config               entry.ServerConfig
	listen, brokerListen string
	certFile, keyFile    string
	logFormat, logLevel  string
	caFile               string
	handOver             time.Duration
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run submitted queries, with an HTTP API and a console",
		Long: "Run the queries that weir submit gives it, and resume them after a restart. It serves the HTTP API and the console.\n" +
			"With no --brokers it starts the embedded broker, stored under --state-dir. Any address but loopback needs a token.\n" +
			"Servers with the same brokers and --cluster share the work.",
		Example: "  weir serve\n  weir serve --brokers kafka:9092 --state-dir /var/lib/weir\n" +
			"  weir serve -b kafka:9092 --listen :7470 --token-file token --tls-cert cert.pem --tls-key key.pem",
		Args: cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			f.config.Log = newLog(cmd.ErrOrStderr(), f.logFormat, f.logLevel)
			if err := f.run(cmd); err != nil && (cmd.Context().Err() == nil || !errors.Is(err, context.Canceled)) {
				f.config.Log.Error(err.Error())
				return reported{err}
			}
			f.config.Log.Info("stopped")
			return nil
		}),
	}
	addBrokers(cmd, &f.config.Brokers)
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", api.DefaultAddress, "the `HOST:PORT` of the API and the console; port 0 picks a free one")
	flags.StringVar(&f.config.StateDir, "state-dir", "weir-state", "the `DIR` for checkpoints, and for the embedded broker's records")
	flags.Var((*sizeFlag)(&f.config.Memory), "memory", "the `SIZE` of the state that all queries together keep in memory, such as 4GB (default: half of what the process may use)")
	flags.StringVar(&f.config.Cluster, "cluster", "weir", "the `NAME` that starts internal topics, groups and transactional ids")
	flags.StringVar(&f.brokerListen, "broker-listen", defaultBroker, "the `HOST:PORT` of the embedded broker; if the default is taken, it picks a free port")
	flags.String("token-file", "", "a `FILE` that holds the token which requests must bear (or set WEIR_TOKEN)")
	flags.StringVar(&f.certFile, "tls-cert", "", "a PEM `FILE` with the certificate chain, to serve https")
	flags.StringVar(&f.keyFile, "tls-key", "", "a PEM `FILE` with the certificate's private key")
	flags.StringSliceVar(&f.config.Hosts, "allow-host", nil, "another `HOST` that requests may name, such as a proxy's (repeatable)")
	flags.StringSliceVar(&f.config.Origins, "allow-origin", nil, "the `ORIGIN` of a web site that may call the API, such as https://shop.example (repeatable)")
	flags.StringVar(&f.config.FilesDir, "files-dir", "", "the only `DIR` whose files SQL sent to the server may read or write (default: none)")
	flags.StringArrayVar(&f.config.Databases, "database", nil, "the `URL` of a PostgreSQL database that SQL sent to the server may look rows up in (repeatable; default: none)")
	addScale(flags, &f.config.Scale)
	flags.StringVar(&f.logFormat, "log-format", "text", "the `FORMAT` of the log: text or json")
	flags.StringVar(&f.logLevel, "log-level", "info", "the least `LEVEL` that is logged: debug, info, warn or error")
	f.addClusterFlags(flags)
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) (err error) {
	if f.config.Token, err = readToken(cmd); err != nil {
		return err
	}
	client := propertiesOf(cmd)
	f.config.SchemaRegistry = registryURLs(cmd)
	if f.config.Properties = client.values; len(f.config.Brokers) == 0 && client.secured() {
		return mistakef("the embedded broker has no TLS or SASL; give --brokers, or bootstrap.servers among the properties")
	}
	if f.config.Databases, err = readDatabases(cmd, f.config.Databases); err != nil {
		return err
	}
	if f.config.StateDir == "" {
		return mistakef("--state-dir is empty")
	}
	if err := checkScale(f.config.Scale); err != nil {
		return err
	}
	web, err := f.webServer()
	if err != nil {
		return err
	}
	listener, err := f.bind()
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	if len(f.config.Brokers) == 0 {
		broker, err := f.openBroker(!given(cmd, "broker-listen"))
		if err != nil {
			return err
		}
		defer broker.Close()
	} else if cmd.Flags().Changed("broker-listen") {
		return mistakef("--broker-listen is for the embedded broker, which does not start when there are --brokers")
	}
	if err := f.introduce(listener, web); err != nil {
		return err
	}
	server, err := entry.NewServer(cmd.Context(), f.config)
	if err != nil {
		return err
	}
	web.Handler = server
	f.config.Log.Info("listening", "url", f.url(listener), "brokers", strings.Join(f.config.Brokers, ","), "state_dir", f.config.StateDir)
	failed := make(chan error, 1)
	go func() {
		if f.certFile != "" {
			failed <- web.ServeTLS(listener, "", "")
		} else {
			failed <- web.Serve(listener)
		}
	}()
	select {
	case err = <-failed:
	case <-cmd.Context().Done():
	}
	f.config.Log.Info("stopping")
	f.leave(server)
	return errors.Join(err, stopServing(web, server))
}

// stopServing closes the engine while requests drain, because event streams end only when it does.
func stopServing(web *http.Server, server entry.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	drained := make(chan error, 1)
	go func() { drained <- web.Shutdown(ctx) }()
	err := server.Close()
	if <-drained != nil {
		_ = web.Close()
	}
	return err
}

func (f *serveFlags) webServer() (*http.Server, error) {
	web := &http.Server{
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(f.config.Log.Handler(), slog.LevelWarn),
	}
	if (f.certFile == "") != (f.keyFile == "") {
		return nil, mistakef("give both --tls-cert and --tls-key, or neither")
	} else if f.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return nil, mistakef("--tls-cert and --tls-key: %w", err)
		}
		web.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	return web, nil
}

// bind judges the address that the name resolves to, and then binds that very address.
func (f *serveFlags) bind() (*net.TCPListener, error) {
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, mistakef("--listen: %w", err)
	}
	if f.config.Loopback = address.IP.IsLoopback(); !f.config.Loopback && f.config.Token == "" {
		return nil, mistakef("--listen: other machines could reach %s, so it needs a token; give --token-file FILE or set WEIR_TOKEN", f.listen)
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; if another weir serve has that address, stop it or give --listen", err)
	}
	if !f.config.Loopback && f.certFile == "" {
		f.config.Log.Warn("the token and the data cross the network unencrypted; give --tls-cert and --tls-key, unless a proxy adds TLS", "listen", f.listen)
	}
	return listener, nil
}

func (f *serveFlags) url(listener *net.TCPListener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if f.certFile != "" {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

func (f *serveFlags) openBroker(anyPort bool) (*embedded.Broker, error) {
	host, port, _ := net.SplitHostPort(f.brokerListen) // configure has checked it
	host = cmp.Or(host, "127.0.0.1")                   // it has no authentication, so it is not opened to others by accident
	dir := filepath.Join(f.config.StateDir, brokerDir)
	broker, err := embedded.Open(net.JoinHostPort(host, port), dir)
	if taken := (*net.OpError)(nil); anyPort && errors.As(err, &taken) && taken.Op == "listen" {
		if broker, err = embedded.Open(net.JoinHostPort(host, "0"), dir); err == nil {
			f.config.Log.Warn(fmt.Sprintf("%s is taken, so give weir produce and weir tail --brokers %s", f.brokerListen, broker.ListenAddrs()[0]))
		}
	}
	if err != nil {
		return nil, err
	}
	f.config.Brokers = broker.ListenAddrs()
	f.config.Log.Info("started the embedded broker", "address", f.config.Brokers[0], "dir", dir)
	f.config.Log.Info(embedded.StoredCaveat)
	if bound, _, _ := net.SplitHostPort(f.config.Brokers[0]); !net.ParseIP(bound).IsLoopback() {
		f.config.Log.Warn("the embedded broker asks for no token: whoever reaches it can read and change every topic", "address", f.config.Brokers[0])
	}
	return broker, nil
}
