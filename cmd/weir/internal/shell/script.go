package shell

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/sql"
)

// Script does each statement of a pipe or a file as it arrives. The last needs no semicolon.
// It returns the first error, having shown them all.
func (s *Shell) Script(ctx context.Context, input io.Reader) error {
	var scanner *bufio.Scanner
	next := func() (string, error) {
		if scanner == nil {
			text, err := lines.Text(input)
			if err != nil {
				return "", err
			}
			scanner = bufio.NewScanner(text)
			scanner.Buffer(nil, sql.MaxScriptBytes)
			scanner.Split(scanLine)
		}
		if scanner.Scan() {
			return scanner.Text(), nil
		} else if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			return "", errTooLong
		} else if err != nil {
			return "", err
		}
		return "", io.EOF
	}
	for {
		switch line, err := await(ctx, next); {
		case errors.Is(err, io.EOF):
			s.finish(ctx)
		case err == nil:
			if s.feed(ctx, line) == nil {
				continue
			}
		case ctx.Err() == nil:
			s.report(err)
		}
		return s.failed
	}
}

func (s *Shell) finish(ctx context.Context) {
	if s.pending.Len() == 0 {
		return
	}
	last := sql.Statement{Text: strings.TrimSpace(s.pending.String())} // a quote or a comment may still be open
	if ended, _ := sql.Split(s.pending.String() + ";"); len(ended) == 1 {
		last.Kind = ended[0].Kind
	}
	_ = s.do(ctx, last, s.at) // nothing is left to interrupt
}

// scanLine ends a line at LF, CRLF or CR.
func scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' && i+1 < len(data) && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// await gives up on a read when the context ends. The read itself cannot be interrupted.
func await[T any](ctx context.Context, read func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
