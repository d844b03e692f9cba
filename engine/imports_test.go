package engine

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// mayImport is what each top folder's packages may import, besides each other. A name covers the packages below it.
var mayImport = map[string][]string{
	"cmd":    {"engine", "sql", "window", "aggregator", "state", "internal"},
	"engine": {"sql", "window", "aggregator", "state", "internal"},
	"sql": {
		"aggregator", "internal/value", "internal/expr", "internal/function", "internal/jsonrow", "internal/format", "internal/dburl", "internal/memory", "internal/suggest",
	},
	"window":     {"aggregator", "state", "internal/value"},
	"aggregator": {"internal/value"},
	"state":      {},
	"internal":   {},
	// They are to be copied into other modules.
	"examples": {"engine"},
}

func TestImportsRunOneWay(t *testing.T) {
	const module = `"github.com/weir/weir/`
	for top, allowed := range mayImport {
		files := 0
		err := fs.WalkDir(os.DirFS(".."), top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			} else if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
			if files++; err != nil {
				return err
			}
			for _, i := range file.Imports {
				imported, ours := strings.CutPrefix(strings.TrimSuffix(i.Path.Value, `"`), module)
				under := func(folder string) bool { return strings.HasPrefix(imported+"/", folder+"/") }
				if ours && !under(top) && !slices.ContainsFunc(allowed, under) {
					t.Errorf("%s imports %s, against the table in docs/architecture.md", name, imported)
				}
			}
			return nil
		})
		if err != nil || files == 0 {
			t.Errorf("%s has %d files: %v", top, files, err)
		}
	}
}
