package window

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// Wire says which parts of an Input an operator uses, and so which travel when its shard is on
// another server. docs/state-format.md describes the bytes.
type Wire struct {
	Args, Carried                     []value.Type
	Windows, Reach, Times, Now, Order bool
}

// Append writes rows until dst has about limit bytes, and returns how many.
func (w *Wire) Append(dst []byte, in *Input, rows []int32, limit int) (_ []byte, n int) {
	var first, time int64
	for ; n < len(rows) && (n == 0 || len(dst) < limit); n++ {
		row := rows[n]
		dst = appendSized(dst, in.keys[in.routes[row].key.Start:in.routes[row].key.End])
		if w.Windows {
			dst, first = appendRangeAfter(dst, in.Windows[row], first), in.Windows[row].First
		}
		if w.Reach {
			dst = binary.AppendVarint(dst, in.Reach[row]-first)
		}
		if w.Times {
			dst, time = binary.AppendVarint(dst, in.Times[row]-time), in.Times[row]
		}
		if w.Now {
			dst = binary.AppendVarint(dst, in.Now[row]-time)
		}
		if w.Order {
			dst = binary.AppendVarint(binary.AppendVarint(dst, in.Order[0][row]), in.Order[1][row])
		}
		for _, c := range in.Args {
			dst = c.AppendStored(dst, int(row))
		}
		for _, c := range in.Carried {
			dst = c.AppendStored(dst, int(row))
		}
	}
	return dst, n
}

func appendRangeAfter(dst []byte, r Range, lastFirst int64) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, r.First-lastFirst), r.Last-r.First)
}

type wireReader struct {
	rest []byte
	bad  bool
}

func (r *wireReader) number() int64 {
	n, size := binary.Varint(r.rest)
	r.bad, r.rest = r.bad || size <= 0, r.rest[max(size, 0):]
	return n
}

func (r *wireReader) sized() (content []byte) {
	n, size := binary.Uvarint(r.rest)
	if r.bad = r.bad || size <= 0 || n > uint64(len(r.rest)-size); !r.bad {
		content, r.rest = r.rest[size:size+int(n)], r.rest[size+int(n):]
	}
	return content
}

func (r *wireReader) values(columns []*value.Column, row int) {
	for _, c := range columns {
		rest, ok := c.ReadStored(r.rest, row)
		r.rest, r.bad = rest, r.bad || !ok
	}
}

func resetColumns(columns []*value.Column, types []value.Type, n int) []*value.Column {
	for i, t := range types {
		if i == len(columns) {
			columns = append(columns, new(value.Column))
		}
		columns[i].Reset(t, n)
	}
	return columns
}

var errWire = fmt.Errorf("%w: rows from another server cannot be read", state.ErrDamaged)

// Read fills an Input, which is used for nothing else, with n rows that Append wrote, or if they are
// combined, that a Combiner did. It keeps the bytes.
func (w *Wire) Read(src []byte, n int, combined bool, in *Input) error {
	if n > len(src) {
		return errWire
	}
	in.keys, in.routes, in.partials = in.keys[:0], value.Resize(in.routes, n), in.partials[:0]
	in.Args, in.Carried = resetColumns(in.Args, w.Args, n), resetColumns(in.Carried, w.Carried, n)
	in.Windows, in.Reach, in.Times, in.Now = value.Resize(in.Windows, n), value.Resize(in.Reach, n), value.Resize(in.Times, n), value.Resize(in.Now, n)
	if w.Order {
		in.Order = [2][]int64{value.Resize(in.Order[0], n), value.Resize(in.Order[1], n)}
	}
	var first, time int64
	r := wireReader{rest: src}
	for row := 0; row < n && !r.bad; row++ {
		key, start := r.sized(), uint32(len(in.keys))
		in.keys = append(in.keys, key...)
		in.routes[row] = route{value.Span{Start: start, End: uint32(len(in.keys))}, xxhash.Sum64(key)}
		if w.Windows {
			first += r.number()
			in.Windows[row] = Range{first, first + r.number()}
		}
		if combined {
			in.partials = append(in.partials, r.sized())
			continue
		}
		if w.Reach {
			in.Reach[row] = first + r.number()
		}
		if w.Times {
			time += r.number()
			in.Times[row] = time
		}
		if w.Now {
			in.Now[row] = time + r.number()
		}
		if w.Order {
			in.Order[0][row], in.Order[1][row] = r.number(), r.number()
		}
		r.values(in.Args, row)
		r.values(in.Carried, row)
	}
	if r.bad || len(r.rest) > 0 {
		return errWire
	}
	return nil
}
