package protorow

import (
	"encoding/binary"
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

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

// plan is what to do with the fields of a message.
type plan struct {
	message *message
	// byTag is a short cut for the tags of one or two bytes that need no more than their action.
	byTag   []shortcut
	byIndex []*step // nil for a field that is not wanted
	wanted  []*step
	missing []int // the columns that it has no field for
	// oneofs has the member of each that appeared last, if it is wanted.
	oneofs []*step
	depth  int
}

type shortcut struct {
	action action
	step   *step
}

type action uint8

const (
	general action = iota
	skipVarint
	skipBytes
	skipFixed32
	skipFixed64
	copyInt64
	copyInt32
	copyDouble
	copyString
	noteVarint
	noteBytes
)

// step is a wanted field.
type step struct {
	field   *field
	targets []*schemarow.Target
	within  []int
	column  *value.Column
	inner   *plan
	scalar  bool
	depth   int
	// copied means that its last occurrence is in the column, and otherwise found has those that count.
	copied bool
	found  []occurrence
}

// NewDecoder returns a decoder that fills one of the columns for each part, of records that have the declared columns.
// The caller resets the columns, and may let other decoders fill other rows.
func (s *Schema) NewDecoder(columns []value.Column, declared []value.Field, parts []jsonrow.Part, times value.TimeReader) *Decoder {
	d := &Decoder{filler: schemarow.NewFiller(columns, declared, parts, times)}
	top, missing := d.filler.Top(s.root.node)
	d.tape, d.root, d.missing = &d.filler.Tape, d.newStep(s.root, []*schemarow.Target{top}, 0), missing
	return d
}

func (d *Decoder) newStep(f *field, targets []*schemarow.Target, depth int) *step {
	s := &step{field: f, targets: targets, depth: depth}
	for _, t := range targets {
		s.within = append(s.within, t.Within...)
	}
	if f.repeated || len(targets) > 1 {
		return s
	}
	if fields, missing, ok := targets[0].Split(f.node); ok {
		s.inner = d.newPlan(f.message, fields, missing, depth+1)
	} else if s.scalar = f.node.Kind < schemarow.Record && d.filler.Scalar(targets[0]); s.scalar && len(s.within) == 1 {
		s.column = &d.filler.Columns[s.within[0]]
	}
	return s
}

func (d *Decoder) newPlan(m *message, targets [][]*schemarow.Target, missing []int, depth int) *plan {
	p := &plan{message: m, byTag: make([]shortcut, 8*len(m.low)), byIndex: make([]*step, len(m.fields)), missing: missing, depth: depth}
	for i := range m.fields {
		f := &m.fields[i]
		if targets[i] != nil {
			p.byIndex[i] = d.newStep(f, targets[i], depth)
			if p.wanted = append(p.wanted, p.byIndex[i]); f.oneof >= 0 {
				p.oneofs = make([]*step, m.oneofs)
			}
		}
		if f.number < maxLow && f.oneof < 0 {
			p.byTag[protowire.EncodeTag(f.number, f.wire)] = shortcut{d.actionFor(f, p.byIndex[i]), p.byIndex[i]}
		}
	}
	return p
}

func (d *Decoder) actionFor(f *field, s *step) action {
	if s == nil {
		if f.message != nil {
			return general
		}
		return map[protowire.Type]action{protowire.VarintType: skipVarint, protowire.BytesType: skipBytes, protowire.Fixed32Type: skipFixed32, protowire.Fixed64Type: skipFixed64}[f.wire]
	}
	var t value.Type
	if s.column != nil {
		t = d.filler.Type(s.within[0])
	}
	switch {
	case f.kind == protoreflect.Int64Kind && t == value.Bigint:
		return copyInt64
	case f.kind == protoreflect.Int32Kind && t == value.Bigint:
		return copyInt32
	case f.kind == protoreflect.DoubleKind && t == value.Double:
		return copyDouble
	case f.kind == protoreflect.StringKind && t == value.String:
		return copyString
	case f.wire == protowire.VarintType:
		return noteVarint
	case f.wire == protowire.BytesType:
		return noteBytes
	}
	return general
}

var errTooLong = errors.New("the message is longer than Protobuf's limit of 2 GB")

// Decode fills one row. After an error the row is unspecified.
// It may read, but not change, the spare capacity after the record.
func (d *Decoder) Decode(record []byte, row int) error {
	if len(record) > math.MaxInt32 {
		return errTooLong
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
	d.filler.SetNull(p.missing, row)
	clear(p.oneofs)
	for _, s := range p.wanted {
		s.copied, s.found = false, s.found[:0]
	}
	for _, part := range parts {
		if start, end := part.bounds(); d.scan(p, b[:end], start, row) == failed {
			return d.err
		}
	}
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
		tag, next := int(b[at]), at+1
		if tag >= 0x80 && next < len(b) { // a third byte gives a tag past the table
			tag, next = tag&0x7f|int(b[next])<<7, next+1
		}
		if tag < len(p.byTag) && next < len(b) {
			switch action, s := p.byTag[tag].action, p.byTag[tag].step; action {
			case skipVarint, copyInt64, copyInt32, noteVarint:
				u, size := schemarow.Uvarint(b, next)
				if size <= 0 {
					break
				}
				switch at = next + size; action {
				case copyInt32:
					u = uint64(int32(u))
					fallthrough
				case copyInt64:
					s.column.SetInt(row, int64(u))
					s.copied = true
				case noteVarint:
					s.found = append(s.found, occurrence{bits: u})
				}
				continue
			case skipBytes, copyString, noteBytes:
				end := next + 1 + int(b[next])
				if b[next] >= 0x80 || end > len(b) || action == copyString && !schemarow.ASCII(b[next+1:end]) {
					break
				}
				if at = end; action == copyString {
					s.column.SetText(row, b[next+1:end])
					s.copied = true
				} else if action == noteBytes {
					s.found = append(s.found, occurrence{bits: span(next+1, end)})
				}
				continue
			case skipFixed64, copyDouble:
				if next+8 > len(b) {
					break
				}
				if at = next + 8; action == copyDouble {
					s.column.SetFloat(row, math.Float64frombits(binary.LittleEndian.Uint64(b[next:])))
					s.copied = true
				}
				continue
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
