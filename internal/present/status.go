package present

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

// maxPartitions is how many partitions a status lists for a person.
const maxPartitions = 32

// Status prints all that is known of a query, starting with what it waits for.
func (o Output) Status(q api.Query) error {
	if o.Format != render.Table {
		return o.queryRows([]api.Query{q})
	}
	text := o.headline(q) + "\n" + o.figures(q)
	section := func(title, body string) {
		if body != "" {
			text += "\n" + safe(title) + "\n" + body
		}
	}
	if e := q.LastError; e != nil {
		section("Last error, at "+o.dated(e.Time), wrap(e.Message, "  ", o.Width))
	}
	section("Partitions", partitions(q.Partitions))
	section("Latest dead letters, of those in topic "+q.DeadLetterTopic, o.deadLetters(q.DeadLetters))
	section("SQL", indented(render.Safe(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(strings.TrimSpace(q.SQL))), "  "))
	return o.write(text)
}

func (o Output) figures(q api.Query) string {
	const labelWidth = 11
	var text strings.Builder
	line := func(label, format string, args ...any) {
		body := wrap(safe(fmt.Sprintf(format, args...)), strings.Repeat(" ", labelWidth), o.Width)
		fmt.Fprintf(&text, "%-*s%s", labelWidth, label, body[labelWidth:])
	}
	line("Topics", "%s", route(q))
	if q.Topology != "" {
		line("Topology", "%s", owners(q))
	}
	line("Records", "%s", recordCounts(q.Records))
	line("Output", "%s", rowCounts(q.Records))
	line("Rates", "%s records/s in, %s rows/s out", rate(q.Rates.Read), rate(q.Rates.Rows))
	line("Lag", "%s to read", count(q.Lag, "record", "records"))
	if q.DelayMillis > 0 {
		line("Delay", "%v from the last batch's oldest record to its commit", millis(q.DelayMillis))
	}
	line("Watermark", "%s", cmp.Or(o.dated(q.Watermark), "none"))
	line("Batches", "%s", batches(q.Batches))
	line("State", "%s in %s; %s on disk", size(q.StateSize.Bytes), count(q.StateSize.Partials, "partial result", "partial results"), size(q.StateSize.DiskBytes))
	if q.StateSize.MemoryLimit+q.StateSize.SpilledBytes > 0 {
		line("Memory", "%s", memoryUse(q.StateSize))
	}
	for _, l := range q.Lookups {
		line("Lookups", "%s, in %s: %s from the cache of %s, and %s asked for in %s", l.Table, l.Database,
			count(l.Hits, "hit", "hits"), size(l.CacheBytes), count(l.Misses, "key", "keys"), count(l.Queries, "query", "queries"))
	}
	if q.Restarts > 0 {
		line("Restarts", "%s since the server started", humanize.Comma(q.Restarts))
	}
	var columns []string
	for _, c := range q.Columns {
		columns = append(columns, c.Name+" "+c.Type)
	}
	if len(columns) > 0 {
		line("Columns", "%s", strings.Join(columns, ", "))
	}
	return text.String()
}

func memoryUse(s api.StateSize) string {
	text := "nothing spilled"
	if s.SpilledBytes > 0 {
		text = size(s.SpilledBytes) + " spilled"
	}
	if s.MemoryLimit > 0 {
		text = fmt.Sprintf("%s of %s; %s", size(s.MemoryBytes), size(s.MemoryLimit), text)
	}
	if s.HitRate != nil && s.SpilledBytes > 0 {
		text += fmt.Sprintf("; %s%% of the latest records needed no read from disk", humanize.FtoaWithDigits(100**s.HitRate, 1))
	}
	return text
}

func batches(b api.Batches) string {
	var triggers []string
	add := func(trigger string, closed int64) {
		if closed > 0 {
			triggers = append(triggers, trigger+" "+humanize.Comma(closed))
		}
	}
	add("max_delay", b.ClosedBy.MaxDelay)
	add("batch_size", b.ClosedBy.BatchSize)
	add("a transaction's limits", b.ClosedBy.Limit)
	text := fmt.Sprintf("wait up to %v", millis(b.IntervalMillis))
	if b.Auto {
		text += " (auto)"
	}
	if len(triggers) == 0 {
		return text + "; none has closed since it started"
	}
	return text + "; closed by " + strings.Join(triggers, ", ")
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// size is in powers of 1,024, as the memory setting is.
func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func partitions(all []api.Partition) string {
	more := ""
	if len(all) > maxPartitions {
		resting := func(p api.Partition) bool { return p.State == "idle" }
		all = slices.SortedStableFunc(slices.Values(all), func(a, b api.Partition) int {
			switch {
			case resting(a) == resting(b):
				return cmp.Or(cmp.Compare(a.Watermark, b.Watermark), cmp.Compare(b.Lag, a.Lag))
			case resting(a):
				return 1
			}
			return -1
		})
		more = fmt.Sprintf("  These are the %d furthest behind, of %s. --output json gives all.\n", maxPartitions, humanize.Comma(int64(len(all))))
		all = all[:maxPartitions]
	}
	var cells [][]any
	for _, p := range all {
		cells = append(cells, []any{p.Topic, p.Partition, p.State, p.Offset, p.End, humanize.Comma(p.Lag), cmp.Or(string(p.Watermark), "none")})
	}
	return table(named("topic", "partition#", "state", "offset#", "end#", "lag#", "watermark"), cells, "  ") + more
}

func (o Output) deadLetters(letters []json.RawMessage) string {
	var text strings.Builder
	for _, raw := range letters {
		var letter struct {
			Reason, Detail, Source, Record string
			Partition, Offset              *int64
			Base64                         string `json:"record_base64"`
		}
		if json.Unmarshal(raw, &letter) != nil || letter.Reason == "" {
			text.WriteString("  " + shorten(string(raw), o.Width-2) + "\n")
			continue
		}
		place := ""
		if letter.Partition != nil && letter.Offset != nil {
			place = fmt.Sprintf(" at offset %d of %s/%d", *letter.Offset, letter.Source, *letter.Partition)
		}
		text.WriteString(wrap(safe(letter.Reason+place+": "+letter.Detail), "  ", o.Width))
		if letter.Base64 != "" {
			letter.Record = "base64: " + letter.Base64
		}
		if letter.Record != "" {
			text.WriteString("    " + shorten(letter.Record, o.Width-4) + "\n")
		}
	}
	return text.String()
}
