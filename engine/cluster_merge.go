package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
)

// mergedGroups is for how many groups one server would show the panes.
const mergedGroups = 10

// gravity orders states. That of a query is the gravest of its parts'.
var gravity = []api.State{api.Finished, api.Paused, api.Running, api.Starting, api.Retrying, api.Unknown, api.Failed, api.Dropping}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// moreTelling puts first the part that best explains the whole: the one in trouble, or else the one that is furthest behind.
func moreTelling(a, b api.Query) int {
	troubled := func(q api.Query) bool {
		return strings.HasPrefix(q.WaitingFor, waitsForBrokers) || strings.HasPrefix(q.WaitingFor, "it waits for "+databaseOfTable)
	}
	return cmp.Or(
		slices.Index(gravity, b.State)-slices.Index(gravity, a.State), trueFirst(troubled(a), troubled(b)),
		trueFirst(a.Records.Read > 0, b.Records.Read > 0), cmp.Compare(a.Watermark, b.Watermark), cmp.Compare(b.Lag, a.Lag),
	)
}

// mergeStatuses makes a shared query's status out of its servers'.
func mergeStatuses(parts []api.Query) api.Query {
	if len(parts) == 1 {
		return parts[0]
	}
	parts = slices.SortedStableFunc(slices.Values(parts), moreTelling)
	q := parts[0]
	q.Records, q.Rates, q.Lag, q.Restarts, q.Batches.ClosedBy, q.StateSize = api.Records{}, api.Rates{}, 0, 0, api.ClosedBy{}, api.StateSize{}
	q.Partitions, q.Restore, q.Lookups = nil, nil, nil
	var watermarks []api.Time
	var hits, used float64
	for _, p := range parts {
		addRecords(&q.Records, p.Records)
		addSize(&q.StateSize, p.StateSize)
		q.Lookups = addLookups(q.Lookups, p.Lookups)
		q.Rates.Read, q.Rates.Rows, q.Restarts = q.Rates.Read+p.Rates.Read, q.Rates.Rows+p.Rates.Rows, q.Restarts+p.Restarts
		q.DelayMillis, q.Batches.IntervalMillis, q.Batches.Auto = max(q.DelayMillis, p.DelayMillis), max(q.Batches.IntervalMillis, p.Batches.IntervalMillis), q.Batches.Auto || p.Batches.Auto
		by, more := &q.Batches.ClosedBy, p.Batches.ClosedBy
		by.BatchSize, by.MaxDelay, by.Limit = by.BatchSize+more.BatchSize, by.MaxDelay+more.MaxDelay, by.Limit+more.Limit
		for _, partition := range p.Partitions {
			q.Partitions = addPartition(q.Partitions, partition)
		}
		if p.State != api.Finished {
			watermarks = append(watermarks, p.Watermark)
		}
		if p.StateSize.HitRate != nil {
			hits, used = hits+*p.StateSize.HitRate, used+1
		}
		if p.Restore != nil {
			sum := *cmp.Or(q.Restore, new(api.Restore))
			q.Restore = &api.Restore{Read: sum.Read + p.Restore.Read, Total: sum.Total + p.Restore.Total}
		}
		if p.LastError != nil && (q.LastError == nil || q.State == api.Running && p.LastError.Time > q.LastError.Time) {
			q.LastError = p.LastError
		}
	}
	if len(watermarks) > 0 {
		q.Watermark = slices.Min(watermarks)
	}
	if used > 0 {
		q.StateSize.HitRate = new(hits / used)
	}
	slices.SortFunc(q.Partitions, func(a, b api.Partition) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), a.Partition-b.Partition) })
	for _, p := range q.Partitions {
		q.Lag += p.Lag
	}
	return q
}

func addRecords(sum *api.Records, n api.Records) {
	*sum = api.Records{
		Read: sum.Read + n.Read, Used: sum.Used + n.Used, Filtered: sum.Filtered + n.Filtered, Late: sum.Late + n.Late,
		Malformed: sum.Malformed + n.Malformed, Future: sum.Future + n.Future, Error: sum.Error + n.Error, Tombstone: sum.Tombstone + n.Tombstone,
		PartlyLate: sum.PartlyLate + n.PartlyLate, Rows: sum.Rows + n.Rows, FailedRows: sum.FailedRows + n.FailedRows,
	}
}

func addLookups(sums, more []api.Lookup) []api.Lookup {
	for _, l := range more {
		if i := slices.IndexFunc(sums, func(sum api.Lookup) bool { return sum.Table == l.Table }); i >= 0 {
			sums[i].Add(l)
		} else {
			sums = append(sums, l)
		}
	}
	return sums
}

func addSize(sum *api.StateSize, n api.StateSize) {
	*sum = api.StateSize{
		Bytes: sum.Bytes + n.Bytes, Partials: sum.Partials + n.Partials, DiskBytes: sum.DiskBytes + n.DiskBytes, Misses: sum.Misses + n.Misses,
		MemoryBytes: sum.MemoryBytes + n.MemoryBytes, MemoryLimit: sum.MemoryLimit + n.MemoryLimit, SpilledBytes: sum.SpilledBytes + n.SpilledBytes,
	}
}

// mergeSamples adds up the samples of each second. It leaves out those that some server lacks, which would show as dips.
func mergeSamples(parts [][]api.Sample) (merged []api.Sample) {
	if len(parts) == 1 {
		return parts[0]
	}
	sums, counts := map[api.Time]api.Sample{}, map[api.Time]int{}
	for _, samples := range parts {
		for _, s := range samples {
			sum := sums[s.Time]
			s.Rates.Read, s.Rates.Rows, s.Lag, s.DelayMillis = s.Rates.Read+sum.Rates.Read, s.Rates.Rows+sum.Rates.Rows, s.Lag+sum.Lag, max(s.DelayMillis, sum.DelayMillis)
			sums[s.Time] = s
			counts[s.Time]++
		}
	}
	for _, at := range slices.Sorted(maps.Keys(sums)) {
		if counts[at] == len(parts) {
			merged = append(merged, sums[at])
		}
	}
	return merged
}

// placedRow is a row of an inspection, with what the inspection says of it elsewhere.
type placedRow struct {
	text     json.RawMessage
	window   api.Window
	heldBack bool
}

func placedRows(in api.Inspection) (rows []placedRow) {
	for _, text := range in.Rows {
		rows = append(rows, placedRow{text: text})
	}
	i := 0
	for _, w := range in.Windows {
		for end := min(i+w.Rows, len(rows)); i < end; i++ {
			rows[i].window = api.Window{Start: w.Start, End: w.End}
		}
	}
	for _, i := range in.HeldBack {
		if i >= 0 && i < len(rows) {
			rows[i].heldBack = true
		}
	}
	return rows
}

// mergeInspections joins the live parts of a shared query. Each has chosen the last stage that holds anything, and the last of those wins.
func mergeInspections(parts []api.Inspection, options api.InspectOptions) api.Inspection {
	if len(parts) == 1 {
		return parts[0]
	}
	first := slices.MinFunc(parts, func(a, b api.Inspection) int {
		return cmp.Or(trueFirst(len(a.Rows) > 0, len(b.Rows) > 0), b.Stage-a.Stage)
	})
	in := api.Inspection{Query: first.Query, AsOf: first.AsOf, Live: true, Watermark: first.Watermark, Stage: first.Stage, Columns: first.Columns, Notes: first.Notes}
	var rows []placedRow
	for _, p := range parts {
		if in.AsOf, in.Watermark = min(in.AsOf, p.AsOf), min(in.Watermark, p.Watermark); p.Stage != in.Stage || len(p.Rows) == 0 {
			continue
		}
		rows, in.Truncated = append(rows, placedRows(p)...), in.Truncated || p.Truncated
		in.Groups = append(in.Groups, p.Groups...)
		for _, note := range p.Notes {
			if !slices.Contains(in.Notes, note) {
				in.Notes = append(in.Notes, note)
			}
		}
	}
	slices.SortStableFunc(in.Groups, func(a, b api.Group) int { return bytes.Compare(a.Key, b.Key) })
	in.Groups = in.Groups[:min(len(in.Groups), mergedGroups)]
	slices.SortStableFunc(rows, func(a, b placedRow) int {
		return cmp.Or(cmp.Compare(a.window.End, b.window.End), cmp.Compare(a.window.Start, b.window.Start), bytes.Compare(a.text, b.text))
	})
	if limit := cmp.Or(options.Limit, api.DefaultInspectRows); len(rows) > limit {
		rows, in.Truncated = rows[:limit], true
	}
	for i, row := range rows {
		if in.Rows = append(in.Rows, row.text); row.heldBack {
			in.HeldBack = append(in.HeldBack, i)
		}
		if row.window.End == "" {
			continue
		} else if i == 0 || rows[i-1].window != row.window {
			in.Windows = append(in.Windows, row.window)
		}
		in.Windows[len(in.Windows)-1].Rows++
	}
	return in
}
