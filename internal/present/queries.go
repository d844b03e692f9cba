package present

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

// List prints a line for each query.
func (o Output) List(queries []api.Query) error {
	if o.Format != render.Table || len(queries) == 0 {
		return o.queryRows(queries)
	}
	var cells [][]any
	for _, q := range queries {
		n := q.Records
		cells = append(cells, []any{
			q.Name, string(q.State), humanize.Comma(n.Read), rate(q.Rates.Read), humanize.Comma(q.Lag),
			humanize.Comma(n.Rows), humanize.Comma(DeadLetterCount(n)), route(q),
		})
	}
	return o.write(table(named("name", "state", "read#", "read/s#", "lag#", "rows#", "dead letters#", "topics"), cells, ""))
}

// Overview prints what each query waits for, and its main figures.
func (o Output) Overview(queries []api.Query) error {
	if o.Format != render.Table || len(queries) == 0 {
		return o.queryRows(queries)
	}
	var parts []string
	for _, q := range queries {
		figures := fmt.Sprintf("%s; %s; %s records/s; lag %s", recordCounts(q.Records), rowCounts(q.Records), rate(q.Rates.Read), humanize.Comma(q.Lag))
		text := o.headline(q) + wrap(figures, "  ", o.Width)
		if e := q.LastError; e != nil && q.State != api.Running && !strings.Contains(q.WaitingFor, e.Message) {
			text += wrap("Last error: "+e.Message, "  ", o.Width)
		}
		parts = append(parts, text)
	}
	return o.write(strings.Join(parts, "\n"))
}

func (o Output) headline(q api.Query) string {
	return safe(q.Name+": "+string(q.State)) + "\n" + wrap(q.WaitingFor, "  ", o.Width)
}

// queryRows prints queries for a program.
func (o Output) queryRows(queries []api.Query) error {
	if len(queries) == 0 {
		o.Note("There are no queries. weir submit FILE.sql adds some.")
	}
	if o.Format == render.JSON {
		return jsonLines(o, queries...)
	}
	r := newRows(o.To, o.Format, named("name", "state", "waiting_for", "sources", "target",
		"read", "used", "filtered", "late", "malformed", "future", "error", "tombstone", "rows",
		"read_per_second", "rows_per_second", "lag", "watermark", "delay_ms", "state_bytes", "memory_bytes", "spilled_bytes", "disk_bytes", "restarts", "last_error"))
	for _, q := range queries {
		var lastError any
		if q.LastError != nil {
			lastError = q.LastError.Message
		}
		n := q.Records
		r.addCells("", q.Name, string(q.State), q.WaitingFor, strings.Join(q.Sources, " "), q.Target,
			n.Read, n.Used, n.Filtered, n.Late, n.Malformed, n.Future, n.Error, n.Tombstone, n.Rows,
			plain(q.Rates.Read), plain(q.Rates.Rows), q.Lag, orNull(q.Watermark), q.DelayMillis,
			q.StateSize.Bytes, q.StateSize.MemoryBytes, q.StateSize.SpilledBytes, q.StateSize.DiskBytes, q.Restarts, lastError)
	}
	return r.flush()
}

func plain(f float64) json.Number { return json.Number(humanize.FtoaWithDigits(f, 2)) }

func route(q api.Query) string { return strings.Join(q.Sources, ", ") + " -> " + q.Target }

// DeadLetterCount is how many records and results became dead letters.
func DeadLetterCount(n api.Records) int64 {
	return n.Late + n.Malformed + n.Future + n.Error + n.FailedRows
}

// Counts says what became of every record, and how many rows they gave.
func Counts(n api.Records) string { return recordCounts(n) + "; " + rowCounts(n) }

func recordCounts(n api.Records) string {
	text := humanize.Comma(n.Read) + " read"
	add := func(count int64, format string) {
		if count > 0 {
			text += fmt.Sprintf(format, humanize.Comma(count))
		}
	}
	if n.Read > 0 {
		text += ": " + humanize.Comma(n.Used) + " used"
	}
	add(n.PartlyLate, " (%s too late for some of their windows)")
	add(n.Filtered, ", %s filtered")
	add(n.Late, ", %s late")
	add(n.Malformed, ", %s malformed")
	add(n.Future, ", %s future")
	add(n.Error, ", %s error")
	add(n.Tombstone, ", %s tombstone")
	return text
}

func rowCounts(n api.Records) string {
	if n.FailedRows > 0 {
		return fmt.Sprintf("%s, and %s that failed", count(n.Rows, "row", "rows"), humanize.Comma(n.FailedRows))
	}
	return count(n.Rows, "row", "rows")
}
