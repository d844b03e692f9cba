package security

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/properties"
)

const dialTimeout = 5 * time.Second

// Dialer opens a connection.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// certificates follow their files, so that a server outlives the renewal of its certificate.
type certificates struct {
	from properties.Set

	mu     sync.Mutex
	stamp  string
	config *tls.Config
}

func newCertificates(s properties.Set) (c *certificates, err error) {
	c = &certificates{from: s}
	c.stamp = c.filesStamp()
	c.config, err = s.TLS("")
	return c, err
}

func (c *certificates) filesStamp() (stamp string) {
	for _, path := range c.from.TLSFiles("") {
		if info, err := os.Stat(path); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
			stamp += fmt.Sprintln(info.ModTime().UnixNano(), info.Size())
		}
	}
	return stamp
}

// current keeps what it has while the files cannot be read, as when the certificate is new and the key not yet.
func (c *certificates) current() *tls.Config {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stamp := c.filesStamp(); stamp != c.stamp {
		if config, err := c.from.TLS(""); err == nil {
			c.stamp, c.config = stamp, config
		}
	}
	return c.config.Clone()
}

// Dialer adds TLS, if there is any, to a way to dial. Nil is TCP.
func (c Config) Dialer(dial Dialer) Dialer {
	if dial == nil {
		dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	if c.tls == nil {
		return dial
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return handshake(ctx, conn, address, c.tls.current())
	}
}

// withPort adds Kafka's usual port to an address that has none, as franz-go does.
func withPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return net.JoinHostPort(strings.Trim(address, "[]"), "9092")
	}
	return address
}

func handshake(ctx context.Context, conn net.Conn, address string, config *tls.Config) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	config.ServerName, _, _ = net.SplitHostPort(address) // it has been dialled
	if !config.InsecureSkipVerify {
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if err := properties.VerifyChain(state, config.RootCAs); err != nil {
				return err
			}
			return verifyName(state.PeerCertificates[0], config.ServerName)
		}
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, certificateFault(address, err)
	}
	return secured, nil
}

// verifyName falls back on the common name if there is no DNS name, as Java and OpenSSL do and Go no longer does.
// keytool makes such certificates unless it is told otherwise.
func verifyName(certificate *x509.Certificate, host string) error {
	err := certificate.VerifyHostname(host)
	if name := certificate.Subject.CommonName; err != nil && len(certificate.DNSNames) == 0 && net.ParseIP(host) == nil && !strings.Contains(name, " ") {
		if (&x509.Certificate{DNSNames: []string{name}}).VerifyHostname(host) == nil {
			return nil
		}
	}
	return err
}
