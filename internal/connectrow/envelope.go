package connectrow

import (
	"bytes"
	"errors"

	"github.com/weir/weir/internal/jsonrow"
)

// What Connect writes around a schema.
const (
	beforeSchema = `{"schema":`
	afterSchema  = `,"payload":`
)

// A thread keeps what it has made of this many schemas, and this many bytes of them.
const (
	maxKeptSchemas = 1000
	maxKeptBytes   = 4 << 20
)

var errNoEnvelope = errors.New("it is not an object with only the members schema and payload, as Connect's JsonConverter writes with schemas.enable=true")

// opener parts envelopes, and keeps what is made of each schema.
type opener[T any] struct {
	// header is all that Connect writes before the payload, with the latest schema.
	header []byte
	latest *T
	kept   map[string]*T
	size   int
}

// open returns what prepare has made of a record's schema, and its well-formed payload.
func (o *opener[T]) open(record []byte, prepare func(*schema) *T) (_ *T, payload []byte, err error) {
	if rest, same := bytes.CutPrefix(record, o.header); same && o.latest != nil && bytes.HasSuffix(rest, []byte("}")) {
		if payload, err = jsonrow.Check(rest[:len(rest)-1]); err == nil {
			return o.latest, payload, nil
		}
	}
	text, payload, err := split(record)
	if err != nil {
		return nil, nil, err
	}
	made := o.kept[string(text)]
	if made == nil {
		s, err := parseSchema(bytes.Clone(text))
		if err != nil {
			return nil, nil, err
		}
		if o.size += len(text); o.kept == nil || len(o.kept) == maxKeptSchemas || o.size > maxKeptBytes {
			o.kept, o.size = map[string]*T{}, len(text)
		}
		made = prepare(s)
		o.kept[string(text)] = made
	}
	o.latest, o.header = made, append(append(append(o.header[:0], beforeSchema...), text...), afterSchema...)
	return made, payload, nil
}

func split(record []byte) (schema, payload []byte, err error) {
	if record, err = jsonrow.Check(record); err != nil {
		return nil, nil, err
	}
	var scratch []byte
	for items := jsonrow.ItemsOf(record); record[0] == '{' && items.Next(); {
		switch string(jsonrow.Unquote(items.Name, &scratch)) {
		case "schema":
			schema = items.Value
		case "payload":
			payload = items.Value
		default:
			return nil, nil, errNoEnvelope
		}
	}
	if schema == nil || payload == nil {
		return nil, nil, errNoEnvelope
	}
	return schema, payload, nil
}
