package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/sql"
)

// inputFile is a file or pipe that stands in for a topic.
type inputFile struct {
	path    string
	open    func() (io.ReadCloser, error)
	regular bool
	// identity tells a regular file from another, whatever its name.
	identity string
	// pipe is set if it can be read only once, for all its readers together.
	pipe    *fanOut
	pumping sync.Once
}

// pump sends the file's lines, less the first skip of them.
func (f *inputFile) pump(ctx context.Context, to *fanOut, skip int64) {
	last := message{promise: promise{finished: true}}
	if err := f.copyLines(ctx, to, skip); err != nil {
		last.err = fmt.Errorf("cannot read %s: %w", f.path, err)
	}
	_ = to.send(ctx, last) // its only error is that nobody is listening
}

func (f *inputFile) copyLines(ctx context.Context, to *fanOut, skip int64) error {
	raw, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = raw.Close() }()
	text, err := lines.Text(raw)
	if err != nil {
		return err
	}
	for reader, first := lines.NewReader(text), true; ; first = false {
		block, err := reader.Next()
		if first && err == nil {
			err = block.CheckStart(f.path)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		skipped := min(skip, int64(block.Len()))
		_, records := block.Cut(int(skipped))
		skip -= skipped
		m := message{records: records}
		if len(to.links) == 1 {
			m.recycle = block.Recycle
		}
		if err := to.send(ctx, m); err != nil {
			return err
		}
	}
}

func (c *Config) fileSystem() lines.FileSystem {
	if c.files == nil {
		return lines.Host{}
	}
	return c.files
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
	file := &inputFile{path: path, open: func() (io.ReadCloser, error) { return r.fileSystem().Open(path) }}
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
	info, err := r.fileSystem().Stat(path)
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
