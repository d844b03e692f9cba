package main

import (
	"io"
	"log/slog"

	"github.com/weir/weir/internal/present"
)

// newLog takes a format and a level that configure has checked.
func newLog(to io.Writer, format, level string) *slog.Logger {
	var least slog.Level
	_ = least.UnmarshalText([]byte(level))
	options := &slog.HandlerOptions{Level: least}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(safeLog{to}, options))
	}
	return slog.New(slog.NewTextHandler(safeLog{to}, options))
}

// safeLog escapes the control characters that slog's handlers let through.
type safeLog struct{ to io.Writer }

func (l safeLog) Write(line []byte) (int, error) {
	if _, err := l.to.Write(present.SafeJSON(line)); err != nil {
		return 0, err
	}
	return len(line), nil
}
