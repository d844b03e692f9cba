package present

import (
	"strings"

	"github.com/weir/weir/internal/api"
)

// Inspection prints the rows of a query's open windows.
func (o Output) Inspection(in api.Inspection) error {
	remarks := map[int]string{}
	for _, i := range in.HeldBack {
		remarks[i] = "(held back by HAVING)"
	}
	r := newRows(o.To, o.Format, in.Columns)
	for i, row := range in.Rows {
		if err := r.add(row, remarks[i]); err != nil {
			return err
		}
	}
	if err := r.flush(); err != nil {
		return err
	}
	if in.Truncated {
		o.Note("There is more than the %s shown. --limit shows more, and --key narrows them.", count(int64(len(in.Rows)), "row", "rows"))
	}
	if n := len(in.HeldBack); n > 0 {
		o.Note("HAVING would hold back %s of these as they are now.", count(int64(n), "row", "rows"))
	}
	o.inspectionNotes(in, len(in.Rows))
	return nil
}

// Panes draws how each group's state is laid out.
func (o Output) Panes(in api.Inspection) (err error) {
	if o.onlyJSON() {
		err = jsonLines(o, in.Groups...)
	} else {
		var drawings []string
		for _, g := range in.Groups {
			drawings = append(drawings, o.group(g))
		}
		err = o.write(strings.Join(drawings, "\n"))
	}
	o.inspectionNotes(in, len(in.Groups))
	return err
}

func (o Output) inspectionNotes(in api.Inspection, shown int) {
	for _, note := range in.Notes {
		o.Note("%s", note)
	}
	if shown == 0 && len(in.Notes) == 0 {
		o.Note("There is nothing to show. weir status %s says what the query waits for.", in.Query)
	}
	if in.Watermark != "" {
		o.Note("The watermark is %s.", in.Watermark)
	}
	if !in.Live && in.AsOf != "" {
		o.Note("This is what %s had committed at %s.", in.Query, o.dated(in.AsOf))
	}
}
