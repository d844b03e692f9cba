package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/infer"
	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sqltest"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// feeding is what a step gives to a topic.
type feeding struct {
	topic   *mockTopic
	records []sqltest.Record
}

func goesBy(s *sql.Stream, name string) bool {
	return strings.EqualFold(s.Name, name) || s.Options.Topic == name
}

func (r *rehearsal) newTopic() *mockTopic {
	t := &mockTopic{awaited: window.Unknown}
	t.widen(1, r.clock)
	r.topics = append(r.topics, t)
	return t
}

// topic finds a stream's, or makes it.
func (r *rehearsal) topic(s *sql.Stream) (t *mockTopic) {
	if i := slices.IndexFunc(r.topics, func(t *mockTopic) bool { return len(t.streams) > 0 && t.streams[0].Options.Topic == s.Options.Topic }); i >= 0 {
		t = r.topics[i]
	} else {
		t = r.newTopic()
	}
	if !slices.Contains(t.streams, s) {
		t.streams = append(t.streams, s)
	}
	return t
}

// wire makes the sessions and topics, and finds each step's records.
func (r *rehearsal) wire(ctx context.Context, compiled *sql.Script) error {
	for _, q := range compiled.Queries {
		r.sessions = append(r.sessions, r.start(q, r.targetOf(q)))
		for _, s := range q.Sources {
			if output := r.topic(s.Stream).output; output != nil {
				output.Read = true
			}
		}
	}
	given := map[*mockTopic]bool{}
	for i, step := range r.script.Steps {
		if step.Kind != sqltest.Input && step.Stream == "" {
			continue
		}
		t, err := r.inputNamed(step.Stream)
		if err == nil && step.From != "" {
			step.Records, err = r.readFile(ctx, step.From, t)
		} else if err == nil {
			err = r.count(len(step.Records))
		}
		if err != nil {
			return r.script.Mistakef(step.Line, "%w", err)
		}
		for _, next := range step.Records {
			t.widen(next.Partition+1, r.clock)
		}
		r.fed[i], given[t] = feeding{t, step.Records}, given[t] || step.Kind == sqltest.Input
	}
	for _, t := range r.inputs() {
		if s := t.streams[0]; s.InDatabase() && !given[t] {
			return fmt.Errorf("%s: a test asks no database, so give table %s its rows under -- in %[2]s --", r.script.Path, s.Name)
		} else if s.Options.Path != "" && !given[t] {
			records, err := r.readFile(ctx, r.locate(s.Options.Path), t)
			if err != nil {
				return fmt.Errorf("%s: table %s: %w; rows under -- in %[2]s -- can stand in for its file", r.script.Path, s.Name, err)
			}
			for _, next := range records {
				t.add(next, r.clock)
			}
			t.ended, t.fromFile = true, true
		}
	}
	return nil
}

func (r *rehearsal) targetOf(q *sql.Query) (t *mockTopic) {
	output := &sqltest.Output{Names: []string{q.Name}, Changes: q.Changes(), Waiting: map[int]string{}}
	if q.Target == nil {
		t = r.newTopic()
	} else if t = r.topic(q.Target); t.output != nil {
		return t
	} else {
		output.Names, output.Changes = []string{q.Target.Name, q.Target.Options.Topic, q.Name}, q.Target.Changes()
	}
	for _, column := range q.Outputs {
		output.Columns = append(output.Columns, value.Field{Name: column.Name, Type: column.Expr.Type})
	}
	t.output, r.outcome.Outputs = output, append(r.outcome.Outputs, output)
	return t
}

// inputs are the topics that are read and not written.
func (r *rehearsal) inputs() []*mockTopic {
	return slices.DeleteFunc(slices.Clone(r.topics), func(t *mockTopic) bool { return t.output != nil })
}

func (r *rehearsal) inputNamed(name string) (*mockTopic, error) {
	inputs, names := r.inputs(), []string(nil)
	for _, t := range inputs {
		names = append(names, t.streams[0].Name)
	}
	named := func(t *mockTopic) bool {
		return slices.ContainsFunc(t.streams, func(s *sql.Stream) bool { return goesBy(s, name) })
	}
	switch i := slices.IndexFunc(inputs, named); {
	case name == "" && len(inputs) == 1:
		return inputs[0], nil
	case name == "":
		return nil, fmt.Errorf("the SQL has several inputs, so write -- in NAME --, with one of %s", strings.Join(names, ", "))
	case slices.Contains(names, name):
		return inputs[slices.Index(names, name)], nil
	case i >= 0:
		return inputs[i], nil
	case slices.ContainsFunc(r.topics, named):
		return nil, fmt.Errorf("a query writes %s, so the test cannot; the inputs are %s", name, strings.Join(names, ", "))
	case suggest.Nearest(name, names) != "":
		return nil, fmt.Errorf("no query reads %s; did you mean %s?", name, suggest.Nearest(name, names))
	}
	return nil, fmt.Errorf("no query reads %s; the inputs are %s", name, strings.Join(names, ", "))
}

// readSchemaFile is sql.Env.ReadFile.
func (r *rehearsal) readSchemaFile(path string) (string, error) {
	return r.run.readSchemaFile(r.locate(path))
}

// locate finds a file that the SQL names, wherever the test is run from.
func (r *rehearsal) locate(name string) string {
	for _, folder := range r.script.Folders() {
		path := filepath.Join(folder, name)
		matches, _ := filepath.Glob(path) // a bad pattern is reported when it is opened
		if _, err := os.Stat(path); !filepath.IsAbs(name) && (err == nil || len(matches) > 0) {
			return path
		}
	}
	return name
}

func (r *rehearsal) count(records int) error {
	if r.records += records; r.records > sqltest.MaxRecords {
		return fmt.Errorf("the input is past a test's limit of %d records", sqltest.MaxRecords)
	}
	return nil
}

func (r *rehearsal) openFile(path string, s *sql.Stream) (*inputFile, error) {
	file, err := r.run.openPath("cannot read the records", path, s)
	if err == nil && !file.regular {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	return file, err
}

// readFile gives the records of a file in any form that --input takes.
func (r *rehearsal) readFile(ctx context.Context, path string, t *mockTopic) (records []sqltest.Record, err error) {
	file, err := r.openFile(path, t.streams[0])
	if err != nil {
		return nil, err
	}
	for _, s := range r.sessions {
		for _, in := range s.inlets {
			if slices.Contains(t.streams, in.Stream) {
				file.want(in.Source)
			}
		}
	}
	if err := file.Check(file.columns); err != nil {
		return nil, err
	}
	var list record.List
	size := 0
	err = file.Read(ctx, file.columns, nil, func(block *input.Block) error {
		list.Reset()
		err := block.Unpack(&list)
		for _, next := range list.Records {
			content := list.Bytes(next.Value)
			if len(content) == 0 { // a row that cannot be read becomes a dead letter, as it was written
				content = append([]byte{}, block.Locate(next.Offset, "").Text...)
			}
			if s := t.streams[0]; s.Options.File.Format == format.Raw {
				content = format.RawAsJSON(s.Columns[0], content)
			}
			records, size = append(records, sqltest.Record{Value: bytes.Clone(content), Headers: bytes.Clone(list.Bytes(next.Headers)), Timestamp: record.NoTimestamp}), size+len(content)
		}
		if size > maxRehearsedBytes {
			return fmt.Errorf("%s is past a test's limit of %d MB", path, maxRehearsedBytes>>20)
		}
		return cmp.Or(err, r.count(list.Len()))
	})
	return records, err
}

// rehearsedInference finds columns in all the records that a test gives a stream.
type rehearsedInference struct {
	*rehearsal
	ctx context.Context
	// fault is a mistake of the test's, and not of its SQL.
	fault error
}

func (in *rehearsedInference) columns(s *sql.Stream) ([]value.Field, error) {
	if columns, err := columnsOfFormat(s); columns != nil || err != nil {
		return columns, err
	}
	sample, offset := infer.New(s.Options.Times.Format), int64(0)
	for _, step := range in.script.Steps {
		if step.Kind != sqltest.Input || step.Stream != "" && !goesBy(s, step.Stream) {
			continue
		}
		if step.From != "" {
			file, err := in.openFile(step.From, s)
			var result infer.Result
			if err == nil {
				result, err = (&inference{run: in.run}).fromFile(in.ctx, s, file)
			}
			if err != nil {
				in.fault = in.script.Mistakef(step.Line, "%w", err)
			}
			return infer.WithTime(result.Columns, s.Options.Timestamp), err
		}
		for _, next := range step.Records {
			if offset++; next.Value != nil {
				sample.Add(next.Value, offset)
			}
		}
	}
	if sample.Records == 0 {
		return nil, fmt.Errorf("stream %s has no records to infer its columns from: declare them, or give it some under -- in %[1]s --", s.Name)
	}
	result, err := sample.Result()
	return infer.WithTime(result.Columns, s.Options.Timestamp), err
}
