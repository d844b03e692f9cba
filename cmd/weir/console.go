package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/present"
	"github.com/weir/weir/internal/render"
)

// console writes to standard error. On a terminal its last line shows progress, and makes way for other text.
type console struct {
	to      io.Writer
	mu      sync.Mutex
	showing bool
	meters  map[string]*meter
}

func newConsole(to io.Writer) *console { return &console{to: to, meters: map[string]*meter{}} }

func (c *console) attach(config *engine.Config, stdout io.Writer) {
	config.Output, config.Notice = stdout, c.notice
	if isTerminal(stdout) {
		config.Output = sharedScreen{c, stdout}
		if config.Format == "" {
			config.Format = string(render.Table)
		}
	}
	if isTerminal(c.to) {
		config.Progress = func(statuses []engine.Status) { c.show(c.progress(statuses, time.Now())) }
	}
}

// sharedScreen is standard output when it is the same terminal.
type sharedScreen struct {
	console *console
	to      io.Writer
}

func (s sharedScreen) Write(p []byte) (int, error) {
	s.console.mu.Lock()
	defer s.console.mu.Unlock()
	s.console.erase()
	return s.to.Write(p)
}

func (c *console) erase() {
	if c.showing {
		_, _ = io.WriteString(c.to, "\r\x1b[K")
		c.showing = false
	}
}

func (c *console) notice(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	say(c.to, "%s", render.Safe(message))
}

func (c *console) show(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	width := 80
	if f, ok := c.to.(*os.File); ok {
		if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 1 {
			width = columns
		}
	}
	c.erase()
	_, _ = io.WriteString(c.to, runewidth.Truncate(line, width-1, ""))
	c.showing = line != ""
}

// meter smooths how fast a query reads, and how fast its lag falls.
type meter struct {
	at          time.Time
	read, lag   int64
	rate, gains float64
	bar         bar
}

func (m *meter) observe(s engine.Status, now time.Time) {
	if seconds := now.Sub(m.at).Seconds(); !m.at.IsZero() && seconds > 0 {
		weight := 0.3
		if m.rate == 0 {
			weight = 1
		}
		m.rate += weight * (float64(max(s.Records.Read-m.read, 0))/seconds - m.rate)
		m.gains += weight * (float64(m.lag-s.Lag)/seconds - m.gains)
	}
	m.at, m.read, m.lag = now, s.Records.Read, s.Lag
}

func (c *console) progress(statuses []engine.Status, now time.Time) string {
	var parts []string
	for _, s := range statuses {
		s.Query = cmp.Or(s.Query, s.WaitingFor)
		m := c.meters[s.Query]
		if m == nil {
			m = new(meter)
			c.meters[s.Query] = m
		}
		m.observe(s, now)
		part := fmt.Sprintf("%s: %s read, %s/s", s.Query, humanize.Comma(s.Records.Read), humanize.Comma(int64(m.rate)))
		if s.FileBytes > 0 {
			if part = s.Query + ": " + m.bar.draw(s.FileBytesRead, s.FileBytes, now); s.Records.Read > 0 {
				part += fmt.Sprintf(", %s read, %s/s", humanize.Comma(s.Records.Read), humanize.Comma(int64(m.rate)))
			}
		}
		if s.Lag > 0 && float64(s.Lag) > m.rate/4 {
			if part += ", lag " + humanize.Comma(s.Lag); m.gains >= 1 {
				part += fmt.Sprintf(", %v left", time.Duration(min(float64(s.Lag)/m.gains, 1e9)+1)*time.Second)
			}
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " | ")
}

// summarise says what became of every record.
func (c *console) summarise(statuses []engine.Status, deadLetterFile string) {
	c.show("")
	for _, s := range statuses {
		n := api.Records(s.Records)
		line := s.Query + ": " + present.Counts(n)
		switch {
		case present.DeadLetterCount(n) == 0:
		case s.DeadLetterTopic != "":
			line += "; dead letters are in topic " + s.DeadLetterTopic
		case deadLetterFile != "":
			line += "; dead letters are in " + deadLetterFile
		default:
			line += "; --dead-letter FILE would keep the dead letters"
		}
		c.notice(line)
	}
}
