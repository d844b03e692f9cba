package sqltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// comparison is one list of rows or dead letters.
type comparison struct {
	what string
	// want is nil if the file has no section for them. One would have the title, and come after that line.
	want        *expectation
	title       string
	line, after int

	got     []*item
	columns map[string]value.Type
	waiting string
}

func (v *Verdict) compare(c comparison) {
	var want []*item
	if c.want != nil {
		want, c.line = c.want.items, c.want.line
	}
	for _, it := range slices.Concat(want, c.got) {
		it.numbers = nil
		it.reduce(c.columns)
	}
	if slices.ContainsFunc(want, func(it *item) bool { return it.key != nil }) {
		for _, it := range c.got {
			it.showKey()
		}
	}
	missing, extra := unmatched(want, c.got)
	problem := "differ"
	if c.want != nil && c.want.ordered {
		if len(missing)+len(extra) == 0 {
			problem = "are in another order"
		}
		missing, extra = misplaced(want, c.got)
	}
	if len(missing)+len(extra) == 0 {
		return
	}
	if len(missing) > 0 {
		c.line = missing[0].line
	}
	text := fmt.Sprintf("the %s %s (- expected, + got):%s%s", c.what, problem, listed("-", missing), listed("+", extra))
	if len(missing) == 1 && len(extra) == 1 {
		text += differingColumns(missing[0], extra[0], c.columns)
	} else if len(missing) > len(extra) && c.waiting != "" {
		text += "\n  " + c.waiting
	}
	v.differ(c.line, "%s", text)
	v.mend(c, missing, extra)
}

// misplaced compares place by place.
func misplaced(want, got []*item) (missing, extra []*item) {
	for i := range max(len(want), len(got)) {
		if i < len(want) && i < len(got) && want[i].accepts(got[i]) {
			continue
		}
		if i < len(want) {
			missing = append(missing, want[i])
		}
		if i < len(got) {
			extra = append(extra, got[i])
		}
	}
	return missing, extra
}

func listed(sign string, items []*item) string {
	const shown, longest = 20, 2000
	var text strings.Builder
	for _, it := range items[:min(len(items), shown)] {
		if fmt.Fprintf(&text, "\n  %s %.*s", sign, longest, it.text); len(it.text) > longest {
			text.WriteString("...")
		}
		if it.note != "" {
			fmt.Fprintf(&text, "\n      %.*s", longest, it.note)
		}
	}
	if more := len(items) - shown; more > 0 {
		fmt.Fprintf(&text, "\n  %s and %d more", sign, more)
	}
	return text.String()
}

// differingColumns names where two rows differ, since that is hard to see in long ones.
func differingColumns(want, got *item, columns map[string]value.Type) string {
	if want.word != "" || got.word != "" {
		return ""
	}
	all, each := map[string]bool{}, [2]map[string]*item{{}, {}}
	for side, row := range []*item{want, got} {
		decoded, _ := decode(row.content)
		fields, _ := decoded.(map[string]any)
		for name, v := range fields {
			var shape strings.Builder
			it := new(item)
			if t, known := columns[name]; known {
				it.describe(&shape, v, t.String())
			}
			all[name], each[side][name], it.shape = true, it, shape.String()
		}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		return each[0][name] != nil && each[1][name] != nil && each[0][name].accepts(each[1][name])
	})
	if len(names) == 0 {
		return ""
	}
	return "\n  They differ in " + strings.Join(names, ", ")
}

// mend notes the least change that makes a section right: rows that came take the places of those that did not.
func (v *Verdict) mend(c comparison, missing, extra []*item) {
	var texts []string
	for _, it := range extra {
		texts = append(texts, it.text)
	}
	for _, it := range missing {
		n := min(len(texts), 1)
		v.edits.replace(it.line, it.line, texts[:n])
		texts = texts[n:]
	}
	switch {
	case len(texts) == 0:
	case c.want == nil:
		v.edits.add(c.after, append([]string{"-- " + c.title + " --"}, texts...)...)
	case len(c.want.items) == 0:
		v.edits.extend(c.want.last, texts)
	default:
		v.edits.extend(c.want.items[len(c.want.items)-1].line, texts)
	}
}
