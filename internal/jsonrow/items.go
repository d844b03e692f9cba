package jsonrow

import (
	"bytes"

	"github.com/weir/weir/internal/value"
)

// Items is a cursor over the elements or the members of a well-formed array or object.
type Items struct {
	// Name is a member's name with its quotes, and Value its JSON text.
	Name, Value []byte

	text []byte
	at   int
}

// ItemsOf starts before the first item of a value. A scalar has none.
func ItemsOf(text []byte) Items {
	if text[0] != '[' && text[0] != '{' {
		return Items{}
	}
	return Items{text: text, at: 1}
}

// Next moves to the next item, if there is one.
func (it *Items) Next() bool {
	b := it.text
	at := skipSpace(b, it.at)
	if at >= len(b)-1 {
		return false
	}
	if b[0] == '{' {
		nameEnd, valueStart := skipKey(b, at)
		it.Name, at = b[at:nameEnd], valueStart
	}
	end := skipValue(b, at, anyDepth)
	it.Value, it.at = b[at:end], skipSpace(b, end)+1
	return true
}

// anyDepth lifts MaxDepth for text that has been checked, which expressions may have nested further.
const anyDepth = -1 << 30

// Unquote returns the text of a well-formed string, using scratch only if it has escapes.
func Unquote(quoted []byte, scratch *[]byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	*scratch = appendUnquoted((*scratch)[:0], quoted)
	return *scratch
}

// names finds the field that a member belongs to: the one of that name, or else the first that
// differs only in case.
type names struct {
	all   []string
	exact map[string]int
}

func (n *names) add(name string) int {
	if i, ok := n.exact[name]; ok {
		return i
	}
	if n.exact == nil {
		n.exact = map[string]int{}
	}
	n.exact[name], n.all = len(n.all), append(n.all, name)
	return len(n.all) - 1
}

// find returns -1 for a member that no field takes.
func (n *names) find(name []byte) (i int, exact bool) {
	if i, ok := n.exact[string(name)]; ok {
		return i, true
	}
	for i, known := range n.all {
		if sameButForCase(known, name) {
			return i, false
		}
	}
	return -1, false
}

// Element returns an array's element, counting from 1, or from -1 at the end. It is nil if there is none.
func Element(text []byte, index int64) []byte {
	if text[0] != '[' {
		return nil
	}
	if index < 0 {
		index += Count(text) + 1
	}
	for items := ItemsOf(text); index > 0 && items.Next(); index-- {
		if index == 1 {
			return items.Value
		}
	}
	return nil
}

// Count is the number of items in a value.
func Count(text []byte) (n int64) {
	for items := ItemsOf(text); items.Next(); {
		n++
	}
	return n
}

// Member returns the member of that name from an object in normal form, or nil.
// Unless exact is set, one that differs only in case will do.
func Member(text, name []byte, exact bool, scratch *[]byte) (found []byte) {
	for items := ItemsOf(text); text[0] == '{' && items.Next(); {
		switch own := Unquote(items.Name, scratch); {
		case bytes.Equal(own, name):
			return items.Value
		case !exact && sameButForCase(value.View(name), own):
			found = items.Value
		}
	}
	return found
}
