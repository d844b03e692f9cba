package function

import (
	"bytes"
	"regexp/syntax"
	"unicode/utf8"
)

// A landmark is literal text that every match of a pattern holds. The regexp package looks for
// such text only at a pattern's very start, and otherwise tries the pattern at every character.
type landmark struct {
	text []byte
	// lead is the most characters that a match has before the text, or unbounded.
	lead int
}

const unbounded = 1 << 30

// landmarkOf picks the longest literal. folded means that the whole pattern ignores case.
func landmarkOf(tree *syntax.Regexp, folded bool) (best landmark) {
	lead := 0
	var visit func(part *syntax.Regexp)
	visit = func(part *syntax.Regexp) {
		if part.Op == syntax.OpConcat || part.Op == syntax.OpCapture {
			for _, sub := range part.Sub {
				visit(sub)
			}
			return
		}
		if part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && !folded {
			// U+FFFD also matches a byte that is not UTF-8.
			if text := []byte(string(part.Rune)); len(text) > len(best.text) && !bytes.ContainsRune(text, utf8.RuneError) {
				best = landmark{text, lead}
			}
		}
		lead = min(lead+longestMatch(part), unbounded)
	}
	visit(tree)
	return best
}

// longestMatch is at least the number of characters in any match, or unbounded.
func longestMatch(tree *syntax.Regexp) (n int) {
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1
	case syntax.OpStar, syntax.OpPlus:
		return unbounded
	case syntax.OpRepeat:
		if tree.Max < 0 {
			return unbounded
		}
		return int(min(int64(tree.Max)*int64(longestMatch(tree.Sub[0])), unbounded))
	}
	for _, sub := range tree.Sub {
		n = int(min(int64(n)+int64(longestMatch(sub)), unbounded))
	}
	return n
}

// start returns where to search from, or -1 if nothing can match. It keeps one character more than
// a match could use: none can start there, and ^ and \b see what really comes before the others.
func (l landmark) start(text []byte) int {
	at := bytes.Index(text, l.text)
	if at > 0 && l.lead >= at {
		return 0
	}
	for n := 0; n <= l.lead && at > 0; n++ {
		_, size := utf8.DecodeLastRune(text[:at])
		at -= size
	}
	return at
}

// Match is the Regexp's, from the landmark on.
func (p pattern) Match(text []byte) bool {
	from := p.landmark.start(text)
	return from >= 0 && p.Regexp.Match(text[from:])
}

// FindSubmatchIndex is the Regexp's, from the landmark on.
func (p pattern) FindSubmatchIndex(text []byte) []int {
	from := p.landmark.start(text)
	if from < 0 {
		return nil
	}
	return shifted(p.Regexp.FindSubmatchIndex(text[from:]), from)
}

// FindAllSubmatchIndex is the Regexp's, from the landmark on.
func (p pattern) FindAllSubmatchIndex(text []byte, n int) [][]int {
	if n == 1 { // spares the room that the Regexp makes for ten
		if match := p.FindSubmatchIndex(text); match != nil {
			return [][]int{match}
		}
		return nil
	}
	from := p.landmark.start(text)
	if from < 0 {
		return nil
	}
	matches := p.Regexp.FindAllSubmatchIndex(text[from:], n)
	for _, match := range matches {
		shifted(match, from)
	}
	return matches
}

func shifted(match []int, by int) []int {
	for i, at := range match {
		if at >= 0 {
			match[i] += by
		}
	}
	return match
}
