package properties

import (
	"strings"
	"testing"
)

func TestWarningsAndErrors(t *testing.T) {
	for text, want := range map[string]string{
		"acks=all\nisolation.level=READ_COMMITTED\nschema.registry.url=u\nbasic.auth.user.info=hunter2": "",
		"acks=1":                                               "f:1: acks: ignored: weir always waits for all replicas",
		"\nretries=1\nlinger.ms=5":                             "f:3: linger.ms, retries: ignored: weir tunes its own clients",
		"sasl.pasword=hunter2":                                 "f:1: sasl.pasword: unknown key, ignored; did you mean sasl.password?",
		"my.own.key=hunter2":                                   "f:1: my.own.key: unknown key, ignored",
		"hunter2":                                              "f:1: ignored: expected a property, such as security.protocol=SSL",
		"security.protocol=SSL\nsasl.password=x":               "f:2: sasl.password: ignored, like all that is about SASL, because security.protocol is SSL",
		"security.protcol=SSL":                                 "error f:1: security.protcol: unknown key, and without security.protocol the connection would be plaintext; did you mean security.protocol?",
		"consumer.security.protocol=SSL":                       "error f:1: consumer.security.protocol: unknown key, and without security.protocol the connection would be plaintext; did you mean security.protocol?",
		"ssl.ca.location=ca.pem":                               "error f:1: ssl.ca.location: it has no effect without security.protocol; add security.protocol=SSL",
		"security.protocol=SSL # secure":                       "error f:1: security.protocol: expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, with no quotes, semicolon or comment on its line",
		"ssl.crl.location=crl.pem":                             "error f:1: ssl.crl.location: weir does not check revocation lists; remove the key to connect without it",
		"client.id=hunter2${env:WEIR_TEST_ABSENT}":             "error f:1: client.id: ${env:WEIR_TEST_ABSENT}: the variable is not set",
		"config.providers.v.class=a.Vault\nclient.id=${v:a:b}": "error f:2: client.id: ${v:a:b}: weir has only Kafka's own config providers, for variables, files and directories",
	} {
		s, err := parse(text, "f")
		if err != nil {
			t.Fatal(err)
		}
		_, warnings, err := s.Resolve()
		got := strings.Join(warnings, "\n")
		if err != nil {
			got = "error " + err.Error()
		}
		if got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestBrokers(t *testing.T) {
	got := FromMap(keys{"metadata.broker.list": "SSL://a:1, b:2 # in Dublin"}).Brokers()
	if strings.Join(got, "|") != "SSL://a:1|b:2" {
		t.Errorf("got %q", got)
	}
}

func TestReferences(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("WEIR_TEST_VALUE", "variable")
	write(t, "secrets/one", "whole\n")
	write(t, "other", "a=b\nkey=property")
	used, _, err := FromMap(keys{
		"config.providers": "s", "config.providers.s.class": "org.apache.kafka.common.config.provider.DirectoryConfigProvider",
		"client.id": "${env:WEIR_TEST_VALUE} ${file:other:key} ${s:secrets:one} ${not:one} $ {",
	}).Resolve()
	if got := used.Get("client.id"); err != nil || got != "variable property whole ${not:one} $ {" {
		t.Errorf("got %q, %v", got, err)
	}
}
