package main

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
)

func (f *serveFlags) addClusterFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.config.Advertise, "advertise", "", "the `URL` by which the other servers reach this one (default: from --listen)")
	flags.StringVar(&f.caFile, "tls-ca", "", "a PEM `FILE` of the certificates by which to trust the other servers (default: the system's, and --tls-cert)")
	flags.BoolVar(&f.config.Standby, "standby", false, "keep warm copies of the other servers' state, and take over at once from one that fails")
	flags.DurationVar(&f.config.SessionTimeout, "session-timeout", 8*time.Second, "the `DURATION` of silence after which the other servers take this one's work")
	flags.DurationVar(&f.handOver, "handover-timeout", 20*time.Second, "the longest `DURATION` that a stop waits for the other servers to take over")
}

// introduce settles how this server and the others reach and trust one another.
func (f *serveFlags) introduce(listener *net.TCPListener, web *http.Server) (err error) {
	var own *x509.Certificate
	scheme := "http://"
	if web.TLSConfig != nil {
		own, scheme = web.TLSConfig.Certificates[0].Leaf, "https://"
	}
	if f.config.Roots, err = f.roots(); err != nil {
		return err
	}
	address := listener.Addr().(*net.TCPAddr)
	port := strconv.Itoa(address.Port)
	if given := f.config.Advertise; given != "" {
		if _, _, err := net.SplitHostPort(given); err != nil && !strings.Contains(given, "://") {
			given = net.JoinHostPort(strings.Trim(given, "[]"), port)
		}
		if f.config.Advertise = given; !strings.Contains(given, "://") {
			f.config.Advertise = scheme + given
		}
		return nil
	}
	host, err := advertisedHost(address.IP, kafka.Addresses(f.config.Brokers), own)
	if err != nil {
		f.config.Log.Warn(fmt.Sprintf("other servers cannot ask this one for its status, because %v; give --advertise URL", err))
		return nil
	}
	f.config.Advertise = scheme + net.JoinHostPort(host, port)
	return nil
}

// advertisedHost is the address that is listened on, or of all of them the one that leads to the brokers. With TLS, it is a name in the certificate.
func advertisedHost(listening net.IP, brokers []string, own *x509.Certificate) (string, error) {
	for i := 0; listening.IsUnspecified() && i < len(brokers); i++ {
		broker := brokers[i]
		if _, _, err := net.SplitHostPort(broker); err != nil {
			broker = net.JoinHostPort(broker, "9092")
		}
		if route, err := net.DialTimeout("udp", broker, time.Second); err == nil { // it sends nothing
			listening = route.LocalAddr().(*net.UDPAddr).IP
			_ = route.Close()
		}
	}
	var hosts []string
	if !listening.IsUnspecified() {
		hosts = append(hosts, listening.String())
	}
	if listening.IsLoopback() {
		hosts = append(hosts, "localhost")
	} else if name, err := os.Hostname(); err == nil && own != nil {
		hosts = append(hosts, name)
	}
	for _, host := range hosts {
		if own == nil || own.VerifyHostname(host) == nil {
			return host, nil
		}
	}
	if len(hosts) == 0 {
		return "", errors.New("none of its addresses leads to the brokers")
	}
	return "", fmt.Errorf("its certificate is not for %s", strings.Join(hosts, " or "))
}

func (f *serveFlags) roots() (*x509.CertPool, error) {
	flag, path, roots := "--tls-ca", f.caFile, x509.NewCertPool()
	if path == "" {
		if flag, path = "--tls-cert", f.certFile; path == "" {
			return nil, nil
		} else if system, err := x509.SystemCertPool(); err == nil {
			roots = system
		}
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, mistakef("%s: %w", flag, err)
	} else if !roots.AppendCertsFromPEM(pem) {
		return nil, mistakef("%s: %s holds no PEM certificate", flag, path)
	}
	return roots, nil
}

// leave hands the work over while the API still answers.
func (f *serveFlags) leave(server entry.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), f.handOver)
	defer cancel()
	if server.HandOver(ctx) != nil && f.handOver > 0 {
		f.config.Log.Warn("the other servers are not ready within --handover-timeout, so some work will wait for them to restore its state")
	}
}

func checkAdvertised(address string) error {
	_, err := api.CheckAdvertised(address)
	return err
}

func checkDuration(text string) error {
	if d, err := time.ParseDuration(text); err != nil || d < 0 {
		return fmt.Errorf("expected a duration, such as 10s, found %q", text)
	}
	return nil
}
