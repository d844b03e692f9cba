package shell

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/sql"
)

// Names are what a session knows of.
type Names struct {
	// Streams has the columns of each stream and table. It has the views too, with none.
	Streams map[string][]string
	Queries []string
}

var (
	openers  = strings.Fields("CREATE DESCRIBE DROP EXPLAIN INSERT SELECT SET SHOW WITH")
	commands = strings.Fields("exit help inspect status")
	keywords = strings.Fields(`ALL AND ARRAY AS ASC BETWEEN BIGINT BOOLEAN BY CASE CAST CHANGES CROSS DAY DAYS DECIMAL DESC DISTINCT DOUBLE ELSE EMIT END
		FALSE FILL FILTER FROM FULL GROUP HAVING HOUR HOURS ILIKE IN INSERT INTERVAL INTO IS JOIN JSON KEY LEFT LIKE LIMIT MAP MILLISECONDS MINUTE MINUTES
		MONTH MONTHS NOT NULL NUMBER OFFSET ON OR ORDER OVER PARTITION PRECEDING PRIMARY QUALIFY RANGE RIGHT ROWS SECOND SECONDS SELECT SESSION SLIDE STRING
		STRUCT THEN TIME TIMESTAMP TRUE TRY_CAST UNION UNNEST WEEK WEEKS WHEN WHERE WINDOW WITH YEAR YEARS ZONE`)
	// following is what can come after these words at the start of a statement.
	following = map[string][]string{
		"":                  slices.Concat(openers, commands),
		"CREATE":            {"OR", "QUERY", "STREAM", "TABLE", "VIEW"},
		"CREATE OR":         {"REPLACE"},
		"CREATE OR REPLACE": {"QUERY", "VIEW"},
		"DROP":              {"QUERY", "STREAM", "TABLE", "VIEW"},
		"INSERT":            {"INTO"},
		"SHOW":              {"FUNCTIONS", "QUERIES", "STREAMS", "TABLES", "TOPICS", "VIEWS"},
	}
)

// complete extends the word that before ends in. If it cannot, it gives the choices.
// pending is the statement's earlier lines, and rest is what follows the cursor.
func complete(pending, before, rest string, lookUp func(wanted func(string) bool) Names) (string, []string) {
	pieces := piece.FindAllString(pending+before, -1)
	typed := ""
	if n := len(pieces); n > 0 {
		switch last := pieces[n-1]; {
		case last[0] == '\'' || isComment(last) || strings.Contains(last, "\n") && !isBlank(last):
			return before, nil
		case last[0] == '"' || last[0] == '`' || plainName.MatchString(last):
			typed = last
		}
	}
	head := strings.TrimSuffix(before, typed)
	earlier := words(pending + head)
	for slices.Contains(earlier, ";") {
		earlier = earlier[slices.Index(earlier, ";")+1:]
	}
	var matches []string
	fixed, names := candidates(earlier, words(rest), lookUp)
	for _, word := range fixed {
		if hasPrefixFold(word, typed) {
			if typed != strings.ToUpper(typed) && typed == strings.ToLower(typed) {
				word = strings.ToLower(word)
			}
			matches = append(matches, word)
		}
	}
	if typed == "" && len(names) > 0 {
		matches = nil // every keyword would bury the names
	}
	for _, name := range names {
		if hasPrefixFold(name, unquote(typed)) && !strings.ContainsFunc(name, unicode.IsControl) {
			if !plainName.MatchString(name) || unquote(typed) != typed {
				name = quote(name)
			}
			matches = append(matches, name)
		}
	}
	slices.Sort(matches)
	matches = slices.Compact(matches)
	if common := commonPrefix(matches); len(matches) == 1 || len(unquote(common)) > len(unquote(typed)) {
		return head + common, nil
	}
	return before, matches
}

// candidates gives the keywords and the names that could follow the earlier words of a statement.
func candidates(earlier, later []string, lookUp func(wanted func(string) bool) Names) (fixed, names []string) {
	start := strings.ToUpper(strings.Join(earlier, " "))
	if fixed, ok := following[start]; ok {
		return fixed, nil
	} else if start == "SET" {
		return sql.SetNames(), nil
	}
	last := strings.ToUpper(earlier[len(earlier)-1])
	mentioned := func(stream string) bool {
		return slices.ContainsFunc(slices.Concat(earlier, later), func(word string) bool { return strings.EqualFold(unquote(word), stream) })
	}
	known := lookUp(mentioned)
	streams := slices.Collect(maps.Keys(known.Streams))
	switch {
	case slices.Contains([]string{"FROM", "JOIN", "INTO", "STREAM", "TABLE", "VIEW"}, last):
		return nil, streams
	case last == "QUERY" || start == "STATUS" || start == "INSPECT":
		return nil, known.Queries
	case start == "DESCRIBE":
		return nil, append(streams, known.Queries...)
	case start == "EXPLAIN":
		return []string{"INSERT", "SELECT"}, known.Queries
	}
	if named := slices.DeleteFunc(slices.Clone(streams), func(s string) bool { return !mentioned(s) }); len(named) > 0 {
		streams = named
	}
	for _, stream := range streams {
		names = append(names, known.Streams[stream]...)
	}
	if last == "." {
		return nil, names
	}
	return append(sql.CallNames(), keywords...), append(names, "window_start", "window_end")
}

func hasPrefixFold(text, prefix string) bool {
	return strings.HasPrefix(strings.ToLower(text), strings.ToLower(prefix))
}

func commonPrefix(all []string) string {
	if len(all) == 0 {
		return ""
	}
	common := []rune(all[0])
	for _, text := range all[1:] {
		for !hasPrefixFold(text, string(common)) {
			common = common[:len(common)-1]
		}
	}
	return string(common)
}
