package avrorow

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/weir/weir/internal/schemarow"
)

func (b *builder) encodeDefaults() {
	for f, v := range b.defaults {
		if encoded, ok := b.appendDefault(nil, f.Node, v, 0); ok {
			f.Default, f.Optional = encoded, true
		}
	}
}

// appendDefault encodes a default, if it is of the node's type.
func (b *builder) appendDefault(dst []byte, n *node, v any, depth int) (_ []byte, ok bool) {
	if b.steps++; b.steps > schemarow.MaxValues { // records that default to their fields' defaults multiply
		return dst, false
	}
	for i, branch := range n.Branches {
		if out, ok := b.appendDefault(binary.AppendVarint(dst, int64(i)), branch, v, depth); ok {
			return out, true
		}
	}
	switch v := v.(type) {
	case nil:
		return dst, n.Wire == wireNull
	case bool:
		if v {
			return append(dst, 1), n.Wire == wireBoolean
		}
		return append(dst, 0), n.Wire == wireBoolean
	case int64:
		if n.Wire != wireVarint {
			return b.appendDefault(dst, n, float64(v), depth)
		}
		return binary.AppendVarint(dst, v), !n.Narrow || v == int64(int32(v))
	case float64:
		if n.Wire == wireFloat {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v))), true
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v)), n.Wire == wireDouble
	case string:
		return appendText(dst, n, v)
	case []any:
		ok = n.Wire == wireArray
		for i := 0; i < len(v) && ok; i++ {
			dst, ok = b.appendDefault(binary.AppendVarint(dst, 1), n.Element, v[i], depth+1)
		}
		return append(dst, 0), ok
	case map[string]any:
		return b.appendMembers(dst, n, v, depth+1)
	}
	return dst, false
}

func (b *builder) appendMembers(dst []byte, n *node, members map[string]any, depth int) (_ []byte, ok bool) {
	switch n.Wire {
	case wireScaledDecimal:
		scale, _ := members["scale"].(int64)
		text, _ := members["value"].(string)
		digits, ok := bytesOf(text)
		return appendBytes(binary.AppendVarint(dst, scale), digits), ok
	case wireMap:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if dst, ok = b.appendDefault(appendBytes(binary.AppendVarint(dst, 1), []byte(key)), n.Element, members[key], depth); !ok {
				return dst, false
			}
		}
		return append(dst, 0), true
	}
	ok = n.Wire == wireRecord && depth < schemarow.MaxDepth
	for i := 0; i < len(n.Fields) && ok; i++ {
		v, given := members[n.Fields[i].Name]
		if !given {
			v = b.defaults[&n.Fields[i]]
		}
		dst, ok = b.appendDefault(dst, n.Fields[i].Node, v, depth)
	}
	return dst, ok
}

func appendText(dst []byte, n *node, text string) (_ []byte, ok bool) {
	if i := slices.IndexFunc(n.Symbols, func(s schemarow.Symbol) bool { return string(s.Name) == text }); i >= 0 {
		return binary.AppendVarint(dst, int64(i)), true
	} else if n.Kind == schemarow.String || n.Kind == schemarow.JSONText {
		return appendBytes(dst, []byte(text)), true
	}
	raw, ok := bytesOf(text)
	if n.Fixed {
		return append(dst, raw...), ok && len(raw) == n.Size
	}
	return appendBytes(dst, raw), ok && (n.Wire == wireBytes || n.Wire == wireBigDecimal)
}

// bytesOf reads the default of bytes, which has a character for each.
func bytesOf(text string) (raw []byte, ok bool) {
	for _, r := range text {
		if raw = append(raw, byte(r)); r > math.MaxUint8 {
			return nil, false
		}
	}
	return raw, true
}
