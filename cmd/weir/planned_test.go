package main

import (
	"strings"
	"testing"
)

func TestWhatIsPlannedIsRefusedByName(t *testing.T) {
	for _, line := range []string{"run -X a=b", "tail t --command-config f"} {
		var out strings.Builder
		if status := execute(t.Context(), strings.Fields(line), nil, &out, &out); status != exitMistake || !strings.Contains(out.String(), "not supported yet") {
			t.Errorf("weir %s: status %d, %s", line, status, out.String())
		}
	}
}
