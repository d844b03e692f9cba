package properties

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/weir/weir/internal/lines"
)

// maxFileBytes limits a file of properties, and each file that it names.
const maxFileBytes = 4 << 20

const blanks = " \t\f"

// Read reads a file of properties. A relative path in it that leads nowhere from the working directory is taken from the file's.
func Read(path string) (Set, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	s, err := parse(text, path)
	for key, e := range s {
		if strings.HasSuffix(key, ".location") {
			s[key] = entry{findFile(e.value, filepath.Dir(path)), e.place}
		}
	}
	return s, err
}

func findFile(path, dir string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[1:])
	}
	if _, err := os.Stat(path); err != nil && path != "" && !filepath.IsAbs(path) {
		if _, err := os.Stat(filepath.Join(dir, path)); err == nil {
			return filepath.Join(dir, path)
		}
	}
	return path
}

func readFile(path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, errors.New("expected the path of a file, and found PEM text")
	}
	file, err := os.Open(path)
	if err == nil {
		defer func() { _ = file.Close() }()
		var content []byte
		if content, err = readLimited(file); err == nil {
			return content, nil
		}
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return nil, fmt.Errorf("cannot read %s: %w", path, err)
}

func readLimited(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d MB", maxFileBytes>>20)
	}
	return content, err
}

// ReadText reads a small text file, however it was saved.
func ReadText(path string) (string, error) {
	content, err := readFile(path)
	if err != nil {
		return "", err
	}
	text, err := decodeText(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// decodeText takes what is not Unicode as Windows-1252, whose letters include those of Java's Latin-1.
func decodeText(content []byte) (string, error) {
	text, err := lines.Text(bytes.NewReader(content))
	if err == nil {
		content, err = readLimited(text)
	}
	if err == nil && bytes.IndexByte(content, 0) >= 0 {
		err = errors.New("it is not text")
	} else if err == nil && !utf8.Valid(content) {
		content, err = charmap.Windows1252.NewDecoder().Bytes(content)
	}
	return string(content), err
}

// parse reads Java's form, unless the file has a key that only librdkafka knows and none that only Java does.
// The difference that matters is that librdkafka has no escapes.
func parse(text, path string) (Set, error) {
	all := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	hasKey := func(prefixes []string) bool {
		return slices.ContainsFunc(all, func(line string) bool {
			return hasPrefix(strings.TrimPrefix(strings.TrimSpace(line), registryPrefix), prefixes)
		})
	}
	return parseLines(all, path, hasKey(javaOnly) || !hasKey(librdkafkaOnly))
}

// windowsPath starts a path whose backslashes are not doubled. Read as escapes, they would leave one that nobody means.
var windowsPath = pattern(`^\s*[A-Za-z]:\\[^\\]`)

func parseLines(all []string, path string, java bool) (Set, error) {
	s := Set{}
	for i := 0; i < len(all); i++ {
		line, place := strings.TrimLeft(all[i], blanks), path+":"+strconv.Itoa(i+1)
		if line == "" || line[0] == '#' || line[0] == '!' || java && line == `\` {
			continue
		}
		var whole strings.Builder
		for java && continues(line) {
			whole.WriteString(line[:len(line)-1])
			if i++; i < len(all) {
				line = strings.TrimLeft(all[i], blanks)
			} else {
				line = ""
			}
		}
		whole.WriteString(line)
		key, value := split(whole.String())
		if onWindows := strings.HasSuffix(key, ".location") && windowsPath().MatchString(value); java && !onWindows {
			var keyErr, err error
			key, keyErr = unescape(key)
			if value, err = unescape(value); keyErr != nil || err != nil {
				return nil, fmt.Errorf(`%s: \u needs four hexadecimal digits; in Java's form, write a backslash as \\`, place)
			}
		}
		// PEM that was pasted in with its line ends: its lines are not keys, to be quoted in warnings.
		if strings.Count(value, "-----BEGIN") > strings.Count(value, "-----END") {
			end := i + 1 + pastedLines(all[min(i+1, len(all)):])
			if end == i+1 {
				return nil, fmt.Errorf("%s: the PEM text has no END line", place)
			}
			value, i = value+"\n"+strings.Join(all[i+1:end], "\n"), end-1
		}
		s.put(key, value, place)
	}
	return s, nil
}

// pastedLines counts the lines to the end of an open PEM block and of those that follow it at once.
func pastedLines(rest []string) int {
	for i, line := range rest {
		if strings.Contains(line, "-----END") && (i+1 == len(rest) || !strings.HasPrefix(strings.TrimSpace(rest[i+1]), "-----BEGIN")) {
			return i + 1
		}
	}
	return 0
}

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

// split ends the key at the first blank, equals sign or colon that is not escaped.
func split(line string) (key, value string) {
	end := 0
	for ; end < len(line) && !strings.ContainsRune(blanks+"=:", rune(line[end])); end++ {
		if line[end] == '\\' && end+1 < len(line) {
			end++
		}
	}
	if value = strings.TrimLeft(line[end:], blanks); value != "" && (value[0] == '=' || value[0] == ':') {
		value = value[1:]
	}
	return line[:end], value
}

func unescape(text string) (string, error) {
	var units []uint16 // a pair of \u escapes can be one character
	for runes := []rune(text); len(runes) > 0; runes = runes[1:] {
		r := runes[0]
		if r == '\\' && len(runes) > 1 {
			runes = runes[1:]
			if r = runes[0]; r == 'u' {
				unit, err := strconv.ParseUint(string(runes[1:min(5, len(runes))]), 16, 16)
				if err != nil || len(runes) < 5 {
					return "", strconv.ErrSyntax
				}
				units, runes = append(units, uint16(unit)), runes[4:]
				continue
			} else if i := strings.IndexRune("tnrf", r); i >= 0 {
				r = rune("\t\n\r\f"[i])
			}
		}
		units = utf16.AppendRune(units, r)
	}
	return string(utf16.Decode(units)), nil
}

func hasPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
