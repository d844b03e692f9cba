package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/protorow"
)

// OfFile is the format that a schema's file name shows, or "".
func OfFile(name string) string {
	return map[string]string{".avsc": Avro, ".proto": Protobuf, ".json": JSONSchema}[strings.ToLower(filepath.Ext(name))]
}

var jsonReferences = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"\$ref"\s*:\s*"([^"#:]+)["#]`) })

// Imports are the names of the other files that a schema's text refers to.
func Imports(format, text string) (names []string) {
	if format == Protobuf {
		return protorow.Imports(text)
	} else if format != JSONSchema {
		return nil
	}
	for _, match := range jsonReferences().FindAllStringSubmatch(text, -1) {
		if !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

// ReadFile reads a schema's, or enough of it to be past the limit.
func ReadFile(files lines.FileSystem, name string) (string, error) {
	if info, err := files.Stat(name); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", name)
	}
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	var text []byte
	decoded, err := lines.Text(file)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(decoded, MaxSchemaBytes+1))
	}
	return string(text), errors.Join(err, file.Close())
}

var stringsAndComments = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*(?s:.*?)\*/`) })

// plainJSON drops the comments that Avro's tools for Java allow, and says on which line anything else is amiss.
func plainJSON(text string) (string, error) {
	text = stringsAndComments().ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return " " + strings.Repeat("\n", strings.Count(found, "\n"))
	})
	if invalid, is := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); is {
		return "", fmt.Errorf("invalid JSON at line %d: %w", 1+strings.Count(text[:invalid.Offset], "\n"), invalid)
	}
	return text, nil
}

// Load gathers a schema's file and those that it imports. It is for Parse to miss an import that is not there.
func Load(format, name string, read func(path string) (string, error)) ([]Source, error) {
	text, err := read(name)
	if err != nil {
		return nil, err
	}
	l := &loader{format: format, dir: filepath.Dir(name), read: read, seen: map[string]bool{}}
	err = l.add(Source{filepath.Base(name), text})
	return l.sources, err
}

type loader struct {
	format, dir string
	read        func(path string) (string, error)
	seen        map[string]bool
	size        int
	sources     []Source
}

func (l *loader) add(source Source) (err error) {
	if l.size += len(source.Text); l.size > MaxSchemaBytes || len(l.seen) > MaxReferences {
		return fmt.Errorf("with its imports it is past the limit of %d MB or %d files", MaxSchemaBytes>>20, MaxReferences)
	}
	if l.format != Protobuf {
		if source.Text, err = plainJSON(source.Text); err != nil {
			return fmt.Errorf("in %s, %w", source.Name, err)
		}
	}
	for _, name := range Imports(l.format, source.Text) {
		if l.seen[name] || !fs.ValidPath(path.Clean(name)) {
			continue
		}
		l.seen[name] = true
		text, err := l.find(name)
		if err == nil {
			err = l.add(Source{name, text})
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	l.sources = append(l.sources, source)
	return nil
}

// find looks beside the schema, and then in each directory of its path, one of which is likely the root that protoc would be given.
func (l *loader) find(name string) (string, error) {
	for dir := l.dir; ; dir = filepath.Dir(dir) {
		text, err := l.read(filepath.Join(dir, filepath.FromSlash(name)))
		if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) || filepath.Base(dir) == ".." {
			return text, err
		}
	}
}
