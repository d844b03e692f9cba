package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

// enveloped is a struct with these fields, as Kafka Connect writes it.
func enveloped(fields, payload string) []byte {
	return fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[%s],"optional":false},"payload":%s}`, fields, payload)
}

func TestColumnsComeFromEveryVersionOfAnEnvelope(t *testing.T) {
	const (
		older = `{"type":"int32","field":"id"},{"type":"int32","name":"io.debezium.time.Date","field":"day"}`
		newer = `{"type":"int64","field":"id"},{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"price"}`
	)
	inWorld(t, func(_ *testing.T, w *world) {
		w.create("sales", 1)
		w.create("plain", 1)
		w.produceText("plain", `{"id":1}`)
		w.produceText("sales", string(enveloped(older, `{"id":1,"day":1}`)), string(enveloped(newer, `{"id":2,"price":"BOI="}`)),
			`{"schema":null,"payload":{"id":3,"note":"x"}}`, `{"id":4}`)
		w.runToEnd("CREATE STREAM sales WITH (format = 'connect-json'); INSERT INTO out SELECT * FROM sales", Config{})
		w.expect("rows", w.values("out"), `{"id":1,"price":null,"day":"1970-01-02T00:00:00.000Z","note":null}`,
			`{"id":2,"price":12.50,"day":null,"note":null}`, `{"id":3,"price":null,"day":null,"note":"x"}`)
		w.contains(strings.Join(w.values("weir.dead-letter.out"), ""), "schemas.enable=true")
		w.refusesToRun("CREATE STREAM plain WITH (format = 'connect-json'); SELECT * FROM plain", Config{}, "schemas.enable=true")
	})
}

func TestATableTakesItsKeyAndItsTombstonesFromEnvelopes(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		user := func(key []byte, name string) delivery {
			return delivery{topic: "users", key: key, value: enveloped(`{"type":"string","field":"name"}`, `{"name":"`+name+`"}`)}
		}
		w.create("users", 1)
		w.create("visits", 1)
		w.deliver(user([]byte(`{"schema":{"type":"int32"},"payload":1}`), "Ada"), user(enveloped(`{"type":"int32","field":"id"}`, `{"id":2}`), "Bo"),
			user(enveloped(`{"type":"int32","field":"id"}`, `{"id":3}`), "Cy"), delivery{topic: "users", key: enveloped(`{"type":"int64","field":"id"}`, `{"id":2}`)})
		w.produceText("visits", `{"id":1}`, `{"id":2}`, `{"id":3}`)
		w.expect("rows", w.runToEnd(`CREATE TABLE users (id BIGINT PRIMARY KEY, name STRING) WITH (format = 'connect-json', key_format = 'connect-json');
			SELECT u.name FROM visits v LEFT JOIN users u ON u.id = v.id`, Config{}), `{"name":"Ada"}`, `{"name":null}`, `{"name":"Cy"}`)
	})
}

func TestAServerTakesEventsAndShowsResultsOfEnvelopes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.serve("dir")
		s.submits(api.Script{SQL: `SET format = 'connect-json'; SET key_format = 'connect-json';
			CREATE STREAM sales (k STRING, price DECIMAL(5,2)) WITH (partitions = 1);
			INSERT INTO out SELECT k, SUM(price) AS total FROM sales GROUP BY k HAVING COUNT(*) < 2;
			INSERT INTO whole SELECT COUNT(*) AS n FROM sales`}, "")
		for range 2 {
			_, err := s.Post(t.Context(), "sales", "k", [][]byte{[]byte(`{"k":"a","price":12.5}`)})
			w.check(err)
			time.Sleep(30 * time.Second)
		}
		w.contains(w.values("sales")[0], `"payload":{"k":"a","price":"BOI="}}`)
		w.expect("the keys of a group", w.keys("out"), w.keys("sales")...)
		w.contains(w.keys("whole")[0], `"fields":[]`, `"payload":{}}`)
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		var events []string
		_ = s.Results(ctx, "out", 10, func(e api.Event) error { // it ends with the context
			if e.Kind == api.RowEvent || e.Kind == api.DeleteEvent {
				events = append(events, string(e.Data))
			}
			return nil
		})
		w.expect("results", events, `{"k":"a","total":12.50}`, `{"key":"{\"k\":\"a\"}"}`)
	})
}
