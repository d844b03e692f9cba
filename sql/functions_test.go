package sql

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/internal/function"
)

var writeFunctions = flag.Bool("write-functions", false, "rewrite docs/functions.md from the registry")

func TestFunctionExamples(t *testing.T) {
	for _, d := range function.All() {
		if got := compute(t, d.Example, "{}"); got != d.Result {
			t.Errorf("%s: got %s, want %s", d.Example, got, d.Result)
		}
		if _, taken := functions[d.Name]; taken {
			t.Errorf("%s is also an aggregate", d.Name)
		}
	}
	for names := range otherNames {
		for name := range strings.FieldsSeq(names) {
			if function.Lookup(name) != nil {
				t.Errorf("%s exists, but has a hint", name)
			}
		}
	}
}

const functionsPreface = `# Functions

<!-- Written from internal/function by: go test ./sql -run TestFunctionsPage -write-functions -->

The scalar functions. [Types and expressions](types.md) has the operators, the limits and the differences from PostgreSQL.

A NULL argument gives NULL, unless the description says otherwise. A value that a function cannot take, as in ` + "`SQRT(-1)`" + `,
makes its record a dead letter. Times are in UTC unless a zone is given.

In a signature, *number* is any numeric type, *any* is any type, and *T* is one type for all the arguments that have it.
An argument converts to its parameter's type where nothing is lost. A JSON parameter also takes a STRING that holds JSON.
Results are shown as JSON.
`

func TestFunctionsPage(t *testing.T) {
	const path = "../docs/functions.md"
	page, category := []byte(functionsPreface), ""
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, d := range function.All() {
		if d.Category != category {
			category = d.Category
			page = fmt.Appendf(page, "\n## %s\n\n| Function | Description | Example | Result |\n|---|---|---|---|\n", category)
		}
		description := d.Description
		if len(d.Aliases) > 0 {
			description += " Also called " + strings.Join(d.Aliases, " and ") + "."
		}
		page = fmt.Appendf(page, "| `%s` | %s | `%s` | `%s` |\n", cell(d.Signature), cell(description), cell(d.Example), cell(d.Result))
	}
	if *writeFunctions {
		if err := os.WriteFile(path, page, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != string(page) {
		t.Errorf("%s is not what the registry gives (%v); run this test with -write-functions", path, err)
	}
}
