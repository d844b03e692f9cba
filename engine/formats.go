package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/properties"
	"github.com/weir/weir/internal/registry"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// registryPatience is how long something that can do without the registry, or must not hang, waits for it.
const registryPatience = 3 * time.Second

// findRegistry does not connect. A run for a request already has its server's.
func (r *run) findRegistry() (err error) {
	if r.registry == nil {
		r.registry, err = registry.New(r.SchemaRegistry, properties.FromMap(r.Properties), r.test.dialRegistry)
	}
	return err
}

// readSchemaFile is sql.Env.ReadFile.
func (r *run) readSchemaFile(path string) (string, error) {
	return format.ReadFile(r.fileSystem(), path)
}

// checkFormats refuses a topic that cannot be read without a registry, if there is none.
func (in *inlet) checkFormats() error {
	if in.task.run.registry != nil || !in.readsTopic() {
		return nil
	}
	for _, spec := range []format.Spec{in.ValueFormat(), in.KeyFormat()} {
		if spec.NeedsRegistry() && (!spec.Key || in.DecodesKeys()) {
			return errNoRegistry(in.Stream, spec)
		}
	}
	return nil
}

func errNoRegistry(s *sql.Stream, spec format.Spec) error {
	return invalidf("stream %s has %s = '%s', and so needs --schema-registry URL, or a file in the option %s", s.Name, spec.Option("format"), spec.Name, spec.Option("schema"))
}

// writers are those of a query's rows. One that is nil leaves them to the pipeline.
type writers struct{ values, keys *format.Writer }

func (w *writers) apply(config pipeline.Config) pipeline.Config {
	config.Values, config.Keys = w.values, w.keys
	return config
}

func makeWriters(q *sql.Query, newWriter func(format.Spec, []value.Field) (*format.Writer, error)) (w *writers, err error) {
	w = new(writers)
	if w.values, err = newWriter(q.Target.ValueFormat(), q.Target.Columns); err != nil {
		return nil, err
	}
	if fields, made := q.KeyFields(); made {
		w.keys, err = newWriter(q.Target.KeyFormat(), fields)
	}
	return w, err
}

// standInWriters are for rows that are passed on in memory.
func standInWriters(q *sql.Query) *writers {
	w, _ := makeWriters(q, func(spec format.Spec, fields []value.Field) (*format.Writer, error) {
		return format.NewStandInWriter(spec, fields), nil
	})
	return w
}

// findWriters registers the schemas of the query's rows, once, waiting for the registry if need be.
func (t *task) findWriters(ctx context.Context) error {
	if t.writers != nil {
		return nil
	}
	var found *writers
	err := t.askRegistry(ctx, nil, func() (err error) {
		found, err = makeWriters(t.query, func(spec format.Spec, fields []value.Field) (*format.Writer, error) {
			return t.run.registry.Writer(ctx, spec, fields)
		})
		return err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return t.unwritable(err)
	}
	t.writers = found
	return nil
}

func (t *task) unwritable(err error) error {
	return invalidf("stream %s cannot be written: %w", t.query.Target.Name, err)
}

// findWriters does it for the whole script, so that none of it writes anything if one query cannot.
func (r *run) findWriters(ctx context.Context) error {
	for _, t := range r.tasks {
		if !t.durable() {
			continue
		} else if err := t.findWriters(ctx); err != nil {
			return fmt.Errorf("query %s: %w", t.query.Name, err)
		}
	}
	return nil
}

// checkWriters registers nothing. If the registry does not answer, the query waits for it when it starts.
func (t *task) checkWriters(ctx context.Context) error {
	_, err := makeWriters(t.query, func(spec format.Spec, fields []value.Field) (*format.Writer, error) {
		return nil, t.run.registry.Check(ctx, spec, fields)
	})
	if err == nil || ctx.Err() != nil || errors.As(err, new(*registry.Unavailable)) {
		return nil
	}
	return fmt.Errorf("query %s: %w", t.query.Name, t.unwritable(err))
}
