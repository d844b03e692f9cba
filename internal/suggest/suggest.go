// Package suggest finds the name that a user probably meant.
package suggest

import (
	"strings"

	"github.com/agext/levenshtein"
)

const maxNameLength = 256

// Nearest returns the candidate closest to name, ignoring case, or "" if none is close.
func Nearest(name string, candidates []string) string {
	if len(name) > maxNameLength {
		return ""
	}
	best, least := "", min(max(len(name)/2, 1), 3)+1
	for _, c := range candidates {
		if d := levenshtein.Distance(strings.ToLower(name), strings.ToLower(c), nil); d < least && d < len(name) {
			best, least = c, d
		}
	}
	return best
}
