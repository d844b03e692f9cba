package sqltest

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Outcome is what a script's SQL did.
type Outcome struct {
	Outputs []*Output
	Letters []Letter
	// Err is why the SQL was refused or stopped, and Refused says which. Done is how many steps had begun.
	Err     error
	Refused bool
	Done    int
}

// Output is a stream that queries write, or the rows of a SELECT.
type Output struct {
	// Names are its own, and then others that it goes by.
	Names   []string
	Columns []value.Field
	// Read means that a query of the script reads it, and Changes that a row replaces the last with its key.
	Read, Changes bool
	Rows          []Row
	// Waiting says, by step, what its writers waited for afterwards.
	Waiting map[int]string
}

// Row is a result. A nil Value is a tombstone.
type Row struct {
	Step       int
	Key, Value []byte
}

// Letter is a dead letter.
type Letter struct{ Query, Reason, Detail, Record string }

// bySteps gives the rows that each step is to list: those that it brought out, or at the end of changes, those that stand.
func (o *Output) bySteps(steps []Step) [][]*item {
	items := make([][]*item, len(steps))
	end := slices.IndexFunc(steps, func(s Step) bool { return s.Kind == End && o.Changes })
	latest := map[string]int{}
	for i, r := range o.Rows {
		if latest[string(r.Key)] = i; r.Step != end {
			items[r.Step] = append(items[r.Step], r.item())
		}
	}
	for i, r := range o.Rows {
		if end >= 0 && r.Value != nil && (r.Key == nil || latest[string(r.Key)] == i) {
			items[end] = append(items[end], r.item())
		}
	}
	return items
}

func (r Row) item() *item {
	if r.Value == nil {
		return &item{text: "delete " + quoted(string(r.Key)), word: "delete", content: string(r.Key)}
	}
	it := &item{text: string(r.Value), content: string(r.Value)}
	if r.Key != nil {
		it.key = new(string(r.Key))
	}
	return it
}

// showKey writes a real row as one that expects its key would be.
func (it *item) showKey() {
	if it.key == nil {
		return
	}
	key := quoted(*it.key)
	if _, content, rest, err := cutAttribute("key=" + key); err != nil || rest != "" || content != *it.key {
		key = string(value.AppendQuoted(nil, []byte(*it.key)))
	}
	it.text = "key=" + key + " " + it.content
}

func (l Letter) item() *item {
	record := strings.ToValidUTF8(l.Record, "\ufffd")
	return &item{text: l.Reason + " " + quoted(record), word: l.Reason, content: record, note: l.Query + ": " + l.Detail}
}
