package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

// Explanation shows each query's operators, and the planner's advice.
func (o Output) Explanation(plans api.Plans) error {
	if o.onlyJSON() {
		return jsonLines(o, plans)
	}
	parts := slices.DeleteFunc([]string{render.Safe(plans.Answers)}, func(text string) bool { return text == "" })
	for _, p := range plans.Queries {
		parts = append(parts, render.Safe(p.Operators)+o.advice(p.Advice))
	}
	return o.write(strings.Join(parts, "\n"))
}

// Sizing shows how many servers each query needs, and all of them together.
func (o Output) Sizing(plans api.Plans) error {
	if o.onlyJSON() {
		return jsonLines(o, plans)
	}
	var text strings.Builder
	for _, p := range plans.Queries {
		fmt.Fprintf(&text, "query %s\n%s%s\n", safe(p.Name), o.advice(p.Advice), o.labelled("needs", need(p.Advice)))
	}
	verdict := "The script needs %s, with none more than 70%% busy. This is a model: try the load before you rely on it."
	if !plans.Enough {
		verdict = "No number of servers is enough for the script as it is; more than %s would not help."
	}
	return o.write(text.String() + wrap(fmt.Sprintf(verdict, servers(plans.Servers)), "", o.Width))
}

func servers(n int) string { return count(int64(n), "server", "servers") }

const labelIndent = "             "

// labelled lines a sentence up with a plan's operators.
func (o Output) labelled(label, sentence string) string {
	return fmt.Sprintf("  %-10s ", label) + strings.TrimPrefix(wrap(sentence, labelIndent, o.Width), labelIndent)
}

func (o Output) advice(a *api.Advice) string {
	if a == nil {
		return ""
	}
	text := o.labelled("load", describeLoad(a.Load)) + o.labelled("topology", a.Topology+", because "+a.Why)
	const row = labelIndent + "%-10s %12s %5s %8s  %-8s %s\n"
	text += fmt.Sprintf(row, "", "delay", "busy", "readers", "combine", "records a second at most")
	for _, option := range a.Options {
		delay, combine := "falls behind", "no"
		if option.DelayMillis != nil {
			delay = humanize.Comma(int64(*option.DelayMillis+0.5)) + " ms"
		}
		if option.Combine {
			combine = fmt.Sprintf("to %.0f%%", max(100*option.Sent, 1))
		} else if option.Sent == 0 {
			combine = "-"
		}
		text += fmt.Sprintf(row, safe(option.Topology), delay, fmt.Sprintf("%.0f%%", 100*option.Busy), fmt.Sprint(option.Readers), combine,
			roughly(option.MaxRate)+" ("+safe(option.Limit)+")")
	}
	switch a.Current {
	case "":
	case a.Topology:
		text += o.labelled("now", a.Current)
	case "single":
		text += o.labelled("now", fmt.Sprintf("single; submit it with --set topology=%s to change that, which keeps its state", a.Topology))
	default:
		text += o.labelled("now", fmt.Sprintf("%s; changing that takes --set topology=%s and --reset, which repeats rows", a.Current, a.Topology))
	}
	return text
}

// roughly keeps two digits, which is all that a model has.
func roughly(x float64) string {
	n, unit := int64(x), int64(1)
	for n/unit >= 100 {
		unit *= 10
	}
	return humanize.Comma(n / unit * unit)
}

func describeLoad(l api.Load) string {
	figure := func(field, text string) string {
		if slices.Contains(l.Assumed, field) {
			return text + " (assumed)"
		}
		return text
	}
	parts := []string{figure("rate", rate(l.Rate)+" records a second"), figure("record_bytes", count(int64(l.RecordBytes), "byte", "bytes")+" each")}
	if l.Keys > 0 {
		parts = append(parts, figure("keys", count(l.Keys, "key", "keys")))
	}
	parts = append(parts, figure("partitions", count(int64(l.Partitions), "partition", "partitions")))
	return fmt.Sprintf("%s; %s with %s and %s for state", strings.Join(parts, ", "), figure("servers", servers(l.Servers)),
		count(int64(l.Cores), "core", "cores"), humanize.IBytes(uint64(max(l.MemoryBytes, 0))))
}

// remedies are by what limits an option.
var remedies = map[string]string{
	"network":    "the network is full; send smaller records, or use more partitions and shards",
	"memory":     "its state does not fit in memory; give the servers more, or the query more shards",
	"hot-key":    "one key is more than a server can take; group by more columns first",
	"partitions": "too few servers can read; give its topic more partitions",
}

func need(a *api.Advice) string {
	if a.Enough {
		return servers(a.Servers)
	}
	winner := a.Options[max(slices.IndexFunc(a.Options, func(o api.Option) bool { return o.Topology == a.Topology }), 0)]
	remedy := remedies[winner.Limit]
	switch {
	case remedy != "":
	case a.Topology == "single" && a.Load.Shards > 1 || a.Topology == "broadcast" && winner.Limit == "reading":
		remedy = "under " + a.Topology + " one server reads everything"
	case a.Load.Partitions < a.Load.Shards:
		remedy = remedies["partitions"]
	default:
		remedy = fmt.Sprintf("it has %d shards; try more, with --set shards=N, and as many partitions", a.Load.Shards)
	}
	return fmt.Sprintf("more than it can use, which is %s: %s", servers(a.Servers), remedy)
}
