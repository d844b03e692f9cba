//go:build unix

package integration

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	javaTrust       = "ssl.truststore.type=PEM\nssl.truststore.location=DIR/ca.pem\n"
	librdkafkaTrust = "ssl.ca.location=DIR/ca.pem\n"
	librdkafkaUser  = "sasl.username=weir\nsasl.password=PASSWORD\n"
)

func javaLogin(mechanism, module string) string {
	return fmt.Sprintf("sasl.mechanism=%s\nsasl.jaas.config=org.apache.kafka.common.security.%s required \\\n  username=\"weir\" \\\n  password=\"PASSWORD\";\n", mechanism, module)
}

// copies has weir use each kind of connection that it makes: to read, to write, and to coordinators.
func (s *secured) copies() {
	s.t.Helper()
	s.create("$clicks", 1)
	s.feed(50)
	s.finish(copyScript, "--set", "shards=1").says(s.allUsed("$copy")).neverSaid(s.file("password"))
	s.holds("$copy", wantCopies(s.clicks))
}

func (s *secured) allowCopying() {
	s.t.Helper()
	s.allow(append(leastACLs(s.t), grant{"Write", "topic", "$copy", false}, grant{"Create", "topic", "$copy", false})...)
}

func TestEveryWayToLogIn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ listener, principal, properties string }{
		"TLS, Java":       {"TLS", "User:ANONYMOUS", "security.protocol=SSL\n" + javaTrust},
		"TLS, librdkafka": {"TLS", "User:ANONYMOUS", "security.protocol=ssl\n" + librdkafkaTrust},
		"mutual TLS, Java, PEM": {"MTLS", "User:CN=weir", "security.protocol=SSL\n" + javaTrust +
			"ssl.keystore.type=PEM\nssl.keystore.location=DIR/weir.pem\n"},
		"mutual TLS, Java, PKCS12": {"MTLS", "User:CN=weir", "security.protocol=SSL\n" + javaTrust +
			"ssl.keystore.type=PKCS12\nssl.keystore.location=DIR/weir.p12\nssl.keystore.password=PASSWORD\n"},
		"mutual TLS, librdkafka": {"MTLS", "User:CN=weir", "security.protocol=ssl\n" + librdkafkaTrust +
			"ssl.certificate.location=DIR/weir.crt\nssl.key.location=DIR/weir.key\n"},
		"PLAIN, Java":             {"SASL", "User:weir", "security.protocol=SASL_PLAINTEXT\n" + javaLogin("PLAIN", "plain.PlainLoginModule")},
		"PLAIN, TLS, librdkafka":  {"SASL_TLS", "User:weir", "security.protocol=sasl_ssl\nsasl.mechanisms=PLAIN\n" + librdkafkaTrust + librdkafkaUser},
		"SCRAM-256, librdkafka":   {"SASL", "User:weir", "security.protocol=sasl_plaintext\nsasl.mechanisms=SCRAM-SHA-256\n" + librdkafkaUser},
		"SCRAM-512, TLS and Java": {"SASL_TLS", "User:weir", "security.protocol=SASL_SSL\n" + javaTrust + javaLogin("SCRAM-SHA-512", "scram.ScramLoginModule")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSecured(t)
			s.through(c.listener, c.principal, c.properties)
			s.allowCopying()
			s.copies()
			s.doctor("--topic", "$clicks").exits(0).mentions("the principal is " + c.principal)
		})
	}
}

func TestRefusedLoginSaysWhatToChange(t *testing.T) {
	t.Parallel()
	const wrong = "sasl.username=weir\nsasl.password=not-the-secret\n"
	for name, c := range map[string]struct{ listener, properties, check, says string }{
		"wrong password, PLAIN": {"SASL", "security.protocol=sasl_plaintext\nsasl.mechanism=PLAIN\n" + wrong, "credentials", "password"},
		"wrong password, SCRAM": {"SASL_TLS", "security.protocol=sasl_ssl\nsasl.mechanism=SCRAM-SHA-512\n" + librdkafkaTrust + wrong, "credentials", "password"},
		"no certificate":        {"MTLS", "security.protocol=SSL\n" + javaTrust, "credentials", "ssl.keystore.location"},
		"unknown authority":     {"TLS", "security.protocol=SSL\n", "connection", "ssl.truststore.location"},
		"no TLS":                {"TLS", "client.id=plain\n", "connection", "security.protocol"},
		"TLS for none":          {"SASL", "security.protocol=SSL\n" + javaTrust, "connection", "security.protocol"},
		"no SASL":               {"SASL", "client.id=plain\n", "connection", "security.protocol"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSecured(t)
			s.through(c.listener, "", c.properties)
			run, doctor := s.start(copyScript), s.doctor()
			run.exits(1).mentions(c.says).neverSaid("not-the-secret")
			doctor.exits(1).mentions("failed   "+c.check, c.says)
		})
	}
}

// tokenEndpoint signs tokens with the key that the brokers trust, and counts them.
func (s *secured) tokenEndpoint(life time.Duration, issued *atomic.Int64) string {
	block, _ := pem.Decode([]byte(s.file("oauth.key")))
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	}
	must(s.t, err)
	encode := base64.RawURLEncoding.EncodeToString
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != s.cluster || secret != "secret" || r.FormValue("grant_type") != "client_credentials" {
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
			return
		}
		claims := fmt.Sprintf(`{"sub":%q,"iss":"test","aud":"kafka","iat":%d,"exp":%d}`, s.cluster+"-subject", time.Now().Unix(), time.Now().Add(life).Unix())
		signed := encode([]byte(`{"alg":"RS256","kid":"test"}`)) + "." + encode([]byte(claims))
		digest := sha256.Sum256([]byte(signed))
		signature, err := rsa.SignPKCS1v15(nil, key.(*rsa.PrivateKey), crypto.SHA256, digest[:])
		if err != nil {
			s.t.Error(err)
		}
		issued.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"%s.%s","token_type":"Bearer","expires_in":%.0f}`, signed, encode(signature), life.Seconds())
	}))
	s.t.Cleanup(server.Close)
	return server.URL
}

func TestQueryOutlivesItsOAuthToken(t *testing.T) {
	const life = 5 * time.Second
	s := newSecured(t)
	var issued atomic.Int64
	s.through("SASL_TLS", "User:"+s.cluster+"-subject", javaTrust+strings.Join([]string{
		"security.protocol=SASL_SSL", "sasl.mechanism=OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url=" + s.tokenEndpoint(life, &issued),
		"sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
		`sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId="` + s.cluster + `" clientSecret="secret";`,
	}, "\n"))
	s.start(copyScript).exits(1).mentions(s.principal + " " + lacks)
	s.allowCopying()
	s.create("$clicks", 1)
	s.feed(50)
	p := s.start(copyScript)
	p.commits("$copy", "$clicks")
	time.Sleep(life + time.Second) // the brokers end every session that has the first token
	s.feed(50)
	p.commits("$copy", "$clicks")
	p.stop().says(s.allUsed("$copy"))
	if s.holds("$copy", wantCopies(s.clicks)); issued.Load() < 3 {
		t.Errorf("%d tokens were issued", issued.Load())
	}
}
