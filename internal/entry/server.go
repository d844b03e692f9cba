package entry

import (
	"context"
	"crypto/x509"
	"log/slog"
	"net/http"
	"time"
)

// Server runs its share of the queries of a cluster's catalog, and serves the HTTP API and the console.
type Server interface {
	http.Handler
	// HandOver moves the server's work to the other servers, and takes no more. Close comes next.
	HandOver(ctx context.Context) error
	// Close ends the requests under way, and stops every query cleanly.
	Close() error
}

// ServerConfig is where and how a Server runs.
type ServerConfig struct {
	// Brokers are required. Properties, SchemaRegistry, Cluster and StateDir are as in engine.Config.
	Brokers           []string
	Properties        map[string]string
	SchemaRegistry    string
	Cluster, StateDir string
	// Memory is what the state of all its queries may take together, in bytes. 0 is half of what the process may use.
	Memory int64
	// FilesDir is the only place where SQL sent over HTTP can read files. With none, it can read none.
	FilesDir string
	// Databases are the URLs of the only ones that SQL sent over HTTP can look rows up in.
	Databases []string
	// Token, if it is not empty, must come with every request of the API.
	Token string
	// Loopback says that only this machine can connect, so that no other name for it is accepted.
	Loopback bool
	// Hosts are more names that requests may be addressed to, and Origins are other sites whose pages may send them.
	Hosts, Origins []string
	// Advertise is the URL by which the cluster's other servers reach this one. Without it, their statuses lack its part.
	Advertise string
	// Roots are the certificates by which to trust the other servers. Nil is the system's.
	Roots *x509.CertPool
	// Standby makes the server keep warm copies of the others' state, and compute only what no other can.
	Standby bool
	// SessionTimeout is how long the server may be silent before the others take its work. 0 is 8 seconds.
	SessionTimeout time.Duration
	// Scale is when to ask for more or fewer servers.
	Scale ScaleConfig
	// Log may be nil.
	Log *slog.Logger
}

// ScaleConfig is when a cluster asks for more or fewer servers. Those that are 0 have the defaults given here. The settings of the server that leads apply.
type ScaleConfig struct {
	// Min (1) and Max (none) bound the number.
	Min, Max int
	// Load above Alpha (0.9) asks for more, and load below Beta (0.4) for fewer.
	Alpha, Beta float64
	// Load is measured over Period (a minute). CoolDown (5 minutes) is the least time between two changes.
	Period, CoolDown time.Duration
	// Command, if it is set, is a program that is given the number as its argument. It needs a Max, and has Timeout (a minute).
	Command string
	Timeout time.Duration
}
