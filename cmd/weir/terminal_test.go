//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/weir/weir/internal/api"
)

// terminal is the command in a process of its own, on a pseudo-terminal that answers no queries.
type terminal struct {
	t       *testing.T
	process *exec.Cmd
	keys    *os.File
	screen  chan string
	unread  string
}

func onTerminal(t *testing.T, args ...string) *terminal {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{t: t, process: exec.CommandContext(t.Context(), self, args...), screen: make(chan string, 1<<16)}
	term.process.Env = append(os.Environ(), asWeir+"=1", "TERM=xterm")
	if term.keys, err = pty.StartWithSize(term.process, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = term.keys.Close() })
	go func() {
		defer close(term.screen)
		for buffer := make([]byte, 4096); ; {
			n, err := term.keys.Read(buffer)
			if term.screen <- string(buffer[:n]); err != nil {
				return
			}
		}
	}()
	return term
}

// press types keys, and then waits for each text in turn.
func (term *terminal) press(keys string, awaited ...string) {
	term.t.Helper()
	_, _ = io.WriteString(term.keys, keys)
	for _, text := range awaited {
		for !strings.Contains(term.unread, text) {
			select {
			case more, open := <-term.screen:
				if term.unread += more; open {
					continue
				}
			case <-time.After(time.Minute):
			}
			term.t.Fatalf("after %.80q, %q never came in %q", keys, text, term.unread)
		}
		_, term.unread, _ = strings.Cut(term.unread, text)
	}
}

func (term *terminal) exits() {
	term.t.Helper()
	if err := term.process.Wait(); err != nil {
		term.t.Errorf("%v after %q", err, term.unread)
	}
}

func TestShellOnATerminal(t *testing.T) {
	b := withBackend(t, "", nil)
	const prompt, more = "weir> ", "... "
	term := onTerminal(t, "shell")
	term.press("", "connected to", prompt)
	term.press("help\r", "Ctrl-D exits", prompt)
	term.press("slip;\r", "error: 1:1: a slip", prompt)
	term.press("never\r", more)
	term.press("sent\x03", "^C", prompt)
	term.press("ET a = 2\x7f1;\x1b[1~S\r", "\r\n", prompt)
	b.expect(t, api.Script{SQL: "slip;"}, api.Script{SQL: "SET a = 1;", DryRun: true})

	const set = "SET a = 1;\n"
	term.press("sel\t", "select")
	term.press(" vi\t", "visitor")
	term.press(" -- who\r", more)
	term.press("FROM \t", "busy", "clicks")
	term.press("c\t", "clicks")
	term.press(";\r", "4242")
	term.press("\x03", prompt)
	b.expect(t, api.Selection{SQL: set + "select visitor -- who\nFROM clicks;", Bounds: true})
	term.press("status \t", "peaks  stats")
	term.press("s\t", "stats")
	term.press("\r", "It waits for partition 3.", prompt)

	long := "INSERT '" + strings.Repeat("é", 5000) + "';"
	term.press("\x1b[200~INSERT\r\n\t'a\tb';\r\nINSERT 2;\r\n\x1b[201~", "created", "created", prompt)
	term.press(long+"\r", "created", prompt)
	b.expect(t, api.Script{SQL: set + "INSERT\n\t'a\tb';"}, api.Script{SQL: set + "INSERT 2;"}, api.Script{SQL: set + long})
	term.press("\x04")
	term.exits()

	if info, err := os.Stat("user/weir/history"); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the history is %v, %v", info, err)
	}
	term = onTerminal(t, "shell", "--until", "end")
	term.press("", prompt)
	term.press(strings.Repeat("\x1b[A", 4)+"\r", "4242", prompt)
	b.expect(t, api.Selection{SQL: "select visitor FROM clicks;", Until: "end", Bounds: true})
	_ = term.process.Process.Signal(syscall.SIGTERM)
	term.exits()
}

func TestCtrlCEndsALocalSelect(t *testing.T) {
	address := withBroker(t, nil)
	weir(t, events, "produce", "s").expect(t, 0, "", "")
	term := onTerminal(t, "shell", "--brokers", address)
	term.press("", "weir> ")
	term.press(declared, "\r\n", "weir> ")
	term.press("SELECT n * 1111 FROM s;\r", "3333")
	term.press("\x03", "3 read", "weir> ")
	term.press("exit\r")
	term.exits()
}

func TestWatchRedraws(t *testing.T) {
	withBackend(t, "", nil)
	term := onTerminal(t, "inspect", "stats", "--watch", "--interval", "100ms")
	term.press("", "\x1b[H", "7\x1b[K", "The watermark", "\x1b[J", "\x1b[H")
	term.press("\x03")
	term.exits()
}
