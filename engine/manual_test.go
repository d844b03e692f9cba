package engine

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// manualSources are declared for an example that shows only its SQL, unless it declares them itself.
var manualSources = []string{
	"CREATE STREAM clicks (word STRING, visitor STRING, ts TIMESTAMP) WITH (timestamp = 'ts');",
	"CREATE STREAM searches (word STRING, ts TIMESTAMP) WITH (timestamp = 'ts');",
	"CREATE STREAM readings (sensor STRING, ts TIMESTAMP) WITH (timestamp = 'ts');",
	"CREATE STREAM payments (id BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');",
	"CREATE STREAM orders (id BIGINT, shop STRING, customer BIGINT, amount BIGINT, items ARRAY<STRUCT<sku STRING, quantity BIGINT>>, ts TIMESTAMP) WITH (timestamp = 'ts');",
	"CREATE TABLE customers (id BIGINT PRIMARY KEY, tier STRING);",
}

func TestExamplesOfTheSQLManual(t *testing.T) {
	fenced := regexp.MustCompile("(?s)```(sql|txtar)\n(.*?)```")
	for _, name := range []string{"sql", "windows", "joins", "postgres", "ranking", "formats", "connect", "archives", "migrating"} {
		page, err := os.ReadFile("../docs/" + name + ".md")
		examples := fenced.FindAllStringSubmatch(string(page), -1)
		if len(examples) == 0 {
			t.Fatalf("%s has no examples: %v", name, err)
		}
		for _, example := range examples {
			text := example[2]
			if example[1] == "sql" {
				text = wholeTest(text)
			}
			if _, err := runTestFile(t.Context(), writeFile(t, "example.txtar", text), false); err != nil {
				t.Errorf("%s.md:\n%s\n%v", name, example[2], err)
			}
		}
	}
}

// wholeTest runs some SQL on no records.
func wholeTest(statements string) string {
	text := "-- sql --\n"
	for _, declaration := range manualSources {
		if start, _, _ := strings.Cut(declaration, "("); !strings.Contains(statements, start) {
			text += declaration + "\n"
		}
	}
	if !strings.Contains(statements, "SELECT") {
		statements += "SELECT word FROM clicks;\n"
	}
	return text + statements + "-- end --\n"
}

func TestTheGoManualQuotesTheExamples(t *testing.T) {
	page, _ := os.ReadFile("../docs/go.md")
	source, _ := os.ReadFile("example_test.go")
	unindented := strings.ReplaceAll(string(source), "\n\t", "\n")
	quotes := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	for _, quote := range quotes {
		if !strings.Contains(unindented, quote[1]) {
			t.Errorf("no example has:\n%s", quote[1])
		}
	}
	if len(quotes) == 0 {
		t.Error("it quotes none")
	}
}
