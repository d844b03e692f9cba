// Package testca makes certificates for tests, so that no private key is kept in the repository.
package testca

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Identity is a certificate and its key.
type Identity struct {
	Certificate *x509.Certificate
	Key         *ecdsa.PrivateKey
}

// Authority signs its own certificate.
func Authority(name string) Identity { return Identity{}.sign(name, nil, time.Hour, true) }

// Intermediate is an authority below this one.
func (a Identity) Intermediate(name string) Identity { return a.sign(name, nil, time.Hour, true) }

// Issue gives a certificate for a client, or for a server at the hosts.
func (a Identity) Issue(name string, hosts ...string) Identity {
	return a.sign(name, hosts, time.Hour, false)
}

// Expired is Issue, for a time that has passed.
func (a Identity) Expired(name string, hosts ...string) Identity {
	return a.sign(name, hosts, -time.Minute, false)
}

func (a Identity) sign(name string, hosts []string, left time.Duration, isAuthority bool) Identity {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(left),
		IsCA: isAuthority, BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if a.Key == nil {
		a = Identity{template, key}
	}
	return Identity{must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, a.Certificate, key.Public(), a.Key)))), key}
}

// PEM is the certificate.
func (a Identity) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Certificate.Raw}))
}

// KeyPEM is the key, not encrypted.
func (a Identity) KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(a.Key))}))
}

// Server shows the certificate. With authorities, it demands one that they issued.
func (a Identity) Server(authorities ...Identity) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{a.Certificate.Raw}, PrivateKey: a.Key}}, ClientCAs: x509.NewCertPool()}
	for _, authority := range authorities {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs.AddCert(authority.Certificate)
	}
	return config
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
