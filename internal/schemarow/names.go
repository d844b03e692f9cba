package schemarow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// LegalName returns a name as Avro and Protobuf allow it: an underscore replaces all but ASCII
// letters and digits, and goes before a first digit.
func LegalName(name string) string {
	legal := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if legal == "" || legal[0] <= '9' {
		return "_" + legal
	}
	return legal
}

// LegalNames returns the names that the fields have in a generated schema.
func LegalNames(fields []value.Field) ([]string, error) {
	names, owners := make([]string, len(fields)), map[string]string{}
	for i, f := range fields {
		names[i] = LegalName(f.Name)
		if other, taken := owners[names[i]]; taken {
			return nil, fmt.Errorf("%q and %q would both be the field %s, since a schema's names have only ASCII letters, digits and underscores; rename one with AS", other, f.Name, names[i])
		}
		owners[names[i]] = f.Name
	}
	return names, nil
}

// picker finds some members of records and maps by name.
type picker struct {
	wanted []jsonrow.Step
	// declared keeps a member that is another column's from matching one that differs only in case.
	declared map[string]bool

	last      *Node
	lastMatch []int
	matches   map[*Node][]int
}

func newPicker(declared []value.Field) *picker {
	p := &picker{declared: map[string]bool{}, matches: map[*Node][]int{}}
	for _, f := range declared {
		p.declared[f.Name] = true
	}
	return p
}

func pickerOfAll(fields []value.Field) *picker {
	p := newPicker(fields)
	for _, f := range fields {
		p.wanted = append(p.wanted, jsonrow.Step{Name: f.Name})
	}
	return p
}

// match returns the record's field for each wanted name, or -1.
func (p *picker) match(record *Node) []int {
	if record == p.last {
		return p.lastMatch
	}
	match, ok := p.matches[record]
	if !ok {
		for _, step := range p.wanted {
			match = append(match, p.find(record.Fields, step))
		}
		p.matches[record] = match
	}
	p.last, p.lastMatch = record, match
	return match
}

func (p *picker) find(fields []Field, step jsonrow.Step) int {
	name, legal := step.Name, LegalName(step.Name)
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	same := func(a, b string) bool { return a == b || !step.Exact && strings.EqualFold(a, b) }
	for _, suits := range []func(Field) bool{
		func(f Field) bool { return !p.declared[f.Name] && same(f.Name, name) },
		func(f Field) bool {
			return slices.ContainsFunc(f.Aliases, func(a string) bool { return same(a, name) })
		},
		func(f Field) bool { return !p.declared[f.Name] && f.Name == legal },
		func(f Field) bool { return !p.declared[f.Name] && same(f.Name, legal) },
	} {
		if i := slices.IndexFunc(fields, suits); i >= 0 {
			return i
		}
	}
	return -1
}

// pick pushes on the stack where each wanted member of the record or map at a position is, or -1.
func (f *Filler) pick(p *picker, at int) (base int) {
	tape, base := f.Tape, len(f.stack)
	for range p.wanted {
		f.stack = append(f.stack, -1)
	}
	end := tape.Next(at)
	if node := tape[at].Node; node.Kind == Record {
		first := len(f.stack)
		for at++; at < end; at = tape.Next(at) {
			f.stack = append(f.stack, at)
		}
		for i, field := range p.match(node) {
			if field >= 0 {
				f.stack[base+i] = f.stack[first+field]
			}
		}
		f.stack = f.stack[:first]
		return base
	}
	for i, step := range p.wanted {
		exact := false
		for key := at + 1; key < end; key = tape.Next(key + 1) {
			name := value.View(f.keyText(&tape[key]))
			if name == step.Name {
				f.stack[base+i], exact = key+1, true
			} else if !exact && !step.Exact && len(name) == len(step.Name) && strings.EqualFold(name, step.Name) && !p.declared[name] {
				f.stack[base+i] = key + 1
			}
		}
	}
	return base
}

func (f *Filler) keyText(key *Value) []byte {
	if key.Node.Kind == String {
		return key.Text
	}
	f.text, _ = key.appendText(f.text[:0]) // an integer or a boolean
	return f.text
}
