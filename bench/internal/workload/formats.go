package workload

import (
	"encoding/binary"
	"fmt"
	"strconv"
)

// wideFields is a few more than a wide JSON record has. They are of the same kinds, in the same order.
const wideFields = 30

func (s Stream) padding() int {
	if s.Wide {
		return wideFields
	}
	return 0
}

func (e Event) paddingSeed() uint64 { return uint64(e.Millis)*numValues + uint64(e.Num) }

func appendPath(b []byte, random uint64) []byte {
	return strconv.AppendUint(append(b, "/catalogue/items/"...), random>>32, 36)
}

// AvroSchema is that of AppendAvro.
func (s Stream) AvroSchema() string {
	text := `{"type":"record","name":"Word","fields":[{"name":"word","type":"string"},{"name":"num","type":"long"},`
	for field := range s.padding() {
		kind := [...]string{`"string"`, `"long"`, `"Part"`}[field%3]
		if field == 2 {
			kind = `{"type":"record","name":"Part","fields":[{"name":"ok","type":"boolean"},{"name":"tags","type":{"type":"array","items":"string"}},{"name":"id","type":"long"}]}`
		}
		text += fmt.Sprintf(`{"name":"field_%d","type":%s},`, field, kind)
	}
	return text + `{"name":"ts","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
}

// AppendAvro appends the event in Avro's binary encoding.
func (s Stream) AppendAvro(b []byte, e Event) []byte {
	var room [32]byte
	text := func(b, text []byte) []byte { return append(binary.AppendVarint(b, int64(len(text))), text...) }
	b = binary.AppendVarint(text(b, e.AppendKey(room[:0])), int64(e.Num))
	random := e.paddingSeed()
	for field := range s.padding() {
		switch random = mix(random); field % 3 {
		case 0:
			b = text(b, appendPath(room[:0], random))
		case 1:
			b = binary.AppendVarint(b, int64(random%1_000_000))
		default:
			b = binary.AppendVarint(append(b, 1, 4, 2, 'a', 2, 'b', 0), int64(random%1000))
		}
	}
	return binary.AppendVarint(b, e.Millis)
}

// ProtobufSchema is that of AppendProtobuf.
func (s Stream) ProtobufSchema() string {
	text := `syntax = "proto3"; import "google/protobuf/timestamp.proto"; message Word { string word = 1; int64 num = 2; `
	for field := range s.padding() {
		text += fmt.Sprintf("%s field_%d = %d; ", [...]string{"string", "int64", "Part"}[field%3], field, 3+field)
	}
	return text + fmt.Sprintf("google.protobuf.Timestamp ts = %d; } message Part { bool ok = 1; repeated string tags = 2; int64 id = 3; }", 3+s.padding())
}

// AppendProtobuf appends the event as a message.
func (s Stream) AppendProtobuf(b []byte, e Event) []byte {
	var room [32]byte
	number := func(b []byte, field int, n uint64) []byte {
		return binary.AppendUvarint(binary.AppendUvarint(b, uint64(field)<<3), n)
	}
	text := func(b []byte, field int, text []byte) []byte {
		return append(append(binary.AppendUvarint(b, uint64(field)<<3|2), byte(len(text))), text...)
	}
	b = number(text(b, 1, e.AppendKey(room[:0])), 2, uint64(e.Num))
	random := e.paddingSeed()
	for field := range s.padding() {
		switch random = mix(random); field % 3 {
		case 0:
			b = text(b, 3+field, appendPath(room[:0], random))
		case 1:
			b = number(b, 3+field, random%1_000_000)
		default:
			b = text(b, 3+field, number(text(text(number(room[:0], 1, 1), 2, []byte("a")), 2, []byte("b")), 3, random%1000))
		}
	}
	return text(b, 3+s.padding(), number(number(room[:0], 1, uint64(e.Millis/1000)), 2, uint64(e.Millis%1000)*1e6))
}
