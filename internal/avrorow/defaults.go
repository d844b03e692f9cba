package avrorow

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weir/weir/internal/schemarow"
)

func (b *builder) encodeDefaults() {
	for f, v := range b.defaults {
		f.Default, f.Optional = b.appendDefault(nil, f.Node, v, 0)
	}
}

// appendDefault encodes a default as the library gives it, if it is of the node's type.
func (b *builder) appendDefault(dst []byte, n *node, v any, depth int) (_ []byte, ok bool) {
	if n.Wire == wireUnion {
		for i, branch := range n.Branches {
			if out, ok := b.appendDefault(binary.AppendVarint(dst, int64(i)), branch, v, depth); ok {
				return out, true
			}
		}
		return dst, false
	}
	switch v := v.(type) {
	case nil:
		return dst, n.Wire == wireNull
	case bool:
		if v {
			return append(dst, 1), n.Wire == wireBoolean
		}
		return append(dst, 0), n.Wire == wireBoolean
	case int32:
		return binary.AppendVarint(dst, int64(v)), n.Wire == wireVarint
	case int64:
		return binary.AppendVarint(dst, v), n.Wire == wireVarint && !n.Narrow
	case float32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(v)), n.Wire == wireFloat
	case float64:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v)), n.Wire == wireDouble
	case string:
		if i := slices.IndexFunc(n.Symbols, func(s schemarow.Symbol) bool { return string(s.Name) == v }); i >= 0 {
			return binary.AppendVarint(dst, int64(i)), true
		}
		return appendBytes(dst, []byte(v)), n.Kind == schemarow.String || n.Kind == schemarow.JSONText
	case []byte:
		if n.Fixed {
			return append(dst, v...), len(v) == n.Size
		}
		return appendBytes(dst, v), n.Wire == wireBigDecimal || n.Wire == wireBytes && n.Kind != schemarow.String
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
		scale, _ := members["scale"].(int32)
		digits, ok := members["value"].([]byte)
		return appendBytes(binary.AppendVarint(dst, int64(scale)), digits), ok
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

// ReadAs returns the schema for reading records that were written with s as those of another version:
// a field that the reader has renamed answers to its new name, and one that it has added has its default.
// It is not for writing.
func (s *Schema) ReadAs(reader *Schema) *Schema {
	return &Schema{resolver{}.resolve(s.root, reader.root)}
}

// resolver holds the result for each pair of a writer's node and a reader's.
type resolver map[[2]*node]*node

func (r resolver) resolve(writer, reader *node) *node {
	if writer.Kind != schemarow.Union {
		reader = counterpart(writer, reader)
	}
	if reader == nil || writer.Kind < schemarow.Record {
		return writer
	} else if known := r[[2]*node{writer, reader}]; known != nil {
		return known
	}
	n := *writer
	r[[2]*node{writer, reader}] = &n
	n.Fields, n.Branches = slices.Clone(writer.Fields), slices.Clone(writer.Branches)
	for i, branch := range n.Branches {
		n.Branches[i] = r.resolve(branch, reader)
	}
	if n.Element != nil {
		n.Element = r.resolve(n.Element, reader.Element)
	}
	if writer.Kind == schemarow.Record {
		r.resolveFields(&n, writer, reader)
	}
	return &n
}

func (r resolver) resolveFields(n, writer, reader *node) {
	for _, want := range reader.Fields {
		i := slices.IndexFunc(writer.Fields, func(f schemarow.Field) bool { return f.Name == want.Name })
		if i < 0 {
			i = slices.IndexFunc(writer.Fields, func(f schemarow.Field) bool {
				return slices.Contains(want.Aliases, f.Name) || slices.Contains(f.Aliases, want.Name) || strings.EqualFold(f.Name, want.Name) && fieldIndex(reader, f.Name) < 0
			})
		}
		if i >= 0 {
			f := &n.Fields[i]
			if f.Node = r.resolve(writer.Fields[i].Node, want.Node); f.Name != want.Name {
				f.Aliases = append(slices.Clip(f.Aliases), want.Name)
			}
		} else if want.Optional {
			want.Virtual = true
			n.Fields = append(n.Fields, want)
		}
	}
}

// counterpart returns the reader's node, or the branch of it, that stands for the writer's, or nil.
func counterpart(writer, reader *node) (found *node) {
	short := func(n *node) string { return n.Name[strings.LastIndex(n.Name, ".")+1:] }
	alike := 0
	for _, n := range append([]*node{reader}, reader.Branches...) {
		if n.Kind == writer.Kind && n.Name == writer.Name {
			return n
		} else if n.Kind == writer.Kind && (n.Kind != schemarow.Record || fieldIndex(writer, branchField) < 0 && fieldIndex(n, branchField) < 0 || short(n) == short(writer)) {
			found, alike = n, alike+1
		}
	}
	if alike != 1 {
		return nil
	}
	return found
}
