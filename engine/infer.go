package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/infer"
	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// inference finds the columns of one script's streams that have none.
type inference struct {
	*run
	// patient waits for a topic that is empty, or declared and missing, instead of refusing it.
	patient bool
	// fault is an error that is no mistake of the script's, such as a broker that is down.
	fault error
	// oddities say why a column that has numbers or times is text.
	oddities []oddity
	// postpones means that a query whose topic is empty will be compiled again.
	postpones, saidRegistryDown bool
}

type oddity struct {
	infer.Oddity
	stream string
	file   *inputFile // nil for a topic
}

var errNeedsRecords = errors.New("its columns have to be inferred")

// compile reads records, and asks the brokers, only if a stream has no columns.
func (r *run) compile(ctx context.Context, script string, env sql.Env, patient bool) (*sql.Script, error) {
	env.Defaults, env.Infer = sql.NewDefaults(), func(*sql.Stream) ([]value.Field, error) { return nil, errNeedsRecords }
	env.ReadFile = r.readSchemaFile
	if err := env.Defaults.SetAll(r.Set); err != nil {
		return nil, invalidf("--set: %w", err)
	}
	var err error
	if env.Customs, err = r.customs(); err != nil {
		return nil, err
	}
	r.withDatabases(&env)
	compiled, err := env.Compile(script)
	if errors.Is(err, errNeedsRecords) {
		in := &inference{run: r, patient: patient, postpones: env.Postpones != nil}
		env.Infer = func(s *sql.Stream) ([]value.Field, error) { return in.columns(ctx, s) }
		env.Describe = func(s *sql.Stream) ([]value.Field, []string, error) { return in.describe(ctx, s) }
		env.Spell = func(name string) string { return in.spell(ctx, name) }
		if env.Stored == nil && len(r.Brokers) > 0 && !r.Reset {
			env.Stored = func(query, topic string) (d sql.Definition, found bool) {
				if in.fault == nil {
					d, found, in.fault = r.storedQuery(ctx, query, topic)
				}
				return d, found
			}
		}
		if compiled, err = env.Compile(script); in.fault != nil {
			return nil, in.fault
		} else if err != nil {
			err = in.explain(err)
		} else {
			in.warn(compiled)
		}
	}
	if err != nil {
		return nil, invalid{err}
	}
	return compiled, nil
}

// connect makes the run's client, if it has none yet.
func (r *run) connect(ctx context.Context) (err error) {
	if r.client == nil {
		r.client, err = kafka.Connect(ctx, r.kafkaOptions(""))
	}
	return err
}

func (r *run) disconnect() {
	if r.registry.Close(); r.client != nil {
		r.client.Close()
	}
}

// failed notes a fault, and returns it.
func (in *inference) failed(err error) error {
	if empty := in.asEmpty(err); empty != nil {
		return empty
	}
	if in.fault == nil {
		in.fault = err
	}
	return err
}

// columns is sql.Env.Infer.
func (in *inference) columns(ctx context.Context, s *sql.Stream) (_ []value.Field, err error) {
	if columns, err := columnsOfFormat(s); columns != nil || err != nil {
		return columns, err
	}
	var result infer.Result
	var file *inputFile
	switch name, found := in.inputName(s, nil); {
	case in.fault != nil:
		return nil, in.fault
	case in.feeds(s):
		return nil, fmt.Errorf("stream %s is one of the Feeds, so its columns cannot be inferred; declare them in CREATE STREAM", s.Name)
	case found:
		if file, err = in.openInput(name, s); err == nil {
			result, err = in.fromFile(ctx, s, file)
		}
		if ctx.Err() != nil {
			return nil, in.failed(ctx.Err())
		} else if err != nil {
			return nil, in.failed(invalid{err}) // the file is at fault, not the line of SQL
		}
	case s.Options.Folder != "":
		if file, err = in.openFolder(s); err == nil {
			result, err = in.fromFile(ctx, s, file)
		}
		if err != nil {
			return nil, in.failed(cmp.Or(ctx.Err(), error(invalid{err})))
		}
	case len(in.Brokers) > 0:
		result, err = in.fromTopic(ctx, s)
		if s.Options.History != "" && errors.As(err, new(*sql.NoRecords)) {
			if file, err = in.openHistory(s); err == nil {
				result, err = in.fromFile(ctx, s, file)
			}
			if err != nil {
				return nil, in.failed(cmp.Or(ctx.Err(), error(invalid{err})))
			}
		}
		if err != nil {
			return nil, err
		}
	default:
		hint := ""
		if near := suggest.Nearest(s.Name, slices.Sorted(maps.Keys(in.Inputs))); near != "" {
			hint = "; there is an --input for " + near
		}
		return nil, fmt.Errorf("stream %s has no records to infer its columns from: give --brokers HOST:PORT to read its topic, or --input %[1]s=FILE%s", s.Name, hint)
	}
	for _, odd := range result.Oddities {
		said := slices.ContainsFunc(in.oddities, func(o oddity) bool { return o.stream == s.Name && o.Column == odd.Column })
		if !said && !strings.EqualFold(odd.Column, s.Options.Timestamp) {
			in.oddities = append(in.oddities, oddity{odd, s.Name, file})
		}
	}
	return infer.WithTime(result.Columns, s.Options.Timestamp), nil
}

func (in *inference) fromFile(ctx context.Context, s *sql.Stream, file *inputFile) (infer.Result, error) {
	var read atomic.Int64
	defer in.showReading("finding the columns of "+s.Name, file, &read)()
	if !file.regular {
		const silence = 2 * time.Second
		defer time.AfterFunc(silence, func() {
			in.notice(fmt.Sprintf("waiting for the first record of %s, to infer the columns of %s", file.path, s.Name))
		}).Stop()
	}
	result, err := file.Infer(ctx, input.Inference{Format: s.Options.Times.Format, KeepTime: strings.EqualFold(s.Options.Timestamp, input.TimeColumn), Progress: &read})
	if err == nil && len(result.Columns) == 0 {
		err = errors.New("it has no well-formed record with a field")
	}
	if err != nil && !errors.Is(err, input.ErrUnreadable) {
		err = fmt.Errorf("cannot infer the columns of %s from %s: %w", s.Name, file.path, err)
	}
	return result, err
}

// showReading reports on a long pass over files that comes before any query starts, until stop is called.
func (r *run) showReading(what string, file *inputFile, read *atomic.Int64) (stop func()) {
	if !file.regular || r.Progress == nil {
		return func() {}
	}
	return every(progressEvery, func() {
		r.callbacks.Lock()
		defer r.callbacks.Unlock()
		r.Progress([]Status{{WaitingFor: what, FileBytes: file.Size(), FileBytesRead: read.Load()}})
	})
}

// every calls do at an interval, until stop is called.
func every(interval time.Duration, do func()) (stop func()) {
	var caller sync.WaitGroup
	done := make(chan struct{})
	caller.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				do()
			}
		}
	})
	return func() {
		close(done)
		caller.Wait()
	}
}

func (o oddity) String() string {
	where := "one of the first records of " + o.stream
	if o.file != nil {
		if place, found := o.file.Locate(o.Offset); found {
			where = place.String()
		}
	}
	return fmt.Sprintf("%s is a STRING, because %s has %s; %s", o.Column, where, o.Value, o.Advice)
}

// explain adds to a mistake about text which value made text of a column that the mistake's line uses.
func (in *inference) explain(err error) error {
	var mistake *sql.Error
	if !errors.As(err, &mistake) || !strings.Contains(mistake.Message, value.String.String()) {
		return err
	}
	said := strings.ToLower(mistake.Error())
	for _, odd := range in.oddities {
		if strings.Contains(said, strings.ToLower(odd.Column[strings.LastIndexByte(odd.Column, '.')+1:])) {
			return fmt.Errorf("%w\nColumn %v", err, odd)
		}
	}
	return err
}

// warn names such columns where they are used, since MAX or < would quietly compare them as text.
// Codes such as 007 among other digits are meant as text.
func (in *inference) warn(script *sql.Script) {
	const most = 3
	said := 0
	for _, odd := range in.oddities {
		uses := func(q *sql.Query) bool {
			i := slices.IndexFunc(q.Sources, func(s *sql.Source) bool { return s.Name == odd.stream })
			return i >= 0 && slices.ContainsFunc(q.Sources[i].Reads, func(r sql.Read) bool {
				var names []string
				for _, step := range r.Path {
					names = append(names, step.Name)
				}
				return r.Type == value.String && strings.Join(names, ".") == odd.Column
			})
		}
		if said < most && strings.Trim(odd.Value, `"0123456789`) != "" && slices.ContainsFunc(script.Queries, uses) {
			in.notice("column " + odd.String())
			said++
		}
	}
}
