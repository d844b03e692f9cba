// Package version says which weir this is.
package version

import "runtime/debug"

const module = "github.com/weir/weir"

// stamped is set by the linker for the binaries in dist.
var stamped string

// String is such as v1.2.0, or "devel" if the build does not say.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == module && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
