package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

// catalogTopic is the server's copy of the catalog.
type catalogTopic struct {
	topic kafka.Topic
	// client is the catalog's alone, so that its trouble is the server's, and never that of one request's topic.
	client *kafka.Client
	// latest is never changed in place.
	latest  atomic.Pointer[catalog.Catalog]
	failure atomic.Pointer[error]
	// lock is held to read on from offset, and to write.
	lock   chan struct{}
	offset atomic.Int64
}

func (c *catalogTopic) acquire(ctx context.Context) error {
	select {
	case c.lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *catalogTopic) release() { <-c.lock }

// readCatalog reads the whole catalog, which is empty if no server has ever run.
func (r *run) readCatalog(ctx context.Context) (*catalog.Catalog, error) {
	topic, err := r.client.Topic(ctx, r.name(catalogKind, ""))
	if err != nil || !topic.Exists() {
		return catalog.New(), err
	}
	c, _, err := readCatalogFrom(ctx, r.client, topic, catalog.New(), 0)
	return c, err
}

// readCatalogFrom applies what has been committed since an offset, to a copy if there is anything.
func readCatalogFrom(ctx context.Context, client *kafka.Client, topic kafka.Topic, c *catalog.Catalog, offset int64) (*catalog.Catalog, int64, error) {
	ends, err := client.Ends(ctx, topic, kafka.Committed)
	if err != nil || ends[0] <= offset {
		return c, offset, err
	}
	starts, err := client.Starts(ctx, topic)
	if err != nil {
		return c, offset, err
	}
	next := c
	err = client.Scan(ctx, topic, []int64{max(offset, starts[0])}, ends[:1], kafka.Committed, func(_ int, list *record.List) error {
		if next == c {
			next = c.Clone()
		}
		for _, r := range list.Records {
			if err := next.Apply(list.Bytes(r.Key), list.Bytes(r.Value), r.Offset); err != nil {
				return fmt.Errorf("topic %s, offset %d: %w", topic.Name, r.Offset, err)
			}
		}
		return nil
	})
	if err != nil {
		return c, offset, err
	}
	return next, ends[0], nil
}

func (s *server) openCatalog(ctx context.Context) (err error) {
	c := &s.catalog
	if c.client, err = kafka.New(s.shared.kafkaOptions("")); err != nil {
		return err
	}
	if c.topic, err = c.client.Ensure(ctx, s.shared.name(catalogKind, ""), 1, internalConfig(catalogKind)); err != nil {
		return err
	}
	c.latest.Store(catalog.New())
	c.lock = make(chan struct{}, 1)
	c.lock <- struct{}{}
	defer c.release()
	// A server that was killed may have left its last change undecided, and one that has just committed may not show yet.
	stable, err := c.client.Ends(ctx, c.topic, kafka.Committed)
	if err != nil {
		return err
	}
	ends, err := c.client.Ends(ctx, c.topic, kafka.Uncommitted)
	if err == nil && stable[0] < ends[0] {
		_, err = c.client.Fence(ctx, c.topic.Name)
	}
	if err != nil {
		return err
	}
	return s.refresh(ctx)
}

// refresh reads on, and starts and stops queries to match. The caller holds the lock.
func (s *server) refresh(ctx context.Context) error {
	c := &s.catalog
	next, offset, err := readCatalogFrom(ctx, c.client, c.topic, c.latest.Load(), c.offset.Load())
	if next != c.latest.Load() {
		s.place(func() { c.latest.Store(next) })
	}
	if c.offset.Swap(offset) != offset {
		s.cluster.changed()
	}
	if err != nil {
		return catalogLost(err)
	}
	// Offsets are asked for by name, and those of a new topic would pass for having no news.
	now, err := c.client.Topic(ctx, c.topic.Name)
	if err == nil && now.Exists() && now.ID() != c.topic.ID() {
		return catalogLost(fmt.Errorf("%w: topic %s has been recreated", kafka.ErrInterrupted, now.Name))
	}
	return err
}

var errCatalogLost = errors.New("if it is gone for good, restart the server and submit the queries again")

func catalogLost(err error) error {
	if errors.Is(err, errCatalogLost) || kafka.IsDenied(err) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("cannot read the catalog: %w; %w", err, errCatalogLost)
}

// current is the catalog as of now, or as last read if the brokers are known to be down. It takes the lock only if there is news.
func (s *server) current(ctx context.Context) (*catalog.Catalog, error) {
	c := &s.catalog
	if c.client.Trouble() != "" {
		return c.latest.Load(), nil
	}
	ends, err := c.client.Ends(ctx, c.topic, kafka.Committed)
	if err != nil {
		return nil, catalogLost(err)
	}
	if ends[0] != c.offset.Load() {
		err = s.catchUp(ctx)
	}
	return c.latest.Load(), err
}

func (s *server) catchUp(ctx context.Context) error {
	if err := s.catalog.acquire(ctx); err != nil {
		return err
	}
	defer s.catalog.release()
	return s.refresh(ctx)
}

// followCatalog takes up changes that this server did not make, or does not know that it made.
func (s *server) followCatalog() {
	c, ctx := &s.catalog, s.life
	for {
		ends, err := c.client.Ends(ctx, c.topic, kafka.Committed)
		if err == nil {
			err = s.catchUp(ctx)
		}
		if err == nil {
			c.failure.Store(nil)
			err = c.client.Scan(ctx, c.topic, ends[:1], nil, kafka.Committed, func(int, *record.List) error { return s.catchUp(ctx) })
		}
		if ctx.Err() != nil {
			return
		}
		err = catalogLost(err)
		if c.failure.Swap(&err) == nil {
			s.log.Error(err.Error())
		}
		kafka.Sleep(ctx, maxBackoff)
	}
}

// propose is amend for a change that may be slow to plan, since it samples topics. It plans without
// the lock, unless it is overtaken so often that it might never get its turn.
func (s *server) propose(ctx context.Context, dryRun bool, change func(next *catalog.Catalog) error) error {
	const tries = 3
	errOvertaken := errors.New("overtaken")
	for range tries {
		base, err := s.current(ctx)
		if err != nil {
			return err
		}
		planned := base.Clone()
		if err := change(planned); err != nil {
			return err
		}
		if records, err := base.Records(planned); err != nil {
			return api.Errorf(api.TooLarge, "%v", err)
		} else if dryRun || len(records) == 0 {
			return nil
		}
		err = s.amend(ctx, func(next *catalog.Catalog) error {
			if s.catalog.latest.Load() != base {
				return errOvertaken
			}
			*next = *planned
			return nil
		})
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return s.amend(ctx, change)
}

// amend changes the catalog in one transaction, or not at all. change edits a copy, and is called
// again if another server got in first. All servers share one transactional id, so that of two
// that race, the one fenced cannot commit what it planned from an older catalog.
func (s *server) amend(ctx context.Context, change func(next *catalog.Catalog) error) error {
	const tries = 5
	c := &s.catalog
	if err := c.acquire(ctx); err != nil {
		return err
	}
	defer c.release()
	var producer *kafka.Producer
	var records []catalog.Record
	var planned *catalog.Catalog
	for try := 0; ; {
		if err := s.refresh(ctx); err != nil {
			return err
		}
		var err error
		if current := c.latest.Load(); current != planned {
			next := current.Clone()
			if planned, err = current, change(next); err != nil {
				return err
			}
			if records, err = current.Records(next); err != nil {
				return api.Errorf(api.TooLarge, "%v", err)
			}
		}
		if len(records) == 0 {
			return nil
		}
		if producer == nil {
			if producer, err = c.client.Fence(ctx, c.topic.Name); err != nil {
				return err
			}
			continue
		}
		uncertain, err := s.write(ctx, producer, records)
		if producer, try = nil, try+1; err == nil {
			return s.refresh(ctx)
		} else if uncertain {
			return api.Errorf(api.Unavailable, "the change may or may not have been made; look with weir list, or make it again: %v", err)
		} else if !errors.Is(err, kafka.ErrInterrupted) || try == tries {
			return err
		}
	}
}

func (s *server) write(ctx context.Context, producer *kafka.Producer, records []catalog.Record) (uncertain bool, err error) {
	batcher := kafka.NewBatcher(s.catalog.topic.Name, 1, kafka.DefaultMaxBatchBytes)
	for _, r := range records {
		batcher.Add(0, time.Now().UnixMilli(), r.Key, r.Value, nil)
	}
	// A caller that hangs up must not leave the transaction open.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if err = producer.Send(ctx, batcher.Drain(nil)); err != nil {
		_ = producer.Finish(ctx) // failing that, the next fence aborts it
		return false, err
	}
	if err = producer.Commit(ctx); err != nil {
		return !kafka.Fenced(err), err
	}
	if producer.Finish(ctx) != nil { // another server's fence came first, and waits for the commit to show
		_, err = s.catalog.client.Fence(ctx, s.catalog.topic.Name)
	}
	return err != nil, err
}
