package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/properties"
	"github.com/weir/weir/internal/security"
	"github.com/weir/weir/internal/testca"
)

// withSecuredBroker is isolate with a broker that wants TLS and SCRAM, and kafka/client.properties for it. Its sessions are short.
func withSecuredBroker(t *testing.T) *kfake.Cluster {
	ca := testca.Authority("ca")
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(ca.Issue("broker", "127.0.0.1").Server()), kfake.DefaultNumPartitions(1),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "weir", "hunter2"), kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "2000"}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	isolate(t, map[string]string{
		"q.sql": "SET idle = 'off';" + declared + "INSERT INTO t " + sums, "kafka/ca.pem": ca.PEM(), "kafka/weir.yaml": "command-config: client.properties\nproperty: ['client.id=a, b', acks=0]",
		"kafka/client.properties": "bootstrap.servers=SASL_SSL://" + cluster.ListenAddrs()[0] + "\nsecurity.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-256\nssl.truststore.location=ca.pem\n" +
			"sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n username=\"weir\" password=\"hunter2\";\nclient.di=x\n",
	})
	return cluster
}

func TestEveryCommandOnASecuredBroker(t *testing.T) {
	cluster := withSecuredBroker(t)
	const file, warning = " --command-config kafka/client.properties", "kafka/client.properties:7: client.di: unknown key, ignored; did you mean client.id?"
	weir(t, events, strings.Fields("produce s -b SASL_SSL://"+cluster.ListenAddrs()[0]+file)...).expect(t, 0, "", warning)
	if r := command(t, "run q.sql --until end"+file); r.status != 0 || strings.Count(r.stderr, "unknown key") != 1 {
		t.Errorf("got %+v", r)
	}
	sorted(command(t, "tail t --until end --config kafka/weir.yaml")).expect(t, 0, sumsJSON, "kafka/weir.yaml:2: acks: ignored")
	weir(t, declared+sums+";", strings.Fields("shell --until end"+file)...).expect(t, 0, sumsJSON, warning)
	if r := weir(t, "", "explain", "-e", "SELECT word FROM s", "--command-config", "kafka/client.properties"); r.status != 0 {
		t.Errorf("the columns were not inferred from the topic: %+v", r)
	}
	command(t, "run q.sql -X sasl.password=hunter3"+file).expect(t, 1, "", "authentication failed")
	command(t, "serve --listen 127.0.0.1:0 -X sasl.password=hunter3"+file).expect(t, 1, "", "authentication failed")
	if r := command(t, "explain q.sql -X sasl.password=hunter3"+file); r.status != 0 || strings.Count(r.stderr, "the load is not measured: authentication failed") != 1 {
		t.Errorf("got %+v", r)
	}
	t.Setenv("WEIR_COMMAND_CONFIG", "kafka/client.properties")
	t.Setenv("WEIR_PROPERTY", "client.id=a\nsasl.mechanisms=NTLM")
	command(t, "tail t").expect(t, 2, "", "WEIR_PROPERTY: sasl.mechanism: expected PLAIN")

	var out, notices strings.Builder
	_, err := engine.Run(t.Context(), declared+sums, engine.Config{Until: engine.UntilEnd, Output: &out, Notice: func(text string) { notices.WriteString(text) }, Properties: map[string]string{
		"bootstrap.servers": cluster.ListenAddrs()[0], "security.protocol": "sasl_ssl", "ssl.ca.location": "kafka/ca.pem", "group.id": "g",
		"sasl.mechanisms": "SCRAM-SHA-256", "sasl.username": "weir", "sasl.password": "hunter2",
	}})
	if err != nil || out.String() != sumsJSON || !strings.Contains(notices.String(), "group.id: ignored") {
		t.Errorf("got %q, %q, %v", &out, &notices, err)
	}
}

func TestServerWaitsOutRefusedLogins(t *testing.T) {
	cluster := withSecuredBroker(t)
	var revoked atomic.Bool
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return &kmsg.SASLAuthenticateResponse{Version: request.GetVersion(), ErrorCode: kerr.SaslAuthenticationFailed.Code}, nil, revoked.Load()
	})
	t.Setenv("WEIR_COMMAND_CONFIG", "kafka/client.properties")
	stop := serve(t, "--log-format", "json")
	weir(t, events, "produce", "s").expect(t, 0, "", "")
	command(t, "submit q.sql -o table").expect(t, 0, "stream s: created\nquery t: created\n", "")
	eventually(t, "inspect t", `"sum_n":4`)
	revoked.Store(true)
	status := eventually(t, "status t", "authentication failed: a broker refused the SCRAM-SHA-256 login")
	revoked.Store(false)
	weir(t, `{"word":"c","n":1,"ts":"2025-03-10T10:05:00Z"}`, "produce", "s").expect(t, 0, "", "")
	sorted(command(t, "tail t -n 2")).expect(t, 0, sumsJSON, "")
	log := stop().stderr
	if !strings.HasPrefix(log, "{") || !strings.Contains(log, "authentication failed") || strings.Contains(log+status.stdout, "hunter2") {
		t.Errorf("the log is %s", log)
	}
}

func TestMistakesInProperties(t *testing.T) {
	isolate(t, map[string]string{"k.properties": "security.protocol=SASL_SSL\n\nsasl.mechanism=GSSAPI"})
	for line, message := range map[string]string{
		"tail t --command-config none":                        "--command-config: cannot read none",
		"tail t --command-config k.properties":                "k.properties:3: sasl.mechanism: weir does not support Kerberos",
		"tail t -X hunter2":                                   "-X: expected KEY=VALUE",
		"tail t -X bootstrap.servers=me:hunter2@127.0.0.1:0":  "-X: bootstrap.servers: an address is HOST:PORT",
		"list -Xsasl.password=hunter2":                        "weir list does not connect to Kafka",
		"serve --listen 127.0.0.1:0 -X security.protocol=SSL": "the embedded broker has no TLS",
	} {
		r := command(t, line)
		if r.expect(t, 2, "", message); strings.Contains(r.stderr, "hunter2") {
			t.Errorf("%s shows the secret: %s", line, r.stderr)
		}
	}
	if _, err := engine.Explain(t.Context(), declared+sums, engine.Config{Properties: map[string]string{"security.protocol": "TLS"}}); !errors.Is(err, engine.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

// Nothing is connected to. The stores are PEM, since weir goes by their content.
func TestTheManualsProperties(t *testing.T) {
	examples := regexp.MustCompile("(?s)```properties\n(.*?)```").FindAllStringSubmatch(fileText(t, "../../docs/security.md"), -1)
	ca := testca.Authority("ca")
	isolate(t, map[string]string{"ca.pem": ca.PEM(), "truststore.jks": ca.PEM(), "client.p12": ca.PEM() + ca.KeyPEM()})
	t.Setenv("KAFKA_PASSWORD", "hunter2")
	var got []string
	for _, example := range examples {
		if err := os.WriteFile("example", []byte(example[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		all, unread := properties.Read("example")
		used, warnings, unresolved := all.Resolve()
		config, err := security.New(used)
		if err = errors.Join(unread, unresolved, err); err != nil || len(warnings) > 0 {
			t.Fatalf("%s: %q, %v", example[1], warnings, err)
		} else if got = append(got, config.Protocol()); config.SASL != nil {
			got[len(got)-1] += " " + config.SASL.Name()
		}
	}
	if want := "[SSL SASL_SSL PLAIN SASL_SSL SCRAM-SHA-512 SASL_SSL OAUTHBEARER SASL_SSL AWS_MSK_IAM]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}
