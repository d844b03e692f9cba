package engine

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var writeExports = flag.Bool("write-exports", false, "rewrite testdata/exports.txt")

// exports lists a package's promises, a line each, and the types in them that its users could not name.
type exports struct {
	lines, leaks []string
	// standard are the names of the file's imports from the standard library.
	standard map[string]bool
}

func (e *exports) add(name string, t ast.Expr) {
	if t == nil {
		e.lines = append(e.lines, name)
		return
	}
	var visit func(n ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field:
			ast.Inspect(n.Type, visit)
			return false
		case *ast.SelectorExpr:
			if !e.standard[types.ExprString(n.X)] {
				e.leaks = append(e.leaks, name+" shows "+types.ExprString(n))
			}
			return false
		case *ast.Ident:
			if !n.IsExported() && types.Universe.Lookup(n.Name) == nil {
				e.leaks = append(e.leaks, name+" shows "+n.Name)
			}
		}
		return true
	}
	ast.Inspect(t, visit)
	e.lines = append(e.lines, name+" "+types.ExprString(t))
}

func (e *exports) addType(s *ast.TypeSpec) {
	name := "type " + s.Name.Name
	var fields *ast.FieldList
	switch t := s.Type.(type) {
	case *ast.StructType:
		fields = t.Fields
	case *ast.InterfaceType:
		fields = t.Methods
	default:
		e.add(name, t)
		return
	}
	e.add(name, nil)
	for _, f := range fields.List {
		if len(f.Names) == 0 {
			e.add(name+" embeds", f.Type)
		}
		for _, field := range f.Names {
			if field.IsExported() {
				e.add(name+"."+field.Name, f.Type)
			}
		}
	}
}

func (e *exports) addFile(file *ast.File) {
	e.standard = map[string]bool{}
	for _, i := range file.Imports {
		if imported := strings.Trim(i.Path.Value, `"`); !strings.Contains(imported, ".") {
			e.standard[path.Base(imported)] = true
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			name := n.Name.Name
			if n.Recv != nil {
				name = strings.TrimPrefix(types.ExprString(n.Recv.List[0].Type), "*") + "." + name
			}
			if n.Name.IsExported() && token.IsExported(name) {
				e.add("func "+name, n.Type)
			}
		case *ast.TypeSpec:
			if n.Name.IsExported() {
				e.addType(n)
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				if name.IsExported() && n.Type != nil {
					e.add("value "+name.Name, n.Type)
				} else if name.IsExported() {
					e.add("value "+name.Name+" =", n.Values[i])
				}
			}
		default:
			return true
		}
		return false
	})
}

func TestExportedNamesAreThePromisedOnes(t *testing.T) {
	var e exports
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		e.addFile(file)
	}
	for _, leak := range e.leaks {
		t.Errorf("%s, which is neither engine's to show nor the standard library's", leak)
	}
	const pinned = "../testdata/exports.txt"
	if slices.Sort(e.lines); *writeExports {
		if err := os.WriteFile(pinned, []byte(strings.Join(e.lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(pinned)
	if err != nil {
		t.Fatal(err)
	}
	promised := splitLines(string(text))
	for _, line := range promised {
		if !slices.Contains(e.lines, line) {
			t.Errorf("a promise is broken: %s", line)
		}
	}
	for _, line := range e.lines {
		if !slices.Contains(promised, line) {
			t.Errorf("this would be a promise for good: %s\nIf it is meant, run go test ./engine -run TestExportedNames -write-exports", line)
		}
	}
}
