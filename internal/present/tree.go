package present

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/weir/weir/internal/api"
)

const (
	emptyNode = "·"
	// maxOutlinedLeaves is the largest tree whose outline has every node.
	maxOutlinedLeaves = 16
	// maxLevels is far above any real tree, and keeps the arithmetic on levels in range.
	maxLevels = 31
)

// drawTree draws a FlatFAT from the root down if that fits the width, and otherwise as an outline.
func drawTree(t api.Tree, width int) string {
	if len(t.Levels) == 0 || len(t.Levels) > maxLevels {
		return ""
	}
	leaves := 1 << (len(t.Levels) - 1)
	title := fmt.Sprintf("FlatFAT of %s: %s, front at %d, back at %d\n", safe(t.Aggregate), count(int64(leaves), "leaf", "leaves"), t.Front, t.Back)
	cell := len("front")
	if t.Front == t.Back {
		cell = len("front, back")
	}
	for depth, level := range t.Levels {
		for i := range level {
			cell = max(cell, runewidth.StringWidth(node(t, depth, i)))
		}
	}
	if cell = (cell + 2) &^ 1; cell*leaves <= width { // even, so that a parent is midway between its children
		return title + drawDown(t, leaves, cell)
	}
	var text strings.Builder
	outline(&text, t, 0, 0, "", "")
	return title + text.String()
}

func node(t api.Tree, depth, i int) string {
	if level := t.Levels[depth]; i < len(level) && level[i] != nil {
		if *level[i] == "" {
			return `""`
		}
		return shorten(*level[i], maxValueWidth)
	}
	return emptyNode
}

func leafMark(t api.Tree, leaf int) string {
	switch {
	case leaf == t.Front && leaf == t.Back:
		return "front, back"
	case leaf == t.Front:
		return "front"
	case leaf == t.Back:
		return "back"
	}
	return ""
}

func drawDown(t api.Tree, leaves, cell int) string {
	var text strings.Builder
	row := func(nodes int, label func(i int) string) {
		span := cell * leaves / nodes
		for i := range nodes {
			s := label(i)
			before := span/2 - runewidth.StringWidth(s)/2
			text.WriteString(runewidth.FillRight(strings.Repeat(" ", before)+s, span))
		}
		text.WriteString("\n")
	}
	for depth := range t.Levels {
		nodes := 1 << depth
		row(nodes, func(i int) string { return node(t, depth, i) })
		if nodes < leaves {
			arm := strings.Repeat("─", cell*leaves/nodes/4-1)
			row(nodes, func(int) string { return "┌" + arm + "┴" + arm + "┐" })
		}
	}
	row(leaves, func(i int) string { return leafMark(t, i) })
	return text.String()
}

// outline gives a node a line, with its children under it. It does not open an empty node, nor, in a
// large tree, one that leads to neither the front nor the back.
func outline(text *strings.Builder, t api.Tree, depth, i int, branch, indent string) {
	span := 1 << (len(t.Levels) - 1 - depth)
	first, last := i*span, (i+1)*span-1
	label := node(t, depth, i)
	holdsEnd := first <= t.Front && t.Front <= last || first <= t.Back && t.Back <= last
	switch {
	case span == 1:
		fmt.Fprintf(text, "%s%s  (leaf %d)", branch, label, first)
		if mark := leafMark(t, first); mark != "" {
			text.WriteString(" <- " + mark)
		}
		text.WriteString("\n")
	case !holdsEnd && (label == emptyNode || span<<depth > maxOutlinedLeaves):
		fmt.Fprintf(text, "%s%s  (leaves %d to %d)\n", branch, label, first, last)
	default:
		text.WriteString(branch + label + "\n")
		outline(text, t, depth+1, 2*i, indent+"├─ ", indent+"│  ")
		outline(text, t, depth+1, 2*i+1, indent+"└─ ", indent+"   ")
	}
}
