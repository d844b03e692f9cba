package protorow

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// Decoder converts the wanted parts of messages of one type, and checks that the rest is well formed.
type Decoder struct {
	reader
	filler  *schemarow.Filler
	root    *step
	missing []int
	value   schemarow.Value
}

// NewDecoder returns a decoder that fills one of the columns for each part, of records that have the declared columns.
// The caller resets the columns, and may let other decoders fill other rows.
func (s *Schema) NewDecoder(columns []value.Column, declared []value.Field, parts []jsonrow.Part, times value.TimeReader) *Decoder {
	d := &Decoder{filler: schemarow.NewFiller(columns, declared, parts, times)}
	top, missing := d.filler.Top(s.root.node)
	d.tape, d.root, d.missing = &d.filler.Tape, d.newStep(s.root, []*schemarow.Target{top}, 0), missing
	return d
}

var errTooLong = errors.New("the message is longer than Protobuf's limit of 2 GB")

// Decode fills one row. After an error the row is unspecified.
// It may read, but not change, the spare capacity after the record.
func (d *Decoder) Decode(record []byte, row int) error {
	if len(record) > math.MaxInt32 {
		return errTooLong
	}
	if p := d.root.inner; p != nil && d.missing == nil {
		if d.begin(p, row); d.scan(p, record, 0, row) == failed {
			return d.err
		}
		return d.end(p, record, row)
	}
	d.filler.SetNull(d.missing, row)
	d.root.found = append(d.root.found[:0], occurrence{bits: span(0, len(record))})
	return d.finish(d.root, record, row)
}

// finish converts what was found of a field.
func (d *Decoder) finish(s *step, b []byte, row int) error {
	f, v := s.field, &d.value
	switch {
	case len(s.found) == 0 && !f.repeated && f.absent.Node == nil:
		d.filler.SetNull(s.within, row)
		return nil
	case s.inner != nil:
		return d.follow(s.inner, s.found, b, row)
	case !s.scalar:
		err := d.read(f, s.found, b, s.depth)
		for i := 0; i < len(s.targets) && err == nil; i++ {
			err = d.filler.Take(s.targets[i], row)
		}
		return err
	case len(s.found) == 0:
		v = &f.absent
	case f.message == nil:
		f.scalar(s.found[len(s.found)-1].bits, b, v)
	case !d.wellKnown(f, s.found, b, v):
		return d.err
	case v.Node == nil:
		d.filler.SetNull(s.within, row)
		return nil
	}
	return d.filler.Set(s.targets[0], v, row)
}

// follow converts a message, which is all its parts merged.
func (d *Decoder) follow(p *plan, parts []occurrence, b []byte, row int) error {
	d.begin(p, row)
	for _, part := range parts {
		if start, end := part.bounds(); d.scan(p, b[:end], start, row) == failed {
			return d.err
		}
	}
	return d.end(p, b, row)
}

func (d *Decoder) begin(p *plan, row int) {
	if d.filler.SetNull(p.missing, row); p.oneofs != nil {
		clear(p.oneofs)
	}
	for _, s := range p.wanted {
		s.copied, s.found = false, s.found[:0]
	}
}

func (d *Decoder) end(p *plan, b []byte, row int) error {
	for _, s := range p.wanted {
		if !s.copied {
			if err := d.finish(s, b, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// scan does the commonest fields itself when their bytes hold no surprise, and leaves the rest to note.
func (d *Decoder) scan(p *plan, b []byte, at, row int) int {
	for at < len(b) {
		if tag, next := shortTag(b, at); tag < uint(len(p.byTag)) {
			s := p.byTag[tag].step
			end := next + 1 + int(b[next]) // if it has a length
			short := b[next] < 0x80 && end <= len(b)
			switch action := p.byTag[tag].action; action {
			case skipVarint, copyInt64, copyInt32, copyTime, noteVarint:
				if u, size := schemarow.Uvarint(b, next); size > 0 {
					if at = next + size; action == copyInt64 {
						s.column.SetInt(row, int64(u))
						s.copied = true
					} else if action != skipVarint {
						d.takeVarint(action, s, u, row)
					}
					continue
				}
			case skipBytes:
				if short {
					at = end
					continue
				}
			case skipMessage:
				if short && d.checkMessage(p.message.low[tag>>3].message, b[:end], next+1, p.depth) {
					at = end
					continue
				} else if short {
					return failed
				}
			case copyString:
				if short && schemarow.ASCII(b[next+1:end]) {
					s.column.SetText(row, b[next+1:end])
					at, s.copied = end, true
					continue
				}
			case copyTimestamp, noteBytes:
				if short {
					s.found = append(s.found, occurrence{bits: span(next+1, end)})
					at, s.copied = end, action == copyTimestamp && len(s.found) == 1 && setTimestamp(s.column, row, b[next+1:end])
					continue
				}
			case skipFixed64, copyDouble:
				if next+8 <= len(b) {
					if at = next + 8; action == copyDouble {
						s.column.SetFloat(row, math.Float64frombits(binary.LittleEndian.Uint64(b[next:])))
						s.copied = true
					}
					continue
				}
			case skipFixed32:
				if next+4 <= len(b) {
					at = next + 4
					continue
				}
			}
		}
		if at = d.note(p, b, at); at == failed {
			return failed
		}
	}
	return at
}

func (d *Decoder) takeVarint(action action, s *step, u uint64, row int) {
	n, copied := int64(int32(u)), action == copyInt32
	if action == copyTime {
		n, copied = d.filler.Time(int64(u))
	}
	if s.copied = copied; copied {
		s.column.SetInt(row, n)
	} else {
		s.found = append(s.found, occurrence{bits: u})
	}
}

// setTimestamp reads a Timestamp after 1970 that has its fields in order.
func setTimestamp(c *value.Column, row int, b []byte) (ok bool) {
	const secondsTag, nanosTag = 1 << 3, 2 << 3
	var seconds, nanos uint64
	at, size := 0, 1
	if len(b) > 0 && b[0] == secondsTag {
		seconds, size = schemarow.Uvarint(b, 1)
		at = 1 + size
	}
	if size > 0 && at < len(b) && b[at] == nanosTag {
		nanos, size = schemarow.Uvarint(b, at+1)
		at += 1 + size
	}
	c.SetInt(row, int64(seconds*1000+nanos/schemarow.Millis))
	return size > 0 && at == len(b) && seconds <= value.MaxTime/1000 && nanos < billion
}

// note keeps the next occurrence if it is wanted, and checks it if nothing else will.
func (d *Decoder) note(p *plan, b []byte, at int) int {
	o, next := d.next(p.message, b, at)
	if next == failed || o.index < 0 {
		return next
	}
	f, s := &p.message.fields[o.index], p.byIndex[o.index]
	if f.oneof >= 0 && p.oneofs != nil {
		if last := p.oneofs[f.oneof]; last != nil && last != s {
			last.found = last.found[:0]
		}
		p.oneofs[f.oneof] = s
	}
	if s != nil {
		s.copied, s.found = false, append(s.found, o)
	}
	if (s == nil || f.oneof >= 0) && !d.check(f, o, b, p.depth) {
		return failed
	}
	return next
}
