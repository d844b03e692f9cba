package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/registry"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// resultReader sends the records of a query's target as JSON, whatever their format.
type resultReader struct {
	out      *events
	registry *registry.Client
	values   *format.Reader
	keys     *format.TextReader
	columns  []*value.Column
	encoder  *jsonrow.Encoder
}

func newResultReader(target *sql.Stream, client *registry.Client, out *events) *resultReader {
	wanted, names := format.Wanted{Declared: target.Columns}, []string(nil)
	for _, f := range target.Columns {
		wanted.Parts, names = append(wanted.Parts, jsonrow.Part{Field: f, Path: []jsonrow.Step{{Name: f.Name}}}), append(names, f.Name)
	}
	r := &resultReader{
		out: out, registry: client, encoder: jsonrow.NewEncoder(names),
		values: format.NewReader(target.ValueFormat(), wanted, client.Schemas()), keys: format.NewTextReader(target.KeyFormat(), client.Schemas()),
	}
	for i := range r.values.JSON.Columns {
		r.columns = append(r.columns, &r.values.JSON.Columns[i])
	}
	return r
}

func (r *resultReader) send(ctx context.Context, key, row []byte) error {
	if row != nil && r.values.IsJSON(row) {
		return r.out.emit(api.Event{Kind: api.RowEvent, Data: row})
	}
	text := key
	flaw, err := r.registry.Resolve(ctx, r.out.notice, map[uint32]bool{}, func() (err error) {
		if r.values.JSON.Reset(1); row != nil {
			return r.values.Decode(row, 0)
		} else if key != nil {
			text, err = r.keys.Text(key)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case flaw != nil:
		r.out.notice(fmt.Sprintf("a record that cannot be read is left out: %v", flaw))
		return nil
	case row == nil:
		return r.out.send(api.DeleteEvent, map[string]string{"key": string(text)})
	}
	return r.out.emit(api.Event{Kind: api.RowEvent, Data: r.encoder.Append(nil, r.columns, 0)})
}

// poster turns posted events into the records of a stream.
type poster struct {
	keyFields []string
	// Either is nil if it has nothing to change.
	values, keys *format.Transcoder
}

// newPoster takes a nil stream for a topic that the catalog does not have.
func (s *server) newPoster(ctx context.Context, stream *sql.Stream, keyField string) (p *poster, err error) {
	if p = new(poster); keyField != "" {
		p.keyFields = []string{keyField}
	} else if stream != nil {
		p.keyFields = stream.Options.Key
	}
	if stream == nil {
		return p, nil
	}
	values, keys, columns, r := stream.ValueFormat(), stream.KeyFormat(), stream.Columns, s.newRun()
	if len(columns) == 0 && values.Name == format.Raw {
		columns = format.RawColumns()
	} else if len(columns) == 0 && (values.Name == format.CSV || values.Name == format.ConnectJSON) {
		return nil, api.Errorf(api.Invalid, "stream %s has no columns yet, and format = '%s' cannot be written without them; declare them", stream.Name, values.Name)
	}
	var keyColumns []value.Field
	for _, name := range p.keyFields {
		column := value.Field{Name: name, Type: value.String}
		if i := slices.IndexFunc(columns, func(f value.Field) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
			column = columns[i]
		}
		keyColumns = append(keyColumns, column)
	}
	err = r.awaitRegistry(ctx, func(ctx context.Context) error {
		w, err := r.registry.Feeder(ctx, values, columns)
		if p.values = w.NewTranscoder(stream.Options.Times, p.keyFields...); err == nil && len(keyColumns) > 0 {
			w, err = r.registry.Feeder(ctx, keys, keyColumns)
			p.keys = w.NewTranscoder(stream.Options.Times)
		}
		return err
	})
	if err != nil {
		return nil, refusal(invalidf("stream %s cannot be written: %w", stream.Name, err))
	}
	return p, nil
}

func (p *poster) record(event []byte) (key, value []byte, err error) {
	if key, err = keyOf(event, p.keyFields); err == nil && p.keys != nil {
		key, err = p.keys.Record(event)
	}
	if value = event; err == nil && p.values != nil {
		value, err = p.values.Record(event)
	}
	return key, value, err
}
