package sqltest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

var sectionNames = []string{"sql", "set", "in", "watermark", "wait", "clock", "end", "out", "dead letters", "error"}

type parser struct {
	*Script
	now int64
}

// Read reads a test file, and the SQL files that it names. Its errors start with the place.
func Read(path string) (*Script, error) {
	raw, text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	s := &Script{Path: path, Set: map[string]string{}, Clock: DefaultClock, raw: raw, lines: splitLines(text)}
	sections := splitSections(s.lines)
	if !slices.ContainsFunc(sections, func(c *section) bool { return c.name == "sql" }) {
		return nil, fmt.Errorf("%s: %w", path, ErrNoSQL)
	}
	if i := slices.IndexFunc(s.lines, func(text string) bool { return !utf8.ValidString(text) }); i >= 0 {
		return nil, s.Mistakef(i+1, "this line is not UTF-8 text; save the file as UTF-8")
	}
	p := parser{s, DefaultClock}
	for _, c := range sections {
		if err := p.section(c); err != nil {
			return nil, err
		}
	}
	if len(s.Steps) == 0 && s.failure == nil {
		return nil, s.Mistakef(len(s.lines), "the test does nothing; add records under -- in --, or the message to expect under -- error --")
	}
	return s, nil
}

func (p *parser) section(c *section) error {
	if c.name == "dead" && strings.EqualFold(c.argument, "letters") {
		c.name, c.argument = "dead letters", ""
	}
	switch {
	case !slices.Contains(sectionNames, c.name):
		hint := "the sections are " + strings.Join(sectionNames, ", ")
		if near := suggest.Nearest(strings.TrimSpace(c.name+" "+c.argument), sectionNames); near != "" {
			hint = "did you mean " + near + "?"
		} else if near := suggest.Nearest(c.name, sectionNames); near != "" {
			hint = "did you mean " + near + "?"
		}
		return p.Mistakef(c.line, "a line between -- and -- starts a section, and there is none called %q; %s", c.name, hint)
	case c.argument != "" && slices.Contains([]string{"set", "end", "error"}, c.name):
		return p.Mistakef(c.line, "%s takes nothing after it, but has %q", c.name, c.argument)
	case c.name == "sql":
		return p.sql(c)
	case c.name == "error" && p.failure != nil, c.name == "dead letters" && p.letters != nil:
		return p.Mistakef(c.line, "a test has one -- %s -- section", c.name)
	case c.name == "error":
		p.failure = c
		return nil
	}
	for _, l := range c.content() {
		if strings.HasPrefix(l.text, "--") {
			return p.Mistakef(l.number, "a section starts with a line such as -- out --, with both pairs of dashes and the spaces; a comment starts with #")
		}
	}
	switch c.name {
	case "set":
		return p.set(c)
	case "out":
		return p.out(c)
	case "dead letters":
		p.letters = &expectation{section: c}
		return p.expect(p.letters, parseLetter)
	}
	return p.step(c)
}

func (p *parser) sql(c *section) error {
	from, text := piece{p.Path, len(splitLines(p.SQL)) + 1, c.line + 1}, c.text()
	if c.argument != "" {
		if content := c.content(); len(content) > 0 {
			return p.Mistakef(content[0].number, "this section names a file; put more SQL under a -- sql -- of its own")
		}
		var err error
		from.path, from.line = p.Resolve(unquote(c.argument)), 1
		if _, text, err = readFile(from.path); err != nil {
			return p.Mistakef(c.line, "cannot read the SQL: %w", err)
		}
	}
	if len(p.pieces) > 0 { // the last statement of a file needs no semicolon
		p.SQL += "\n;\n"
		from.first = len(splitLines(p.SQL)) + 1
	}
	p.SQL, p.pieces = p.SQL+text, append(p.pieces, from)
	return nil
}

func (p *parser) set(c *section) error {
	p.setLine = c.line
	for _, l := range c.content() {
		name, text, found := strings.Cut(strings.TrimSuffix(l.text, ";"), "=")
		if name = strings.ToLower(strings.TrimSpace(name)); !found || name == "" || strings.ContainsAny(name, " \t") {
			return p.Mistakef(l.number, "expected NAME = VALUE, such as lateness = 0s")
		} else if _, twice := p.Set[name]; twice {
			return p.Mistakef(l.number, "%s is set twice", name)
		}
		p.Set[name] = unquote(strings.TrimSpace(text))
	}
	return nil
}

var (
	inArgument        = regexp.MustCompile(`(?i)^(\S+)??(?:(?:^|\s+)from\s+(.+))?$`)
	outArgument       = regexp.MustCompile(`(?i)^(\S+)??((?:^|\s+)in\s+order)?$`)
	watermarkArgument = regexp.MustCompile(`(?i)^(.*?)(?:\s+of\s+(\S+))?$`)
)

func (p *parser) step(c *section) (err error) {
	if p.Ends() {
		return p.Mistakef(c.line, "the input has ended, at line %d", p.Steps[len(p.Steps)-1].Line)
	}
	step, content := Step{Line: c.line, title: strings.TrimSpace(c.name + " " + c.argument), last: c.last}, c.content()
	switch c.name {
	case "in":
		parts := inArgument.FindStringSubmatch(c.argument)
		if parts == nil {
			return p.Mistakef(c.line, "expected -- in STREAM -- or -- in STREAM from FILE --")
		}
		if step.Stream = unquote(parts[1]); parts[2] != "" {
			step.From = p.Resolve(unquote(parts[2]))
			break
		}
		for _, l := range content {
			r, err := parseRecord(l.text)
			if err != nil {
				return p.Mistakef(l.number, "%w", err)
			}
			step.Records = append(step.Records, r)
		}
		content = nil
	case "end":
		if step.Kind = End; len(content) > 0 {
			step.expected, content = []*expectation{{section: c}}, nil
			if err := p.expect(step.expected[0], parseRow); err != nil {
				return err
			}
		}
	case "watermark":
		parts := watermarkArgument.FindStringSubmatch(c.argument)
		step.Kind, step.Stream = Watermark, unquote(parts[2])
		step.Time, err = parseTime(parts[1])
	default:
		step.Kind = Wait
		step.Time, err = p.moveClock(c)
	}
	if err != nil {
		return p.Mistakef(c.line, "%s: %w", c.name, err)
	} else if len(content) > 0 {
		return p.Mistakef(content[0].number, "-- %s -- takes no lines; put records under -- in --, and expected rows under -- out --", step.title)
	}
	p.Steps = append(p.Steps, step)
	return nil
}

// moveClock returns what the clock shows after a wait or clock section. As the first step, clock starts it anywhere.
func (p *parser) moveClock(c *section) (to int64, err error) {
	if c.name == "wait" {
		to, err = value.ParseDuration(unquote(c.argument))
		to = p.now + min(to, value.MaxTime)
	} else if to, err = parseTime(c.argument); len(p.Steps) == 0 {
		p.Clock, p.now = to, to
	}
	switch {
	case err != nil:
		return 0, err
	case to < 0 || to > value.MaxTime:
		return 0, fmt.Errorf("the clock runs from 1970 to %s", value.FormatTime(value.MaxTime))
	case to < p.now:
		return 0, fmt.Errorf("it shows %s, and cannot go back; to start it earlier, put a clock section before the first step", value.FormatTime(p.now))
	}
	p.now = to
	return to, nil
}

func parseTime(text string) (int64, error) {
	t, err := value.TimeReader{}.Parse([]byte(unquote(text)))
	if err != nil {
		return 0, fmt.Errorf("expected a time such as 2025-03-10T10:00:00Z: %w", err)
	}
	return t, nil
}

func (p *parser) out(c *section) error {
	parts := outArgument.FindStringSubmatch(c.argument)
	if parts == nil {
		return p.Mistakef(c.line, "expected -- out NAME -- or -- out NAME in order --")
	} else if len(p.Steps) == 0 {
		return p.Mistakef(c.line, "expected rows come after the step that brings them out, such as -- in -- or -- end --")
	}
	step, e := &p.Steps[len(p.Steps)-1], &expectation{section: c, output: unquote(parts[1]), ordered: parts[2] != ""}
	step.expected, step.last = append(step.expected, e), c.last
	return p.expect(e, parseRow)
}

func (p *parser) expect(e *expectation, parse func(text string) (*item, error)) error {
	for _, l := range e.content() {
		it, err := parse(l.text)
		if err != nil {
			return p.Mistakef(l.number, "%w", err)
		}
		it.line, e.items = l.number, append(e.items, it)
	}
	return nil
}
