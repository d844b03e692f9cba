package security

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
)

// Certificate is the client's own, or nil if it has none.
func (c Config) Certificate() *x509.Certificate {
	if c.tls == nil {
		return nil
	}
	get := c.tls.current().GetClientCertificate
	if get == nil {
		return nil
	}
	own, err := get(&tls.CertificateRequestInfo{})
	if err != nil || own == nil || len(own.Certificate) == 0 {
		return nil
	}
	certificate, _ := x509.ParseCertificate(own.Certificate[0]) // it was parsed when it was read
	return certificate
}

// Principal is the name that ACLs know the client by, unless the brokers have rules that map it to another. It is empty if it is not known.
func (c Config) Principal() string {
	if c.SASL != nil {
		name := c.User
		if c.subject != nil { // which is often not the client's id
			name = *cmp.Or(c.subject.Load(), new(""))
		}
		if name == "" {
			return ""
		}
		return "User:" + name
	}
	certificate := c.Certificate()
	if certificate == nil {
		return "User:ANONYMOUS"
	}
	// The parsed subject has lost the order of its parts, which Kafka keeps.
	var subject pkix.RDNSequence
	if _, err := asn1.Unmarshal(certificate.RawSubject, &subject); err != nil {
		return ""
	}
	return "User:" + subject.String()
}
