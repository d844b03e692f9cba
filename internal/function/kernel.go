package function

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

type (
	operands = expr.Operands
	// maker makes the kernel for one call on one thread.
	maker = func(call *expr.Expr) expr.Kernel
	// writer appends a row's text to dst, which is the result's Bytes.
	writer = func(dst []byte, c *operands, row int) ([]byte, error)
)

// errNull, from a writer, makes the result NULL.
var errNull = errors.New("NULL")

// stateless is for a kernel that needs no working space.
func stateless(k expr.Kernel) maker { return func(*expr.Expr) expr.Kernel { return k } }

func writing(write writer) expr.Kernel {
	return func(c *operands, row int) error {
		dst, err := write(c.Out.Bytes, c, row)
		if err == nil {
			start := len(c.Out.Bytes)
			c.Out.Bytes = dst
			c.Out.SealText(row, start)
		} else if errors.Is(err, errNull) {
			return nil
		}
		return err
	}
}

func written(write writer) maker { return stateless(writing(write)) }

// tooLong reports whether a writer has gone past the limit.
func tooLong(dst []byte, c *operands) bool { return len(dst)-len(c.Out.Bytes) > value.MaxBytes }

// mapped is for a function from one string to another.
func mapped(write func(dst, text []byte) []byte) maker {
	return written(func(dst []byte, c *operands, row int) ([]byte, error) { return write(dst, c.Text(0, row)), nil })
}

// sliced is for a function whose result is a part of an argument.
func sliced(part func(c *operands, row int) []byte) maker {
	return stateless(func(c *operands, row int) error {
		c.Out.SetText(row, part(c, row))
		return nil
	})
}

func counted(count func(c *operands, row int) int) maker {
	return stateless(func(c *operands, row int) error {
		c.Out.SetInt(row, int64(count(c, row)))
		return nil
	})
}

func tested(test func(c *operands, row int) bool) maker {
	return stateless(func(c *operands, row int) error {
		c.Out.SetBool(row, test(c, row))
		return nil
	})
}

// textOr returns an optional argument.
func textOr(c *operands, i, row int, otherwise []byte) []byte {
	if i < len(c.Args) {
		return c.Text(i, row)
	}
	return otherwise
}

func intOr(c *operands, i, row int, otherwise int64) int64 {
	if i < len(c.Args) {
		return c.Int(i, row)
	}
	return otherwise
}

// appendPlain writes a value as CAST to STRING does.
func appendPlain(dst []byte, from *value.Column, row int, scratch *[]byte) []byte {
	if from.Type == value.JSON {
		return append(dst, plain(from.Text(row), scratch)...)
	}
	return from.AppendText(dst, row)
}

// plain takes the quotes off a JSON value that is a string.
func plain(raw []byte, scratch *[]byte) []byte {
	if raw[0] == '"' {
		return jsonrow.Unquote(raw, scratch)
	}
	return raw
}

// MaxPatternBytes limits a pattern, a format or a set of characters, since it multiplies the work on each character.
const MaxPatternBytes = 10000

var errLongPattern = fmt.Errorf("the pattern is longer than the limit of %d bytes", MaxPatternBytes)

// memo keeps what was compiled from an argument, which is nearly always the same in every row.
type memo[T any] struct {
	compile func(text string) (T, error)
	known   map[string]memoEntry[T]
	last    memoEntry[T]
}

type memoEntry[T any] struct {
	text     string
	compiled T
	err      error
}

const memoSize = 64

func (m *memo[T]) get(text []byte) (T, error) {
	if m.known != nil && m.last.text == string(text) {
		return m.last.compiled, m.last.err
	}
	entry, ok := m.known[string(text)]
	if len(text) > MaxPatternBytes {
		return entry.compiled, errLongPattern
	}
	if !ok {
		if m.known == nil || len(m.known) == memoSize {
			m.known = map[string]memoEntry[T]{}
		}
		entry.text = string(text)
		entry.compiled, entry.err = m.compile(entry.text)
		m.known[entry.text] = entry
	}
	m.last = entry
	return entry.compiled, entry.err
}

type checker = func(args []*expr.Expr) (int, error)

// literal checks that an argument compiles, if it is given as a literal.
func literal[T any](i int, compile func(string) (T, error)) checker {
	return func(args []*expr.Expr) (_ int, err error) {
		if i < len(args) {
			if text, ok := args[i].Text(); ok {
				_, err = (&memo[T]{compile: compile}).get([]byte(text))
			}
		}
		return i, err
	}
}

func both(first, second checker) checker {
	return func(args []*expr.Expr) (int, error) {
		if i, err := first(args); err != nil {
			return i, err
		}
		return second(args)
	}
}

// ordered refuses to rank values whose order means nothing.
func ordered(t value.Type) (int, error) {
	if !t.Ordered() {
		return 0, fmt.Errorf("values of type %s have no order", t)
	}
	return 0, nil
}
