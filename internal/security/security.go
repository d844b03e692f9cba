// Package security turns Kafka client properties into connections: TLS, and logging in with SASL.
// When a broker refuses one, it says what to change. Its errors never show a secret.
package security

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/weir/weir/internal/properties"
)

// Config is how to connect to a cluster. Its clients share it, and so its tokens. The zero Config is plaintext.
type Config struct {
	// ClientID is empty unless the properties give one.
	ClientID string
	// SASL is nil if there is no logging in.
	SASL sasl.Mechanism
	// User is the name that is logged in with, if the mechanism has one.
	User string

	tls *certificates
	// advice says what to check when a login is refused.
	advice string
	tokens *tokens
	// subject is that of the latest OAuth token. It is nil for other mechanisms.
	subject *atomic.Pointer[string]
	// unfinished is set from the start of a login until one succeeds.
	unfinished *atomic.Bool
}

// New takes properties that Resolve has given. It reads the files that they name, and connects to nothing.
func New(s properties.Set) (c Config, err error) {
	c.ClientID = s.Get("client.id")
	protocol, err := s.Protocol()
	if err == nil && strings.HasSuffix(protocol, "SSL") {
		c.tls, err = newCertificates(s)
	}
	if err == nil && strings.HasPrefix(protocol, "SASL") {
		err = c.setLogin(s)
	}
	if c.SASL != nil {
		c.unfinished = new(atomic.Bool)
		c.SASL = watched{c.SASL, c.unfinished}
	}
	return c, err
}

// Prepare fetches the token or the credentials for a broker, so that a slow or failing source is not taken for the broker's fault.
func (c Config) Prepare(ctx context.Context, address string) error {
	mechanism, logsIn := c.SASL.(watched)
	if !logsIn {
		return nil
	}
	_, _, err := mechanism.Mechanism.Authenticate(ctx, withPort(address))
	return err
}

// UsesTLS reports whether connections are encrypted.
func (c Config) UsesTLS() bool { return c.tls != nil }

// UsesIAM reports whether the login is Amazon's, with either of its mechanisms.
func (c Config) UsesIAM() bool {
	mechanism, _ := c.SASL.(watched)
	_, is := mechanism.Mechanism.(*iam)
	return is
}

// Protocol is the value of security.protocol.
func (c Config) Protocol() string { return protocol(c.UsesTLS(), c.SASL != nil) }

func protocol(encrypted, logsIn bool) (name string) {
	if encrypted {
		name = "SSL"
	}
	if name = cmp.Or(name, "PLAINTEXT"); logsIn {
		return "SASL_" + name
	}
	return name
}
