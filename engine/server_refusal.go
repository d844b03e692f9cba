package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/postgres"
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
	case errors.Is(err, kafka.ErrInterrupted), kafka.IsDenied(err), errors.Is(err, postgres.ErrDown):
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

// adviseOnEmpty adds the way out that needs no columns, for what cannot wait for a topic's first record.
func adviseOnEmpty(err error) error {
	var mistake *sql.Error
	var none *sql.NoRecords
	if !errors.As(err, &mistake) || !errors.As(err, &none) || none.Writer != "" {
		return err
	}
	advised := *mistake
	if none.Expected {
		advised.Fix += fmt.Sprintf("\nOr write a record to it (POST /v1/streams/%s, or weir produce %[1]s), and then send this again.", none.Topic)
	} else {
		advised.Fix += "\nOr, to wait for the topic and infer its columns, put a CREATE STREAM for it, with no columns, before this."
	}
	return invalid{&advised}
}
