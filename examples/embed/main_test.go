package main

import (
	"os"
	"strings"
	"testing"
)

func TestItPrintsWhatItsPageShows(t *testing.T) {
	var printed strings.Builder
	if err := run(&printed); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile("README.md")
	if !strings.Contains(string(page), "```\n"+printed.String()+"```") {
		t.Errorf("README.md lacks this (%v):\n%s", err, &printed)
	}
}
