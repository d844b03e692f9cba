package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	long := strings.Repeat("x", maxNameLength)
	candidates := []string{"FROM", "clicks", "click", "n", long}
	for name, want := range map[string]string{
		"form": "FROM", "CLICKS": "clicks", "clik": "click", "orders": "", "m": "", "": "", long + "y": "",
	} {
		if got := Nearest(name, candidates); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
