package avrorow

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/schemarow"
)

// ReadAs returns the schema for reading records that were written with s as those of another version:
// a field that the reader has renamed answers to its new name, and one that it has added has its default.
// It is not for writing.
func (s *Schema) ReadAs(reader *Schema) *Schema {
	return &Schema{resolver{}.resolve(s.root, reader.root)}
}

// resolver holds the result for each pair of a writer's node and a reader's.
type resolver map[[2]*node]*node

func (r resolver) resolve(writer, reader *node) *node {
	if promoted := promotion(writer, reader); promoted != nil {
		return promoted
	} else if writer.Kind != schemarow.Union {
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

// promotion returns the reader's string for the writer's bytes, or its bytes for a string, if it has only that. Numbers convert anyway.
func promotion(writer, reader *node) (found *node) {
	plain := func(n *node) bool {
		return n.Wire == wireBytes && (n.Kind == schemarow.String || n.Kind == schemarow.Bytes)
	}
	if reader == nil || !plain(writer) {
		return nil
	}
	for _, n := range append([]*node{reader}, reader.Branches...) {
		if n.Kind == writer.Kind {
			return nil
		} else if plain(n) {
			found = n
		}
	}
	return found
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
