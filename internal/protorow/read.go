package protorow

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/schemarow"
)

// reader puts fields on a tape.
type reader struct {
	scanner
	tape *schemarow.Tape
	// found is a stack of the occurrences in each message that is being read.
	found []occurrence
	// winners is, for each oneof, its last member to appear.
	winners []int32
}

// read checks all the occurrences of a field, and makes the tape its value.
func (r *reader) read(f *field, found []occurrence, b []byte, depth int) error {
	for _, o := range found {
		if !r.check(f, o, b, depth) {
			return r.err
		}
	}
	*r.tape, r.found = (*r.tape)[:0], r.found[:0]
	if r.field(f, found, b); r.full() {
		return schemarow.ErrTooMany
	}
	return nil
}

func (r *reader) full() bool { return len(*r.tape) > schemarow.MaxValues }

func (r *reader) field(f *field, found []occurrence, b []byte) {
	if !f.repeated {
		if len(found) == 0 {
			*r.tape = append(*r.tape, f.absent)
		} else {
			r.single(f, found, b)
		}
		return
	}
	opened := r.tape.Open(f.whole)
	for i := 0; i < len(found) && !r.full(); i++ {
		switch o := found[i]; {
		case o.packed:
			for at, end := o.bounds(); at < end && !r.full(); {
				o.bits, at = r.payload(uint64(f.wire), b[:end], at, 0)
				f.scalar(o.bits, b, r.tape.Add(nil))
			}
		case f.whole.Kind == schemarow.Map:
			r.fields(f.message, found[i:i+1], b, true)
		default:
			r.single(f, found[i:i+1], b)
		}
	}
	r.tape.Close(opened)
}

// single adds one value: the last of a scalar's occurrences, or all of a message's merged.
func (r *reader) single(f *field, found []occurrence, b []byte) {
	switch m := f.message; {
	case m == nil:
		f.scalar(found[len(found)-1].bits, b, r.tape.Add(nil))
	case m.known.scalar():
		r.wellKnown(f, found, b, r.tape.Add(nil))
	case m.known == knownContainer:
		r.fields(m, found, b, false)
	case m.known == knownValue:
		base := len(r.found)
		if own := r.collect(m, found, b); len(own) == 0 || own[0].index == 0 {
			r.tape.Add(nil)
		} else {
			r.single(&m.fields[own[0].index], own, b)
		}
		r.found = r.found[:base]
	default:
		opened := r.tape.Open(m.node)
		r.fields(m, found, b, false)
		r.tape.Close(opened)
	}
}

// fields adds a value for each field. In a map's entry, a message that is missing is empty.
func (r *reader) fields(m *message, found []occurrence, b []byte, entry bool) {
	base := len(r.found)
	own := r.collect(m, found, b)
	for i := range m.fields {
		count := 0
		for count < len(own) && int(own[count].index) == i {
			count++
		}
		if f := &m.fields[i]; entry && f.message != nil {
			r.single(f, own[:count], b)
		} else if !r.full() {
			r.field(f, own[:count], b)
		}
		own = own[count:]
	}
	r.found = r.found[:base]
}

// collect pushes the occurrences that count in the parts of a message, in the order of its fields.
func (r *reader) collect(m *message, parts []occurrence, b []byte) []occurrence {
	base := len(r.found)
	for _, part := range parts {
		for at, end := part.bounds(); at < end; {
			var o occurrence
			if o, at = r.next(m, b[:end], at); o.index >= 0 {
				r.found = append(r.found, o)
			}
		}
	}
	if m.oneofs > 0 {
		r.found = r.found[:base+len(r.settleOneofs(m, r.found[base:]))]
	}
	own := r.found[base:]
	if byField := func(a, b occurrence) int { return cmp.Compare(a.index, b.index) }; !slices.IsSortedFunc(own, byField) {
		slices.SortStableFunc(own, byField)
	}
	return own
}

// settleOneofs drops each occurrence that another member of its oneof follows.
func (r *reader) settleOneofs(m *message, own []occurrence) []occurrence {
	const unseen, settled = 0, -1
	r.winners = append(r.winners[:0], make([]int32, m.oneofs)...)
	for i := len(own) - 1; i >= 0; i-- {
		oneof := m.fields[own[i].index].oneof
		if oneof < 0 {
			continue
		}
		if winner := &r.winners[oneof]; *winner == unseen || *winner == own[i].index+1 {
			*winner = own[i].index + 1
		} else {
			*winner, own[i].index = settled, -1
		}
	}
	return slices.DeleteFunc(own, func(o occurrence) bool { return o.index < 0 })
}
