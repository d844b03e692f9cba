package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/sql"
)

// wire makes a task of each query, and connects it to its input and to the queries around it.
func (r *run) wire(script *sql.Script) error {
	files, err := r.openInputs(script)
	if err != nil {
		return err
	}
	byQuery := map[*sql.Query]*task{}
	for _, q := range script.Queries {
		t := &task{
			run: r, query: q, file: files[q.Source], claim: rand.Text(),
			wake: make(chan struct{}, 1), registered: make(chan struct{}), ended: make(chan struct{}), gone: make(chan struct{}),
		}
		for _, w := range q.Source.Writers {
			t.writers = append(t.writers, byQuery[w])
		}
		switch name := q.Source.Name; {
		case t.file != nil && len(t.writers) > 0:
			return invalidf("--input: stream %s is written by query %s, so it cannot also come from a file", name, t.writers[0].query.Name)
		case t.file != nil && t.file.pipe != nil:
			t.links = []*link{t.file.pipe.subscribe(t)}
		case t.file == nil && len(r.Brokers) == 0 && len(t.writers) == 0:
			return invalidf("stream %s has no source: give --brokers HOST:PORT to read its topic, or --input %[1]s=FILE", name)
		}
		for _, w := range t.writers {
			if len(r.Brokers) == 0 {
				t.links = append(t.links, w.readers.subscribe(t))
			}
		}
		byQuery[q], r.tasks = t, append(r.tasks, t)
	}
	return nil
}

func (r *run) openInputs(script *sql.Script) (map[*sql.Stream]*inputFile, error) {
	files := map[*sql.Stream]*inputFile{}
	var names []string
	for _, s := range script.Streams {
		names = append(names, s.Name)
	}
	stdinTaken := false
	for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
		i := slices.Index(names, name)
		if i < 0 {
			i = slices.IndexFunc(script.Streams, func(s *sql.Stream) bool { return strings.EqualFold(s.Name, name) || s.Options.Topic == name })
		}
		if near := suggest.Nearest(name, names); i < 0 && near != "" {
			return nil, invalidf("--input: the script has no stream %s; did you mean %s?", name, near)
		} else if i < 0 {
			return nil, invalidf("--input: the script has no stream %s; it has %s", name, strings.Join(names, ", "))
		}
		path := r.Inputs[name]
		if files[script.Streams[i]] != nil || path == "-" && stdinTaken {
			return nil, invalidf("--input %s: a stream has one input, and standard input can feed one stream", name)
		}
		stdinTaken = stdinTaken || path == "-"
		file, err := r.openInput(path)
		if err != nil {
			return nil, invalidf("--input %s: %w", name, err)
		}
		files[script.Streams[i]] = file
	}
	return files, nil
}

func (r *run) openInput(path string) (*inputFile, error) {
	file := &inputFile{path: path, open: func() (io.ReadCloser, error) { return os.Open(path) }}
	if path == "-" {
		if r.Stdin == nil {
			return nil, fs.ErrNotExist
		}
		file.path, file.pipe = "standard input", new(fanOut)
		file.open = func() (io.ReadCloser, error) { return io.NopCloser(r.Stdin), nil }
		if f, ok := r.Stdin.(*os.File); ok {
			info, err := f.Stat()
			file.regular = err == nil && info.Mode().IsRegular()
		}
		return file, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, invalidf("%s is a directory", path)
	case !info.Mode().IsRegular():
		file.pipe = new(fanOut)
		return file, nil
	}
	const sampleBytes = 1 << 20
	readable, err := file.open()
	if err != nil {
		return nil, err
	}
	sample := xxhash.New()
	_, err = io.Copy(sample, io.LimitReader(readable, sampleBytes))
	file.regular, file.identity = true, fmt.Sprintf("file of %d bytes, starting with hash %016x", info.Size(), sample.Sum64())
	return file, errors.Join(err, readable.Close())
}
