package present

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

// Verifications prints what a check of a state directory found. CSV has a line for each problem, and one for a query with none.
func (o Output) Verifications(all []api.Verification) error {
	if o.Format == render.JSON {
		return jsonLines(o, all...)
	}
	if o.Format == render.Table {
		var text strings.Builder
		for _, v := range all {
			text.WriteString(o.verification(v))
		}
		return o.write(text.String())
	}
	r := newRows(o.To, o.Format, named("cluster", "query", "verdict", "as_of", "problem", "next"))
	for _, v := range all {
		for _, p := range v.Problems {
			r.addCells("", v.Cluster, v.Query, string(v.Verdict), orNull(v.AsOf), problem(p), v.Next)
		}
		if len(v.Problems) == 0 {
			r.addCells("", v.Cluster, v.Query, string(v.Verdict), orNull(v.AsOf), nil, v.Next)
		}
	}
	return r.flush()
}

func (o Output) verification(v api.Verification) string {
	text := safe(v.Cluster+"/"+v.Query+": "+string(v.Verdict)) + "\n"
	if v.Verdict == api.Sound {
		return text + wrap(fmt.Sprintf("%s as of %s; %s spilled, %s on disk",
			count(int64(v.Records), "record", "records"), o.dated(v.AsOf), size(v.SpilledBytes), size(v.DiskBytes)), "  ", o.Width)
	}
	for _, p := range v.Problems {
		text += wrap(safe(problem(p)), "  ", o.Width)
	}
	if more := v.ProblemCount - len(v.Problems); more > 0 {
		text += "  and " + humanize.Comma(int64(more)) + " more\n"
	}
	return text + wrap(safe(v.Next), "  ", o.Width)
}

func problem(p api.Problem) string {
	var place []string
	if p.Shard != nil {
		place = append(place, fmt.Sprint("shard ", *p.Shard))
	}
	if p.Entry != "" {
		place = append(place, p.Entry)
	}
	if len(place) == 0 {
		return p.Message
	}
	return strings.Join(place, ", ") + ": " + p.Message
}
