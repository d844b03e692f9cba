package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/present"
	"github.com/weir/weir/sql"
)

// refuser finds a mistake at the start of every statement.
type refuser struct {
	Session
	done []string
}

func (r *refuser) Do(_ context.Context, s sql.Statement) error {
	r.done = append(r.done, s.Text)
	return &sql.Error{Line: 1, Column: 1}
}

func TestAScriptIsCutAsIfItCameWhole(t *testing.T) {
	fillers := []string{" ", "\n", "\n\n", "-- a; 'b\n", "/* c;\nexit\n*/", ";"}
	parts := []string{" é", "\n", " 'x;\n--'", ` ";"`, " -- ;\n", "/*;*/", "\nhelp\n"}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func(from []string) (text string) {
			for range random.IntN(4) {
				text += from[random.IntN(len(from))]
			}
			return text
		}
		var script string
		var statements, places []string
		for i := range 4 {
			script += some(fillers)
			lines := strings.Split(script, "\n")
			places = append(places, fmt.Sprintf("error: %d:%d: ", len(lines), len([]rune(lines[len(lines)-1]))+1))
			statements = append(statements, fmt.Sprint("S", i, some(parts), ";"))
			script += statements[i]
		}
		var session refuser
		var notes strings.Builder
		s := Shell{Session: &session, Output: present.Output{Notes: &notes}}
		script = strings.ReplaceAll(script+some(fillers), "\n", []string{"\n", "\r\n", "\r"}[seed%3])
		err := s.Script(t.Context(), strings.NewReader(script))
		placed := slices.DeleteFunc(strings.Split(notes.String(), "\n"), func(line string) bool { return !strings.HasPrefix(line, "error") })
		if err == nil || !slices.Equal(session.done, statements) || !slices.Equal(placed, places) {
			t.Fatalf("seed %d: %q gave %q at %q; want %q", seed, script, session.done, placed, places)
		}
	}
}

func TestCompletion(t *testing.T) {
	names := Names{Streams: map[string][]string{"clicks": {"word", "word_count", "user id"}, "web-log": {"path", "a\x1b[2J"}}, Queries: []string{"stats", "stale"}}
	// A | is the cursor. What is wanted is the text before it, and then the choices.
	for typed, want := range map[string]string{
		"sel|":                            "select",
		"SH|":                             "SHOW",
		"SHOW |":                          "SHOW ,FUNCTIONS,QUERIES,STREAMS,TABLES,TOPICS,VIEWS",
		"SET 1; drop q|":                  "SET 1; drop query",
		"SELECT approx_c|":                "SELECT approx_count_distinct",
		"SELECT COALE|":                   "SELECT COALESCE",
		"SET LAT|":                        "SET lateness",
		"DROP QUERY |":                    "DROP QUERY sta",
		"inspect sta|":                    "inspect sta,stale,stats",
		"SELECT * FROM CL|":               "SELECT * FROM clicks",
		"SELECT * FROM w|":                `SELECT * FROM "web-log"`,
		`SELECT * FROM "web-|`:            `SELECT * FROM "web-log"`,
		"SELECT wo| FROM clicks":          "SELECT word",
		"SELECT word| FROM clicks":        "SELECT word,word,word_count",
		"SELECT c.us| FROM clicks AS c":   `SELECT c."user id"`,
		"SELECT pat| FROM clicks":         "SELECT pat",
		"show fu|":                        "show functions",
		"CREATE OR REPLACE V|":            "CREATE OR REPLACE VIEW",
		"DROP TABLE cl|":                  "DROP TABLE clicks",
		"SELECT pat|":                     "SELECT path",
		`SELECT | FROM "web-log"`:         "SELECT ,path,window_end,window_start",
		"SELECT 'wo|":                     "SELECT 'wo",
		"SELECT -- wo|":                   "SELECT -- wo",
		"SELECT 'é' FROM clicks\nGRO|":    "GROUP",
		"SELECT \"open\nquote|":           "quote",
		"SELECT 1 FROM clicks WHERE zzz|": "SELECT 1 FROM clicks WHERE zzz",
	} {
		before, rest, _ := strings.Cut(typed, "|")
		line := strings.LastIndex(before, "\n") + 1
		got, choices := complete(before[:line], before[line:], rest, func(func(string) bool) Names { return names })
		if got = strings.Join(append([]string{got}, choices...), ","); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestHistory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "history")
	open := func() *history { return openHistory(path, func(err error) { t.Error(err) }) }
	first, second := open(), open()
	first.add("SELECT a, -- why\n\t'two  spaces'/**/FROM s;")
	second.add("SHOW STREAMS;")
	second.add("SHOW  STREAMS;")
	first.add("SELECT 'two\nlines';")
	if got, want := open().entries, []string{"SELECT a, 'two  spaces' FROM s;", "SHOW STREAMS;"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for i := range 2 * maxHistory {
		first.add(fmt.Sprint(i))
	}
	h := open()
	if text, _ := os.ReadFile(path); first.Len() != maxHistory || h.At(0) != "1999" || h.At(h.Len()-1) != "1000" || strings.Count(string(text), "\n") != maxHistory {
		t.Errorf("got %d entries from %s to %s", h.Len(), h.At(h.Len()-1), h.At(0))
	}

	warnings := 0
	h = openHistory(filepath.Join(path, "below-a-file"), func(error) { warnings++ })
	h.add("a")
	if h.add("b"); warnings != 1 || h.Len() != 2 {
		t.Errorf("got %d warnings and %q", warnings, h.entries)
	}
}

func TestKeyboard(t *testing.T) {
	for typed, want := range map[string]string{
		"é\r\na\n\n":                   "é\ra\n\n",
		"\x1bOA\x1b[4~\x1b[3~":         "\x1b[A\x05\x1b[3~",
		"\x1bselect\xff!":              "select!",
		"\x1b[200~\x1b[2Ja\x1b[201~":   pasteStart + "a" + pasteEnd,
		"\x1b[111111111111111111z\x1b": "1111z",
	} {
		if got, err := io.ReadAll(&keyboard{from: iotest.OneByteReader(strings.NewReader(typed))}); string(got) != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", typed, got, err, want)
		}
	}
	if got, err := io.ReadAll(&keyboard{from: strings.NewReader("a\x03b")}); string(got) != "a"+end || !errors.Is(err, errInterrupted) {
		t.Errorf("got %q, %v", got, err)
	}
}
