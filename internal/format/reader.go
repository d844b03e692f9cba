package format

import (
	"github.com/weir/weir/internal/connectrow"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Wanted is what a query takes from each record.
type Wanted struct {
	Declared []value.Field
	Parts    []jsonrow.Part
	Times    value.TimeReader
}

// Reader decodes a topic's values. Each thread needs its own.
type Reader struct {
	// JSON owns the columns, which the decoders of every format fill.
	JSON *jsonrow.Decoder
	// own is nil for a format that is plain JSON.
	own Decoder
	// mixed means that own is only for the records that are framed.
	mixed bool
}

// NewReader returns a reader of values. With no registry, schemas is nil.
func NewReader(spec Spec, wanted Wanted, schemas Schemas) *Reader {
	r := &Reader{JSON: jsonrow.NewPartDecoder(wanted.Declared, wanted.Parts, wanted.Times)}
	switch spec.Name {
	case CSV:
		r.own = newCSVDecoder(spec, wanted, r.JSON)
	case Raw:
		r.own = newRawDecoder(wanted, r.JSON)
	case ConnectJSON:
		r.own = connectrow.NewDecoder(r.JSON.Columns, wanted.Declared, wanted.Parts, wanted.Times)
	case JSON:
	default:
		r.own = newUnframer(spec, schemas, func(l layout) Decoder { return l.newDecoder(wanted, r.JSON) })
		r.mixed = !spec.HasSchema()
	}
	return r
}

// IsJSON reports whether a record can go straight to the JSON decoder.
func (r *Reader) IsJSON(record []byte) bool { return r.own == nil || r.mixed && !IsFramed(record) }

// Decode fills a row. The error is an Unresolved if the record has to wait for its schema.
func (r *Reader) Decode(record []byte, row int) error {
	if r.IsJSON(record) {
		return r.JSON.Decode(record, row)
	}
	return r.own.Decode(record, row)
}
