package function

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// The fields that EXTRACT takes. second and epoch are in milliseconds, which are a DECIMAL's digits.
var (
	timeFields = map[string]func(t time.Time) int64{
		"epoch":       time.Time.UnixMilli,
		"century":     func(t time.Time) int64 { return int64(t.Year()+99) / 100 },
		"decade":      func(t time.Time) int64 { return int64(t.Year()) / 10 },
		"year":        func(t time.Time) int64 { return int64(t.Year()) },
		"isoyear":     func(t time.Time) int64 { year, _ := t.ISOWeek(); return int64(year) },
		"quarter":     func(t time.Time) int64 { return int64(t.Month()+2) / 3 },
		"month":       func(t time.Time) int64 { return int64(t.Month()) },
		"week":        func(t time.Time) int64 { _, week := t.ISOWeek(); return int64(week) },
		"day":         func(t time.Time) int64 { return int64(t.Day()) },
		"doy":         func(t time.Time) int64 { return int64(t.YearDay()) },
		"dow":         func(t time.Time) int64 { return int64(t.Weekday()) },
		"isodow":      func(t time.Time) int64 { return int64(isoWeekday(t)) },
		"hour":        func(t time.Time) int64 { return int64(t.Hour()) },
		"minute":      func(t time.Time) int64 { return int64(t.Minute()) },
		"second":      func(t time.Time) int64 { return sinceLast(t, value.Minute) },
		"millisecond": func(t time.Time) int64 { return sinceLast(t, value.Minute) },
		"microsecond": func(t time.Time) int64 { return sinceLast(t, value.Minute) * 1000 },
		"timezone":    func(t time.Time) int64 { return offsetMillis(t) / value.Second },
	}
	intervalFields = map[string]func(millis int64) int64{
		"epoch":       func(millis int64) int64 { return millis },
		"day":         func(millis int64) int64 { return millis / value.Day },
		"hour":        func(millis int64) int64 { return millis % value.Day / value.Hour },
		"minute":      func(millis int64) int64 { return millis % value.Hour / value.Minute },
		"second":      func(millis int64) int64 { return millis % value.Minute },
		"millisecond": func(millis int64) int64 { return millis % value.Minute },
	}
)

func fieldName(args []*expr.Expr) string {
	name, _ := args[0].Text()
	return strings.TrimSuffix(strings.ToLower(name), "s")
}

func checkField[F any](fields map[string]F) checker {
	return func(args []*expr.Expr) (int, error) {
		if _, known := fields[fieldName(args)]; !known {
			return 0, fmt.Errorf("the field must be written out, as one of %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		return 0, nil
	}
}

func fieldType(args []*expr.Expr) value.Type {
	switch fieldName(args) {
	case "epoch":
		return value.DecimalOf(15, 3)
	case "second":
		return value.DecimalOf(5, 3)
	}
	return value.Bigint
}

func extractTime(call *expr.Expr) expr.Kernel {
	field := timeFields[fieldName(call.Args)]
	return zoned(2, func(c *operands, row int, zone *time.Location) error {
		return setExact(c.Out, row, value.Int128Of(field(time.UnixMilli(c.Int(1, row)).In(zone))))
	})
}

func extractInterval(call *expr.Expr) expr.Kernel {
	field := intervalFields[fieldName(call.Args)]
	return func(c *operands, row int) error { return setExact(c.Out, row, value.Int128Of(field(c.Int(1, row)))) }
}
