// Package sqltest is the format of `weir test`: it reads a test file, compares what the SQL gave
// with what the file expects, and rewrites the expectations. The engine runs the steps.
// docs/testing.md describes the format.
package sqltest

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// Limits on one test.
const (
	MaxFileBytes = 16 << 20
	// MaxRecords counts those of the files that it names too. MaxRows counts results and dead letters.
	MaxRecords    = 1_000_000
	MaxRows       = 1_000_000
	MaxPartitions = 1000
)

// DefaultClock is 2100-01-01: later than any real record, so that none is in the future.
const DefaultClock = 4102444800000

// ErrNoSQL matches the error for a file that has no sql section, and so may be some other txtar archive.
var ErrNoSQL = errors.New("it has no -- sql -- section")

// Script is a test file.
type Script struct {
	Path string
	// SQL is that of all the sql sections, in order, and Set is as --set.
	SQL string
	Set map[string]string
	// Clock is the time at the start, in milliseconds.
	Clock int64
	Steps []Step

	raw     []byte
	lines   []string // with their ends
	pieces  []piece
	letters *expectation
	failure *section
	setLine int
}

// piece is a part of the SQL, and where it comes from.
type piece struct {
	path string
	// first is its first line in the SQL, and line that in its file.
	first, line int
}

// Kind is what a step does.
type Kind uint8

// The kinds.
const (
	Input Kind = iota
	Watermark
	Wait
	End
)

// Step is one thing that happens to the queries.
type Step struct {
	Kind Kind
	Line int
	// Stream is as it was written, and may be empty. From is a file that stands in for Records.
	Stream, From string
	Records      []Record
	// Time is the watermark, or what the clock shows after a wait.
	Time int64

	title    string
	expected []*expectation
	// last is the last line that is not blank, of it or its expectations.
	last int
}

// section is a marker and the lines up to the next. Lines count from 1.
type section struct {
	name, argument string
	line           int
	// last is its last line that is not blank.
	last int
	body []line
}

type line struct {
	number int
	text   string
}

// content is the lines that are neither blank nor comments, trimmed.
func (s *section) content() (content []line) {
	for _, l := range s.body {
		if l.text = strings.TrimSpace(l.text); l.text != "" && l.text[0] != '#' {
			content = append(content, l)
		}
	}
	return content
}

func (s *section) text() string {
	var text strings.Builder
	for _, l := range s.body {
		text.WriteString(l.text + "\n")
	}
	return text.String()
}

// expectation is the rows of one output, or the dead letters.
type expectation struct {
	*section
	output  string // as it was written
	ordered bool
	items   []*item
}

// Mistakef returns an error about a line of the test file.
func (s *Script) Mistakef(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.Path, line, fmt.Errorf(format, args...))
}

// SetMistake returns an error about the set section.
func (s *Script) SetMistake(err error) error { return s.Mistakef(s.setLine, "%w", err) }

// Place gives the file and line that a line of the SQL comes from.
func (s *Script) Place(sqlLine int) (path string, line int) {
	in := s.pieces[0]
	for _, p := range s.pieces {
		if p.first <= sqlLine {
			in = p
		}
	}
	return in.path, in.line + sqlLine - in.first
}

// Resolve finds a path that the test file gives.
func (s *Script) Resolve(path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.Path), path)
}

// Folders are where a path in the SQL may start from: those of its files, the test's, and the working directory.
func (s *Script) Folders() (folders []string) {
	for _, p := range s.pieces {
		folders = append(folders, filepath.Dir(p.path))
	}
	return append(folders, filepath.Dir(s.Path), ".")
}

// Ends reports whether the input comes to an end.
func (s *Script) Ends() bool { return len(s.Steps) > 0 && s.Steps[len(s.Steps)-1].Kind == End }

// ExpectsError reports whether the file has an error section.
func (s *Script) ExpectsError() bool { return s.failure != nil }
