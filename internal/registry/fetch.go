package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weir/weir/internal/format"
)

const (
	parallelRequests = 8
	// maxKept is how many schemas, and how many missing ids, are remembered.
	maxKept = 10_000
	// lag is how long a replica behind one URL is given to learn of an id, if it is within reach of the greatest that is known.
	lag   = 5 * time.Second
	reach = 1 << 20
)

var formats = map[sr.SchemaType]string{sr.TypeAvro: format.Avro, sr.TypeProtobuf: format.Protobuf, sr.TypeJSON: format.JSONSchema}

// Schemas is nil if the client is.
func (c *Client) Schemas() format.Schemas {
	if c == nil {
		return nil
	}
	return c
}

// Schema implements format.Schemas.
func (c *Client) Schema(id uint32) *format.Schema {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.schemas[id]
}

// Proven reports whether the registry has given any schema.
func (c *Client) Proven() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.greatest > 0
}

func (c *Client) keep(id uint32, schema *format.Schema) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schemas[id], c.greatest = schema, max(c.greatest, id)
}

// Fetch gets schemas for Schema to give, and returns the ids that the registry says it does not have.
// That answer is not kept, since any of them may be the next that it gives out.
func (c *Client) Fetch(ctx context.Context, ids []uint32) (absent []uint32, err error) {
	c.mu.Lock()
	if len(c.schemas) > maxKept {
		clear(c.schemas)
	}
	if len(c.doubted) > maxKept {
		clear(c.doubted)
	}
	c.mu.Unlock()
	var doubtful []uint32
	if ids, err = c.fetchAll(ctx, ids); err != nil {
		return nil, err
	}
	c.mu.RLock()
	for _, id := range ids {
		if id > 0 && id <= c.greatest+reach && !c.doubted[id] {
			doubtful = append(doubtful, id)
		} else {
			absent = append(absent, id)
		}
	}
	c.mu.RUnlock()
	for waited, pause := time.Duration(0), lag/31; len(doubtful) > 0 && waited < lag-time.Millisecond; waited, pause = waited+pause, 2*pause {
		if err = sleep(ctx, pause); err == nil {
			doubtful, err = c.fetchAll(ctx, doubtful)
		}
		if err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range doubtful {
		c.doubted[id] = true
	}
	return append(absent, doubtful...), nil
}

// fetchAll stops at the first failure.
func (c *Client) fetchAll(ctx context.Context, ids []uint32) (absent []uint32, err error) {
	var next atomic.Int64
	var mu sync.Mutex
	var threads sync.WaitGroup
	for range min(parallelRequests, len(ids)) {
		threads.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(ids)); i = next.Add(1) - 1 {
				found, failure := c.fetch(ctx, ids[i])
				mu.Lock()
				if err = cmp.Or(err, failure); err != nil {
					next.Store(int64(len(ids)))
				} else if !found {
					absent = append(absent, ids[i])
				}
				mu.Unlock()
			}
		})
	}
	threads.Wait()
	return absent, err
}

func (c *Client) fetch(ctx context.Context, id uint32) (found bool, err error) {
	if c.Schema(id) != nil {
		return true, nil
	}
	var answer sr.Schema
	found, err = c.ask(ctx, func(server *sr.Client) (err error) {
		if answer, err = server.SchemaByID(ctx, int(id)); err == nil && answer.Schema == "" {
			return errNotARegistry
		}
		return err
	}, noSchema)
	if found {
		_, err = c.adopt(ctx, id, answer)
	}
	return found, err
}

// Latest gives a subject's newest schema, which is nil if it has none.
func (c *Client) Latest(ctx context.Context, subject string) (id uint32, schema *format.Schema, err error) {
	answer, found, err := c.version(ctx, subject, -1)
	if !found {
		return 0, nil, err
	}
	schema, err = c.adopt(ctx, uint32(answer.ID), answer.Schema)
	return uint32(answer.ID), schema, err
}

func (c *Client) version(ctx context.Context, subject string, version int) (answer sr.SubjectSchema, found bool, err error) {
	found, err = c.ask(ctx, func(server *sr.Client) (err error) {
		if answer, err = server.SchemaByVersion(ctx, subject, version); err == nil && answer.Schema.Schema == "" {
			return errNotARegistry
		}
		return err
	}, noSubject, noVersion)
	return answer, found, err
}

// adopt parses a schema with all that it refers to. If that fails its records are not at fault, and so the error is the query's.
func (c *Client) adopt(ctx context.Context, id uint32, answer sr.Schema) (*format.Schema, error) {
	if schema := c.Schema(id); schema != nil {
		return schema, nil
	}
	g := &gathering{Client: c}
	err := g.add(sr.WithParams(ctx, sr.ShowDeleted), "", answer)
	if errors.As(err, new(*Unavailable)) || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	var schema *format.Schema
	if err == nil {
		schema, err = format.Parse(formats[answer.Type], g.sources)
	}
	if err != nil {
		return nil, fmt.Errorf("weir cannot read schema %d of %s: %w", id, c, err)
	}
	c.keep(id, schema)
	return schema, nil
}

// gathering is a schema's references, as they are fetched.
type gathering struct {
	*Client
	names   []string
	size    int
	sources []format.Source
}

func (g *gathering) add(ctx context.Context, name string, schema sr.Schema) error {
	if g.size += len(schema.Schema); g.size > format.MaxSchemaBytes || len(g.names) > format.MaxReferences {
		return fmt.Errorf("with its references it is past the limit of %d MB or %d schemas", format.MaxSchemaBytes>>20, format.MaxReferences)
	}
	for _, reference := range schema.References {
		if slices.Contains(g.names, reference.Name) {
			continue
		}
		g.names = append(g.names, reference.Name)
		answer, found, err := g.version(ctx, reference.Subject, reference.Version)
		if found {
			err = g.add(ctx, reference.Name, answer.Schema)
		} else if err == nil {
			err = &Unavailable{g.name, fmt.Errorf("it lacks version %d of subject %s, which a schema refers to", reference.Version, reference.Subject)}
		}
		if err != nil {
			return err
		}
	}
	g.sources = append(g.sources, format.Source{Name: name, Text: schema.Schema})
	return nil
}

// Resolve calls decode, and again with the schema if it is a format.Unresolved, waiting for the registry if need be.
// It is for those that take one record at a time. absent remembers what is missing, for as long as the caller sees fit.
func (c *Client) Resolve(ctx context.Context, notice func(string), absent map[uint32]bool, decode func() error) (flaw, err error) {
	flaw = decode()
	id, unresolved := errors.AsType[format.Unresolved](flaw)
	if !unresolved || c == nil || absent[uint32(id)] {
		return flaw, nil
	}
	err = Wait(ctx, notice, func() error {
		missing, err := c.Fetch(ctx, []uint32{uint32(id)})
		absent[uint32(id)] = len(missing) > 0
		return err
	})
	return decode(), err
}
