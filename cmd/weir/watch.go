package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/present"
)

// watch calls show until the command is interrupted. Once show has worked, its failures are only said, so
// that a watch outlasts a restart of the server.
func watch(cmd *cobra.Command, interval time.Duration, title string, show func(present.Output) error) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for first := true; ; first = false {
		var body, notes strings.Builder
		out := newOutput(cmd)
		stdout, stderr := out.To, out.Notes
		out.To, out.Notes = &body, &notes
		if err := show(out); err != nil && (first || refused(err) || cmd.Context().Err() != nil) {
			return err
		} else if err != nil {
			out.Note("%v", err)
		}
		text := body.String()
		if isTerminal(stdout) {
			width, height := screenSize(stdout)
			heading := fmt.Sprintf("%s, every %v, at %s. Ctrl-C stops it.", title, interval, out.Now().Format(time.TimeOnly))
			text = present.Screen(heading, text, notes.String(), width, height)
			notes.Reset()
		}
		if _, err := io.WriteString(stdout, text); err != nil {
			return err
		}
		_, _ = io.WriteString(stderr, notes.String())
		select {
		case <-cmd.Context().Done():
			return nil
		case <-ticker.C:
		}
	}
}
