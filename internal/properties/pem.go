package properties

import (
	"cmp"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

var (
	pemBlock  = pattern(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
	pemCipher = pattern(`Proc-Type: *4,ENCRYPTED\s*DEK-Info: *(DES[A-Z0-9-]+,[0-9A-Fa-f]{16}|AES[A-Z0-9-]+,[0-9A-Fa-f]{32})`)

	errKeyPassword = errors.New("ssl.key.password is not the private key's password")
)

// decodePEM takes blocks however their lines are broken: a property's continued lines arrive as one,
// and one in librdkafka's form has \n in two characters.
func decodePEM(text string, with secrets) (found store, err error) {
	text = strings.NewReplacer(`\n`, "\n", `\r`, "", `\`, "").Replace(text)
	blocks := pemBlock().FindAllStringSubmatch(text, -1)
	if len(blocks) == 0 || len(blocks) != strings.Count(text, "-----BEGIN") {
		return found, errors.New("expected PEM, with a -----BEGIN line and an -----END line around each part")
	}
	for i, parts := range blocks {
		block, body := &pem.Block{Type: parts[1]}, parts[2]
		if cipher := pemCipher().FindStringSubmatch(body); cipher != nil {
			block.Headers, body = map[string]string{"DEK-Info": cipher[1]}, strings.Replace(body, cipher[0], "", 1)
		}
		if block.Bytes, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), "")); err != nil {
			return found, fmt.Errorf("part %d of the PEM text is not base64", i+1)
		}
		switch isKey := strings.HasSuffix(block.Type, "PRIVATE KEY"); {
		case block.Type == "CERTIFICATE":
			// A bundle of public authorities has a few that Go refuses, which should not spoil the rest.
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
				found.certificates = append(found.certificates, certificate)
			} else if len(blocks) == 1 || with.wantKey {
				return found, fmt.Errorf("part %d of the PEM text: %w", i+1, err)
			}
		case isKey && with.wantKey && found.key != nil:
			return found, errSeveralKeys
		case isKey && with.wantKey:
			if found.key, err = decodeKey(block, cmp.Or(with.key, with.store)); err != nil {
				return found, err
			}
		}
	}
	return found, nil
}

func decodeKey(block *pem.Block, password string) (crypto.PrivateKey, error) {
	switch {
	case block.Headers == nil && block.Type != "ENCRYPTED PRIVATE KEY":
		return parseKey(block.Bytes)
	case password == "":
		return nil, errors.New("the private key is encrypted, so it needs ssl.key.password")
	case block.Headers == nil:
		return decryptPKCS8(block.Bytes, password)
	}
	der, err := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // weak, but such keys are still about
	if err == nil {
		if key, err := parseKey(der); err == nil {
			return key, nil
		}
	}
	return nil, errKeyPassword
}

func parseKey(der []byte) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	} else if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	} else if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	return nil, errors.New("the private key is damaged, or is not RSA, ECDSA or Ed25519")
}
