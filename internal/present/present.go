// Package present writes the documents of the HTTP API for a terminal or a pipe.
//
// Whatever a server sends is users' text: it is escaped in every format.
package present

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

// Output is where documents go, and in what form.
type Output struct {
	// To takes results, and Notes what is said about them.
	To, Notes io.Writer
	Format    render.Format
	// Chosen means that the user asked for the Format. Otherwise drawings and plans stay text, even in a pipe.
	Chosen bool
	// Width is the number of columns that sentences and drawings keep within.
	Width int
	Now   func() time.Time
}

// Note says something on Notes. If that fails there is nobody left to tell.
func (o Output) Note(format string, args ...any) {
	_, _ = io.WriteString(o.Notes, render.Safe(fmt.Sprintf(format, args...))+"\n")
}

func (o Output) onlyJSON() bool { return o.Chosen && o.Format == render.JSON }

func (o Output) write(text string) error {
	_, err := io.WriteString(o.To, text)
	return err
}

func jsonLines[T any](o Output, documents ...T) error {
	var text bytes.Buffer
	for _, d := range documents {
		encoded, err := marshal(d)
		if err != nil {
			return err
		}
		text.Write(append(encoded, '\n'))
	}
	return o.write(text.String())
}

// marshal gives JSON on one line.
func marshal(document any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(document)
	return SafeJSON(bytes.TrimSuffix(text.Bytes(), []byte("\n"))), err
}

// SafeJSON escapes the characters that JSON allows in a string but a terminal acts on.
func SafeJSON(text []byte) []byte {
	escaped := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// safe escapes text that must stay on one line.
func safe(text string) string { return string(render.AppendSafe(nil, []byte(text))) }

func shorten(text string, width int) string { return runewidth.Truncate(safe(text), width, "…") }

// wrap breaks a sentence between words. Every line gets the indent and a line ending.
func wrap(sentence, indent string, width int) string {
	var text strings.Builder
	for paragraph := range strings.Lines(render.Safe(sentence)) {
		line := ""
		for i, word := range strings.Split(strings.TrimSuffix(paragraph, "\n"), " ") {
			switch {
			case i == 0:
				line = word
			case strings.TrimSpace(line) != "" && len(indent)+runewidth.StringWidth(line+" "+word) > width:
				text.WriteString(indent + line + "\n")
				line = word
			default:
				line += " " + word
			}
		}
		text.WriteString(indent + line + "\n")
	}
	return text.String()
}

func indented(text, indent string) string {
	var all strings.Builder
	for line := range strings.Lines(text) {
		all.WriteString(strings.TrimRight(indent+line, " \n") + "\n")
	}
	return all.String()
}

func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(n) + " " + many
}

func rate(perSecond float64) string {
	switch {
	case perSecond >= 10:
		return humanize.Comma(int64(perSecond + 0.5))
	case perSecond > 0 && perSecond < 0.1:
		return "<0.1"
	}
	return humanize.FtoaWithDigits(perSecond, 1)
}

// dated is a time, with how long ago it was.
func (o Output) dated(t api.Time) string {
	at, err := time.Parse(time.RFC3339, string(t))
	if err != nil {
		return safe(string(t))
	}
	if o.Now().Sub(at).Abs() < time.Second {
		return string(t) + " (just now)"
	}
	return fmt.Sprintf("%s (%s)", t, humanize.RelTime(at, o.Now(), "ago", "from now"))
}
