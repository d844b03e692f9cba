// Package config reads the files that configure the command line: the YAML file of flags, and tokens.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/lines"
)

// MaxFileBytes limits a config file or a token file.
const MaxFileBytes = 64 << 10

// Entry is one key of a config file.
type Entry struct {
	// Key is spelled as a flag is: in lower case, with dashes.
	Key string
	// Values has one item, unless the file has a list.
	Values []string
	// Place is the file and the line.
	Place string
}

// Read gives a file's entries, in order. It leaves out keys that have no value.
func Read(path string) ([]Entry, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			cause := strings.TrimPrefix(err.Error(), "yaml: ")
			if located, ok := strings.CutPrefix(cause, "line "); ok {
				return nil, fmt.Errorf("%s:%s; %s", path, located, shape)
			}
			return nil, fmt.Errorf("%s: %s; %s", path, cause, shape)
		}
		if entries, err = appendEntries(entries, path, document.Content[0]); err != nil {
			return nil, err
		}
	}
}

const shape = "the file is YAML, with lines such as  brokers: localhost:9092"

func appendEntries(entries []Entry, path string, root *yaml.Node) ([]Entry, error) {
	if root.Tag == "!!null" {
		return entries, nil
	} else if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s:%d: expected a key, a colon, a space and a value; %s", path, root.Line, shape)
	}
	for pair := range slices.Chunk(root.Content, 2) {
		e := Entry{
			Key:   strings.ReplaceAll(strings.ToLower(strings.TrimLeft(pair[0].Value, "-")), "_", "-"),
			Place: fmt.Sprintf("%s:%d", path, pair[0].Line),
		}
		items := []*yaml.Node{resolve(pair[1])}
		if items[0].Kind == yaml.SequenceNode {
			items = items[0].Content
		}
		for _, item := range items {
			if item = resolve(item); item.Kind != yaml.ScalarNode {
				return nil, fmt.Errorf("%s: %s needs a value or a list of values; the file has no sections", e.Place, e.Key)
			} else if text := strings.TrimSpace(item.Value); item.Tag != "!!null" && text != "" {
				e.Values = append(e.Values, text)
			}
		}
		if len(e.Values) > 0 {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := lines.Text(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	content, err := io.ReadAll(io.LimitReader(text, MaxFileBytes+1))
	if err == nil && len(content) > MaxFileBytes {
		err = fmt.Errorf("%s is longer than the limit of %d KB", path, MaxFileBytes>>10)
	}
	return content, err
}
