package engine

import (
	"slices"
	"testing"
	"testing/synctest"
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
