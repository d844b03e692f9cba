package input

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/infer"
	"github.com/weir/weir/internal/value"
)

// What a pipe has at first is what comes within sampleWait of its first record, up to sampleBytes.
const (
	sampleWait  = 200 * time.Millisecond
	sampleBytes = 8 << 20
)

// Inference is how to infer columns.
type Inference struct {
	Format *value.TimeFormat
	// TablesOnly passes over JSON.
	TablesOnly bool
	// KeepTime makes TimeColumn a column like the others.
	KeepTime bool
	Progress *atomic.Int64 // may be nil
}

// Infer finds the columns of all of regular files, or of what a pipe has at first. A pipe goes on
// being read until the context ends, and Read then starts from its first record.
func (in *Input) Infer(ctx context.Context, how Inference) (infer.Result, error) {
	if !in.Regular() {
		return in.inferFromPipe(ctx, how)
	}
	threads := runtime.GOMAXPROCS(0)
	blocks, learners := make(chan *Block, 2*threads), make([]learner, threads)
	var workers sync.WaitGroup
	for i := range learners {
		learners[i].Inferrer = infer.New(how.Format)
		workers.Go(func() {
			for b := range blocks {
				learners[i].add(b)
				b.Recycle()
			}
		})
	}
	all, stated := infer.New(how.Format), new(schemas)
	err := (&pass{
		Input: in, progress: how.Progress,
		opened: func(from *origin) error {
			if from.table != nil {
				all.Table(from.table, from.before) // it may have no rows
			} else if from.parquet != nil && how.Progress != nil {
				how.Progress.Add(from.size)
			} else if how.TablesOnly && from.parquet == nil {
				return errNextFile
			}
			return nil
		},
		visit: func(b *Block) error {
			stated.add(b.from)
			blocks <- b
			return ctx.Err()
		},
	}).run(in.files)
	close(blocks)
	if workers.Wait(); err != nil {
		return infer.Result{}, err
	}
	for _, l := range learners {
		all.Merge(l.Inferrer)
	}
	return stated.complete(all, how)
}

// learner is one thread's share of an inference.
type learner struct {
	*infer.Inferrer
	from  *origin
	table *infer.Table
}

func (l *learner) add(b *Block) {
	switch {
	case b.lines != nil:
		l.AddLines(b.lines.Text(), b.first)
	case b.from.table == nil:
		for i, r := range b.rows {
			l.Add(b.text[r.start:r.end], b.first+int64(i))
		}
	default:
		if l.from != b.from {
			l.from, l.table = b.from, l.Table(b.from.table, b.from.before)
		}
		b.eachRow(func(i int, cells []csvrow.Cell) bool {
			l.table.Add(cells, b.first+int64(i))
			return true
		})
	}
}

// readAhead is a pipe that inference has begun to read.
type readAhead struct {
	held   []*Block
	blocks chan *Block
	err    error // set before blocks is closed
}

func (in *Input) startReading(ctx context.Context) {
	ahead := &readAhead{blocks: make(chan *Block)}
	in.ahead = ahead
	go func() {
		defer close(ahead.blocks)
		ahead.err = (&pass{Input: in, visit: func(b *Block) error {
			select {
			case ahead.blocks <- b:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}}).run(in.files)
	}()
}

func (in *Input) inferFromPipe(ctx context.Context, how Inference) (infer.Result, error) {
	l, stated := learner{Inferrer: infer.New(how.Format)}, new(schemas)
	if in.ahead != nil {
		for _, b := range in.ahead.held {
			l.add(b)
		}
	} else if err := in.sample(ctx, how, &l); err != nil {
		return infer.Result{}, err
	}
	for _, b := range in.ahead.held {
		stated.add(b.from)
	}
	return stated.complete(l.Inferrer, how)
}

// sample holds what a pipe has at first.
func (in *Input) sample(ctx context.Context, how Inference, l *learner) error {
	in.startReading(ctx)
	var enough <-chan time.Time
	for size := 0; size < sampleBytes; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-enough:
			return nil
		case b, more := <-in.ahead.blocks:
			if !more && in.ahead.err != nil && l.Records == 0 {
				return in.ahead.err
			} else if !more {
				return nil
			}
			if in.ahead.held = append(in.ahead.held, b); b.isWholeFile() || how.TablesOnly && b.from.table == nil {
				return nil
			}
			// Counting what a block takes, and not what it holds, bounds the memory.
			if size += max(len(b.text), blockBytes/16); b.lines != nil {
				size += len(b.lines.Text())
			}
			if l.add(b); enough == nil && l.Records > 0 {
				enough = time.After(sampleWait)
			}
		}
	}
	return nil
}

func (a *readAhead) drain(ctx context.Context, visit func(*Block) error) error {
	held := a.held
	a.held = nil
	if len(held) > 0 {
		last := held[len(held)-1]
		from, evidence := last.from, last.evidence
		for _, b := range held {
			if b.from == from {
				b.evidence = evidence
			}
			if err := visit(b); err != nil {
				return err
			}
		}
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case b, more := <-a.blocks:
			if !more {
				return a.err
			}
			if err := visit(b); err != nil {
				return err
			}
		}
	}
}

var errFound = errors.New("found")

// Locate finds a record that Infer saw. It reads the files again, so it is for explaining a failure.
func (in *Input) Locate(offset int64) (place Place, found bool) {
	look := func(b *Block) error {
		if offset >= b.first+int64(b.Len()) {
			return nil
		}
		place, found = b.Locate(offset, ""), true
		return errFound
	}
	if in.Regular() {
		_ = (&pass{Input: in, visit: look}).run(in.files) // found says all that is needed
	} else if in.ahead != nil {
		for i := 0; i < len(in.ahead.held) && !found; i++ {
			_ = look(in.ahead.held[i])
		}
	}
	return place, found
}
