package properties

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// store is what a PEM text, a PKCS12 store or a JKS store holds.
type store struct {
	certificates []*x509.Certificate
	key          crypto.PrivateKey
}

// secrets open a store. Its key is left alone unless it is wanted.
type secrets struct {
	store, key string
	wantKey    bool
}

var (
	errSeveralKeys = errors.New("it holds several private keys, and nothing says which is the client's; make a store with only that one")
	errDamaged     = errors.New("it is damaged")
)

func (with secrets) wrongPassword() error {
	key := "ssl.truststore.password"
	if with.wantKey {
		key = "ssl.keystore.password"
	}
	if with.store == "" {
		return fmt.Errorf("it needs a password, in %s", key)
	}
	return fmt.Errorf("%s is not its password, or it is damaged", key)
}

// decodeStore goes by the content and not by ssl.keystore.type, since Java too reads PKCS12 where the type says JKS.
func decodeStore(content []byte, with secrets) (found store, err error) {
	defer func() {
		if recover() != nil { // the libraries trust some of the lengths that they read
			found, err = store{}, errDamaged
		}
	}()
	switch text, notText := decodeText(content); {
	case len(content) == 0:
		return found, errors.New("it is empty")
	case bytes.HasPrefix(content, []byte("\xfe\xed\xfe\xed")):
		return decodeJKS(content, with)
	case bytes.HasPrefix(content, []byte("\xce\xce\xce\xce")):
		return found, errors.New("it is a JCEKS store; convert it with keytool -importkeystore -deststoretype PKCS12")
	case notText == nil && strings.Contains(text, "-----BEGIN"):
		return decodePEM(text, with)
	case content[0] != 0x30: // how every DER sequence starts
		return found, errors.New("it is not PEM, DER, PKCS12 or JKS; if it is base64, decode it first")
	}
	if found.certificates, err = x509.ParseCertificates(content); err == nil {
		return found, nil
	} else if found.key, err = parseKey(content); err == nil {
		return found, nil
	}
	return decodePKCS12(content, with)
}

func decodePKCS12(content []byte, with secrets) (store, error) {
	password := cmp.Or(with.store, with.key)
	key, first, rest, err := pkcs12.DecodeChain(content, password)
	switch {
	case err == nil:
		return store{append(rest, first), key}, nil
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return store{}, with.wrongPassword()
	case errors.Is(err, pkcs12.ErrDecryption):
		return store{}, errors.New("its key has a password other than the store's; make a store in which they are the same")
	case strings.Contains(err.Error(), "exactly one key"):
		return store{}, errSeveralKeys
	case !strings.Contains(err.Error(), "private key missing"):
		return store{}, fmt.Errorf("it cannot be read as PKCS12: %w", err)
	}
	certificates, err := pkcs12.DecodeTrustStore(content, password)
	if err != nil {
		return store{}, fmt.Errorf("%w; give the certificates as PEM instead, which openssl pkcs12 -nokeys prints", err)
	}
	return store{certificates: certificates}, nil
}

func decodeJKS(content []byte, with secrets) (found store, err error) {
	jks := keystore.New(keystore.WithOrderedAliases())
	if err := jks.Load(bytes.NewReader(content), latin1(with.store)); err != nil {
		if !strings.Contains(err.Error(), "invalid digest") {
			return found, errDamaged
		} else if with.store != "" { // with none, Java too reads a store without checking its digest
			return found, with.wrongPassword()
		}
	}
	var all []keystore.Certificate
	for _, alias := range jks.Aliases() {
		if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			all = append(all, trusted.Certificate)
			continue
		}
		chain, err := jks.GetPrivateKeyEntryCertificateChain(alias)
		if err != nil {
			return found, err
		} else if !with.wantKey {
			all = append(all, chain[:min(1, len(chain))]...) // Java trusts a key's own certificate
			continue
		} else if all = append(all, chain...); found.key != nil {
			return found, errSeveralKeys
		}
		private, err := jks.GetPrivateKeyEntry(alias, latin1(cmp.Or(with.key, with.store)))
		if err != nil {
			return found, errKeyPassword
		} else if found.key, err = parseKey(private.PrivateKey); err != nil {
			return found, err
		}
	}
	for _, c := range all {
		// A copy of Java's cacerts has a few that Go refuses, which should not spoil the rest.
		if certificate, err := x509.ParseCertificate(c.Content); err == nil {
			found.certificates = append(found.certificates, certificate)
		}
	}
	return found, nil
}

// latin1 is a byte for each character, which the library widens into Java's two.
func latin1(password string) (narrow []byte) {
	for _, r := range password {
		narrow = append(narrow, byte(r))
	}
	return narrow
}
