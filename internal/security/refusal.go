package security

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Refusal is a failure to connect that trying again will not mend. Its text says what to change.
type Refusal struct {
	text  string
	cause error
	// ofCredentials means that the broker was reached, and it is who the client is that was refused.
	ofCredentials bool
}

func (r *Refusal) Error() string { return r.text }
func (r *Refusal) Unwrap() error { return r.cause }

func refusef(cause error, format string, args ...any) error {
	return &Refusal{text: fmt.Sprintf(format, args...), cause: cause}
}

func refuseCredentialsf(cause error, format string, args ...any) error {
	return &Refusal{text: fmt.Sprintf(format, args...), cause: cause, ofCredentials: true}
}

// CredentialsRefused reports whether an error is a Refusal of a password, a token or the client's certificate.
func CredentialsRefused(err error) bool {
	refusal, is := errors.AsType[*Refusal](err)
	return is && refusal.ofCredentials
}

// Refused reports whether an error is a Refusal.
func Refused(err error) bool { return errors.As(err, new(*Refusal)) }

// certificateFault explains a failed handshake, if the broker's certificate is the cause.
func certificateFault(address string, err error) error {
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		names := slices.Clone(wrong.Certificate.DNSNames)
		for _, ip := range wrong.Certificate.IPAddresses {
			names = append(names, ip.String())
		}
		if len(names) == 0 {
			names = []string{wrong.Certificate.Subject.CommonName}
		}
		return refusef(err, "the certificate of the broker at %s is for %q, not %s; use a name that it has, or set ssl.endpoint.identification.algorithm=none to check only its issuer",
			address, strings.Join(names[:min(len(names), 5)], ", "), wrong.Host)
	}
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return fmt.Errorf("no TLS handshake with %s: %w", address, err)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return refusef(err, "the certificate of the broker at %s is valid from %s to %s; renew it, or correct this machine's clock",
			address, invalid.Cert.NotBefore.Format(time.RFC3339), invalid.Cert.NotAfter.Format(time.RFC3339))
	}
	chain := failed.UnverifiedCertificates
	return refusef(err, "the certificate of the broker at %s is not trusted (%v); give that of its authority, %q, in ssl.truststore.location or ssl.ca.location",
		address, failed.Err, chain[len(chain)-1].Issuer)
}

// LoginFailed reports whether a broker's answer is about the connection, and says nothing of the request that opened it.
func LoginFailed(err error) bool {
	return errors.Is(err, kerr.SaslAuthenticationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism) || errors.Is(err, kerr.IllegalSaslState)
}

// Explain adds what to change to an error that TLS or the login caused, and gives any other as it is.
func (c Config) Explain(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	} else if c.UsesTLS() && (strings.Contains(alert(err), "certificate") || alert(err) == "access denied") {
		return c.certificateRefused("a broker", err)
	} else if c.SASL == nil {
		return err
	}
	login := "the " + c.SASL.Name() + " login"
	if c.User != "" {
		login += fmt.Sprintf(" of %q", c.User)
	}
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed) && !strings.Contains(err.Error(), "Too many connects"): // which is how MSK throttles
		if c.tokens != nil {
			c.tokens.refused()
		}
		_, said, _ := strings.Cut(err.Error(), kerr.SaslAuthenticationFailed.Error())
		if said = strings.TrimLeft(said, ": "); said != "" {
			said = fmt.Sprintf(" (%.300q)", said)
		}
		return refuseCredentialsf(err, "authentication failed: a broker refused %s%s; %s", login, said, c.advice)
	case hungUp(err) && c.unfinished.Load():
		return &hangUp{fmt.Sprintf("authentication failed: a broker hung up during %s; %s", login, c.advice)}
	}
	return err
}

// hangUp is how some brokers refuse a login. It is no Refusal, since one that is stopping does the same.
type hangUp struct{ text string }

func (h *hangUp) Error() string { return h.text }
func (h *hangUp) Unwrap() error { return io.EOF }

func hungUp(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) }

// alert is the TLS alert that the other side sent, or "".
func alert(err error) string {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "remote error" {
		return strings.TrimPrefix(failed.Err.Error(), "tls: ")
	}
	return ""
}

func (c Config) certificateRefused(broker string, err error) error {
	own := c.Certificate()
	if own == nil {
		return refuseCredentialsf(err, "%s expects a client certificate; give ssl.keystore.location, or ssl.certificate.location and ssl.key.location", broker)
	}
	return refuseCredentialsf(err, "%s refused the client certificate of %q, issued by %q and valid until %s; use one that is current, from an authority that the brokers trust",
		broker, own.Subject, own.Issuer, own.NotAfter.Format(time.RFC3339))
}
