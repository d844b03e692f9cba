package properties

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The keys that give the authorities to trust, and the client's certificate. Java's come first.
var (
	trustKeys       = []string{"ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem"}
	certificateKeys = []string{"ssl.keystore.location", "ssl.keystore.certificate.chain", "ssl.certificate.location", "ssl.certificate.pem"}
	privateKeyKeys  = []string{"ssl.keystore.key", "ssl.key.location", "ssl.key.pem"}
)

// TLS builds a client's configuration from the keys that follow a prefix: "" for brokers, or "schema.registry.".
// With none of them, it trusts the system's authorities and shows no certificate.
func (s Set) TLS(prefix string) (config *tls.Config, err error) {
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	if config.RootCAs, err = s.Authorities(s.Get(prefix+"ssl.truststore.password"), prefixed(prefix, trustKeys)...); err != nil {
		return nil, err
	}
	certificate, err := s.certificate(prefix)
	if err != nil {
		return nil, err
	} else if certificate != nil {
		// Left to choose, Go sends none if the server does not list its issuer, which hides the cause.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	for _, step := range []func(string, *tls.Config) error{s.setVerification, s.setVersions, s.setCiphers} {
		if err := step(prefix, config); err != nil {
			return nil, err
		}
	}
	return config, nil
}

// TLSFiles are the files that TLS reads.
func (s Set) TLSFiles(prefix string) (paths []string) {
	for _, key := range prefixed(prefix, tlsKeys) {
		if strings.HasSuffix(key, ".location") && s.Get(key) != "" {
			paths = append(paths, s.Get(key))
		}
	}
	return paths
}

func prefixed(prefix string, keys []string) (all []string) {
	for _, key := range keys {
		all = append(all, prefix+key)
	}
	return all
}

// Authorities are the certificates that the keys hold or name. With none it is nil, which stands for the system's.
func (s Set) Authorities(password string, keys ...string) (pool *x509.CertPool, err error) {
	for _, key := range keys {
		if s.Get(key) == "" || s.Get(key) == "probe" { // librdkafka's word for the system's
			continue
		}
		var found store
		if files, notDir := os.ReadDir(s.Get(key)); notDir == nil {
			for _, file := range files {
				if content, err := readFile(filepath.Join(s.Get(key), file.Name())); err == nil {
					one, _ := decodeStore(content, secrets{}) // as in OpenSSL, such a directory may hold other things
					found.certificates = append(found.certificates, one.certificates...)
				}
			}
		} else if found, err = s.store(key, secrets{store: password}); err != nil {
			return nil, err
		}
		if len(found.certificates) == 0 {
			return nil, s.Errorf(key, "it holds no certificate")
		} else if pool == nil {
			pool = x509.NewCertPool()
		}
		for _, c := range found.certificates {
			pool.AddCert(c)
		}
	}
	return pool, nil
}

// store decodes what a key holds, or the file that it names.
func (s Set) store(key string, with secrets) (found store, err error) {
	if !strings.HasSuffix(key, ".location") {
		if found, err = decodePEM(s.Get(key), with); err != nil {
			return found, s.Errorf(key, "%w", err)
		}
		return found, nil
	}
	content, err := readFile(s.Get(key))
	if err != nil {
		return found, s.Errorf(key, "%w", err)
	} else if found, err = decodeStore(content, with); err != nil {
		return found, s.Errorf(key, "%s: %w", s.Get(key), err)
	}
	return found, nil
}

// certificate is the client's own, or nil if it has none.
func (s Set) certificate(prefix string) (*tls.Certificate, error) {
	chainKey, privateKey := s.First(prefixed(prefix, certificateKeys)...), s.First(prefixed(prefix, privateKeyKeys)...)
	if chainKey == "" && privateKey == "" {
		return nil, nil
	} else if chainKey == "" {
		return nil, s.Errorf(privateKey, "the key needs its certificate, in %sssl.certificate.location or %[1]sssl.keystore.certificate.chain", prefix)
	}
	with := secrets{store: s.Get(prefix + "ssl.keystore.password"), key: s.Get(prefix + "ssl.key.password"), wantKey: privateKey == ""}
	found, err := s.store(chainKey, with)
	if err != nil {
		return nil, err
	}
	if privateKey != "" {
		with.wantKey = true
		other, err := s.store(privateKey, with)
		if err != nil {
			return nil, err
		} else if found.key = other.key; found.key == nil {
			return nil, s.Errorf(privateKey, "it holds no private key")
		}
	} else if found.key == nil {
		return nil, s.Errorf(chainKey, "it holds no private key; give one in %sssl.key.location or %[1]sssl.keystore.key", prefix)
	}
	certificate := found.chain()
	if certificate == nil {
		return nil, s.Errorf(chainKey, "it holds no certificate that matches the private key")
	}
	return certificate, nil
}

// chain is the key's certificate and then its issuers, in whatever order they were stored.
func (found store) chain() *tls.Certificate {
	signer, ok := found.key.(crypto.Signer)
	if !ok {
		return nil
	}
	rest := slices.Clone(found.certificates)
	next := slices.IndexFunc(rest, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	if next < 0 {
		return nil
	}
	certificate := &tls.Certificate{PrivateKey: signer, Leaf: rest[next]}
	for next >= 0 {
		last := rest[next]
		certificate.Certificate = append(certificate.Certificate, last.Raw)
		rest = slices.DeleteFunc(rest, last.Equal)
		next = slices.IndexFunc(rest, func(c *x509.Certificate) bool { return slices.Equal(c.RawSubject, last.RawIssuer) })
	}
	return certificate
}

func (s Set) setVerification(prefix string, config *tls.Config) error {
	verify, err := s.Choice(prefix+"enable.ssl.certificate.verification", "true", "false")
	if err != nil {
		return err
	}
	key := prefix + "ssl.endpoint.identification.algorithm"
	algorithm := "none" // Java's way to say so is an empty value
	if text := s.Get(key); !s.Has(key) || text != "" && text != `""` {
		if algorithm, err = s.Choice(key, "https", "none"); err != nil {
			return err
		}
	}
	config.InsecureSkipVerify = verify == "false" || algorithm == "none"
	if roots := config.RootCAs; verify == "true" && algorithm == "none" {
		config.VerifyConnection = func(state tls.ConnectionState) error { return VerifyChain(state, roots) }
	}
	return nil
}

// VerifyChain checks all of a server's certificate but its name.
func VerifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	if len(state.PeerCertificates) == 0 {
		return errors.New("the server showed no certificate")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, c := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(c)
	}
	if _, err := state.PeerCertificates[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	return nil
}

func (s Set) setVersions(prefix string, config *tls.Config) error {
	key := prefix + "ssl.enabled.protocols"
	enabled := strings.ToLower(s.Get(key))
	switch has12, has13 := strings.Contains(enabled, "tlsv1.2"), strings.Contains(enabled, "tlsv1.3"); {
	case enabled != "" && !has12 && !has13:
		return s.Errorf(key, "weir speaks only TLSv1.2 and TLSv1.3")
	case has12 && !has13:
		config.MaxVersion = tls.VersionTLS12
	case has13 && !has12:
		config.MinVersion = tls.VersionTLS13
	}
	return nil
}

// setCiphers can only turn TLS 1.3 on or off, since Go does not let its suites be chosen.
func (s Set) setCiphers(prefix string, config *tls.Config) error {
	key := prefix + "ssl.cipher.suites"
	if s.Get(key) == "" {
		return nil
	}
	allows13 := false
	for _, suite := range tls.CipherSuites() {
		if !slices.Contains(s.List(key), suite.Name) {
			continue
		} else if slices.Contains(suite.SupportedVersions, tls.VersionTLS13) {
			allows13 = true
		} else {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
	}
	if !allows13 {
		config.MaxVersion = tls.VersionTLS12
	}
	if len(config.CipherSuites) == 0 {
		config.MinVersion = tls.VersionTLS13
	}
	if config.MaxVersion != 0 && config.MaxVersion < config.MinVersion {
		return s.Errorf(key, "it names no suite that weir can use; write standard names with commas between, such as TLS_AES_256_GCM_SHA384")
	}
	return nil
}
