package connectrow

import (
	"errors"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

var (
	errNullPayload = errors.New("its payload is null; a tombstone is a record with no value at all")
	errNoColumns   = errors.New("its payload is not an object, and no schema names its columns")
)

// checkRow refuses a payload that would be a row of nothing but NULL, whatever the columns.
func (s *schema) checkRow(payload []byte) error {
	if isNull(payload) {
		return errNullPayload
	} else if s.root == nil && payload[0] != '{' {
		return errNoColumns
	}
	return nil
}

// Decoder converts the wanted parts of envelopes, each by its own schema. Each thread needs its own.
type Decoder struct {
	envelopes opener[plan]
	newPlan   func(*schema) *plan
	reader    payloadReader
}

// plan is how the payloads of one schema fill the columns.
type plan struct {
	*schema
	filler  *schemarow.Filler
	top     *schemarow.Target
	missing []int
}

// NewDecoder returns a decoder that fills one of the columns for each part, of records that have the declared columns.
// The caller resets the columns.
func NewDecoder(columns []value.Column, declared []value.Field, parts []jsonrow.Part, times value.TimeReader) *Decoder {
	return &Decoder{newPlan: func(s *schema) *plan {
		p := &plan{schema: s, filler: schemarow.NewFiller(columns, declared, parts, times)}
		if p.top = p.filler.Root; s.root != nil {
			p.top, p.missing = p.filler.Top(s.root)
			prune(s.root, p.top)
		}
		return p
	}}
}

// prune marks the fields that nothing is wanted of.
func prune(n *node, t *schemarow.Target) {
	fields, _, _ := t.Split(n)
	for i, targets := range fields {
		if len(targets) == 0 {
			n.Fields[i].Node = unwanted
		} else if len(targets) == 1 {
			prune(n.Fields[i].Node, targets[0])
		}
	}
}

// Decode fills one row. After an error the row is unspecified.
func (d *Decoder) Decode(record []byte, row int) error {
	p, payload, err := d.envelopes.open(record, d.newPlan)
	if err != nil {
		return err
	} else if err = p.checkRow(payload); err != nil {
		return err
	} else if p.filler.Tape, err = d.reader.read(p.schema, payload); err != nil {
		return err
	}
	p.filler.SetNull(p.missing, row)
	err = p.filler.Take(p.top, row)
	p.filler.Tape = nil // or a kept plan would hold on to a record
	return err
}

// Printer writes payloads as plain JSON, with decimals as numbers and times as text. Each thread needs its own.
type Printer struct {
	envelopes opener[schema]
	reader    payloadReader
	printer   schemarow.Printer
}

// Append writes a record's payload. After an error dst is as it was.
func (p *Printer) Append(dst, record []byte) ([]byte, error) {
	s, payload, err := p.envelopes.open(record, func(s *schema) *schema { return s })
	if err != nil {
		return dst, err
	}
	tape, err := p.reader.read(s, payload)
	if err != nil {
		return dst, err
	}
	return p.printer.Append(dst, tape)
}

// Survey gathers the columns of some envelopes.
type Survey struct {
	// Versions are the columns of each schema, in the order that they came.
	Versions [][]value.Field
	// Flaw is what was wrong with the first record that is no row.
	Flaw error

	envelopes opener[schema]
}

// Add returns the payload of a record that has no schema, since its columns must be inferred.
func (v *Survey) Add(record []byte) (plain []byte) {
	s, payload, err := v.envelopes.open(record, func(s *schema) *schema {
		if s.root != nil {
			v.Versions = append(v.Versions, s.root.Columns())
		}
		return s
	})
	if err == nil {
		err = s.checkRow(payload)
	}
	if err == nil && s.root == nil {
		return payload
	} else if v.Flaw == nil {
		v.Flaw = err
	}
	return nil
}
