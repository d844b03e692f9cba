package protorow

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/schemarow"
)

// scanner checks the bytes of a record. Its methods take the record, cut off where the message ends, and a
// position. They return the next position, or failed with err set.
type scanner struct{ err error }

const failed = -1

// maxGroupDepth is low because finding a group's end reads all of it.
const maxGroupDepth = 32

// occurrence is one appearance of a field.
type occurrence struct {
	// bits are a number, or the start and the end of some bytes.
	bits   uint64
	index  int32 // of the field, or -1 for one that the message does not have
	packed bool
}

func span(start, end int) uint64 { return uint64(start)<<32 | uint64(end) }

func (o occurrence) bounds() (start, end int) { return int(o.bits >> 32), int(uint32(o.bits)) }

func (s *scanner) fail(err error) int {
	s.err = err
	return failed
}

func (s *scanner) invalid(at int, format string, args ...any) int {
	return s.fail(fmt.Errorf("invalid Protobuf at byte %d: %s", at+1, fmt.Sprintf(format, args...)))
}

func (s *scanner) varint(b []byte, at int) (u uint64, next int) {
	if at < len(b) && b[at] < 0x80 {
		return uint64(b[at]), at + 1
	}
	u, size := schemarow.Uvarint(b, at)
	if size == 0 {
		return 0, s.invalid(at, "a number passes the end")
	} else if size < 0 {
		return 0, s.invalid(at, "a number has more than 64 bits")
	}
	return u, at + size
}

// next reads a field of the message. One of another wire type is an error, since as an unknown field it would read as zero.
func (s *scanner) next(m *message, b []byte, at int) (o occurrence, next int) {
	tag, next := s.tag(b, at)
	if next == failed {
		return o, failed
	}
	wire := protowire.Type(tag & 7)
	o.index = -1
	if f := m.field(tag >> 3); f != nil {
		o.index, o.packed = int32(f.index), wire != f.wire
		if o.packed && (wire != protowire.BytesType || !f.repeated || f.message != nil) {
			return o, s.invalid(at, "field %d has wire type %d, but in %s it is the %s %s", f.number, wire, m.name, f.node.Name, f.name)
		}
	}
	o.bits, next = s.payload(tag, b, next, 0)
	return o, next
}

func (s *scanner) tag(b []byte, at int) (tag uint64, next int) {
	if tag, next = s.varint(b, at); next != failed && (tag>>3 == 0 || tag>>3 > uint64(protowire.MaxValidNumber)) {
		return 0, s.invalid(at, "no field can have the number %d", tag>>3)
	}
	return tag, next
}

func (s *scanner) payload(tag uint64, b []byte, at, groups int) (bits uint64, next int) {
	switch wire := protowire.Type(tag & 7); wire {
	case protowire.VarintType:
		return s.varint(b, at)
	case protowire.Fixed32Type:
		if at+4 <= len(b) {
			return uint64(binary.LittleEndian.Uint32(b[at:])), at + 4
		}
	case protowire.Fixed64Type:
		if at+8 <= len(b) {
			return binary.LittleEndian.Uint64(b[at:]), at + 8
		}
	case protowire.BytesType:
		size, start := s.varint(b, at)
		if start == failed {
			return 0, failed
		} else if size > uint64(len(b)-start) {
			return 0, s.invalid(at, "a length of %d passes the end", size)
		}
		return span(start, start+int(size)), start + int(size)
	case protowire.StartGroupType:
		return s.group(tag+1, b, at, groups+1)
	default:
		return 0, s.invalid(at-1, "wire type %d cannot start a field", wire)
	}
	return 0, s.invalid(at, "a number passes the end")
}

func (s *scanner) group(closer uint64, b []byte, start, groups int) (bits uint64, next int) {
	if groups > maxGroupDepth {
		return 0, s.invalid(start, "groups nest past the limit of %d levels", maxGroupDepth)
	}
	for at := start; at != failed; {
		if at == len(b) {
			return 0, s.invalid(start, "a group does not end")
		}
		tag, next := s.tag(b, at)
		if next == failed || tag == closer {
			return span(start, at), next
		}
		_, at = s.payload(tag, b, next, groups)
	}
	return 0, failed
}

// shortTag reads a tag of one or two bytes that something follows. Any other is past the end of every table.
func shortTag(b []byte, at int) (tag uint, next int) {
	if at+1 < len(b) && b[at] < 0x80 {
		return uint(b[at]), at + 1
	} else if at+2 < len(b) {
		return uint(b[at]&0x7f) | uint(b[at+1])<<7, at + 2
	}
	return 8 * maxLow, at
}

func (f *field) skipAction() action {
	switch {
	case f.wire == protowire.StartGroupType:
		return general
	case f.message != nil:
		return skipMessage
	case f.wire == protowire.VarintType:
		return skipVarint
	case f.wire == protowire.Fixed32Type:
		return skipFixed32
	case f.wire == protowire.Fixed64Type:
		return skipFixed64
	}
	return skipBytes
}

// check looks inside an occurrence that is a message or packed.
func (s *scanner) check(f *field, o occurrence, b []byte, depth int) (ok bool) {
	at, end := o.bounds()
	if f.message != nil {
		return s.checkMessage(f.message, b[:end], at, depth)
	}
	for o.packed && at < end && at != failed {
		_, at = s.payload(uint64(f.wire), b[:end], at, 0)
	}
	return at != failed
}

func (s *scanner) checkMessage(m *message, b []byte, at, depth int) (ok bool) {
	if depth >= schemarow.MaxDepth {
		s.fail(schemarow.ErrTooDeep)
		return false
	}
	for at < len(b) {
		if tag, next := shortTag(b, at); tag < uint(len(m.skips)) {
			end := len(b) + 1
			switch action := m.skips[tag]; {
			case action == skipVarint && b[next] < 0x80:
				end = next + 1
			case action == skipVarint:
				if _, size := schemarow.Uvarint(b, next); size > 0 {
					end = next + size
				}
			case action == skipFixed32:
				end = next + 4
			case action == skipFixed64:
				end = next + 8
			case action != general && b[next] < 0x80:
				if end = next + 1 + int(b[next]); action == skipMessage && end <= len(b) && !s.checkMessage(m.low[tag>>3].message, b[:end], next+1, depth+1) {
					return false
				}
			}
			if end <= len(b) {
				at = end
				continue
			}
		}
		var o occurrence
		if o, at = s.next(m, b, at); at == failed || o.index >= 0 && !s.check(&m.fields[o.index], o, b, depth+1) {
			return false
		}
	}
	return true
}

// scalar gives the value of a field that is no message.
func (f *field) scalar(bits uint64, b []byte, v *schemarow.Value) {
	*v = schemarow.Value{Node: f.node, Int: int64(bits)}
	switch f.kind {
	case protoreflect.BoolKind:
		v.Int = int64(min(bits, 1))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		v.Int = int64(int32(bits))
	case protoreflect.Uint32Kind:
		v.Int = int64(uint32(bits))
	case protoreflect.Sint32Kind:
		v.Int = protowire.DecodeZigZag(uint64(uint32(bits)))
	case protoreflect.Sint64Kind:
		v.Int = protowire.DecodeZigZag(bits)
	case protoreflect.EnumKind:
		v.Int = int64(int32(bits))
		v.Text = f.symbols[v.Int]
	case protoreflect.StringKind, protoreflect.BytesKind:
		v.Int, v.Text = 0, b[bits>>32:uint32(bits)]
	}
}

// wellKnown checks and merges the occurrences of a message that stands for a scalar.
func (s *scanner) wellKnown(f *field, found []occurrence, b []byte, v *schemarow.Value) (ok bool) {
	var parts [4]schemarow.Value
	for _, o := range found {
		for at, end := o.bounds(); at < end; {
			var inner occurrence
			if inner, at = s.next(f.message, b[:end], at); at == failed {
				return false
			} else if inner.index >= 0 {
				f.message.fields[inner.index].scalar(inner.bits, b, &parts[inner.index])
			}
		}
	}
	f.message.combine(f.node, &parts, v)
	return true
}
