package nexmark

import (
	"bytes"
	"hash/crc32"
	"maps"
	"slices"
)

// Rows is an engine's result as a multiset, with a hash standing for each row.
type Rows struct {
	hashes []uint64
	// latest, in a result that is a table of changes, has the last row of each key.
	latest    map[uint64]uint64
	keyFields int
	text      []byte
}

// NewRows returns an empty result. If keyFields is not 0, a row replaces the
// one before it that has the same values in that many first fields.
func NewRows(keyFields int) *Rows {
	return &Rows{keyFields: keyFields, latest: map[uint64]uint64{}}
}

// Add takes a row that an engine wrote: a JSON object with no space and no nesting.
func (r *Rows) Add(row []byte) error {
	if key, whole := r.hash(row); r.keyFields > 0 {
		r.latest[key] = whole
	} else {
		r.hashes = append(r.hashes, whole)
	}
	return nil
}

// Hash returns what stands for a row.
func (r *Rows) Hash(row []byte) uint64 {
	_, whole := r.hash(row)
	return whole
}

func (r *Rows) hash(row []byte) (key, whole uint64) {
	r.text = r.text[:0]
	for field, rest := 1, bytes.Trim(row, "{}"); len(rest) > 0; field++ {
		name := bytes.IndexByte(rest, ':') + 1
		end := name + valueLength(rest[name:])
		r.text = append(append(append(r.text, rest[:name]...), normal(rest[name:end])...), ',')
		if rest = rest[min(end+1, len(rest)):]; field == r.keyFields {
			key = checksum(r.text)
		}
	}
	return key, checksum(r.text)
}

func valueLength(b []byte) int {
	from := 0
	if len(b) > 0 && b[0] == '"' {
		from = 1 + bytes.IndexByte(b[1:], '"') // generated text needs no escapes
	}
	if comma := bytes.IndexByte(b[from:], ','); comma >= 0 {
		return from + comma
	}
	return len(b)
}

// normal drops what engines spell differently: the zeros that end the fraction of a number or a time, and the Z of UTC.
func normal(v []byte) []byte {
	const timeLength = len(`"2025-03-10T10:00:00"`)
	if len(v) >= timeLength && v[5] == '-' && v[11] == 'T' && v[14] == ':' {
		v = bytes.TrimRight(v, `Z"`)
	} else if len(v) == 0 || v[0] == '"' {
		return v
	}
	if bytes.IndexByte(v, '.') < 0 {
		return v
	}
	return bytes.TrimSuffix(bytes.TrimRight(v, "0"), []byte("."))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum is the same in every process, so that it can be saved. It is scrambled because checksums are added up.
func checksum(b []byte) uint64 {
	x := uint64(crc32.Checksum(b, castagnoli))<<32 | uint64(crc32.ChecksumIEEE(b))
	x = (x ^ x>>32) * 0x9e3779b97f4a7c15
	return x ^ x>>29
}

// Sorted returns the rows' hashes in order.
func (r *Rows) Sorted() []uint64 {
	all := r.all()
	slices.Sort(all)
	return all
}

func (r *Rows) all() []uint64 { return slices.AppendSeq(r.hashes, maps.Values(r.latest)) }

// A Digest stands for a whole result, and is small enough to save.
type Digest struct {
	Rows int    `json:"rows"`
	Sum  uint64 `json:"sum,string"`
}

// Digest counts the rows and adds up their hashes.
func (r *Rows) Digest() (d Digest) {
	for _, hash := range r.all() {
		d.Rows, d.Sum = d.Rows+1, d.Sum+hash
	}
	return d
}

// Surplus returns the members of one sorted multiset that another does not account for.
func Surplus(a, b []uint64) (only []uint64) {
	for _, hash := range a {
		for len(b) > 0 && b[0] < hash {
			b = b[1:]
		}
		if len(b) > 0 && b[0] == hash {
			b = b[1:]
		} else {
			only = append(only, hash)
		}
	}
	return only
}
