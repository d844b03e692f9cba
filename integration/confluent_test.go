//go:build unix

package integration

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/internal/registry/registrytest"
)

// confluent runs Confluent's serializers for Python, against a mock registry.
type confluent struct {
	*world
	python, format, registry string
}

func newConfluent(t *testing.T, format string) confluent {
	python := os.Getenv("WEIR_TEST_PYTHON")
	if python == "" && os.Getenv("WEIR_TEST_REQUIRE") != "" {
		t.Fatal("WEIR_TEST_PYTHON is not set, and WEIR_TEST_REQUIRE is")
	} else if python == "" {
		t.Skip("needs confluent-kafka for Python: WEIR_TEST_PYTHON=$(scripts/python.sh)")
	}
	return confluent{newWorld(t), python, format, registrytest.New(t).URL}
}

func (c confluent) call(verb, topic string, input []string) []string {
	c.t.Helper()
	cmd := exec.Command(c.python, "-X", "utf8", "testdata/confluent_client.py", verb, c.format, c.registry, c.expand(topic))
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n"))
	return c.launch(cmd).exits(0).printed()
}

// feed makes a topic of orders, and returns its records as framed does.
func (c confluent) feed(topic string) []string {
	c.create(topic, 1)
	lines := c.call("write", topic, nil)
	for _, line := range lines {
		r := &kgo.Record{Topic: c.expand(topic)}
		_, err := fmt.Sscanf(line, "%x %x", &r.Key, &r.Value)
		must(c.t, err)
		c.produce(r)
	}
	return lines
}

func (c confluent) framed(topic string) (lines []string) {
	for _, r := range c.consume(topic) {
		lines = append(lines, hex.EncodeToString(r.Key)+" "+hex.EncodeToString(r.Value))
	}
	return lines
}

func TestFramedBytesAgainstConfluentsClient(t *testing.T) {
	const (
		first  = `{"id":9007199254740993,"at":"2025-03-10T10:00:05.123Z",`
		second = `{"id":0,"at":"2025-03-10T10:00:05.123Z",`
		rest   = `"weight":0.1,"day":"2025-03-10T00:00:00.000Z","trace":"00000000-0000-0000-0000-000000000007","blob":"/wA=",`
		at     = `"datetime.datetime(2025, 3, 10, 10, 0, 5, 123000, tzinfo=datetime.timezone.utc)"`
	)
	typed := []string{
		first + `"total":-12.50,"state":"PAID","note":"größe","tags":["a","b"],"counts":{"x":1},"place":{"city":"Oslo"},` + rest + `"k":{"shop":"north"}}`,
		second + `"total":0.00,"state":"NEW","note":null,"tags":[],"counts":{},"place":{"city":""},` + rest + `"k":{"shop":"south"}}`,
	}
	for _, c := range []struct {
		format, message string
		rows            []string
		at, price       string
	}{
		{"avro", "", typed, at, `"Decimal('-1.25')"`},
		{"protobuf", ", message = 'Order'", typed, at, `"Decimal('-1.25')"`},
		{"json-schema", "", []string{
			first + `"note":"größe","tags":["a","b"],"place":{"city":"Oslo"},"weight":0.1,"k":{"shop":"north"}}`,
			second + `"note":null,"tags":[],"place":{"city":""},"weight":0.1,"k":{"shop":"south"}}`,
		}, `"2025-03-10T10:00:05.123Z"`, `-1.25`},
	} {
		t.Run(c.format, func(t *testing.T) {
			client := newConfluent(t, c.format)
			theirs := client.feed("$orders")
			formats := fmt.Sprintf("format = '%s', key_format = '%[1]s'", c.format)
			run := func(script string, flags ...string) *process {
				return client.finish("CREATE STREAM $orders WITH (key_format = '"+c.format+"'); "+script, append(flags, "--schema-registry", client.registry)...)
			}
			sameRows(t, "what weir read", run("SELECT *, _key AS k FROM $orders").printed(), c.rows)

			run(`CREATE STREAM $report WITH (` + formats + `, key = 'id');
				INSERT INTO $report SELECT id, at, note, tags, place, weight, id > 0 AS big, CAST(-1.25 AS DECIMAL(5,2)) AS price FROM $orders`)
			sameRows(t, "what Confluent's client read", client.call("read", "$report", client.framed("$report")), []string{
				`[{"id":9007199254740993},{"at":` + c.at + `,"big":true,"id":9007199254740993,"note":"größe","place":{"city":"Oslo"},"price":` + c.price + `,"tags":["a","b"],"weight":0.1}]`,
				`[{"id":0},{"at":` + c.at + `,"big":false,"id":0,"note":null,"place":{"city":""},"price":` + c.price + `,"tags":[],"weight":0.1}]`,
			})

			if c.format != "json-schema" { // whose spaces are the writer's choice
				run(`CREATE STREAM $copy WITH (`+formats+`, subject = '$orders-value'`+c.message+`); INSERT INTO $copy SELECT * FROM $orders`,
					"-X", "use.latest.version=true")
				sameRows(t, "what weir wrote with the client's schema", client.framed("$copy"), theirs)
			}
		})
	}
}
