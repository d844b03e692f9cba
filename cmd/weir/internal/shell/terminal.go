package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/weir/weir/internal/present"
)

const (
	prompt       = "weir> "
	continuation = "  ... "
	// completionTimeout is how long a Tab waits for names.
	completionTimeout = 2 * time.Second
	// editorLimit is the length of line at which the editor would drop typed characters without a word.
	editorLimit = 4096
)

// Converse reads statements from a terminal, with editing, until exit, Ctrl-D or the end of the context.
// The history is kept in a file, unless its path is empty.
func (s *Shell) Converse(ctx context.Context, in, screen *os.File, historyPath string) error {
	s.history = openHistory(historyPath, func(err error) { s.Output.Note("warning: the history is not kept: %v", err) })
	e := &editor{shell: s, keys: keyboard{from: in}, in: in, screen: screen}
	for {
		lines, err := e.read(ctx)
		for i := 0; err == nil && i < len(lines); i++ {
			err = s.feed(ctx, lines[i])
		}
		switch {
		case errors.Is(err, errInterrupted) && ctx.Err() == nil:
			s.pending.Reset()
		case errors.Is(err, io.EOF) && s.pending.Len() > 0:
			s.Output.Note("The unfinished statement was not run: it had no semicolon.")
			return nil
		case errors.Is(err, errExit), errors.Is(err, io.EOF), ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		}
	}
}

type editor struct {
	shell      *Shell
	keys       keyboard
	in, screen *os.File
	terminal   *term.Terminal
}

// read gives a typed line, or all the lines of a paste. The terminal is raw only meanwhile, so that
// Ctrl-C is a signal while a statement runs.
func (e *editor) read(ctx context.Context) ([]string, error) {
	cooked, err := term.MakeRaw(int(e.in.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(e.in.Fd()), cooked) }()
	if os.Getenv("TERM") != "dumb" {
		e.print(markPastes)
		defer e.print(stopMarkingPastes)
	}
	if e.terminal == nil {
		e.terminal = term.NewTerminal(e, prompt)
		e.terminal.History = e.shell.history
		e.terminal.AutoCompleteCallback = func(line string, at int, key rune) (string, int, bool) { return e.onKey(ctx, line, at, key) }
	}
	lines, err := await(ctx, e.readLines)
	if errors.Is(err, errInterrupted) {
		e.print("^C")
		e.terminal = nil // it would keep the line
	}
	if err != nil {
		e.print("\r\n")
	}
	return lines, err
}

func (e *editor) readLines() (lines []string, err error) {
	for len(lines) == 0 || e.keys.pasting {
		if e.terminal.SetPrompt(prompt); e.shell.pending.Len() > 0 || len(lines) > 0 {
			e.terminal.SetPrompt(continuation)
		}
		line, err := e.terminal.ReadLine()
		if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
			return nil, err
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// Read gives the editor its keys, having told it of any change in the screen's size.
func (e *editor) Read(p []byte) (int, error) {
	n, err := e.keys.Read(p)
	if width, height, failed := term.GetSize(int(e.screen.Fd())); failed == nil && width > 0 {
		_ = e.terminal.SetSize(width, height)
	}
	return n, err
}

func (e *editor) Write(p []byte) (int, error) { return e.screen.Write(p) }

func (e *editor) print(text string) { _, _ = e.screen.WriteString(text) }

// onKey may replace the line and the cursor's place in it.
func (e *editor) onKey(ctx context.Context, line string, at int, key rune) (string, int, bool) {
	before, rest := line[:at], line[at:]
	switch {
	case key != '\t' && utf8.RuneCountInString(line) == editorLimit && utf8.ValidRune(key) && !unicode.IsControl(key):
		before += string(key)
	case key != '\t':
		return "", 0, false
	case e.keys.inUnmarkedPaste:
		before += "\t"
	default:
		ctx, cancel := context.WithTimeout(ctx, completionTimeout)
		defer cancel()
		var choices []string
		before, choices = complete(e.shell.pending.String(), before, rest, func(wanted func(string) bool) Names { return e.shell.Session.Names(ctx, wanted) })
		if len(choices) > 0 {
			width, _, _ := term.GetSize(int(e.screen.Fd()))
			_, _ = e.terminal.Write([]byte(present.Choices(choices, max(width, 40))))
		}
	}
	return before + rest, len(before), true
}
