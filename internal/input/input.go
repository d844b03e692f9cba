// Package input reads the files and pipes that stand in for topics, in whatever form they were
// saved, as blocks of JSON records.
//
// A record's offset counts from 1 through all the files: lines for JSON lines, and rows or values
// otherwise. It depends only on the files and the Options, so a query can resume by it.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/lines"
)

// MaxFiles limits how many files a pattern may match, or a folder hold.
const MaxFiles = 1000000

// Options say how the files are written. Each that is zero is detected.
type Options struct {
	Format    string // "json", "csv", "raw" or "parquet"
	Delimiter byte
	Decimal   byte
	// Header is a line number, csvrow.NoHeader or csvrow.SomeHeader.
	Header   int
	Encoding string
}

// ErrUnreadable matches the error for a file of which nothing can be read as it is.
var ErrUnreadable = errors.New("unreadable file")

type unreadable struct{ error }

func (e unreadable) Is(target error) bool { return target == ErrUnreadable }
func (e unreadable) Unwrap() error        { return e.error }

// Input is some files, read one after another, or a pipe.
type Input struct {
	Options Options
	// AnyLines takes text that is neither JSON nor plainly a table as it is, a record to a line.
	AnyLines bool
	// Notice, unless it is nil, is told of each guess that a user should know about, once.
	Notice func(message string)

	files []*file
	ahead *readAhead

	mu   sync.Mutex
	said map[string]bool
}

type file struct {
	name string
	open func() (io.ReadCloser, error)
	info fs.FileInfo // nil unless it is regular
	size int64

	parts     []part
	unordered bool
	// unread is a folder that the file's pattern matched too.
	unread string
}

// Find looks up files, folders and patterns. The path "-" is stdin.
func Find(in lines.FileSystem, stdin io.Reader, paths ...string) (*Input, error) {
	input := new(Input)
	for _, name := range paths {
		found, err := find(in, stdin, name)
		if err != nil {
			return nil, err
		}
		input.files = append(input.files, found...)
	}
	return input, nil
}

func find(in lines.FileSystem, stdin io.Reader, name string) ([]*file, error) {
	if name == "-" && stdin == nil {
		return nil, fs.ErrNotExist
	} else if name == "-" {
		return []*file{standardInput(stdin)}, nil
	}
	info, err := in.Stat(name)
	switch {
	case err != nil && strings.ContainsAny(name, "*?["):
		return expand(in, name)
	case err != nil:
		return nil, err
	case info.IsDir():
		return inFolders(in, name, name)
	}
	return []*file{named(in, name, info)}, nil
}

func named(in lines.FileSystem, name string, info fs.FileInfo) *file {
	f := &file{name: name, open: func() (io.ReadCloser, error) { return in.Open(name) }}
	if info.Mode().IsRegular() {
		f.info, f.size = info, info.Size()
	}
	return f
}

// standardInput can be read more than once if it has been redirected from a file.
func standardInput(stdin io.Reader) *file {
	f := &file{name: "standard input", open: func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }}
	redirected, ok := stdin.(*os.File)
	if !ok {
		return f
	}
	info, err := redirected.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return f
	}
	if at, err := redirected.Seek(0, io.SeekCurrent); err == nil {
		f.info, f.size = info, info.Size()-at
		f.open = func() (io.ReadCloser, error) { return section{io.NewSectionReader(redirected, at, f.size)}, nil }
	}
	return f
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

// Regular reports whether the input ends, and can be read again.
func (in *Input) Regular() bool {
	return !slices.ContainsFunc(in.files, func(f *file) bool { return f.info == nil })
}

// Size is the bytes that the files take on disk, or 0 for a pipe.
func (in *Input) Size() (size int64) {
	if !in.Regular() {
		return 0
	}
	for _, f := range in.files {
		size += f.size
	}
	return size
}

// Holds returns the name of the input's file that a writer writes to, if there is one.
func (in *Input) Holds(w io.Writer) (name string, found bool) {
	if written, ok := w.(*os.File); ok {
		if info, err := written.Stat(); err == nil {
			for _, f := range in.files {
				if f.info != nil && os.SameFile(f.info, info) {
					return f.name, true
				}
			}
		}
	}
	return "", false
}

// Identity tells regular files from others, whatever their names.
func (in *Input) Identity() (string, error) {
	const sampleBytes = 1 << 20
	sample := xxhash.New()
	for i, f := range in.files {
		raw, err := f.open()
		if err != nil {
			return "", err
		}
		if i > 0 {
			_, _ = fmt.Fprintf(sample, "\n%d\n", f.size) // a hash takes anything
		}
		for _, p := range f.parts {
			_, _ = fmt.Fprintln(sample, p.name, p.text)
		}
		_, err = io.Copy(sample, io.LimitReader(raw, sampleBytes))
		if err := errors.Join(err, raw.Close()); err != nil {
			return "", err
		}
	}
	what := "file"
	if len(in.files) > 1 {
		what = fmt.Sprintf("%d files", len(in.files))
	}
	return fmt.Sprintf("%s of %d bytes, starting with hash %016x", what, in.Size(), sample.Sum64()), nil
}

// AsItWas leaves out the newest files, and counts them, if that is all it takes to have an earlier Identity. Otherwise it returns nil.
func (in *Input) AsItWas(identity string) (was *Input, added int) {
	count := 1
	_, _ = fmt.Sscanf(identity, "%d files", &count) // a single file is not counted
	if count < 1 || count >= len(in.files) || !in.Regular() {
		return nil, 0
	}
	byAge := slices.SortedStableFunc(slices.Values(in.files), func(a, b *file) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	newer := map[*file]bool{}
	for _, f := range byAge[count:] {
		newer[f] = true
	}
	was = &Input{Options: in.Options, AnyLines: in.AnyLines, Notice: in.Notice}
	was.files = slices.DeleteFunc(slices.Clone(in.files), func(f *file) bool { return newer[f] })
	if found, err := was.Identity(); err != nil || found != identity {
		return nil, 0
	}
	return was, len(newer)
}

func (in *Input) notice(format string, args ...any) {
	const most = 10
	in.mu.Lock()
	defer in.mu.Unlock()
	message := fmt.Sprintf(format, args...)
	if in.Notice == nil || in.said[message] || len(in.said) > most {
		return
	}
	if in.said == nil {
		in.said = map[string]bool{}
	}
	if in.said[message] = true; len(in.said) > most {
		message = "more notes on these files will not be shown"
	}
	in.Notice(message)
}

// Stamp changes whenever a regular file is written, added or removed.
func (in *Input) Stamp() string {
	stamp := xxhash.New()
	for _, f := range in.files {
		if f.info != nil {
			_, _ = fmt.Fprintln(stamp, f.name, f.size, f.info.ModTime().UnixNano()) // a hash takes anything
		}
	}
	return fmt.Sprintf("files stamped %016x", stamp.Sum64())
}
