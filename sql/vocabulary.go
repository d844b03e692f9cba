package sql

import (
	"maps"
	"slices"

	"github.com/weir/weir/internal/function"
)

// SetNames are the names that SET takes, for completion.
func SetNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(settings)), maps.Keys(streamOptions))
	return slices.DeleteFunc(names, func(name string) bool { return name == "topic" || name == "file" })
}

// CallNames are those of the aggregates and the functions, for completion.
func CallNames() []string {
	return slices.AppendSeq(slices.Concat(function.Names(), rankerNames, []string{"LAG", "FIRST_VALUE", "LAST_VALUE"}), maps.Keys(functions))
}
