package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/infer"
	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/registry"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

const (
	// A sample keeps so much of each framed record, which is room for any message's indexes, and so many bytes of CSV.
	sampledFrameBytes = 256
	sampledCSVBytes   = 16 << 20
)

// columnsOfFormat gives those of a stream that needs no records to have them, and otherwise none.
func columnsOfFormat(s *sql.Stream) (columns []value.Field, err error) {
	switch spec := s.ValueFormat(); {
	case spec.Name == format.Raw:
		return format.RawColumns(), nil
	case spec.Local != nil:
		columns, err = spec.Local.Columns(spec.Message)
	}
	if len(columns) == 0 {
		return nil, err
	}
	return infer.WithTime(columns, s.Options.Timestamp), err
}

// mayBeFramed reports whether a registry could know the stream's columns.
func mayBeFramed(spec format.Spec) bool { return spec.Name == "" || spec.HasSchema() }

// awaitRegistry waits for as long as it takes, unless someone is waiting for the answer to a request.
func (r *run) awaitRegistry(ctx context.Context, ask func(context.Context) error) error {
	if !r.impatient {
		return registry.Wait(ctx, r.notice, func() error { return ask(ctx) })
	}
	brief, stop := context.WithTimeout(ctx, 3*registryPatience)
	defer stop()
	err := ask(brief)
	if errors.As(err, new(*registry.Unavailable)) {
		return api.Errorf(api.Unavailable, "%v", err)
	} else if err != nil && brief.Err() != nil && ctx.Err() == nil {
		return api.Errorf(api.Unavailable, "%s is not answering", r.registry)
	}
	return err
}

// fromSubject gives the columns of the latest schema of a topic with no records, or none. If the
// topic will be looked at again, a registry that is down is not waited for: it may well be JSON.
func (in *inference) fromSubject(ctx context.Context, s *sql.Stream, again bool) ([]value.Field, error) {
	spec := s.ValueFormat()
	if in.registry == nil || !mayBeFramed(spec) {
		return nil, nil
	}
	var latest *format.Schema
	ask := func(ctx context.Context) (err error) {
		_, latest, err = in.registry.Latest(ctx, spec.Subject)
		return err
	}
	var err error
	if !again {
		err = in.awaitRegistry(ctx, ask)
	} else {
		brief, stop := context.WithTimeout(ctx, registryPatience)
		defer stop()
		if err = ask(brief); errors.As(err, new(*registry.Unavailable)) || brief.Err() != nil {
			if !in.saidRegistryDown {
				in.notice(fmt.Sprintf("%s cannot say whether topic %s has a schema: %v", in.registry, s.Options.Topic, err))
			}
			in.saidRegistryDown, err = true, nil
		}
	}
	if err != nil || latest == nil {
		return nil, in.failed(err)
	}
	return latest.Columns(spec.Message)
}

// add puts a value where its format has it.
func (s *topicSample) add(value []byte) {
	switch {
	case s.spec.Name == format.CSV:
		if s.csv.Len() < sampledCSVBytes {
			s.csv.Write(bytes.TrimSuffix(value, []byte("\n")))
			s.csv.WriteByte('\n')
		}
	case s.spec.Name == format.ConnectJSON:
		if payload := s.envelopes.Add(value); payload != nil {
			s.Add(payload, int64(s.taken))
		}
	case mayBeFramed(s.spec) && format.IsFramed(value):
		s.frames = append(s.frames, bytes.Clone(value[:min(len(value), sampledFrameBytes)]))
		if s.spec.Name == format.JSONSchema && s.unregistered {
			s.Add(format.Content(value), int64(s.taken))
		}
	case !s.spec.HasSchema():
		s.Add(value, int64(s.taken))
	}
}

// fromSample puts the columns of the newest schema first, and then adds those of older ones and of plain JSON.
func (in *inference) fromSample(ctx context.Context, s *sql.Stream, sample *topicSample) (result infer.Result, err error) {
	spec, topic := sample.spec, s.Options.Topic
	if spec.Name == format.CSV {
		return fromCSV(ctx, s, &sample.csv)
	}
	columns := format.MergeVersions(sample.envelopes.Versions)
	if in.registry != nil && (len(sample.frames) > 0 || spec.HasSchema()) {
		if columns, err = in.fromFrames(ctx, spec, sample.frames); err != nil {
			return result, err
		}
	}
	likely := slices.IndexFunc(sample.frames, func(frame []byte) bool { return format.Likely(format.IDOf(frame)) })
	switch {
	case sample.Records > 0:
		result, err = sample.result(topic)
	case len(columns) > 0:
	case sample.envelopes.Flaw != nil:
		return result, fmt.Errorf("no record of topic %s gives columns as format = '%s'; of the first, %w", topic, spec.Name, sample.envelopes.Flaw)
	case likely >= 0:
		return result, in.failed(errStray(in.registry, topic, spec, format.IDOf(sample.frames[likely])))
	case spec.HasSchema():
		return result, fmt.Errorf("the records of topic %s are not in a Schema Registry's framing; for bare records, give the stream schema = 'FILE'", topic)
	default:
		return sample.result(topic)
	}
	result.Oddities = slices.DeleteFunc(result.Oddities, func(infer.Oddity) bool { return len(columns) > 0 })
	result.Columns = format.AddGuesses(columns, result.Columns)
	return result, err
}

func (in *inference) fromFrames(ctx context.Context, spec format.Spec, frames [][]byte) (columns []value.Field, err error) {
	slices.SortStableFunc(frames, func(a, b []byte) int { return cmp.Compare(format.IDOf(b), format.IDOf(a)) })
	var ids []uint32
	for _, frame := range frames {
		ids = append(ids, format.IDOf(frame))
	}
	var latest *format.Schema
	if err := in.awaitRegistry(ctx, func(ctx context.Context) (err error) {
		if _, latest, err = in.registry.Latest(ctx, spec.Subject); err == nil {
			_, err = in.registry.Fetch(ctx, slices.Compact(slices.Clone(ids)))
		}
		return err
	}); err != nil {
		return nil, in.failed(err)
	}
	seen := map[string]bool{}
	for _, start := range frames {
		schema := in.registry.Schema(format.IDOf(start))
		if schema == nil {
			continue
		}
		if frame, err := schema.Frame(start); err == nil && !seen[string(frame)] {
			seen[string(frame)] = true
			more, _ := schema.ColumnsOf(frame, latest) // such a record will be a dead letter
			columns = format.MergeColumns(columns, more)
		}
	}
	if len(columns) == 0 && latest != nil && spec.HasSchema() {
		return latest.Columns(spec.Message)
	}
	return columns, nil
}

// fromCSV takes the records as a file with no header.
func fromCSV(ctx context.Context, s *sql.Stream, rows *bytes.Buffer) (result infer.Result, err error) {
	file, err := input.Find(nil, rows, "-")
	if err == nil {
		spec := s.ValueFormat()
		file.Options = input.Options{Format: format.CSV, Delimiter: cmp.Or(spec.Delimiter, ','), Decimal: cmp.Or(spec.Decimal, '.'), Header: csvrow.NoHeader, Encoding: "utf-8"}
		result, err = file.Infer(ctx, input.Inference{Format: s.Options.Times.Format})
	}
	if err != nil {
		return result, fmt.Errorf("cannot infer the columns of topic %s from its CSV: %w", s.Options.Topic, err)
	}
	return result, nil
}
