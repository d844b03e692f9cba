package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/value"
)

// Writer returns the writer of rows with these columns, having registered their schema if need be.
// It is nil where format.NewWriter's is. The client may be nil.
func (c *Client) Writer(ctx context.Context, spec format.Spec, fields []value.Field) (*format.Writer, error) {
	return c.writer(ctx, spec, fields, false)
}

// Check gives the error that Writer would, as far as that can be known without registering anything.
func (c *Client) Check(ctx context.Context, spec format.Spec, fields []value.Field) error {
	_, err := c.writer(ctx, spec, fields, true)
	return err
}

// Feeder is Writer for records from outside, which take the topic's schema if it has one: the local one, or else the latest.
// Only failing that is one made of the columns. A value takes all that the schema has, and a key just the columns.
func (c *Client) Feeder(ctx context.Context, spec format.Spec, columns []value.Field) (w *format.Writer, err error) {
	schema, id := spec.Local, uint32(0)
	if c != nil && spec.HasSchema() && schema == nil {
		if id, schema, err = c.Latest(ctx, spec.Subject); err != nil {
			return nil, err
		} else if schema == nil && len(columns) == 0 {
			return nil, fmt.Errorf("%s has no subject %s, and so no schema to write with", c, spec.Subject)
		}
	}
	whole := schema != nil && !spec.Key
	if whole {
		if columns, err = schema.Columns(spec.Message); err != nil {
			return nil, err
		}
	}
	if id != 0 {
		w, err = latestWriter(spec, columns, id, schema)
	} else {
		w, err = c.Writer(ctx, spec, columns)
	}
	if err != nil || !whole {
		return w, err
	}
	return w.Whole(), nil
}

func (c *Client) writer(ctx context.Context, spec format.Spec, fields []value.Field, dry bool) (_ *format.Writer, err error) {
	bare := spec.Local != nil && (spec.Framing == format.Bare || spec.Framing == format.Either && c == nil)
	switch {
	case !spec.HasSchema():
		return format.NewWriter(spec, fields), nil
	case bare:
	case c == nil:
		return nil, fmt.Errorf("%s = '%s' is written with a Schema Registry's framing; give --schema-registry URL, or for bare records a file in the option %s",
			spec.Option("format"), spec.Name, spec.Option("schema"))
	case c.usesLatest:
		id, schema, err := c.Latest(ctx, spec.Subject)
		if err != nil {
			return nil, err
		} else if schema == nil {
			return nil, fmt.Errorf("use.latest.version is true, but %s has no subject %s", c, spec.Subject)
		}
		return latestWriter(spec, fields, id, schema)
	}
	schema := spec.Local
	if schema == nil {
		if schema, err = format.SchemaFor(spec, fields); err != nil {
			return nil, fmt.Errorf("its rows cannot be written as %s: %w", spec.Name, err)
		}
	}
	w, err := schema.NewWriter(spec.Message, fields)
	if err != nil {
		return nil, fmt.Errorf("its rows do not fit its %s: %w", spec.Option("schema"), err)
	} else if bare {
		return w, nil
	}
	id, err := (&registration{Client: c, schema: schema, dry: dry}).register(ctx, spec.Subject)
	return w.Framed(id), err
}

func latestWriter(spec format.Spec, fields []value.Field, id uint32, schema *format.Schema) (*format.Writer, error) {
	if schema.Format != spec.Name {
		return nil, fmt.Errorf("the latest schema of subject %s is %s, and not %s", spec.Subject, schema.Format, spec.Name)
	}
	w, err := schema.NewWriter(spec.Message, fields)
	if err != nil {
		return nil, fmt.Errorf("its rows do not fit the latest schema of subject %s: %w", spec.Subject, err)
	}
	return w.Framed(id), nil
}

// registration is a schema on its way into the registry. What it imports goes under subjects of the same names, as Confluent's clients put it.
type registration struct {
	*Client
	schema *format.Schema
	dry    bool
	done   []sr.SchemaReference
}

func (r *registration) register(ctx context.Context, subject string) (uint32, error) {
	for _, source := range r.schema.Sources[:len(r.schema.Sources)-1] {
		found, err := r.ensure(ctx, source.Name, source)
		if err != nil || found.ID == 0 { // a check can go no further without it
			return 0, err
		}
		r.done = append(r.done, sr.SchemaReference{Name: source.Name, Subject: source.Name, Version: found.Version})
	}
	found, err := r.ensure(ctx, subject, r.schema.Own())
	return uint32(found.ID), err
}

// ensure looks before it registers, which needs no right to write.
func (r *registration) ensure(ctx context.Context, subject string, source format.Source) (found sr.SubjectSchema, err error) {
	defer func() {
		if err != nil && !errors.As(err, new(*Unavailable)) && ctx.Err() == nil {
			err = fmt.Errorf("its schema cannot go into subject %s: %w", subject, err)
		}
	}()
	schema, imports := sr.Schema{Schema: source.Text}, format.Imports(r.schema.Format, source.Text)
	for kind, name := range formats {
		if name == r.schema.Format {
			schema.Type = kind
		}
	}
	schema.References = slices.DeleteFunc(slices.Clone(r.done), func(d sr.SchemaReference) bool { return !slices.Contains(imports, d.Name) })
	lookUp := func(server *sr.Client) (err error) {
		if found, err = server.LookupSchema(ctx, subject, schema); err == nil && found.ID <= 0 {
			return errNotARegistry
		}
		return err
	}
	switch known, err := r.ask(ctx, lookUp, noSubject, noSchema); {
	case known, err != nil:
		return found, err
	case !r.registers:
		return found, fmt.Errorf("auto.register.schemas is false, and %s does not have it. Set use.latest.version=true, or register this:\n%s", r.Client, source.Text)
	case r.dry:
		return found, r.checkCompatible(ctx, subject, schema)
	}
	_, err = r.ask(ctx, func(server *sr.Client) error {
		if _, err := server.RegisterSchema(ctx, subject, schema, -1, -1); err != nil {
			return err
		}
		return lookUp(server)
	})
	return found, err
}

func (r *registration) checkCompatible(ctx context.Context, subject string, schema sr.Schema) error {
	var result sr.CheckCompatibilityResult
	known, err := r.ask(ctx, func(server *sr.Client) (err error) {
		result, err = server.CheckCompatibility(sr.WithParams(ctx, sr.Verbose), subject, -1, schema)
		return err
	}, noSubject, noVersion)
	if known && !result.Is {
		return fmt.Errorf("%s finds it incompatible with the latest version: %s", r.Client, clip(strings.Join(result.Messages, "; ")))
	}
	return err
}
