package security_test

import (
	"crypto/tls"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/properties"
	"github.com/weir/weir/internal/security"
	"github.com/weir/weir/internal/testca"
)

// secret is in every password, so that no error may show it.
const (
	secret   = "hunter2"
	password = secret + ` "=,;\é`
)

type keys = map[string]string

func joined(sets ...keys) keys {
	all := keys{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

func broker(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

func configure(given keys) (*security.Config, error) {
	used, _, err := properties.FromMap(given).Resolve()
	if err != nil {
		return nil, err
	}
	config, err := security.New(used)
	return &config, err
}

func connect(t *testing.T, address string, given keys) (*kafka.Client, error) {
	config, err := configure(given)
	if err != nil {
		return nil, err
	}
	client, err := kafka.Connect(t.Context(), kafka.Options{Brokers: []string{address}, Security: config})
	if err == nil {
		t.Cleanup(client.Close)
	}
	return client, err
}

// expect wants no error if message is empty.
func expect(t *testing.T, err error, message string) {
	t.Helper()
	if (err == nil) != (message == "") || err != nil && (!strings.Contains(err.Error(), message) || strings.Contains(err.Error(), secret)) {
		t.Errorf("got %v, want %q and no secret", err, message)
	}
}

func TestConnecting(t *testing.T) {
	ca, other := testca.Authority("ca"), testca.Authority("other")
	own, client, stranger := ca.Issue("broker", "127.0.0.1"), ca.Issue("alice"), other.Issue("mallory")
	start := func(options ...kfake.Opt) string { return broker(t, options...).ListenAddrs()[0] }
	byName := func(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }
	users := []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "alice", password), kfake.Superuser("SCRAM-SHA-256", "alice", password), kfake.Superuser("SCRAM-SHA-512", "alice", password)}
	older := own.Server(ca)
	older.MaxVersion = tls.VersionTLS12
	var (
		open, encrypted, mutual, mutual12 = start(), start(kfake.TLS(own.Server())), start(kfake.TLS(own.Server(ca))), start(kfake.TLS(older))
		login, both                       = start(users...), start(append(users, kfake.TLS(own.Server()))...)
		misnamed, expired                 = start(kfake.TLS(ca.Issue("broker", "localhost").Server())), start(kfake.TLS(ca.Expired("broker", "127.0.0.1").Server()))
		commonName                        = start(kfake.TLS(ca.Issue("localhost", "127.0.0.1").Server()))

		ssl     = keys{"security.protocol": "ssl", "ssl.ca.pem": ca.PEM()}
		wrongCA = keys{"ssl.ca.pem": other.PEM()}
		anyName = keys{"ssl.endpoint.identification.algorithm": ""}
		as      = func(id testca.Identity) keys {
			return joined(ssl, keys{"ssl.certificate.pem": id.PEM(), "ssl.key.pem": id.KeyPEM()})
		}
		overTLS  = keys{"security.protocol": "SASL_SSL", "ssl.truststore.certificates": ca.PEM()}
		loginFor = func(mechanism, password string) keys {
			return keys{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanisms": mechanism, "sasl.username": "alice", "sasl.password": password}
		}
		jaas = keys{"sasl.mechanism": "SCRAM-SHA-512", "sasl.jaas.config": `a.b.ScramLoginModule required username=alice password="hunter2 \"=,;\\é";`}
	)
	for name, c := range map[string]struct {
		address string
		given   keys
		message string
	}{
		"TLS":                       {encrypted, ssl, ""},
		"mutual TLS":                {mutual, as(client), ""},
		"mutual TLS 1.2":            {mutual12, as(client), ""},
		"PLAIN":                     {login, loginFor("plain", password), ""},
		"SCRAM over TLS":            {both, joined(loginFor("SCRAM-SHA-256", password), overTLS), ""},
		"JAAS":                      {both, joined(jaas, overTLS), ""},
		"only a common name":        {byName(commonName), ssl, ""},
		"name not checked":          {misnamed, joined(ssl, anyName), ""},
		"nothing checked":           {misnamed, joined(ssl, wrongCA, keys{"enable.ssl.certificate.verification": "false"}), ""},
		"issuer still checked":      {misnamed, joined(ssl, wrongCA, anyName), "is not trusted"},
		"untrusted":                 {encrypted, joined(ssl, wrongCA), `its authority, "CN=ca"`},
		"the system's authorities":  {encrypted, keys{"security.protocol": "SSL"}, "ssl.truststore.location"},
		"another name":              {misnamed, ssl, `is for "localhost", not 127.0.0.1`},
		"another common name":       {byName(encrypted), ssl, "not localhost"},
		"another advertised name":   {byName(misnamed), ssl, "that it advertises"},
		"expired":                   {expired, ssl, "renew it"},
		"no certificate":            {mutual, ssl, "expects a client certificate"},
		"no certificate in 1.2":     {mutual12, ssl, "expects a client certificate"},
		"a stranger's certificate":  {mutual, as(stranger), `refused the client certificate of "CN=mallory"`},
		"an expired certificate":    {mutual, as(ca.Expired("alice")), "refused the client certificate"},
		"no version in common":      {mutual12, joined(as(client), keys{"ssl.enabled.protocols": "TLSv1.3"}), "ssl.enabled.protocols"},
		"TLS to a plaintext port":   {open, ssl, "set security.protocol=PLAINTEXT"},
		"plaintext to a TLS port":   {encrypted, nil, "expects TLS"},
		"a login to a TLS port":     {both, loginFor("PLAIN", password), "expects TLS"},
		"no login":                  {login, nil, `SASL_PLAINTEXT, the credentials, and sasl.mechanism to one of "PLAIN, SCRAM`},
		"no login over TLS":         {both, ssl, "set security.protocol=SASL_SSL"},
		"a login that is not asked": {open, loginFor("PLAIN", password), "has no SASL"},
		"wrong password":            {login, loginFor("PLAIN", secret), `the PLAIN login of "alice"; check the user name and the password`},
		"wrong SCRAM password":      {both, joined(loginFor("SCRAM-SHA-512", secret), overTLS), "authentication failed"},
		"another mechanism": {login, keys{"security.protocol": "SASL_PLAINTEXT", "sasl.jaas.config": `OAuthBearerLoginModule required oauth.access.token="hunter2";`},
			"does not offer OAUTHBEARER"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := connect(t, c.address, c.given)
			if expect(t, err, c.message); err != nil && !security.Refused(err) {
				t.Errorf("it was tried until the time ran out: %v", err)
			}
		})
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ lines, message string }{
		{"", "SASL needs sasl.mechanism"},
		{"sasl.mechanism=GSSAPI", "Kerberos"},
		{"sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;", "Kerberos"},
		{"sasl.mechanism=SCRAM-SHA-1", "expected PLAIN, SCRAM-SHA-256"},
		{"sasl.mechanism=PLAIN|sasl.password=hunter2", "needs sasl.username"},
		{`sasl.jaas.config=PlainLoginModule required password="hunter2";`, "needs a username"},
		{`sasl.jaas.config=PlainLoginModule required password="hunter2;`, "not closed"},
		{`sasl.jaas.config=PlainLoginModule required username=a password hunter2;`, "option 2 is not"},
		{`sasl.jaas.config=hunter2 required;`, "cannot run this login module"},
		{`sasl.jaas.config=ScramLoginModule required username=a password=hunter2;`, "needs sasl.mechanism"},
		{"sasl.mechanism=OAUTHBEARER", "needs sasl.oauthbearer.token.endpoint.url"},
		{"sasl.mechanism=OAUTHBEARER|sasl.login.callback.handler.class=com.example.Mine", "cannot run this Java class"},
		{"sasl.mechanism=OAUTHBEARER|sasl.oauthbearer.token.endpoint.url=a:hunter2@127.0.0.1", "starts with https://"},
		{"sasl.mechanism=OAUTHBEARER|sasl.oauthbearer.token.endpoint.url=https://127.0.0.1:0", "needs clientId"},
		{"sasl.mechanism=OAUTHBEARER|sasl.oauthbearer.extensions=hunter2", "expected NAME=VALUE"},
		{"sasl.mechanism=OAUTHBEARER|sasl.oauthbearer.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer", "only client_credentials"},
	} {
		given := keys{"security.protocol": "SASL_SSL"}
		for line := range strings.SplitSeq(c.lines, "|") {
			key, value, _ := strings.Cut(line, "=")
			given[key] = value
		}
		_, err := configure(given)
		expect(t, err, c.message)
	}
}

func TestRenewedCertificateIsUsed(t *testing.T) {
	ca, dir := testca.Authority("ca"), t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.RemoveAll(path), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	old, renewed := ca.Expired("old"), ca.Issue("the one that has been renewed")
	config, err := configure(keys{"security.protocol": "SSL", "ssl.ca.pem": ca.PEM(), "ssl.certificate.location": write("crt", old.PEM()), "ssl.key.location": write("key", old.KeyPEM())})
	if err != nil {
		t.Fatal(err)
	}
	options := kafka.Options{Brokers: broker(t, kfake.TLS(ca.Issue("broker", "127.0.0.1").Server(ca))).ListenAddrs(), Security: config}
	write("crt", renewed.PEM())
	_, err = kafka.Connect(t.Context(), options)
	expect(t, err, `"CN=old"`) // half a renewal is not taken up
	write("key", renewed.KeyPEM())
	client, err := kafka.Connect(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
}
