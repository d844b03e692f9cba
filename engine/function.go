package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/weir/weir/engine/internal/govalue"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/function"
	"github.com/weir/weir/sql"
)

// Function is a [Scalar] or an [Aggregate], for [Config.Functions].
//
// Its code is called from several goroutines at once, and may be called more than once for a record.
// It must give the same answer each time. Arguments and results are Go values as in [Row], and a result may also be
// anything that [Job.Send] takes for a column of its type. An error or a panic makes a dead letter, and stops the query
// only if the setting on_error says so.
type Function interface {
	// define returns a type of the compiler's, which may not show here.
	define() (custom any, err error)
}

// Scalar is a function that SQL can call wherever it can call one of weir's own. Set its fields by name; more may be added.
type Scalar struct {
	// Signature gives the name, the parameters and the result in SQL, as in "SLUG(text STRING, length BIGINT) STRING".
	// Arguments are converted to those types.
	Signature string
	// Version is to be raised whenever its answers change. State that another version helped to compute is then refused.
	Version int
	// TakesNull passes NULL arguments as nil. Without it they make the result NULL, and Call is not called.
	TakesNull bool
	// Call computes the result, with nil for NULL.
	Call func(args []any) (any, error)
}

func (s Scalar) define() (any, error) {
	signature, err := parseSignature(s.Signature)
	if err != nil {
		return nil, err
	} else if s.Call == nil {
		return nil, fmt.Errorf("%s has no Call", signature.Name)
	}
	kernel := withArguments(func(args []any, c *expr.Operands, row int) error {
		result, err := s.Call(args)
		if err != nil {
			return err
		}
		return govalue.Set(c.Out, row, result)
	})
	return &sql.Custom{
		Signature: signature, Edition: edition(s.Version, s.TakesNull),
		Scalar: function.Define(signature.Name, signature.Params, signature.Result, s.TakesNull, kernel),
	}, nil
}

func parseSignature(text string) (sql.Signature, error) {
	signature, err := sql.ParseSignature(text)
	if err != nil {
		err = fmt.Errorf("the signature %.100q: %w", text, err)
	}
	return signature, err
}

func edition(version int, takesNull bool) string {
	if takesNull {
		return fmt.Sprintf("taking NULL, version %d", version)
	}
	return fmt.Sprintf("version %d", version)
}

// withArguments makes a kernel of what takes a row's arguments as Go values.
func withArguments(call func(args []any, c *expr.Operands, row int) error) expr.Kernel {
	return func(c *expr.Operands, row int) (err error) {
		defer catchPanic(&err)
		args := make([]any, len(c.Args))
		for i, column := range c.Args {
			if args[i], err = govalue.Get(column, row); err != nil {
				return err
			}
		}
		return call(args, c, row)
	}
}

// catchPanic, when deferred, makes an error of a panic in the program's code, and says where that was.
func catchPanic(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	frame, more := frames.Next()
	for more && (strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")) {
		frame, more = frames.Next()
	}
	*err = fmt.Errorf("panic at %s:%d: %v", filepath.Base(frame.File), frame.Line, cause)
}

// customs checks the Functions, and gives them in the compiler's terms.
func (c *Config) customs() (sql.Customs, error) {
	customs := sql.Customs{}
	for i, f := range c.Functions {
		defined, err := any(nil), errors.New("it is nil")
		if f != nil {
			defined, err = f.define()
		}
		if err != nil {
			return nil, invalidf("Functions[%d]: %w", i, err)
		}
		custom := defined.(*sql.Custom)
		if customs[custom.Name] != nil {
			return nil, invalidf("Functions[%d]: there are two called %s", i, custom.Name)
		}
		customs[custom.Name] = custom
	}
	return customs, nil
}
