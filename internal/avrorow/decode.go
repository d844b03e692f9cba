package avrorow

import (
	"encoding/binary"
	"math"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// Decoder converts the wanted parts of records that were written with one schema, and checks that the rest is well formed.
type Decoder struct {
	reader
	filler *schemarow.Filler
	plan   plan
	value  schemarow.Value
	// branches counts those that have a plan. Unions of recursive records multiply along a path.
	branches int
}

const maxBranches = 1000

// plan is what to do with each of a run of values.
type plan struct {
	steps   []step
	missing []int // the columns that none of them fills
}

type step struct {
	action action
	// null is the byte that says so in a union of null and one other type, which node then is. Otherwise it is notNullable.
	null    byte
	node    *node
	column  *value.Column
	within  []int
	targets []*schemarow.Target
	field   *schemarow.Field
	plans   []plan // one for a record, or one for each branch of a union
	depth   int
}

const notNullable = 0xff

type action uint8

const (
	skipVarint action = iota
	skipBytes
	skipDouble
	skipAny
	copyLong
	copyMillis
	copyTime
	copyDouble
	copyString
	convertScalar
	enterRecord
	enterUnion
	takeAny
	takeDefault
)

// NewDecoder returns a decoder that fills one of the columns for each part, of records that have the declared columns.
// The caller resets the columns, and may let other decoders fill other rows.
func (s *Schema) NewDecoder(columns []value.Column, declared []value.Field, parts []jsonrow.Part, times value.TimeReader) *Decoder {
	d := &Decoder{filler: schemarow.NewFiller(columns, declared, parts, times)}
	top, missing := d.filler.Top(s.root)
	d.plan = plan{[]step{d.compile(s.root, []*schemarow.Target{top}, 0)}, missing}
	if only := d.plan.steps[0]; only.action == enterRecord && only.null == notNullable && missing == nil {
		d.plan = only.plans[0]
	}
	return d
}

func (d *Decoder) compile(n *node, targets []*schemarow.Target, depth int) step {
	s := step{null: notNullable, node: n, targets: targets, depth: depth}
	for _, t := range targets {
		s.within = append(s.within, t.Within...)
	}
	for i, branch := range n.Branches {
		if len(n.Branches) == 2 && branch.Wire == wireNull {
			s.null, s.node = byte(2*i), n.Branches[1-i]
		}
	}
	switch n = s.node; {
	case len(s.within) == 0:
		s.action = skipAction(n)
	case len(targets) > 1 || n.Wire == wireNull:
		s.action = takeAny
	case n.Wire == wireUnion && d.branches < maxBranches:
		s.action, d.branches = enterUnion, d.branches+len(n.Branches)
		for _, branch := range n.Branches {
			s.plans = append(s.plans, plan{steps: []step{d.compile(branch, targets, depth)}})
		}
	case n.Wire < wireRecord && d.filler.Scalar(targets[0]):
		if s.action = convertScalar; len(s.within) == 1 {
			s.action, s.column = scalarAction(n, d.filler.Type(s.within[0])), &d.filler.Columns[s.within[0]]
		}
	default:
		s.action = takeAny
		if fields, missing, ok := targets[0].Split(n); ok {
			s.action, s.plans = enterRecord, []plan{d.compileRecord(n, fields, missing, depth+1)}
		}
	}
	return s
}

func (d *Decoder) compileRecord(n *node, targets [][]*schemarow.Target, missing []int, depth int) plan {
	p := plan{missing: missing}
	for i := range n.Fields {
		if f := &n.Fields[i]; !f.Virtual {
			p.steps = append(p.steps, d.compile(f.Node, targets[i], depth))
		} else if targets[i] != nil {
			p.steps = append(p.steps, step{action: takeDefault, null: notNullable, field: f, targets: targets[i]})
		}
	}
	return p
}

func skipAction(n *node) action {
	switch n.Wire {
	case wireVarint:
		return skipVarint
	case wireBytes:
		return skipBytes
	case wireDouble:
		return skipDouble
	}
	return skipAny
}

func scalarAction(n *node, t value.Type) action {
	switch {
	case n.Kind == schemarow.Integer && t == value.Bigint:
		return copyLong
	case n.Kind == schemarow.Timestamp && n.Unit == schemarow.Millis && t == value.Timestamp:
		return copyMillis
	case n.Kind == schemarow.Integer && t == value.Timestamp:
		return copyTime
	case n.Kind == schemarow.Float64 && t == value.Double:
		return copyDouble
	case n.Kind == schemarow.String && t == value.String:
		return copyString
	}
	return convertScalar
}

// Decode fills one row. After an error the row is unspecified.
// It may read, but not change, the spare capacity after the record.
func (d *Decoder) Decode(record []byte, row int) error {
	d.start(record)
	return d.finish(record, d.follow(&d.plan, record, 0, row))
}

// follow does the commonest steps itself when their bytes hold no surprise, and leaves the rest to perform.
func (d *Decoder) follow(p *plan, b []byte, at, row int) int {
	d.filler.SetNull(p.missing, row)
	for i := range p.steps {
		s := &p.steps[i]
		if s.null != notNullable {
			var branch int
			if at < len(b) && b[at]&^2 == 0 {
				branch, at = int(b[at]), at+1
			} else if branch, at = d.index(b, at, 2, "branch"); at == failed {
				return failed
			} else {
				branch *= 2
			}
			if branch == int(s.null) {
				d.filler.SetNull(s.within, row)
				continue
			}
		}
		switch s.action {
		case skipVarint, copyLong, copyMillis:
			u, size := schemarow.Uvarint(b, at)
			if n := zigzag(u); size > 0 && (s.action != copyMillis || n >= value.MinTime && n <= value.MaxTime) {
				if at += size; s.action != skipVarint {
					s.column.SetInt(row, n)
				}
				continue
			}
		case copyTime:
			u, size := schemarow.Uvarint(b, at)
			if millis, ok := d.filler.Time(zigzag(u)); ok && size > 0 {
				s.column.SetInt(row, millis)
				at += size
				continue
			}
		case skipBytes, copyString:
			if at < len(b) && b[at]&0x81 == 0 {
				if end := at + 1 + int(b[at]>>1); end <= len(b) && s.action == skipBytes {
					at = end
					continue
				} else if end <= len(b) && schemarow.ASCII(b[at+1:end]) {
					s.column.SetText(row, b[at+1:end])
					at = end
					continue
				}
			}
		case skipDouble, copyDouble:
			if at+8 <= len(b) {
				if s.action == copyDouble {
					s.column.SetFloat(row, math.Float64frombits(binary.LittleEndian.Uint64(b[at:])))
				}
				at += 8
				continue
			}
		}
		if at = d.perform(s, b, at, row); at == failed {
			return failed
		}
	}
	return at
}

func (d *Decoder) perform(s *step, b []byte, at, row int) int {
	f := d.filler
	switch s.action {
	case skipVarint, skipBytes, skipDouble, skipAny:
		return d.walk(s.node, b, at, s.depth, nil)
	case enterRecord:
		return d.follow(&s.plans[0], b, at, row)
	case enterUnion:
		i, at := d.index(b, at, len(s.plans), "branch")
		if at == failed {
			return failed
		}
		return d.follow(&s.plans[i], b, at, row)
	case takeAny:
		f.Tape = f.Tape[:0]
		at = d.walk(s.node, b, at, s.depth, &f.Tape)
	case takeDefault:
		if f.Tape = f.Tape[:0]; d.virtual(s.field, &f.Tape) == failed {
			return failed
		}
	default:
		if at = d.scalar(s.node, b, at, &d.value); at != failed {
			if err := f.Set(s.targets[0], &d.value, row); err != nil {
				return d.fail(err)
			}
		}
		return at
	}
	for i := 0; i < len(s.targets) && at != failed; i++ {
		if err := f.Take(s.targets[i], row); err != nil {
			return d.fail(err)
		}
	}
	return at
}
