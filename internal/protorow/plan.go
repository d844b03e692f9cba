package protorow

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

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
	skipMessage
	skipFixed32
	skipFixed64
	copyInt64
	copyInt32
	copyTime
	copyTimestamp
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
		return f.skipAction()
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
	case f.kind == protoreflect.Int64Kind && t == value.Timestamp:
		return copyTime
	case f.kind == protoreflect.MessageKind && f.message.known == knownTimestamp && t == value.Timestamp:
		return copyTimestamp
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
