package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weir/weir/internal/registry/registrytest"
)

const (
	clickV1 = `{"type":"record","name":"Click","fields":[{"name":"k","type":"string"},{"name":"ts","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
	clickV2 = `{"type":"record","name":"Click","fields":[{"name":"n","type":["null","long"],"default":null},{"name":"k","type":"string"},{"name":"ts","type":{"type":"long","logicalType":"timestamp-millis"}}]}`

	copyClicks = "CREATE STREAM clicks (k STRING); INSERT INTO out SELECT k FROM clicks"
)

func avroLong(n int64) string  { return string(binary.AppendVarint(nil, n)) }
func avroText(s string) string { return avroLong(int64(len(s))) + s }
func click(id int, k string, at int64) []byte {
	return registrytest.Frame(id, avroText(k)+avroLong(base+at))
}

// registry serves one in the world, and gives a configuration that names it.
func (w *world) registry(options ...srfake.Option) (*registrytest.Registry, Config) {
	listener, err := w.network.Listen("tcp", fmt.Sprint("127.0.0.1:", 8000+w.servers.Add(1)))
	w.check(err)
	r := registrytest.Serve(w.t, listener, options...)
	return r, Config{SchemaRegistry: r.URL, test: testHooks{dialRegistry: w.network.DialContext}}
}

func (w *world) refusesToRun(script string, config Config, phrases ...string) {
	w.t.Helper()
	config.Until = UntilCaughtUp
	err := w.start(script, config).wait()
	if !errors.Is(err, ErrInvalid) {
		w.t.Fatalf("%s: got %v, want a refusal", script, err)
	}
	w.contains(err.Error(), phrases...)
}

func TestVersionsAndFormatsMixInOneTopic(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		r, config := w.registry()
		r.Add("place", sr.TypeProtobuf, `syntax = "proto3"; package geo; message Place { string city = 1; }`)
		r.Add("common", sr.TypeJSON, `{"definitions":{"flag":{"type":"boolean"}}}`)
		proto := r.Add("other", sr.TypeProtobuf, `syntax = "proto3"; import "place.proto"; message First {} message Click { string k = 1; geo.Place place = 2; }`,
			sr.SchemaReference{Name: "place.proto", Subject: "place", Version: 1})
		json := r.Add("third", sr.TypeJSON, `{"type":"object","properties":{"k":{"type":"string"},"ok":{"$ref":"common.json#/definitions/flag"}}}`,
			sr.SchemaReference{Name: "common.json", Subject: "common", Version: 1})
		v1, v2 := r.Add("clicks-value", sr.TypeAvro, clickV1), r.Add("clicks-value", sr.TypeAvro, clickV2)
		w.create("clicks", 1)
		w.produce("clicks", 0, click(v1, "old", 0), []byte(`{"k":"plain","extra":1}`), registrytest.Frame(v2, "\x02\x0e"+avroText("new")+avroLong(base)),
			registrytest.Frame(proto, "\x02\x02\x0a\x05proto\x12\x06\x0a\x04Oslo"), registrytest.Frame(json, `{"k":"json","ok":true}`),
			click(999, "unknown", 0), registrytest.Frame(v1, "\x7f"), nil)
		w.expect("columns", w.runToEnd("DESCRIBE clicks", config),
			"CREATE STREAM clicks (", "  n BIGINT,", "  k STRING,", "  ts TIMESTAMP,", "  ok BOOLEAN,", "  place STRUCT<city STRING>,", "  extra NUMBER", ");")
		w.runToEnd("INSERT INTO out SELECT k, n, ok, place.city FROM clicks", config)
		w.expect("rows", w.values("out"), `{"k":"old","n":null,"ok":null,"city":null}`, `{"k":"plain","n":null,"ok":null,"city":null}`,
			`{"k":"new","n":7,"ok":null,"city":null}`, `{"k":"proto","n":null,"ok":null,"city":"Oslo"}`, `{"k":"json","n":null,"ok":true,"city":null}`)
		letters := w.values("weir.dead-letter.out")
		if len(letters) != 2 {
			w.t.Fatalf("got the dead letters %q", letters)
		}
		w.contains(letters[0], "schema 999", "has no such schema", `"record_base64":"AAAAA+cO`)
	})
}

func TestAnEmptyTopicTakesItsColumnsFromItsSubject(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		r, config := w.registry()
		w.create("clicks", 1)
		id := r.Add("clicks-value", sr.TypeAvro, clickV1)
		config.Until = UntilCaughtUp
		w.runToEnd("INSERT INTO out SELECT * FROM clicks", config)
		newer := r.Add("clicks-value", sr.TypeAvro, clickV2)
		w.produce("clicks", 0, click(id, "a", 0), registrytest.Frame(newer, "\x00"+avroText("b")+avroLong(base)))
		w.runToEnd("INSERT INTO out SELECT * FROM clicks", config)
		w.expect("the stored columns", w.values("out"), `{"k":"a","ts":"1998-07-09T16:00:00.000Z"}`, `{"k":"b","ts":"1998-07-09T16:00:00.000Z"}`)
	})
}

func TestARegistryThatFailsIsWaitedFor(t *testing.T) {
	for name, fault := range map[string]srfake.Interceptor{
		"500":  registrytest.Answer(500, `{"error_code":50001,"message":"store"}`),
		"401":  registrytest.Answer(401, `{"error_code":401}`),
		"403":  registrytest.Answer(403, `{"error_code":40301}`),
		"429":  registrytest.Answer(429, ""),
		"404":  registrytest.Answer(404, "<html>40403</html>"),
		"302":  registrytest.Answer(302, ""),
		"HTML": registrytest.Answer(200, "<html>Sign in</html>"),
		"{}":   registrytest.Answer(200, "{}"),
		"cut":  func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) },
		"slow": func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				const script = "CREATE STREAM clicks (ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s'); INSERT INTO out SELECT COUNT(*) AS n FROM clicks OVER (WINDOW 10 SECONDS)"
				r, config := w.registry()
				config.SchemaRegistry = strings.Replace(r.URL, "//", "//user:hunter2@", 1)
				id := r.Add("clicks-value", sr.TypeAvro, clickV1)
				w.create("clicks", 2)
				w.send("clicks", 0, 0, 11000)
				w.send("clicks", 1, 1, 11000)
				p := w.start(script, config)
				w.after(time.Second, "out", 2)
				r.Fail(fault)
				w.produce("clicks", 0, click(id, "a", 12000))
				w.after(70*time.Second, "out", 2) // past idle, quiet and the transaction's timeout
				w.contains(p.status(0).WaitingFor, "waiting for the Schema Registry at "+r.URL)
				w.check(p.stop())
				again := w.start(script, config)
				w.after(40*time.Second, "out", 2)
				r.Fail(nil)
				time.Sleep(16 * time.Second)
				w.send("clicks", 1, 13000) // the outage was no quiet spell
				w.after(time.Minute, "out", 2, 4)
				w.expect("dead letters", w.values("weir.dead-letter.out"))
				if said := p.said() + again.said(); strings.Contains(said, "hunter2") || strings.Contains(said, "recovering") || !strings.Contains(said, "waiting for the Schema Registry") {
					t.Errorf("it said:\n%s", said)
				}
			})
		})
	}
}

var noSuchSchema = registrytest.Answer(404, `{"error_code":40403,"message":"Schema not found"}`)

func TestAReplicaThatLagsMakesNoDeadLetter(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		r, config := w.registry()
		behind, _ := w.registry()
		id := r.Add("clicks-value", sr.TypeAvro, clickV1)
		w.create("clicks", 1)
		w.produce("clicks", 0, click(id, "a", 0))
		r.Fail(noSuchSchema)
		time.AfterFunc(3*time.Second, func() { r.Fail(nil) })
		config.Until = UntilCaughtUp
		w.runToEnd(copyClicks, config)

		// One that lacks it does not speak for another that is down.
		w.produce("clicks", 0, click(id, "b", 0))
		r.Fail(registrytest.Answer(503, ""))
		time.AfterFunc(time.Minute, func() { r.Fail(nil) })
		config.SchemaRegistry = behind.URL + "," + r.URL
		w.runToEnd(copyClicks, config)
		w.expect("rows", w.values("out"), `{"k":"a"}`, `{"k":"b"}`)
	})
}

func TestAnIDThatWasAbsentCanBeGivenOutLater(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		r, config := w.registry()
		id := r.Add("clicks-value", sr.TypeAvro, clickV1)
		w.create("clicks", 1)
		w.produce("clicks", 0, click(id, "a", 0), click(id+1, "garbage", 0))
		w.start(copyClicks, config)
		time.Sleep(10 * time.Second)
		w.produce("clicks", 0, registrytest.Frame(r.Add("clicks-value", sr.TypeAvro, clickV2), "\x00"+avroText("b")+"\x00"))
		time.Sleep(3 * time.Second)
		w.expect("rows", w.values("out"), `{"k":"a"}`, `{"k":"b"}`)
	})
}

func TestAFloodOfGarbageIDsCostsARequestEach(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const garbage = 300
		r, config := w.registry()
		id, dice := r.Add("clicks-value", sr.TypeAvro, clickV1), rand.New(rand.NewPCG(1, 2))
		var values [][]byte
		for range garbage {
			bad := click(1<<24+dice.IntN(1<<30), "x", 0)
			values = append(values, bad, bad, click(id, "a", 0))
		}
		w.create("clicks", 1)
		w.produce("clicks", 0, values...)
		began := time.Now()
		w.runToEnd(copyClicks, config)
		took, rows, letters := time.Since(began), len(w.values("out")), len(w.values("weir.dead-letter.out"))
		if requests := r.Requests.Load(); rows != garbage || letters != 2*garbage || requests != garbage+1 || took > 4*time.Second {
			t.Errorf("got %d rows and %d dead letters, with %d requests in %v", rows, letters, requests, took)
		}
	})
}

func TestFramingWithNoRegistryOrTheWrongOneIsAnError(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		_, wrong := w.registry()
		w.create("clicks", 1)
		w.produce("clicks", 0, click(7, "a", 0))
		for _, script := range []string{copyClicks, "SELECT * FROM clicks", "CREATE STREAM clicks (k STRING) WITH (format = 'avro'); SELECT k FROM clicks"} {
			w.refusesToRun(script, Config{}, "--schema-registry")
			w.refusesToRun(script, wrong, "neither that nor subject clicks-value")
		}
		w.expect("dead letters", w.values("weir.dead-letter.out"))

		// Among JSON one such record is damage, and many are a producer that has moved on.
		const script = "CREATE STREAM moving (k STRING); INSERT INTO moved SELECT k FROM moving"
		w.create("moving", 1)
		w.produce("moving", 0, []byte(`{"k":"a"}`), click(7, "b", 0))
		w.runToEnd(script, Config{Until: UntilCaughtUp})
		for range maxStrays {
			w.produce("moving", 0, click(7, "b", 0))
		}
		w.refusesToRun(script, Config{}, "--schema-registry", "format = 'json'")
		w.runToEnd("SET format = 'json';"+script, Config{})
		if letters := w.values("weir.dead-letter.moved"); len(letters) != 1+maxStrays {
			w.t.Errorf("got %d dead letters", len(letters))
		}
	})
}

func TestOutputSchemasAreSettledBeforeAnythingIsWritten(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = `CREATE STREAM clicks (k STRING, ts TIMESTAMP); INSERT INTO plain SELECT k FROM clicks;
			CREATE STREAM out WITH (format = 'avro', subject = 'shared'); INSERT INTO out SELECT ts, k FROM clicks`
		r, config := w.registry()
		w.create("clicks", 1)
		w.send("clicks", 0, 5)
		w.refusesToRun(script, Config{}, "--schema-registry")
		r.Fail(func(out http.ResponseWriter, request *http.Request) bool {
			return strings.HasSuffix(request.URL.Path, "/versions") && registrytest.Answer(409, `{"error_code":409,"message":"READER_FIELD_MISSING_DEFAULT_VALUE"}`)(out, request)
		})
		w.refusesToRun(script, config, "stream out", "subject shared", "READER_FIELD_MISSING_DEFAULT_VALUE")
		r.Fail(nil)
		config.Properties = map[string]string{"auto.register.schemas": "false"}
		w.refusesToRun(script, config, "auto.register.schemas is false", `"name":"ts"`)
		config.Properties["use.latest.version"] = "true"
		w.refusesToRun(script, config, "no subject shared")
		r.Add("shared", sr.TypeAvro, `{"type":"record","name":"Click","fields":[{"name":"other","type":"string"}]}`)
		w.refusesToRun(script, config, "do not fit the latest schema")
		if topics := w.topics(); topics != "clicks" {
			t.Fatalf("there are the topics %s", topics)
		}
		id := r.Add("shared", sr.TypeAvro, clickV1)
		r.Fail(registrytest.Answer(502, ""))
		stopped := w.start(script, config)
		time.Sleep(time.Minute)
		w.check(stopped.stop())
		w.contains(stopped.said(), "waiting for the Schema Registry", "502")
		time.AfterFunc(time.Minute, func() { r.Fail(nil) })
		w.runToEnd(script, config)
		w.expect("rows", w.values("out"), string(click(id, "a", 5)))
	})
}
