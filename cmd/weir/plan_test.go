package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

var planFiles = map[string]string{
	"q.sql":     declared + "INSERT INTO o " + sums,
	"chain.sql": declared + "INSERT INTO o " + sums + "; INSERT INTO p SELECT word, MAX(sum_n) FROM o OVER (WINDOW 1 HOUR) GROUP BY word",
	"print.sql": declared + sums,
}

func planned(t *testing.T, line string) (plans api.Plans) {
	t.Helper()
	got := command(t, line+" --cores 1 --memory 4GB -o json")
	if err := json.Unmarshal([]byte(got.stdout), &plans); err != nil {
		t.Fatalf("%s: %v in %+v", line, err, got)
	}
	return plans
}

func TestPlanNeedsMoreServersForMoreLoad(t *testing.T) {
	isolate(t, planFiles)
	light, heavy := planned(t, "plan q.sql --rate 1000 --keys 600"), planned(t, "plan chain.sql --rate 1e7 --keys 600")
	if a := light.Queries[0].Advice; light.Servers != 1 || !light.Enough || a.Topology != "single" || !slices.Equal(a.Load.Assumed, []string{"record_bytes", "partitions"}) {
		t.Errorf("a light load: %+v", a)
	}
	first, second := heavy.Queries[0].Advice, heavy.Queries[1].Advice
	if first.Servers < 4 || first.Servers > heavy.Servers || !heavy.Enough || first.Topology != "shuffle" || !first.Options[2].Combine || first.Options[0].DelayMillis != nil {
		t.Errorf("a heavy load: %+v", first)
	}
	if second.Load.Rate != 10 || second.Servers != 1 {
		t.Errorf("the reader of 600 rows a minute: %+v", second)
	}
	if printed := planned(t, "plan print.sql --rate 1e7 --keys 600"); printed.Servers != first.Servers {
		t.Errorf("the same query needs %d servers if it prints", printed.Servers)
	}
	if few, many := planned(t, "plan q.sql --rate 1e8"), planned(t, "plan q.sql --rate 1e8 --set shards=256"); few.Enough || few.Servers != 16 || !many.Enough || many.Servers <= 16 {
		t.Errorf("16 shards need %d servers, and 256 need %d", few.Servers, many.Servers)
	}
}

func TestPlansAreReadable(t *testing.T) {
	isolate(t, planFiles)
	t.Setenv("WEIR_OUTPUT", "csv")
	for line, phrases := range map[string][]string{
		"explain q.sql":                                         {"route by word", "10,000 records a second (assumed)", "3 servers (assumed)", "single, because it fits well", " ms "},
		"explain q.sql --set topology=broadcast":                {"broadcast, because the setting topology asks for it"},
		"explain q.sql --rate 1e9 --servers 1":                  {"single, because there is one server", "falls behind"},
		"plan q.sql --rate 10":                                  {"needs 1 server", "The script needs 1 server"},
		"plan q.sql --rate 1e9":                                 {"No number of servers is enough", "--set shards=N"},
		"plan q.sql --rate 1e8 --partitions 2":                  {"more partitions"},
		"plan q.sql --rate 1e8 --cores 1 --set topology=single": {"under single one server reads everything"},
	} {
		text := strings.Join(strings.Fields(command(t, line).stdout), " ")
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				t.Errorf("%s lacks %q: %s", line, phrase, text)
			}
		}
	}
	if text := command(t, "explain print.sql").stdout; !strings.Contains(text, "print") || strings.Contains(text, "topology") {
		t.Errorf("a query that prints has a topology: %s", text)
	}
}

func TestPlanAndScaleFlagsAreChecked(t *testing.T) {
	isolate(t, planFiles)
	for line, want := range map[string]string{
		"plan q.sql":                                    "give --rate",
		"plan q.sql --rate -1":                          "--rate: -1 is not from 0",
		"plan q.sql --rate NaN":                         "--rate: NaN is not from 0",
		"plan q.sql --rate 1 --servers 99999":           "--servers: 99999 is not from 0 to 10000",
		"explain q.sql -o csv":                          "not CSV",
		"explain q.sql --query q":                       "takes no script",
		"explain --query q --input s=f":                 "cannot go with --server or --query",
		"serve --scale-min 3 --scale-max 2":             "at most the second",
		"serve --scale-alpha 0.3":                       "less than the second",
		"serve --scale-beta 0":                          "more than 0",
		"serve --scale-period 5ms":                      "less than a second",
		"serve --scale-command ./none":                  "needs --scale-max",
		"serve --scale-command ./none;ls --scale-max 2": "one program, with no arguments",
	} {
		if strings.HasPrefix(line, "serve") {
			line += " --listen 127.0.0.1:0 --brokers 127.0.0.1:0"
		}
		command(t, line).expect(t, 2, "", want)
	}
}
