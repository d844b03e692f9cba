package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// Screen gives the text that redraws a terminal with a body and notes that an Output has written.
// It cuts the body so that nothing scrolls, and overwrites instead of clearing so that nothing flickers.
func Screen(heading, body, notes string, width, height int) string {
	split := func(text string) []string { return slices.Collect(strings.Lines(text)) }
	lines, foot := split(body), split(wrap(notes, "", width-1))
	if room := max(height-len(foot)-4, 1); len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("… and %s", count(int64(len(lines)-room+1), "more line", "more lines")))
	}
	lines = slices.Concat([]string{safe(heading), ""}, lines, []string{""}, foot)
	var text strings.Builder
	text.WriteString("\x1b[H")
	for _, line := range lines[:min(len(lines), height-1)] {
		text.WriteString(runewidth.Truncate(strings.TrimSuffix(line, "\n"), width-1, "…") + "\x1b[K\n")
	}
	return text.String() + "\x1b[J"
}

// Choices lists what a word could be completed to, in a few lines.
func Choices(choices []string, width int) string {
	const most = 60
	text := strings.Join(choices[:min(len(choices), most)], "  ")
	if len(choices) > most {
		text += fmt.Sprintf("  and %d more", len(choices)-most)
	}
	return indented(strings.ReplaceAll(wrap(safe(text), "", width-1), "\n ", "\n"), "")
}
