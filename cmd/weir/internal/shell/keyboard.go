package shell

import (
	"bytes"
	"io"
	"unicode/utf8"
)

const (
	markPastes, stopMarkingPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd          = "\x1b[200~", "\x1b[201~"

	escape, ctrlC = 0x1b, 0x03
	home, end     = "\x01", "\x05"
	// maxSequence is longer than any key's escape sequence.
	maxSequence = 16
)

// spellings are other ways in which terminals send keys, with the ways that the editor knows.
var spellings = map[string]string{
	"\x1b[1~": home, "\x1b[7~": home, "\x1bOH": home, "\x1b[4~": end, "\x1b[8~": end, "\x1bOF": end,
	"\x1bOA": "\x1b[A", "\x1bOB": "\x1b[B", "\x1bOC": "\x1b[C", "\x1bOD": "\x1b[D",
	"\x1bb": "\x1b[1;3D", "\x1b[1;5D": "\x1b[1;3D", "\x1bf": "\x1b[1;3C", "\x1b[1;5C": "\x1b[1;3C",
	"\x1b\x7f": "\x17",
}

// keyboard gives the editor one key at a time. It tells Ctrl-C from Ctrl-D, which the editor does not.
type keyboard struct {
	from    io.Reader
	waiting []byte
	afterCR bool
	// pasting means that the terminal has marked the start of a paste, and not yet its end.
	pasting bool
	// inUnmarkedPaste means that the end of the line arrived together with the last key.
	inUnmarkedPaste bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	key, err := k.next()
	for err == nil && (key == "" || key == "\n" && k.afterCR) {
		k.afterCR = false
		key, err = k.next()
	}
	k.afterCR, k.inUnmarkedPaste = key == "\r", bytes.ContainsAny(k.waiting, "\r\n")
	switch {
	case err != nil:
		return 0, err
	case key[0] == ctrlC:
		k.pasting = false
		return copy(p, end), errInterrupted
	case key == pasteStart || key == pasteEnd:
		k.pasting = key == pasteStart
	case (key == "\r" || key == "\n") && bytes.HasPrefix(bytes.TrimPrefix(k.waiting, []byte("\n")), []byte(pasteEnd)):
		k.pasting = false // a paste that ends its last line needs no Enter
	}
	return copy(p, key), nil
}

// next gives "" for what is best ignored.
func (k *keyboard) next() (string, error) {
	size := keySize(k.waiting)
	for ; size == 0; size = keySize(k.waiting) {
		var more [4096]byte
		n, err := k.from.Read(more[:])
		if k.waiting = append(k.waiting, more[:n]...); n == 0 && err != nil {
			return "", err
		}
	}
	key := string(k.waiting[:size])
	k.waiting = k.waiting[size:]
	if known, ok := spellings[key]; ok && !k.pasting {
		return known, nil
	}
	last := key[size-1]
	whole := size > 2 && key[1] == '[' && (last == '~' || last|0x20 >= 'a' && last|0x20 <= 'z')
	if r, _ := utf8.DecodeRuneInString(key); r == utf8.RuneError || r == escape && (!whole || k.pasting && key != pasteEnd) {
		return "", nil
	}
	return key, nil
}

// keySize is the length of the first key, or 0 if it has not all come.
func keySize(text []byte) int {
	switch {
	case !utf8.FullRune(text):
		return 0
	case text[0] != escape:
		_, size := utf8.DecodeRune(text)
		return size
	case len(text) == 1:
		return 0
	case spellings[string(text[:2])] != "":
		return 2
	case text[1] != '[' && text[1] != 'O':
		return 1
	}
	for i := 2; i < len(text); i++ {
		if text[i] < ' ' || i == maxSequence {
			return i
		} else if text[i] >= '@' {
			return i + 1
		}
	}
	return 0
}
