package main

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/registry/registrytest"
)

func TestCommandsWithASchemaRegistry(t *testing.T) {
	const row = `{"word":"a","n":2}` + "\n"
	withBroker(t, map[string]string{
		"click.avsc":   `{"type":"record","name":"Click","fields":[{"name":"word","type":"string"},{"name":"n","type":"int"}]}`,
		"t/copy.txtar": "-- sql --\nCREATE STREAM c WITH (schema = '../click.avsc'); CREATE STREAM o WITH (format = 'avro'); INSERT INTO o SELECT * FROM c;\n-- in --\n" + row + "-- out --\n" + row,
	})
	if r := weir(t, "", "test", "t"); r.status != 0 {
		t.Errorf("weir test: %+v", r)
	}
	url := registrytest.New(t).URL
	weir(t, row, "produce", "clicks", "--value-format", "avro").expect(t, 2, "", "--schema-registry")
	weir(t, row, "produce", "clicks", "--value-format", "avro", "--schema-registry", url).expect(t, 2, "", "no subject clicks-value")
	weir(t, row, "produce", "clicks", "--schema", "click.avsc", "--partitions", "1", "--schema-registry", url).expect(t, 0, "", "clicks: 1")
	weir(t, "", "tail", "clicks", "--until", "end").expect(t, 0, "\x00\x00\x00\x00\x01\x02a\x04\n", "give --schema-registry")
	weir(t, "", "run", "-e", "SELECT * FROM clicks").expect(t, 2, "", "give --schema-registry")
	weir(t, "", "tail", "clicks", "--until", "end", "-X", "schema.registry.url="+url).expect(t, 0, row, "")

	t.Setenv("WEIR_SCHEMA_REGISTRY", url+","+url)
	if r := weir(t, "", "doctor"); r.status != 0 || !strings.Contains(r.stdout, url+" answers") {
		t.Errorf("weir doctor: %+v", r)
	}
	weir(t, "word,n\na,2\nb,3000000000\n", "produce", "clicks", "--value-format", "avro").expect(t, 1, "", "line 3")
	weir(t, `{"word":"a","n":1,"typo":2}`, "produce", "clicks", "--value-format", "avro").expect(t, 1, "", `no field for "typo"`)
	weir(t, "SELECT n FROM clicks LIMIT 1", "shell", "-X", "client.id=shell").expect(t, 0, `{"n":2}`+"\n", "")
	weir(t, "", "run", "--until", "end", "-e", "CREATE STREAM sums WITH (format = 'protobuf', key_format = 'avro'); INSERT INTO sums SELECT word, SUM(n) AS n FROM clicks GROUP BY word").
		expect(t, 0, "", "2 used")
	weir(t, "", "tail", "sums", "--until", "end", "--keys").expect(t, 0, `{"word":"a"}`+"\t"+`{"word":"a","n":4}`+"\n", "")
}
