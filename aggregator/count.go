package aggregator

import (
	"encoding/binary"

	"github.com/weir/weir/internal/value"
)

// count is COUNT(x), or COUNT(*) if all is set.
type count struct{ all bool }

func (c count) lift(partials []int64, cells []int32, in arguments, rows []int32) {
	for i, cell := range cells {
		if c.all || !in.Null[rows[i]] {
			partials[cell]++
		}
	}
}

func (count) combine(into, from *int64) { *into += *from }
func (count) invert(into, from *int64)  { *into -= *from }

func (count) lower(p *int64, _ *Call, out *value.Column, row int) bool {
	out.SetInt(row, *p)
	return true
}

func (count) store(dst []byte, p *int64) []byte { return binary.AppendVarint(dst, *p) }
func (count) load(r *reader, p *int64)          { *p = r.int() }
