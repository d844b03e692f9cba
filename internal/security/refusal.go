package security

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Refusal is a failure to connect that trying again will not mend. Its text says what to change.
type Refusal struct {
	text  string
	cause error
}

func (r *Refusal) Error() string { return r.text }
func (r *Refusal) Unwrap() error { return r.cause }

func refusef(cause error, format string, args ...any) error {
	return &Refusal{fmt.Sprintf(format, args...), cause}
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
