package engine

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/window"
)

// linkCapacity bounds the messages between a file or query and its reader.
const linkCapacity = 16

// errUnwanted means that every reader of a query's rows has stopped.
var errUnwanted = errors.New("nothing reads the rows")

// message is records, and what their writer promises once they have been read.
type message struct {
	records record.Run // may be nil
	promise promise
	err     error
	// recycle, if it is set, is called once the records have been processed.
	recycle func()
}

// link carries one file's, one query's or one feeder's records to one reader, in memory.
type link struct {
	messages chan message
	reader   *task
	// sent counts messages. The reader counts those that it is done with, and the records that it has taken and is sure to have committed.
	sent                         atomic.Int64
	done, rowsTaken, rowsSettled int64
}

// fanOut sends each message to every reader that is still running.
type fanOut struct{ links []*link }

func (f *fanOut) subscribe(reader *task) *link {
	l := &link{messages: make(chan message, linkCapacity), reader: reader}
	f.links = append(f.links, l)
	return l
}

func (f *fanOut) send(ctx context.Context, m message) error {
	err := errUnwanted
	for _, l := range f.links {
		if happened(l.reader.gone) {
			continue
		}
		select {
		case l.messages <- m:
			l.sent.Add(1)
			kafka.Signal(l.reader.wake)
			err = nil
		case <-l.reader.gone:
		case <-ctx.Done():
			return errUnwanted
		}
	}
	return err
}

// linkFeed reads links, each as a partition.
type linkFeed struct {
	inlet  *inlet
	inputs []linkInput
	stop   context.CancelFunc
	read   atomic.Int64 // bytes of regular files
}

type linkInput struct {
	*link
	position int64
	head     *message
	promise  promise // of the last message taken
	heard    time.Time
	spent    []func()
	hoarded  []message
}

func newLinkFeed(ctx context.Context, in *inlet, position int64) *linkFeed {
	f, links, file := &linkFeed{inlet: in, stop: func() {}}, in.links, in.file
	if file != nil && file.pipe != nil {
		file.pumping.Do(func() { go file.pump(ctx, file.pipe, 0, nil) })
	} else if file != nil {
		own := new(fanOut)
		links = []*link{own.subscribe(in.task)}
		ctx, f.stop = context.WithCancel(ctx)
		go file.pump(ctx, own, position, &f.read)
	}
	for _, l := range links {
		f.inputs = append(f.inputs, linkInput{link: l, position: position, promise: promise{watermark: window.Unknown}, heard: time.Now()})
	}
	return f
}

// fileProgress is how much of a query's regular files has been read, and their size.
func (s *session) fileProgress() (read, size int64) {
	for _, l := range s.lanes {
		if f, ok := l.feed.(*linkFeed); ok && l.file != nil {
			read, size = read+f.read.Load(), size+l.file.Size()
		}
	}
	return read, size
}

func (f *linkFeed) close() { f.stop() }

// fill receives until the head message has records or an error, or nothing is waiting.
func (in *linkInput) fill() {
	for in.head == nil || in.head.err == nil && (in.head.records == nil || in.head.records.Len() == 0) {
		if in.head != nil {
			if in.head.recycle != nil {
				in.spent = append(in.spent, in.head.recycle)
			}
			in.promise, in.head = in.head.promise, nil
			in.done++
		}
		if len(in.hoarded) > 0 {
			in.head, in.hoarded[0], in.hoarded = new(in.hoarded[0]), message{}, in.hoarded[1:]
			continue
		}
		select {
		case m := <-in.messages:
			in.head = &m
		default:
			return
		}
	}
}

func (f *linkFeed) poll(v *view) error {
	source, now := f.inlet, time.Now()
	// The writer of these rows may also be the writer of a table that they are waiting for.
	hoard := v.hoard && len(source.links) > 0 && source.feeder == nil
	*v = view{parts: v.parts[:0], goals: v.goals[:0], final: true, loaded: true, chained: source.file == nil && source.feeder == nil && source.TimeColumn < 0}
	v.standing = chain.Standing{Watermark: window.Finished, Resting: true}
	for i := range f.inputs {
		in := &f.inputs[i]
		for _, recycle := range in.spent {
			recycle()
		}
		in.spent = in.spent[:0]
		for hoard && len(in.messages) > 0 {
			in.hoarded = append(in.hoarded, <-in.messages)
		}
		if in.fill(); in.head != nil && in.head.err != nil {
			return in.head.err
		}
		part, goal := kafka.Partition{Position: in.position, Stable: in.position, Ready: in.head != nil}, int64(math.MaxInt64)
		switch {
		case part.Ready:
			part.Stable++
			in.heard = now
		case in.promise.finished:
			goal = in.position
		case !source.bounded():
			part.SilentSince, part.SilentUntil = in.heard, now
		}
		v.parts, v.goals = append(v.parts, part), append(v.goals, goal)
		v.loaded = v.loaded && (v.done(i) || source.file == nil && !source.bounded() && source.feeder.loaded(in.link))
		if v.chained && in.promise.watermark < v.standing.Watermark {
			v.standing.Watermark, v.standing.Holder = in.promise.watermark, source.writers[i].query.Name
		}
		v.standing.Resting = v.standing.Resting && !part.Ready && (in.promise.resting || in.promise.finished)
	}
	return nil
}

func (f *linkFeed) take(partition, _, most int) (record.Source, int, int64) {
	in := &f.inputs[partition]
	if in.fill(); in.head == nil || in.head.err != nil {
		return nil, 0, in.position
	}
	records := in.head.records
	if in.head.records = nil; records.Len() > most {
		records, in.head.records = records.Cut(most)
	}
	in.position, in.heard = in.position+int64(records.Len()), time.Now()
	in.rowsTaken += int64(records.Len())
	return records, records.Len(), in.position
}

func (*linkFeed) doze(time.Duration) {}
