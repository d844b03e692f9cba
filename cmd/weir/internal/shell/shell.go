// Package shell reads SQL from a terminal or a pipe, and has each statement done by a server or by this process.
package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/present"
	"github.com/weir/weir/sql"
)

const help = `Statements end with a semicolon, and may run over several lines.

  CREATE STREAM s (word STRING, ts TIMESTAMP) WITH (timestamp = 'ts');
  SELECT word, COUNT(*) FROM s OVER (WINDOW 1 MINUTE) GROUP BY word;
  INSERT INTO t SELECT ...;     SET lateness = '5s';     DROP QUERY t;
  SHOW STREAMS;     SHOW QUERIES;     DESCRIBE s;     EXPLAIN t;

  status [QUERY]   what queries on the server wait for
  inspect QUERY    a query's open windows
  help, exit

Tab completes, and Up and Down go through the history.
Ctrl-C ends the running statement or drops the one being typed. Ctrl-D exits.`

// Session does statements, and remembers those that later ones depend on.
type Session interface {
	// Do returns when the statement is done or the context ends. It places a mistake in the statement's own text.
	Do(ctx context.Context, s sql.Statement) error
	// Names gives what can be completed. It finds the columns of at least the streams that are wanted.
	Names(ctx context.Context, wanted func(stream string) bool) Names
	// Look does the command status or inspect. Only status may have no query.
	Look(ctx context.Context, command, query string) error
}

// Shell cuts lines into statements. An error ends only its own statement.
type Shell struct {
	Session Session
	Output  present.Output

	history *history // nil in a script
	// pending is the text after the last statement, and at is where in the input it starts.
	pending strings.Builder
	at      place
	failed  error // the first

	mu     sync.Mutex
	cancel context.CancelFunc
}

// errExit and errInterrupted end the lines that were given together.
var (
	errExit        = errors.New("exit")
	errInterrupted = errors.New("interrupted")
)

// Interrupt ends the statement that is running, if one is. Any goroutine may call it.
func (s *Shell) Interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel != nil {
		s.cancel()
	}
}

// feed takes a line with no ending.
func (s *Shell) feed(ctx context.Context, line string) error {
	if s.pending.Len() == 0 {
		if command, query, ok := parseCommand(line); ok {
			s.at.line++
			s.history.add(line)
			return s.command(ctx, command, query)
		}
	}
	unfinished := s.pending.Len() > 0
	if s.pending.WriteString(line + "\n"); s.pending.Len() > sql.MaxScriptBytes {
		s.pending.Reset()
		s.report(errTooLong)
		return errInterrupted
	} else if unfinished && !strings.Contains(line, ";") && !strings.Contains(line, "*/") {
		return nil // nothing can have ended, and a long statement is not read again for each line
	}
	text := s.pending.String()
	statements, rest := sql.Split(text)
	s.pending.Reset()
	for _, statement := range statements {
		before, after, _ := strings.Cut(text, statement.Text)
		start := s.at.after(before)
		s.at, text = start.after(statement.Text), after
		if err := s.do(ctx, statement, start); err != nil {
			return err
		}
	}
	s.at = s.at.after(strings.TrimSuffix(text, rest))
	s.pending.WriteString(rest)
	return nil
}

var errTooLong = api.Errorf(api.TooLarge, "the statement is longer than the limit of %d MB", sql.MaxScriptBytes>>20)

func (s *Shell) do(ctx context.Context, statement sql.Statement, start place) error {
	if s.history != nil {
		s.history.add(statement.Text)
		start = place{} // nobody counts the lines of a conversation
	}
	return s.attempt(ctx, func(ctx context.Context) error {
		return move(s.Session.Do(ctx, statement), start)
	})
}

func (s *Shell) attempt(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	s.cancel = cancel
	s.mu.Unlock()
	if err := work(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
		s.report(err)
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	return nil
}

func (s *Shell) report(err error) {
	s.Output.Note("error: %v", err)
	if s.failed == nil {
		s.failed = err
	}
}

// parseCommand recognises a line that is for the shell itself. No SQL statement starts with these words.
func parseCommand(line string) (command, query string, ok bool) {
	line, _, _ = strings.Cut(line, " --")
	words := strings.Fields(strings.TrimRight(line, "; \t"))
	if len(words) == 0 {
		return "", "", false
	}
	switch command = strings.ToLower(words[0]); command {
	case "exit", "quit", `\q`:
		return "exit", "", len(words) == 1
	case "help", "?", `\?`, `\h`:
		return "help", "", true
	case "status", "inspect":
		return command, unquote(strings.Join(words[1:], " ")), true
	}
	return command, "", command[0] == '\\'
}

func (s *Shell) command(ctx context.Context, command, query string) error {
	switch {
	case command == "exit":
		return errExit
	case command == "help":
		s.Output.Note("%s", help)
	case command == "inspect" && query == "":
		s.report(api.Errorf(api.Invalid, "name the query to inspect; SHOW QUERIES; lists them"))
	case command == "inspect" || command == "status":
		return s.attempt(ctx, func(ctx context.Context) error { return s.Session.Look(ctx, command, query) })
	default:
		s.report(api.Errorf(api.Invalid, "there is no command %s; help lists what there is", command))
	}
	return nil
}

// place is how many lines, and then characters, come before something.
type place struct{ line, column int }

func (p place) after(text string) place {
	breaks := strings.Count(text, "\n")
	if breaks > 0 {
		p.column = 0
	}
	return place{p.line + breaks, p.column + utf8.RuneCountInString(text[strings.LastIndexByte(text, '\n')+1:])}
}

// move shifts the place of a mistake in SQL. One that would then be before the start stays as it is.
func move(err error, by place) error {
	shift := func(line, column *int) {
		if *line == 1 {
			*column += by.column
		}
		*line += by.line
	}
	if e, ok := errors.AsType[*sql.Error](err); ok && e.Line+by.line > 0 {
		shift(&e.Line, &e.Column)
	} else if e, ok := errors.AsType[*api.Error](err); ok && e.Line > 0 && e.Line+by.line > 0 {
		old := fmt.Sprintf("%d:%d:", e.Line, e.Column)
		shift(&e.Line, &e.Column)
		e.Message = strings.Replace(e.Message, old, fmt.Sprintf("%d:%d:", e.Line, e.Column), 1)
	}
	return err
}

// after runs a statement that follows remembered ones, and places a mistake as if it stood alone.
func after(remembered []string, statement string, run func(script string) error) error {
	before := strings.Join(append(slices.Clip(remembered), ""), "\n")
	return move(run(before+statement), place{line: -strings.Count(before, "\n")})
}
