package avrorow

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/schemarow"
)

// reader walks one record. Its methods take a position and return the next, or failed with err set.
type reader struct {
	err error
	// steps is what is left of the record's allowance. A null or an empty record takes no bytes, so its length bounds nothing.
	steps int
}

const failed = -1

const (
	freeSteps    = 10000
	stepsPerByte = 64
)

var errEmptyValues = fmt.Errorf("invalid Avro: it claims more values than the limit of %d, and %d for each byte", freeSteps, stepsPerByte)

func (r *reader) start(record []byte) { r.steps = freeSteps + stepsPerByte*len(record) }

func (r *reader) finish(record []byte, at int) error {
	if at == failed {
		return r.err
	} else if at < len(record) {
		return fmt.Errorf("invalid Avro: its schema accounts for only %d of its %d bytes", at, len(record))
	}
	return nil
}

func (r *reader) fail(err error) int {
	r.err = err
	return failed
}

func (r *reader) invalid(at int, format string, args ...any) int {
	return r.fail(fmt.Errorf("invalid Avro at byte %d: %s", at+1, fmt.Sprintf(format, args...)))
}

func (r *reader) short(b []byte) int {
	return r.fail(fmt.Errorf("invalid Avro: it ends too soon, after %d bytes", len(b)))
}

func zigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

func (r *reader) long(b []byte, at int) (n int64, next int) {
	if at < len(b) && b[at] < 0x80 {
		return zigzag(uint64(b[at])), at + 1
	}
	u, size := schemarow.Uvarint(b, at)
	if size == 0 {
		return 0, r.short(b)
	} else if size < 0 {
		return 0, r.invalid(at, "a number has more than 64 bits")
	}
	return zigzag(u), at + size
}

// bytes returns where the content of a string or of bytes starts and ends.
func (r *reader) bytes(b []byte, at int) (start, end int) {
	size, start := r.long(b, at)
	switch {
	case start == failed:
		return 0, failed
	case size < 0:
		return 0, r.invalid(at, "a length is negative")
	case size > int64(len(b)-start):
		return 0, r.invalid(at, "a length of %d passes the end", size)
	}
	return start, start + int(size)
}

func (r *reader) index(b []byte, at, count int, what string) (i, next int) {
	n, next := r.long(b, at)
	if next != failed && (n < 0 || n >= int64(count)) {
		return 0, r.invalid(at, "there is no %s %d, of %d", what, n, count)
	}
	return int(n), next
}

func (r *reader) fixed(b []byte, at, size int) int {
	if size > len(b)-at {
		return r.short(b)
	}
	return at + size
}

// scalar reads a value that is no record, array, map or union.
func (r *reader) scalar(n *node, b []byte, at int, v *schemarow.Value) (next int) {
	*v = schemarow.Value{Node: n}
	switch n.Wire {
	case wireNull:
		v.Node, next = nil, at
	case wireBoolean:
		if next = r.fixed(b, at, 1); next != failed {
			if v.Int = int64(b[at]); v.Int > 1 {
				return r.invalid(at, "a boolean is %d", v.Int)
			}
		}
	case wireVarint:
		v.Int, next = r.long(b, at)
	case wireFloat:
		if next = r.fixed(b, at, 4); next != failed {
			v.Int = int64(binary.LittleEndian.Uint32(b[at:]))
		}
	case wireDouble:
		if next = r.fixed(b, at, 8); next != failed {
			v.Int = int64(binary.LittleEndian.Uint64(b[at:]))
		}
	case wireBytes:
		if at, next = r.bytes(b, at); next != failed {
			v.Text, v.Int = b[at:next], int64(n.Scale)
		}
	case wireFixed:
		if next = r.fixed(b, at, n.Size); next != failed {
			if v.Text, v.Int = b[at:next], int64(n.Scale); n.Kind == schemarow.Duration {
				part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(v.Text[4*i:])) }
				v.More, v.Int = part(0), part(1)*day+part(2)
			}
		}
	case wireEnum:
		var i int
		if i, next = r.index(b, at, len(n.Symbols), "symbol"); next != failed {
			v.Text, v.Int = n.Symbols[i].Name, int64(i)
		}
	default:
		return r.scaledDecimal(n, b, at, v)
	}
	return next
}

const day = 24 * 3600 * 1000

func (r *reader) scaledDecimal(n *node, b []byte, at int, v *schemarow.Value) (next int) {
	if n.Wire == wireScaledDecimal {
		v.Int, at = r.long(b, at)
	} else if at, next = r.bytes(b, at); next == failed {
		return failed
	}
	if at == failed {
		return failed
	}
	start, end := r.bytes(b, at)
	if end == failed {
		return failed
	}
	if v.Text = b[start:end]; n.Wire == wireBigDecimal {
		if v.Int, end = r.long(b, end); end != next && end != failed {
			return r.invalid(at, "a big-decimal has the wrong length")
		}
	}
	return end
}

// walk checks a value, and adds it to the tape if there is one.
func (r *reader) walk(n *node, b []byte, at, depth int, tape *schemarow.Tape) int {
	if r.steps--; r.steps < 0 {
		return r.fail(errEmptyValues)
	}
	if n.Wire == wireUnion && at < len(b) && b[at]&0x81 == 0 && int(b[at]>>1) < len(n.Branches) {
		n, at = n.Branches[b[at]>>1], at+1
	} else if n.Wire == wireUnion {
		var i int
		if i, at = r.index(b, at, len(n.Branches), "branch"); at == failed {
			return failed
		}
		n = n.Branches[i]
	}
	if tape != nil && len(*tape) >= schemarow.MaxValues {
		return r.fail(schemarow.ErrTooMany)
	}
	if n.Wire < wireRecord {
		if tape == nil {
			return r.skipScalar(n, b, at)
		}
		return r.scalar(n, b, at, tape.Add(n))
	} else if depth >= schemarow.MaxDepth {
		return r.fail(schemarow.ErrTooDeep)
	}
	opened := 0
	if tape != nil {
		opened = tape.Open(n)
	}
	if n.Wire != wireRecord {
		at = r.blocks(n, b, at, depth+1, tape)
	}
	for i := 0; i < len(n.Fields) && at != failed; i++ {
		if f := &n.Fields[i]; !f.Virtual {
			at = r.walk(f.Node, b, at, depth+1, tape)
		} else if tape != nil && r.virtual(f, tape) == failed {
			return failed
		}
	}
	if tape != nil {
		tape.Close(opened)
	}
	return at
}

func (r *reader) virtual(f *schemarow.Field, tape *schemarow.Tape) int {
	r.steps += 1 + len(f.Default)
	return r.walk(f.Node, f.Default, 0, 0, tape)
}

func (r *reader) skipScalar(n *node, b []byte, at int) int {
	switch n.Wire {
	case wireVarint:
		_, at = r.long(b, at)
	case wireBytes:
		_, at = r.bytes(b, at)
	case wireDouble:
		at = r.fixed(b, at, 8)
	default:
		var v schemarow.Value
		at = r.scalar(n, b, at, &v)
	}
	return at
}

var errBlockSize = errors.New("invalid Avro: a block of an array or a map does not have the size that it states")

// blocks walks the items of an array or a map.
func (r *reader) blocks(n *node, b []byte, at, depth int, tape *schemarow.Tape) int {
	for {
		var count int64
		if count, at = r.long(b, at); count == 0 {
			return at
		}
		end := failed
		if count < 0 {
			if at, end = r.bytes(b, at); end == failed {
				return failed
			}
			count = -count
		}
		if count < 0 || count > int64(r.steps) {
			return r.fail(errEmptyValues)
		}
		for ; count > 0; count-- {
			if n.Key != nil {
				if at = r.walk(n.Key, b, at, depth, tape); at == failed {
					return failed
				}
			}
			if at = r.walk(n.Element, b, at, depth, tape); at == failed {
				return failed
			}
		}
		if end != failed && at != end {
			return r.fail(errBlockSize)
		}
	}
}
