package function

import (
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// Define makes a function that is not in the registry. All threads share its kernel.
func Define(name string, params []value.Field, result value.Type, takesNull bool, kernel expr.Kernel) *Definition {
	d := &Definition{Name: name, Required: len(params), returns: Param{Type: result}, takesNull: takesNull, kernel: stateless(kernel)}
	var written []string
	for _, p := range params {
		d.Params, written = append(d.Params, Param{Name: p.Name, Type: p.Type}), append(written, value.QuoteName(p.Name)+" "+p.Type.String())
	}
	d.form = name + "(" + strings.Join(written, ", ") + ")"
	d.Signature = d.form + " " + result.String()
	return d
}
