package pipeline

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// Reason is why a record or row is a dead letter.
type Reason string

// The reasons.
const (
	Late      Reason = "late"
	Malformed Reason = "malformed"
	Future    Reason = "future"
	Error     Reason = "error"
)

// Origin is the kind of place that a dead letter comes from.
type Origin uint8

// The origins.
const (
	InTopic Origin = iota
	InFile
	InResult
)

const maxDetailBytes = 2000

// DeadLetter is a record that could not be used, or a result row that could not be made.
type DeadLetter struct {
	Reason    Reason
	Detail    string
	Query     string
	Source    string
	Origin    Origin
	Partition int
	Offset    int64
	// File and Line are set for a record of a file or pipe. Rows passed on in memory have only a Line.
	File string
	Line int64
	// IsRow means that Line counts the rows of a file that has no lines.
	IsRow bool
	// Record is the original bytes, or for a result, its group and aggregates as JSON.
	Record []byte
}

func (w *worker) letter(r reject) DeadLetter {
	source := &w.list.Records[r.row]
	d := DeadLetter{
		Reason: r.reason, Detail: r.detail, Query: w.query.Name, Source: w.source.Options.Topic,
		Partition: w.piece.Partition, Offset: source.Offset, Record: w.list.Bytes(source.Value),
	}
	if w.clock.Arrival {
		d.Origin, d.Source, d.Line = InFile, w.source.Name, d.Offset
	}
	if block, ok := w.piece.Records.(*input.Block); ok {
		d.locate(block)
	}
	return d
}

// locate puts the letter in the terms of its file, where a record may be a row, or several lines.
func (d *DeadLetter) locate(block *input.Block) {
	complaint := ""
	if d.Reason == Malformed {
		complaint = d.Detail
	}
	place := block.Locate(d.Offset, complaint)
	d.IsRow = place.IsRow
	if d.File, d.Line, d.Detail = place.File, place.Line, cmp.Or(place.Problem, d.Detail); place.Text != nil {
		d.Record = place.Text
	}
}

// columnNames are an operation's, for people.
func columnNames(n *sql.Node) (names []string) {
	for i, f := range n.Columns() {
		if a := n.Aggregation; a != nil && i < len(a.Keys) && !strings.HasPrefix(a.Keys[i].Name, "col_") {
			f.Name = a.Keys[i].Name
		}
		for slices.Contains(names, f.Name) {
			f.Name += "_"
		}
		names = append(names, f.Name)
	}
	return names
}

// shownColumns lists those of an operation's columns that mean something to a person, and are text if they are strings.
func shownColumns(n *sql.Node) (shown []sql.Output) {
	names := columnNames(n)
	for i, f := range n.Columns() {
		internal := n.Op == sql.IntervalJoin && i < len(n.Own) || slices.ContainsFunc([]string{"POSITION()", "KEY()", "HEADERS()"}, func(part string) bool { return strings.Contains(f.Name, part) })
		if !internal && (f.Name != "_partition" || !slices.Contains(names, "HEADERS()")) {
			shown = append(shown, sql.Output{Name: names[i], Expr: expr.NewInput(i, f.Name, f.Type)})
		}
	}
	return shown
}

// failedRows appends a dead letter for each of a step's rows that failed.
func failedRows(letters []DeadLetter, q *sql.Query, n *sql.Node, all []*value.Column, failed *failures) []DeadLetter {
	if failed.count == 0 {
		return letters
	}
	var names []string
	var columns []*value.Column
	for _, o := range shownColumns(n) {
		names, columns = append(names, o.Name), append(columns, all[o.Expr.Index])
	}
	encoder := jsonrow.NewEncoder(names)
	for row, err := range failed.each {
		letters = append(letters, DeadLetter{
			Reason: Error, Detail: err.Error(), Query: q.Name, Source: q.Sources[0].Options.Topic, Origin: InResult,
			Record: encoder.Append(nil, columns, int(row)),
		})
	}
	return letters
}

// Place says where the letter comes from.
func (d *DeadLetter) Place() string {
	switch d.Origin {
	case InFile:
		return input.Place{File: cmp.Or(d.File, d.Source), Line: d.Line, IsRow: d.IsRow}.String()
	case InResult:
		return "the result row " + clip(string(d.Record), 200)
	}
	return fmt.Sprintf("offset %d of partition %d of topic %s", d.Offset, d.Partition, d.Source)
}

func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// AppendJSON writes the letter in at most limit bytes, cutting the record if it must.
func (d *DeadLetter) AppendJSON(dst []byte, limit int) []byte {
	start := len(dst)
	text := func(name, content string) {
		dst = jsonrow.AppendString(append(dst, name...), []byte(content))
	}
	text(`{"reason":`, string(d.Reason))
	text(`,"detail":`, clip(d.Detail, maxDetailBytes))
	text(`,"query":`, d.Query)
	text(`,"source":`, d.Source)
	switch d.Origin {
	case InFile:
		if d.File != "" {
			text(`,"file":`, clip(d.File, maxDetailBytes))
		}
		dst = strconv.AppendInt(append(dst, `,"line":`...), d.Line, 10)
	case InTopic:
		dst = fmt.Appendf(dst, `,"partition":%d,"offset":%d`, d.Partition, d.Offset)
	}
	head, isText := len(dst), utf8.Valid(d.Record)
	for kept := d.Record[:min(len(d.Record), limit)]; ; kept = kept[:len(kept)*3/4] {
		for isText && len(kept) < len(d.Record) && !utf8.RuneStart(d.Record[len(kept)]) {
			kept = kept[:len(kept)-1]
		}
		if dst = dst[:head]; isText {
			dst = jsonrow.AppendString(append(dst, `,"record":`...), kept)
		} else {
			dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"record_base64":"`...), kept), '"')
		}
		if len(kept) < len(d.Record) {
			dst = fmt.Appendf(dst, `,"truncated":true,"record_bytes":%d`, len(d.Record))
		}
		if len(dst)-start < limit || len(kept) == 0 {
			return append(dst, '}')
		}
	}
}
