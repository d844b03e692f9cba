package security

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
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
	if subject := distinguishedName(certificate.RawSubject); subject != "" {
		return "User:" + subject
	}
	return ""
}

// keywords are the attributes that RFC 2253 has names for. Go's list differs: it lacks DC and UID, and has more.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
}

// attributeSET is one part of a name. Package asn1 reads a set into a type whose name ends so.
type attributeSET []struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// distinguishedName spells a subject as Java does, since an ACL must match it letter for letter.
func distinguishedName(der []byte) string {
	var sets []attributeSET
	if _, err := asn1.Unmarshal(der, &sets); err != nil {
		return ""
	}
	var parts []string
	for _, set := range slices.Backward(sets) {
		var attributes []string
		for _, a := range set {
			keyword, text := keywords[a.Type.String()], ""
			if _, err := asn1.Unmarshal(a.Value.FullBytes, &text); keyword == "" || err != nil {
				attributes = append(attributes, fmt.Sprintf("%s=#%x", cmp.Or(keyword, a.Type.String()), a.Value.FullBytes))
			} else {
				attributes = append(attributes, keyword+"="+escapeAttribute(text))
			}
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}

func escapeAttribute(text string) string {
	var escaped strings.Builder
	from, to := len(text)-len(strings.TrimLeft(text, " ")), len(strings.TrimRight(text, " "))
	for i, r := range text {
		if strings.ContainsRune(`,=+<>#;"\`, r) || i < from || i >= to {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
