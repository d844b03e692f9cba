package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// inputFile is files, or a pipe, that stand in for a topic.
type inputFile struct {
	*input.Input
	path    string
	columns input.Columns
	regular bool
	// identity tells regular files from others, whatever their names.
	identity string
	// pipe is set if it can be read only once, for all its readers together.
	pipe    *fanOut
	pumping sync.Once
}

// pump sends the records after the first skip, and counts the bytes that it reads.
func (f *inputFile) pump(ctx context.Context, to *fanOut, skip int64, progress *atomic.Int64) {
	err := f.Read(ctx, f.columns, progress, func(block *input.Block) error {
		if skip >= int64(block.Len()) {
			skip -= int64(block.Len())
			block.Recycle()
			return nil
		}
		m := message{records: block}
		if skip > 0 {
			_, m.records = block.Cut(int(skip))
			skip = 0
		}
		if len(to.links) == 1 {
			m.recycle = block.Recycle
		}
		return to.send(ctx, m)
	})
	if ctx.Err() != nil {
		return // a stop is not the input's end
	}
	if errors.Is(err, input.ErrUnreadable) && !f.regular {
		err = invalid{err} // it could not be checked beforehand
	}
	_ = to.send(ctx, message{promise: promise{finished: true}, err: err}) // its only error is that nobody is listening
}

// resumedFiles gives the files that a query started with, or nil if they have changed. An archive goes on growing while it is read.
func (t *task) resumedFiles(f *inputFile, identity string) *inputFile {
	was, added := f.AsItWas(identity)
	if was == nil {
		return nil
	}
	t.notice("%s has gained %s since the query began to read it; it goes on with those that it began with", f.path, count(int64(added), "file"))
	return &inputFile{Input: was, path: f.path, columns: f.columns, regular: true, identity: identity}
}

func (c *Config) fileSystem() lines.FileSystem {
	if c.files == nil {
		return lines.Host{}
	}
	return c.files
}

// inputName is the key of Inputs that feeds a stream, if any does. Streams of other names come first.
func (r *run) inputName(s *sql.Stream, others []*sql.Stream) (name string, found bool) {
	if _, found = r.Inputs[s.Name]; found {
		return s.Name, true
	}
	for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
		taken := slices.ContainsFunc(others, func(other *sql.Stream) bool { return other.Name == name })
		if !taken && (strings.EqualFold(s.Name, name) || s.Options.Topic == name) {
			return name, true
		}
	}
	return "", false
}

// openInputs gives the script's streams their files, and refuses those that cannot be read.
func (r *run) openInputs(script *sql.Script) (map[*sql.Stream]*inputFile, error) {
	files, streams := map[*sql.Stream]*inputFile{}, map[string]*sql.Stream{}
	var names []string
	var own []*sql.Stream // tables that name their files
	for _, s := range script.Streams {
		names = append(names, s.Name)
		name, found := r.inputName(s, script.Streams)
		if first := streams[name]; !found || first != nil && first.Name != s.Name {
			continue
		}
		file, err := r.openInput(name, s)
		if err != nil {
			return nil, err
		}
		files[s], streams[name] = file, s
	}
	for _, q := range script.Queries {
		for _, s := range q.Sources {
			if files[s.Stream] == nil && s.Options.Path != "" {
				file, err := r.openPath("table "+s.Name, s.Options.Path, s.Stream)
				if err != nil {
					return nil, err
				}
				files[s.Stream], own = file, append(own, s.Stream)
			}
			if files[s.Stream] == nil && s.Options.Folder != "" {
				file, err := r.openFolder(s.Stream)
				if err != nil {
					return nil, err
				}
				files[s.Stream], own = file, append(own, s.Stream)
			}
			if file := files[s.Stream]; file != nil {
				file.want(s)
			}
		}
	}
	for _, s := range own {
		if err := files[s].Check(files[s].columns); err != nil {
			return nil, invalidf("%s %s: %w", s.Object().Kind, s.Name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
		file, near := files[streams[name]], suggest.Nearest(name, names)
		switch {
		case file == nil && slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) }):
			return nil, invalidf("--input %s: a stream has one input", name)
		case file == nil && near != "":
			return nil, invalidf("--input: the script has no stream %s; did you mean %s?", name, near)
		case file == nil:
			return nil, invalidf("--input: the script has no stream %s; it has %s", name, cmp.Or(strings.Join(slices.Compact(names), ", "), "none"))
		}
		if err := file.Check(file.columns); err != nil {
			return nil, invalidf("--input %s: %w", name, err)
		}
	}
	return files, nil
}

// want adds what a query reads to what a table's records must have.
func (f *inputFile) want(q *sql.Source) {
	add := func(to *[]value.Field, column value.Field) {
		if !slices.ContainsFunc(*to, func(other value.Field) bool { return other.Name == column.Name }) {
			*to = append(*to, column)
		}
	}
	if q.TimeColumn < 0 {
		f.columns.Times = &q.Options.Times
	}
	for _, column := range q.Columns {
		add(&f.columns.Declared, column)
		if slices.ContainsFunc(q.Reads, func(r sql.Read) bool { return len(r.Path) > 0 && r.Path[0].Name == column.Name }) {
			add(&f.columns.Used, column)
		}
	}
}

// openInput finds one of the Inputs, once for both inference and reading.
func (r *run) openInput(name string, s *sql.Stream) (*inputFile, error) {
	options := input.Options(s.Options.File)
	if file := r.opened[name]; file != nil && file.Options == options {
		return file, nil
	} else if file != nil && !file.regular {
		return nil, invalidf("--input %s: a pipe cannot be read again with other options", name)
	}
	path := r.Inputs[name]
	for other := range r.opened {
		if path == "-" && r.Inputs[other] == "-" && other != name {
			return nil, invalidf("--input %s: standard input can feed one stream", name)
		}
	}
	file, err := r.openPath("--input "+name, path, s)
	if r.opened == nil {
		r.opened = map[string]*inputFile{}
	}
	if err == nil {
		r.opened[name] = file
	}
	return file, err
}

// openPath finds a stream's files. name is what gave the path, for messages.
func (r *run) openPath(name, path string, s *sql.Stream) (*inputFile, error) {
	found, err := input.Find(r.fileSystem(), r.Stdin, path)
	if err != nil {
		return nil, invalidf("%s: %w", name, err)
	}
	for _, w := range []io.Writer{r.Output, r.DeadLetters} {
		if written, is := found.Holds(w); is {
			return nil, invalidf("%s: %s is also being written", name, written)
		}
	}
	found.Options, found.Notice = input.Options(s.Options.File), r.notice
	file := &inputFile{Input: found, path: path, regular: found.Regular()}
	if path == "-" {
		file.path = "standard input"
	}
	if !file.regular {
		file.pipe = new(fanOut)
	} else if file.identity, err = found.Identity(); err != nil {
		return nil, invalidf("%s: %w", name, err)
	}
	return file, nil
}
