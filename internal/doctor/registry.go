package doctor

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

const schemaRegistry = "schema registry"

// checkRegistry asks for a subject that does not exist, which only a registry that accepts the credentials will say.
func (e *exam) checkRegistry(ctx context.Context) {
	if e.Registry == nil {
		return
	}
	err := e.step(ctx, func(ctx context.Context) error {
		_, _, err := e.Registry.Latest(ctx, e.scratch+"-value")
		return err
	})
	switch {
	case err == nil:
		e.report(ctx, Check{schemaRegistry, OK, e.Registry.String() + " answers", ""})
	case strings.Contains(err.Error(), fmt.Sprint("answers ", http.StatusForbidden)):
		e.report(ctx, Check{schemaRegistry, Warning, e.Registry.String() + " answers, but does not let weir read every subject",
			"See that it may read the subjects of its inputs, and write those of its outputs."})
	default:
		e.report(ctx, e.failure(ctx, schemaRegistry, err))
	}
}
