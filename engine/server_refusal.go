package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

// switchName spells a switch both ways, since the same message goes to the command line and to programs.
func switchName(flag string) string {
	return fmt.Sprintf("--%s (over HTTP, ?%s)", flag, strings.ReplaceAll(flag, "-", "_"))
}

// refusal gives an error its code for the API.
func refusal(err error) error {
	var mistake *sql.Error
	switch {
	case err == nil || errors.As(err, new(*api.Error)):
		return err
	case errors.As(err, &mistake) && errors.Is(err, ErrInvalid):
		return located(api.Invalid, mistake)
	case errors.Is(err, ErrInvalid):
		// A request's fields have the names of the flags, less their dashes.
		return api.Errorf(api.Invalid, "%s", strings.TrimPrefix(err.Error(), "--"))
	case errors.Is(err, kafka.ErrInterrupted):
		return api.Errorf(api.Unavailable, "%v", err)
	}
	return err
}

func located(code api.Code, err error) error {
	var mistake *sql.Error
	if !errors.As(err, &mistake) {
		return err
	}
	return &api.Error{Code: code, Message: mistake.Error(), Line: mistake.Line, Column: mistake.Column, Cause: mistake.Message, Fix: mistake.Fix}
}

// noRecords matches what inference says of a topic that is missing, or empty.
var noRecords = regexp.MustCompile(`^there is no topic ([\w.-]+)|^topic ([\w.-]+) is empty`)

// adviseOnEmpty adds the way out that needs no columns. Unlike a run, a request cannot wait for the first record.
func adviseOnEmpty(err error) error {
	var mistake *sql.Error
	if !errors.As(err, &mistake) {
		return err
	}
	found := noRecords.FindStringSubmatch(mistake.Message)
	if found == nil {
		return err
	}
	advised, first := *mistake, ""
	if found[1] != "" {
		first = "submit a CREATE STREAM for it with no columns and no query, "
	}
	advised.Fix += fmt.Sprintf("\nOr, to have its columns inferred, %swrite a record to it (POST /v1/streams/%s, or weir produce %[2]s), and then send this again.", first, found[1]+found[2])
	return invalid{&advised}
}
