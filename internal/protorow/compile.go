package protorow

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/weir/weir/internal/schemarow"
)

// file is a compiled .proto file.
type file struct {
	protoreflect.FileDescriptor
	// spellsEntries means that it has each map's entry as a message, as a descriptor does.
	spellsEntries bool
}

// mainFile comes before a line and a column in errors.
const mainFile = "schema"

func compile(text string, references []schemarow.Reference) (*file, error) {
	own, err := load(mainFile, text)
	if err != nil {
		return nil, err
	}
	standard := protocompile.WithStandardImports(protocompile.CompositeResolver{})
	compiler := protocompile.Compiler{MaxParallelism: 1, Resolver: protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		if name == mainFile {
			return own, nil
		} else if found, err := standard.FindFileByPath(name); err == nil {
			return found, nil
		} else if i := slices.IndexFunc(references, func(r schemarow.Reference) bool { return r.Name == name }); i >= 0 {
			return load(name, references[i].Text)
		} else if text := builtIn(name); text != "" {
			return load(name, text)
		}
		return protocompile.SearchResult{}, fmt.Errorf("the import %q was not found", name)
	})}
	files, err := compiler.Compile(context.Background(), mainFile)
	if err != nil {
		return nil, err
	}
	return &file{files[0], own.Proto != nil}, nil
}

// load returns a descriptor if the text is one, or spells out a map's entry, and otherwise its syntax tree.
func load(name, text string) (found protocompile.SearchResult, err error) {
	if raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text)); err == nil && len(raw) > 0 {
		found.Proto = &descriptorpb.FileDescriptorProto{}
		if err := proto.Unmarshal(raw, found.Proto); err != nil {
			return found, fmt.Errorf("%s is neither the text of a .proto file nor a descriptor", name)
		}
		found.Proto.Name = &name
		nameForJSON(found.Proto.GetMessageType())
		return found, nil
	}
	if found.AST, err = parser.Parse(name, strings.NewReader(text), reporter.NewHandler(nil)); err != nil || !strings.Contains(text, "map_entry") {
		return found, err
	}
	// A registry prints descriptors with this option, which a compiler refuses in text.
	parsed, err := parser.ResultFromAST(found.AST, false, reporter.NewHandler(nil))
	if err == nil && markEntries(parsed.FileDescriptorProto().GetMessageType()) {
		found = protocompile.SearchResult{Proto: parsed.FileDescriptorProto()}
	}
	return found, err
}

// nameForJSON supplies the names that generated code leaves out of its descriptors. The compiler would take them all as "".
func nameForJSON(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		for _, f := range m.GetField() {
			if f.JsonName != nil {
				continue
			}
			words := strings.Split(f.GetName(), "_")
			for i := 1; i < len(words); i++ {
				first := min(len(words[i]), 1)
				words[i] = strings.ToUpper(words[i][:first]) + words[i][first:]
			}
			f.JsonName = proto.String(strings.Join(words, ""))
		}
		nameForJSON(m.GetNestedType())
	}
}

func markEntries(messages []*descriptorpb.DescriptorProto) (some bool) {
	for _, m := range messages {
		for _, option := range m.GetOptions().GetUninterpretedOption() {
			if name := option.GetName(); len(name) == 1 && name[0].GetNamePart() == "map_entry" && option.GetIdentifierValue() == "true" {
				m.Options, some = &descriptorpb.MessageOptions{MapEntry: proto.Bool(true)}, true
			}
		}
		some = markEntries(m.GetNestedType()) || some
	}
	return some
}

// Imports returns the files that a .proto file imports and that are not built in, for Parse's references.
// It returns none for a file that is invalid, which Parse reports.
func Imports(text string) []string {
	found, err := load(mainFile, text)
	if err == nil && found.Proto == nil {
		var parsed parser.Result
		if parsed, err = parser.ResultFromAST(found.AST, false, reporter.NewHandler(nil)); err == nil {
			found.Proto = parsed.FileDescriptorProto()
		}
	}
	return slices.DeleteFunc(found.Proto.GetDependency(), func(name string) bool {
		return strings.HasPrefix(name, "google/protobuf/") || builtIn(name) != ""
	})
}
