package sqltest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/lines"
)

// readFile returns a file's bytes, and its text as UTF-8.
func readFile(path string) (raw []byte, text string, err error) {
	if info, err := os.Stat(path); err != nil {
		return nil, "", err
	} else if info.IsDir() {
		return nil, "", fmt.Errorf("%s is a folder", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = file.Close() }() // it is only read
	var decoded []byte
	var reader io.Reader
	if raw, err = readAll(file); err == nil {
		reader, err = lines.Text(bytes.NewReader(raw))
	}
	if err == nil {
		decoded, err = readAll(reader)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	return raw, string(decoded), nil
}

func readAll(from io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(from, MaxFileBytes+1))
	if len(content) > MaxFileBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d MB", MaxFileBytes>>20)
	}
	return content, err
}

// splitLines keeps each line's end, which is LF, CRLF or CR.
func splitLines(text string) (all []string) {
	for text != "" {
		n := strings.IndexAny(text, "\r\n") + 1
		if n == 0 {
			n = len(text)
		} else if strings.HasPrefix(text[n-1:], "\r\n") {
			n++
		}
		all, text = append(all, text[:n]), text[n:]
	}
	return all
}

var marker = regexp.MustCompile(`^--\s+([^\s-].*?)\s+--$`)

// splitSections passes over what comes before the first marker, which is a comment.
func splitSections(all []string) (sections []*section) {
	for i, text := range all {
		trimmed := strings.TrimSpace(text)
		if strings.HasPrefix(trimmed, "--") {
			if title := marker.FindStringSubmatch(trimmed); title != nil {
				name, argument := cutWord(title[1])
				sections = append(sections, &section{name: strings.ToLower(name), argument: argument, line: i + 1, last: i + 1})
				continue
			}
		}
		if len(sections) > 0 {
			s := sections[len(sections)-1]
			if s.body = append(s.body, line{i + 1, strings.TrimRight(text, "\r\n")}); trimmed != "" {
				s.last = i + 1
			}
		}
	}
	return sections
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexAny(text, " \t"); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// unquote takes off the quotes that SQL or a shell would need.
func unquote(text string) string {
	if n := len(text); n > 1 && text[0] == text[n-1] && strings.ContainsRune("\"'`", rune(text[0])) {
		return text[1 : n-1]
	}
	return text
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
