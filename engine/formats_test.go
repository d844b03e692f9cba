package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/registry/registrytest"
)

func (w *world) expect(what string, got []string, want ...string) {
	w.t.Helper()
	if !slices.Equal(got, want) {
		w.t.Errorf("%s: got\n%q, want\n%q", what, got, want)
	}
}

// runToEnd runs a script to the end of its input, and gives what it printed.
func (w *world) runToEnd(script string, config Config) []string {
	w.t.Helper()
	if config.Until == "" {
		config.Until = UntilEnd
	}
	p := w.start(script, config)
	w.check(p.wait())
	return p.printed()
}

func TestCSVAndRawValues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.create("sales", 1)
		w.produceText("sales", `tea;1,5;[1]`, `"a;""b""";;`+"\r\n", `"";2;[]`, `short;1`, `x;1.5;`, "a;1;\nb;2;")
		w.runToEnd(`CREATE STREAM sales (item STRING, price DOUBLE, tags ARRAY<BIGINT>) WITH (format = 'csv', delimiter = ';', decimal = ',');
			CREATE STREAM copied WITH (format = 'csv'); INSERT INTO copied SELECT * FROM sales;
			CREATE STREAM prices WITH (format = 'raw'); INSERT INTO prices SELECT price FROM sales WHERE price > 0`, Config{})
		w.expect("CSV", w.values("copied"), `tea,1.5,[1]`, `"a;""b""",,`, `"",2,[]`)
		w.expect("raw", w.runToEnd("CREATE STREAM prices WITH (format = 'raw'); SELECT * FROM prices", Config{}), `{"value":"1.5"}`, `{"value":"2"}`)
		if letters := w.values("weir.dead-letter.copied"); len(letters) != 3 {
			t.Errorf("got the dead letters %q, want three", letters)
		}
	})
}

func (w *world) produceText(topic string, values ...string) {
	for _, value := range values {
		w.produce(topic, 0, []byte(value))
	}
}

// awkwardRows are JSON lines with every type, and the values that formats are apt to confuse.
func awkwardRows(dice *rand.Rand, n int) string {
	pick := func(choices ...string) string { return append(choices, "null")[dice.IntN(len(choices)+1)] }
	var rows strings.Builder
	for i := range n {
		fmt.Fprintf(&rows, `{"ts":%d,"s":%s,"i":%s,"f":%s,"n":%s,"d":%s,"b":%s,"j":%s,"st":%s,"a":%s,"m":%s}`+"\n", base+int64(i)*700,
			pick(`""`, `" a "`, `"x,\"y\"\r\n"`, `"null"`, `"é"`), pick("0", "-9223372036854775808", "7"), pick("0", "0.1", "-1e300"), pick("900719925474099", "2.5"),
			pick("0", "-12.34"), pick("true", "false"), pick(`"text"`, `{"z":[1,null]}`, "12"), pick(`{"x":1,"y":"é"}`, `{}`),
			[]string{`[]`, `[1,2]`}[dice.IntN(2)], []string{`{}`, `{"k":"v"}`}[dice.IntN(2)])
	}
	return rows.String()
}

func TestAChainGivesTheSameRowsInEveryFormat(t *testing.T) {
	const script = `CREATE STREAM src (ts TIMESTAMP, s STRING, i BIGINT, f DOUBLE, n NUMBER, d DECIMAL(9,2), b BOOLEAN, j JSON,
			st STRUCT<x BIGINT, y STRING>, a ARRAY<BIGINT>, m MAP<STRING, STRING>) WITH (timestamp = 'ts');
		CREATE STREAM mid WITH (format = '%[1]s', key_format = '%[1]s', key = 's,i', partitions = 3); INSERT INTO mid SELECT * FROM src;
		CREATE STREAM counts (b BOOLEAN, n DOUBLE, ends JSON) WITH (format = '%[1]s', key_format = '%[1]s');
		INSERT INTO counts SELECT b, COUNT(*), window_end FROM mid OVER (WINDOW 10 SECONDS) GROUP BY b;
		SELECT *, _key FROM mid; SELECT *, _key, _time FROM counts`
	for seed, name := range []string{"json", "csv", "avro", "protobuf", "json-schema", "connect-json"} {
		t.Run(name, func(t *testing.T) {
			inputs := map[string]string{"src": writeFile(t, "src.jsonl", awkwardRows(rand.New(rand.NewPCG(uint64(seed), 1)), 200))}
			var local strings.Builder
			if _, err := Run(t.Context(), fmt.Sprintf(script, name), Config{Inputs: inputs, Output: &local}); err != nil {
				t.Fatal(err)
			}
			inWorld(t, func(t *testing.T, w *world) {
				r, config := w.registry()
				config.Inputs = inputs
				got, want := slices.Sorted(slices.Values(w.runToEnd(fmt.Sprintf(script, name), config))), slices.Sorted(slices.Values(splitLines(local.String())))
				if len(got) != len(want) || len(got) < 230 {
					t.Fatalf("got %d rows, and %d with no broker; the dead letters are %s", len(got), len(want), w.values("weir.dead-letter.mid"))
				}
				for i := range got {
					if got[i] != want[i] {
						t.Fatalf("got\n%s, and with no broker\n%s", got[i], want[i])
					}
				}
				framed := format.Spec{Name: name}.HasSchema()
				for _, row := range w.read("mid") {
					if row.Partition != record.Partition(row.Key, 3) || format.IsFramed(row.Key) != framed || format.IsFramed(row.Value) != framed {
						t.Fatalf("partition %d has %q: %q", row.Partition, row.Key, row.Value)
					}
				}
				if r.SubjectExists("mid-value") != framed || r.SubjectExists("counts-key") != framed {
					t.Error("the wrong subjects are registered")
				}
			})
		})
	}
}

func TestIntegerKeys(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		const source = "CREATE STREAM src (v STRING) WITH (key_format = 'long');"
		w.create("src", 1)
		for _, key := range []string{"\xff\xff\xff\xff\xff\xff\xff\xfe", "\x00\x00\x00\x01\x00\x00\x00\x00", "short"} {
			w.deliver(delivery{topic: "src", key: []byte(key), value: []byte(`{"v":"x"}`)})
		}
		w.refusesToRun(source+"CREATE STREAM out WITH (key_format = 'int'); INSERT INTO out SELECT v FROM src", Config{}, "keep their keys from src, which are 'long'")
		w.refusesToRun(source+"CREATE STREAM out WITH (key_format = 'int', key = 'v'); INSERT INTO out SELECT v FROM src", Config{}, "one whole number")
		script := source + `CREATE STREAM out WITH (key_format = 'int', key = 'id'); INSERT INTO out SELECT _key AS id FROM src;
			CREATE STREAM kept WITH (key_format = 'long'); INSERT INTO kept SELECT v FROM src`
		w.runToEnd(script, Config{Until: UntilCaughtUp})
		w.expect("keys", w.keys("out"), "\xff\xff\xff\xfe")
		w.expect("forwarded keys", w.keys("kept"), w.keys("src")...)
		w.contains(strings.Join(w.values("weir.dead-letter.out"), ""), "4294967296 is past the range", "its length is 5")
		w.refusesToRun(strings.Replace(script, "'long'", "'int'", 2)[:strings.Index(script, "CREATE STREAM kept")-1], Config{}, "key format: was long; is now int")
	})
}

func (w *world) keys(topic string) (keys []string) {
	for _, r := range w.read(topic) {
		keys = append(keys, string(r.Key))
	}
	return keys
}

func TestATableTakesItsKeyAndItsTombstonesFromAvroKeys(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		const keySchema = `{"type":"record","name":"Key","fields":[{"name":"ID","type":"long"}%s]}`
		r, config := w.registry()
		older, newer := r.Add("users-key", sr.TypeAvro, fmt.Sprintf(keySchema, "")), r.Add("users-key", sr.TypeAvro, fmt.Sprintf(keySchema, `,{"name":"tenant","type":["null","string"]}`))
		w.create("users", 1)
		w.create("visits", 1)
		w.deliver(delivery{topic: "users", key: registrytest.Frame(older, avroLong(1)), value: []byte(`{"name":"Ada"}`)},
			delivery{topic: "users", key: registrytest.Frame(older, avroLong(2)), value: []byte(`{"name":"Bo"}`)},
			delivery{topic: "users", key: registrytest.Frame(newer, avroLong(2)+"\x00")},
			delivery{topic: "users", key: registrytest.Frame(newer, avroLong(1)+"\x02"+avroText("other"))})
		text := r.Add("visits-key", sr.TypeAvro, `"string"`)
		for _, id := range []string{"1", "2"} {
			w.deliver(delivery{topic: "visits", key: registrytest.Frame(text, avroText("v"+id)), value: []byte(`{"id":` + id + `}`)})
		}
		w.expect("rows", w.runToEnd(`SET key_format = 'avro'; CREATE TABLE users (id BIGINT PRIMARY KEY, name STRING);
			SELECT UPPER(v._key) AS visit, u.name, u._key.ID + 1 AS next FROM visits v LEFT JOIN users u ON u.id = v.id`, config),
			`{"visit":"V1","name":"Ada","next":2}`, `{"visit":"V2","name":null,"next":null}`)
	})
}

func TestChangesWithASchemaKeepTheirTombstones(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = "SET key_format = 'protobuf'; CREATE STREAM out WITH (format = 'protobuf'); INSERT INTO out SELECT k, COUNT(*) AS n FROM src GROUP BY k HAVING COUNT(*) < 2"
		_, config := w.registry()
		config.Until = UntilCaughtUp
		w.create("src", 1)
		for range 2 {
			w.send("src", 0, 0)
			w.runToEnd(script, config)
		}
		w.expect("keys", w.keys("out"), "\x00\x00\x00\x00\x02\x00\x0a\x01a", "\x00\x00\x00\x00\x02\x00\x0a\x01a")
		if rows := w.read("out"); string(rows[0].Value) != "\x00\x00\x00\x00\x01\x00\x0a\x01a\x10\x01" || rows[1].Value != nil {
			t.Errorf("got %q", w.values("out"))
		}
	})
}

func TestLocalSchemasReadFramedAndBareRecords(t *testing.T) {
	avsc := writeFile(t, "click.avsc", strings.Replace(clickV2, `["null","long"],"default":null`, `["long","null"],"default":5`, 1))
	inWorld(t, func(_ *testing.T, w *world) {
		r, config := w.registry()
		script := "CREATE STREAM clicks WITH (schema = '" + avsc + "'); SELECT k, n FROM clicks"
		w.create("clicks", 1)
		w.produce("clicks", 0, []byte("\x00\x00"+avroText("")+avroLong(base)), registrytest.Frame(1, "\x02"+avroText("framed")+"\x00"))
		w.expect("with no registry", w.runToEnd(script, Config{}), `{"k":"","n":0}`, `{"k":"framed","n":null}`)
		w.create("old", 1)
		w.produce("old", 0, click(r.Add("old-value", sr.TypeAvro, clickV1), "old", 0))
		w.expect("an older version", w.runToEnd(strings.ReplaceAll(script, "clicks", "old"), config), `{"k":"old","n":5}`)
		w.refusesToRun("CREATE STREAM s WITH (schema = 'nowhere.avsc'); SELECT * FROM s", Config{}, "1:32", "nowhere.avsc")
	})
}

func TestAServerKeepsALocalSchemaWithItsQuery(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"geo/place.proto": `syntax = "proto3"; package geo; message Place { string city = 1; }`,
		"shop/sale.proto": `syntax = "proto3"; import "geo/place.proto"; message Other {} message Sale { string k = 1; geo.Place place = 2; }`,
	} {
		if err := errors.Join(os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700), os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	inWorld(t, func(t *testing.T, w *world) {
		const options = "schema = 'shop/sale.proto', message = 'Sale'"
		script := api.Script{SQL: "CREATE STREAM sales WITH (framed = 'false', partitions = 1, " + options + "); CREATE STREAM out WITH (" + options + "); INSERT INTO out SELECT * FROM sales"}
		r, config := w.registry()
		withRegistry := func(p *process) { p.registry, p.hooks = r.URL, config.test }
		s := w.serve("dir", withRegistry, func(p *process) { p.schemaDir = dir })
		s.refuses(api.Script{SQL: "CREATE STREAM s WITH (schema = '../x.avsc')"}, api.Invalid, "outside the server's --files-dir")
		s.submits(script, "")
		time.Sleep(time.Second)
		w.check(s.Close())
		s = w.serve("other", withRegistry)
		s.refuses(script, api.Invalid, "--files-dir")
		_, err := s.Post(t.Context(), "sales", "", [][]byte{[]byte(`{"k":"a","place":{"city":"Oslo"}}`)})
		w.check(err)
		time.Sleep(30 * time.Second)
		const sale = "\x0a\x01a\x12\x06\x0a\x04Oslo"
		w.expect("posted", w.values("sales"), sale)
		w.expect("written", w.values("out"), string(registrytest.Frame(2, "\x02\x02"+sale)))
		if registered, _ := r.GetSchema("out-value", 1); len(registered.References) != 1 || !r.SubjectExists("geo/place.proto") {
			t.Errorf("the registry has %+v", registered)
		}
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		var rows []string
		_ = s.Results(ctx, "out", 10, func(e api.Event) error { // it ends with the context
			if e.Kind == api.RowEvent {
				rows = append(rows, string(e.Data))
			}
			return nil
		})
		w.expect("results", rows, `{"k":"a","place":{"city":"Oslo"}}`)
	})
}

func TestAServerSaysThatItWaitsForTheRegistry(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		r, config := w.registry()
		id := r.Add("clicks-value", sr.TypeAvro, clickV1)
		w.create("clicks", 1)
		w.produce("clicks", 0, click(id, "a", 0))
		r.Fail(func(out http.ResponseWriter, request *http.Request) bool {
			return strings.HasPrefix(request.URL.Path, "/compatibility") && registrytest.Answer(200, `{"is_compatible":false,"messages":["TYPE_MISMATCH"]}`)(out, request)
		})
		s := w.serve("dir", func(p *process) { p.registry, p.hooks = r.URL, config.test })
		script := api.Script{SQL: "CREATE STREAM out WITH (format = 'avro');" + copyClicks}
		s.refuses(script, api.Invalid, "incompatible", "TYPE_MISMATCH")
		r.Fail(registrytest.Answer(503, ""))
		s.refuses(api.Script{SQL: "INSERT INTO other SELECT * FROM clicks"}, api.Unavailable, "503")
		s.submits(script, "")
		s.submits(api.Script{SQL: "INSERT INTO plain SELECT k FROM clicks"}, "")
		time.Sleep(time.Minute)
		s.is("out", api.Starting, "waits for the Schema Registry")
		s.is("plain", api.Running, "waits for the Schema Registry", "503")
		s.does(verb(api.Pause, "plain"), "paused plain")
		s.does(verb(api.Resume, "plain"), "resumed plain")
		r.Fail(nil)
		time.Sleep(10 * time.Second)
		w.expect("rows", append(w.values("out"), w.values("plain")...), string(registrytest.Frame(id+1, "\x02"+avroText("a"))), `{"k":"a"}`)
	})
}

func TestFilesStandInForATopicOfAnyFormat(t *testing.T) {
	history := writeFile(t, "past.jsonl", fmt.Sprintf(`{"k":"past","ts":%d}`, base))
	inWorld(t, func(_ *testing.T, w *world) {
		r, config := w.registry()
		id := r.Add("clicks-value", sr.TypeAvro, clickV1)
		w.create("clicks", 1)
		w.produce("clicks", 0, click(id, "covered", 0), click(id, "live", 5000))
		w.expect("a history", w.runToEnd(fmt.Sprintf(
			"CREATE STREAM clicks WITH (format = 'avro', timestamp = 'ts', history = '%s', history_until = '%d'); SELECT k FROM clicks", history, base+1), config), `{"k":"past"}`, `{"k":"live"}`)
		inputs := Config{Inputs: map[string]string{"s": history}}
		w.expect("JSON lines", w.runToEnd("CREATE STREAM s WITH (format = 'protobuf', key_format = 'avro'); SELECT k, _key FROM s", inputs), `{"k":"past","_key":null}`)
		w.expect("JSON lines for CSV", w.runToEnd("CREATE STREAM s WITH (format = 'csv'); SELECT k FROM s", inputs), `{"k":"past"}`)
		w.expect("raw lines", w.runToEnd("CREATE STREAM s (line STRING) WITH (format = 'raw'); SELECT LEFT(line, 4) AS start FROM s", inputs), `{"start":"{\"k\""}`)
	})
}
