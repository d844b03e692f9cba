package properties

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testca"
)

// fixture is a client's certificate from an intermediate authority, as PEM files in the working directory.
type fixture struct{ ca, middle, client testca.Identity }

func newFixture(t *testing.T) (f fixture) {
	t.Chdir(t.TempDir())
	f.ca = testca.Authority("ca")
	f.middle = f.ca.Intermediate("middle")
	f.client = f.middle.Issue("client")
	write(t, "ca.pem", f.ca.PEM())
	write(t, "chain.pem", f.client.PEM()+f.middle.PEM())
	write(t, "key.pem", f.client.KeyPEM())
	return f
}

// check wants the fixture's authority or certificate from each file of properties, with | for a line's end, or else the error.
func (f fixture) check(t *testing.T, cases map[string]string) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AddCert(f.ca.Certificate)
	for text, want := range cases {
		s, err := parse(strings.ReplaceAll(text, "|", "\n"), "f")
		if err != nil {
			t.Fatal(err)
		}
		switch config, err := s.TLS(""); {
		case want != "" || err != nil:
			if err == nil || want == "" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("%s: got %v, want %q", text, err, want)
			}
		case config.GetClientCertificate == nil:
			if !roots.Equal(config.RootCAs) {
				t.Errorf("%s: it does not trust just the authority", text)
			}
		default:
			own, _ := config.GetClientCertificate(nil)
			if !f.client.Key.Equal(own.PrivateKey) || !slices.EqualFunc(own.Certificate, [][]byte{f.client.Certificate.Raw, f.middle.Certificate.Raw}, slices.Equal) {
				t.Errorf("%s: it does not have the client's key and chain", text)
			}
		}
	}
}

func TestPEM(t *testing.T) {
	f := newFixture(t)
	write(t, "all.pem", "Bag Attributes\r\n"+strings.ReplaceAll(f.middle.PEM()+f.client.KeyPEM()+f.client.PEM(), "\n", "\r\n"))
	write(t, "ca.der", string(f.ca.Certificate.Raw))
	write(t, "certs/1.pem", f.ca.PEM())
	write(t, "certs/README", "text")
	write(t, "other.pem", f.ca.KeyPEM())
	write(t, "cut.pem", f.ca.PEM()[:200])
	continued := func(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\\\n  ") }
	f.check(t, map[string]string{
		"ssl.ca.location=ca.pem":                                   "",
		"ssl.ca.location=ca.der":                                   "",
		"ssl.ca.location=certs":                                    "",
		"ssl.ca.pem=" + strings.ReplaceAll(f.ca.PEM(), "\n", `\n`): "",
		"ssl.truststore.certificates=" + continued(f.ca.PEM()):     "",
		"ssl.keystore.key=" + continued(f.client.KeyPEM()) + "|ssl.keystore.certificate.chain=" + f.client.PEM() + f.middle.PEM(): "",
		"ssl.keystore.location=all.pem":                                 "",
		"ssl.certificate.location=chain.pem|ssl.key.location=key.pem":   "",
		"ssl.certificate.location=chain.pem|ssl.key.location=other.pem": "no certificate that matches",
		"ssl.certificate.location=chain.pem":                            "no private key",
		"ssl.key.location=key.pem":                                      "needs its certificate",
		"ssl.ca.location=key.pem":                                       "no certificate",
		"|ssl.ca.location=none.pem":                                     "f:2: ssl.ca.location: cannot read none.pem",
		"ssl.ca.location=cut.pem":                                       "-----END",
		"ssl.ca.location=certs/README":                                  "not PEM, DER, PKCS12 or JKS",
		"ssl.ca.location=" + f.ca.KeyPEM():                              "expected the path of a file",
		"ssl.enabled.protocols=TLSv1,TLSv1.1":                           "only TLSv1.2",
		"ssl.cipher.suites=HIGH:!aNULL":                                 "no suite",
		"ssl.endpoint.identification.algorithm=false":                   "expected https or none",
	})
}

func TestPrefixAndSuites(t *testing.T) {
	s := FromMap(keys{"r.ssl.cipher.suites": "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "ssl.ca.location": "none.pem"})
	config, err := s.TLS("r.")
	if err != nil || config.MaxVersion != tls.VersionTLS12 || !slices.Equal(config.CipherSuites, []uint16{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384}) {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestWhatOpenSSLWrites(t *testing.T) {
	f := newFixture(t)
	cases := map[string]string{}
	for name, command := range (keys{
		"aes": "pkcs8 -topk8 -v2 aes-256-cbc", "des": "pkcs8 -topk8 -v2 des3", "scrypt": "pkcs8 -topk8 -scrypt", "v1": "pkcs8 -topk8 -v1 PBE-SHA1-3DES", "traditional": "ec -aes128",
	}) {
		text := tool(t, "openssl", strings.Fields(command+" -in key.pem -passout pass:hunter2")...)
		start := "ssl.certificate.location=chain.pem|ssl.key.location=" + write(t, name, text)
		cases[start+"|ssl.key.password=hunter2"] = ""
		cases[start+"|ssl.key.password=hunter3"] = "not the private key's password"
		cases[start] = "needs ssl.key.password"
		cases["ssl.keystore.location=chain.pem|ssl.key.password=hunter2|ssl.keystore.key="+strings.ReplaceAll(text, "\n", "\\\n")] = ""
	}
	for name, options := range (keys{"new.p12": "", "old.p12": "-keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1"}) {
		tool(t, "openssl", strings.Fields("pkcs12 -export -in chain.pem -inkey key.pem -passout pass:hunter2 -out "+name+" "+options)...)
		cases["ssl.keystore.location="+name+"|ssl.keystore.password=hunter2"] = ""
		cases["ssl.keystore.location="+name+"|ssl.keystore.password=hunter3"] = "ssl.keystore.password is not its password"
		cases["ssl.keystore.location="+name] = "it needs a password"
	}
	f.check(t, cases)
}

func TestWhatKeytoolWrites(t *testing.T) {
	f := newFixture(t)
	tool(t, "openssl", strings.Fields("pkcs12 -export -in chain.pem -inkey key.pem -name c -passout pass:hunter2 -out from.p12")...)
	cases := map[string]string{
		"ssl.truststore.location=trust.JKS":                                                    "",
		"ssl.keystore.location=key.JKS|ssl.keystore.password=hunter2|ssl.key.password=hunter4": "",
		"ssl.keystore.location=key.JKS|ssl.keystore.password=hunter2":                          "not the private key's password",
		"ssl.keystore.location=key.PKCS12|ssl.keystore.password=hunter2":                       "",
	}
	for kind, keyPassword := range (keys{"JKS": "hunter4", "PKCS12": "hunter2"}) {
		tool(t, "keytool", strings.Fields("-importcert -noprompt -file ca.pem -storepass hunter2 -storetype "+kind+" -keystore trust."+kind)...)
		tool(t, "keytool", strings.Fields("-importkeystore -srckeystore from.p12 -srcstorepass hunter2 -srcalias c -deststorepass hunter2 -destkeypass "+keyPassword+
			" -deststoretype "+kind+" -destkeystore key."+kind)...)
		cases["ssl.truststore.location=trust."+kind+"|ssl.truststore.password=hunter2"] = ""
		cases["ssl.truststore.location=trust."+kind+"|ssl.truststore.password=hunter3"] = "ssl.truststore.password is not its password"
		cases["ssl.keystore.location=trust."+kind+"|ssl.keystore.password=hunter2"] = "no private key"
		whole, err := os.ReadFile("key." + kind)
		if err != nil {
			t.Fatal(err)
		}
		for size := range whole {
			if _, err := decodeStore(whole[:size], secrets{"hunter2", keyPassword, true}); err == nil {
				t.Errorf("the first %d bytes of a %s store were taken for one", size, kind)
			}
		}
	}
	f.check(t, cases)
}

func FuzzPEM(f *testing.F) {
	ca := testca.Authority("ca")
	f.Add(ca.PEM() + ca.KeyPEM())
	f.Add(strings.ReplaceAll(ca.PEM(), "\n", `\n`))
	f.Add("-----BEGIN EC PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: DES-EDE3-CBC,0011223344556677\n\nAAAAAAAAAAA=\n-----END EC PRIVATE KEY-----")
	f.Fuzz(func(t *testing.T, text string) {
		found, err := decodePEM(text, secrets{key: "hunter2", wantKey: true})
		if err != nil {
			return
		} else if own := found.chain(); own != nil && len(own.Certificate) > len(found.certificates) {
			t.Errorf("%d certificates make a chain of %d", len(found.certificates), len(own.Certificate))
		}
		// What can be read for its key can be read for its certificates alone.
		if again, err := decodePEM(text, secrets{}); err != nil || again.key != nil || len(again.certificates) != len(found.certificates) {
			t.Errorf("%q has %d certificates, and then %d, %v", text, len(found.certificates), len(again.certificates), err)
		}
	})
}
