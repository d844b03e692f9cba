package window

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weir/weir/internal/value"
)

// rankingShape says where the parts of a held row start. Before them are its windows, or its time, and their sizes.
type rankingShape struct {
	keyAt, sortAt, tiesAt, valuesAt uint32
	next                            int32 // in its group
}

type rankingRow struct {
	bytes []byte
	rankingShape
}

func (r rankingRow) key() []byte    { return r.bytes[r.keyAt:r.sortAt] }
func (r rankingRow) sort() []byte   { return r.bytes[r.sortAt:r.tiesAt] }
func (r rankingRow) order() []byte  { return r.bytes[r.sortAt:r.valuesAt] }
func (r rankingRow) values() []byte { return r.bytes[r.valuesAt:] }

// time is there only if there is no Spec.
func (r rankingRow) time() int64 {
	t, _ := binary.Varint(r.bytes)
	return t
}

func (r *Ranking) row(id int32) rankingRow { return rankingRow{r.store.row(id), r.shapes[id]} }

// appendWhen appends the start of a row.
func (r *Ranking) appendWhen(dst []byte, windows Range, time int64) []byte {
	if r.config.Spec == nil {
		return binary.AppendVarint(dst, time)
	}
	return appendHeldRange(dst, windows)
}

// appendRankingRow appends the middle of a row that began at start. order is its Sort and then its Ties.
func appendRankingRow(dst []byte, start int, key, order []byte, sortSize int) ([]byte, rankingShape) {
	for _, size := range [...]int{len(key), sortSize, len(order) - sortSize} {
		dst = binary.AppendVarint(dst, int64(size))
	}
	keyAt := len(dst) - start
	sortAt := keyAt + len(key)
	return append(append(dst, key...), order...),
		rankingShape{keyAt: uint32(keyAt), sortAt: uint32(sortAt), tiesAt: uint32(sortAt + sortSize), valuesAt: uint32(sortAt + len(order))}
}

// rankingShape passes what appendRankingRow wrote, in a row of that many bytes.
func (r *reader) rankingShape(total int) rankingShape {
	var starts [4]uint32
	sizes := [...]int64{0, r.int(), r.int(), r.int()}
	for i, size := range sizes {
		if r.bad = r.bad || size < 0 || size > int64(len(r.rest)); !r.bad {
			r.rest = r.rest[size:]
		}
		starts[i] = uint32(total - len(r.rest))
	}
	return rankingShape{keyAt: starts[0], sortAt: starts[1], tiesAt: starts[2], valuesAt: starts[3]}
}

// appendRankingOrder appends bytes that sort as by says, and that are the start of no other row's.
func appendRankingOrder(dst []byte, by []SortKey, args []*value.Column, row int) []byte {
	const nullFirst, present, nullLast = 0, 1, 2
	for _, k := range by {
		c, start := args[k.Arg], len(dst)
		switch {
		case c.Null[row] && k.NullsFirst:
			dst = append(dst, nullFirst)
		case c.Null[row]:
			dst = append(dst, nullLast)
		case c.Type.Textual() && c.Type != value.JSON:
			dst = appendEnded(append(dst, present), c.Text(row))
		default:
			dst = value.AppendKey(dst, args[k.Arg:k.Arg+1], row)
		}
		if k.Descending {
			for i := start + 1; i < len(dst); i++ {
				dst[i] = ^dst[i]
			}
		}
	}
	return dst
}

// appendEnded ends text with 00 00, and writes its own zero bytes as 00 01.
func appendEnded(dst, text []byte) []byte {
	for more := true; more; {
		var part []byte
		part, text, more = bytes.Cut(text, []byte{0})
		if dst = append(append(dst, part...), 0, 0); more {
			dst[len(dst)-1] = 1
		}
	}
	return dst
}

// compare leaves two rows equal only if they give the same result.
func (r *Ranking) compare(a, b rankingRow) int {
	if c := bytes.Compare(a.key(), b.key()); c != 0 {
		return c
	}
	if c := bytes.Compare(a.order(), b.order()); c != 0 {
		return c
	}
	x, y := a.values(), b.values()
	for _, t := range r.config.Carried {
		r.scratch[0].Reset(t, 1)
		r.scratch[1].Reset(t, 1)
		x, y = r.scratch[0].TakeStored(x, 0), r.scratch[1].TakeStored(y, 0)
		if c := value.Compare(&r.scratch[0], 0, &r.scratch[1], 0); c != 0 {
			return c
		}
	}
	// Equal values can be written differently, as 0 and -0 are. Last comes the time.
	if c := bytes.Compare(a.values(), b.values()); c != 0 || r.config.Spec != nil {
		return c
	}
	return cmp.Compare(a.time(), b.time())
}

func (r *Ranking) sort(ids []int32) {
	const mostKept = 1 << 16
	if len(ids) < 2 {
		return
	}
	rows := value.Resize(r.sorting, len(ids))
	for i, id := range ids {
		rows[i] = r.row(id)
		rows[i].next = id // this copy is in no group
	}
	slices.SortFunc(rows, r.compare)
	for i := range rows {
		ids[i], rows[i].bytes = rows[i].next, nil
	}
	if len(rows) <= mostKept {
		r.sorting = rows
	}
}

// rankingCounts are a row's numbers, by Ranker.
type rankingCounts [3]int64

// count moves on to the next row of the key, which may be a peer of the last.
func (c *rankingCounts) count(peer bool) {
	if c[RowNumber]++; !peer {
		c[Rank] = c[RowNumber]
		c[DenseRank]++
	}
}
