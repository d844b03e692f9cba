package function

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

var timeFunctions = []Definition{
	{
		Signature: "NOW() TIMESTAMP", Description: "The clock's time when the row is computed, so a replay gives another answer. Also `CURRENT_TIMESTAMP`; `CURRENT_DATE` is the start of its day in UTC.",
		Example: "NOW() > TIMESTAMP '2025-01-01'", Result: "true", kernel: stateless(func(c *operands, row int) error { return setTime(c, row, c.Now) }),
	},
	{
		Signature:   "DATE_TRUNC(unit STRING, time TIMESTAMP[, zone STRING]) TIMESTAMP",
		Description: "The start of the `millisecond`, `second`, `minute`, `hour`, `day`, `week` (a Monday), `month`, `quarter`, `year` or `decade`.",
		Example:     "DATE_TRUNC('day', TIMESTAMP '2025-03-10 10:20', 'Europe/Berlin')", Result: `"2025-03-09T23:00:00.000Z"`,
		kernel: truncate, check: both(literal(0, findUnit), literal(2, value.FindZone)),
	},
	{
		Signature:   "DATE_BIN(stride INTERVAL, time TIMESTAMP[, origin TIMESTAMP]) TIMESTAMP",
		Description: "Rounds down to a whole number of strides from the origin, which is 1970 by default.",
		Example:     "DATE_BIN('15 minutes', TIMESTAMP '2025-03-10 10:20')", Result: `"2025-03-10T10:15:00.000Z"`, kernel: stateless(bin),
	},
	{
		Signature: "EXTRACT(field STRING, time TIMESTAMP[, zone STRING]) number", Aliases: []string{"DATE_PART"},
		Description: "Usually written `EXTRACT(field FROM time)`. `year`, `quarter`, `month`, `day`, `hour`, `minute`, `dow` (Sunday is 0), `isodow` (Sunday is 7), `doy`, " +
			"`week` and `isoyear` (ISO 8601), `decade`, `century`, `timezone` (seconds east), and `millisecond` and `microsecond` (of the minute) are BIGINT. " +
			"`second` and `epoch` (seconds since 1970) are DECIMAL.",
		Example: "EXTRACT(HOUR FROM TIMESTAMP '2025-03-10 10:20' AT TIME ZONE 'Asia/Tokyo')", Result: "19",
		kernel: extractTime, typed: fieldType, check: both(checkField(timeFields), literal(2, value.FindZone)),
	},
	{
		Signature: "EXTRACT(field STRING, length INTERVAL) number", Aliases: []string{"DATE_PART"},
		Description: "`epoch` is the whole length in seconds. `day`, `hour`, `minute`, `second` and `millisecond` are its parts.",
		Example:     "EXTRACT(EPOCH FROM TIMESTAMP '2025-03-10 10:20' - TIMESTAMP '2025-03-10 10:00')", Result: "1200.000",
		kernel: extractInterval, typed: fieldType, check: checkField(intervalFields),
	},
	{
		Signature: "TO_CHAR(time TIMESTAMP, format STRING[, zone STRING]) STRING", Description: "Writes a time in a [format](types.md#time-formats).",
		Example: "TO_CHAR(TIMESTAMP '2025-03-10 15:04', 'Dy DD Mon YYYY, FMHH12:MI am')", Result: `"Mon 10 Mar 2025, 3:04 pm"`,
		kernel: toChar, check: both(literal(1, compileFormat), literal(2, value.FindZone)),
	},
	{
		Signature: "TO_TIMESTAMP(seconds number) TIMESTAMP", Description: "The time that many seconds after 1970.",
		Example: "TO_TIMESTAMP(1741600805.25)", Result: `"2025-03-10T10:00:05.250Z"`, kernel: fromNumber(value.Seconds),
	},
	{
		Signature: "TO_TIMESTAMP(text STRING, format STRING[, zone STRING]) TIMESTAMP", Aliases: []string{"TO_DATE"},
		Description: "Reads a time in a [format](types.md#time-formats).",
		Example:     "TO_TIMESTAMP('10/03/2025 06:00', 'DD/MM/YYYY HH24:MI', 'America/New_York')", Result: `"2025-03-10T10:00:00.000Z"`,
		kernel: fromText, check: both(literal(1, compileReader), literal(2, value.FindZone)),
	},
	{
		Signature: "TIMESTAMP_MILLIS(milliseconds number) TIMESTAMP", Description: "The time that many milliseconds after 1970.",
		Example: "TIMESTAMP_MILLIS(1741600805000)", Result: `"2025-03-10T10:00:05.000Z"`, kernel: fromNumber(value.Millis),
	},
	{
		Signature: "UNIX_MILLIS(time TIMESTAMP) BIGINT", Description: "Milliseconds since 1970.",
		Example: "UNIX_MILLIS(TIMESTAMP '1970-01-01 00:01')", Result: "60000",
		kernel: stateless(func(c *operands, row int) error {
			c.Out.SetInt(row, c.Int(0, row))
			return nil
		}),
	},
	{
		Signature: "MAKE_DATE(year BIGINT, month BIGINT, day BIGINT) TIMESTAMP", Description: "The start of a day in UTC.",
		Example: "MAKE_DATE(2024, 2, 29)", Result: `"2024-02-29T00:00:00.000Z"`, kernel: makeTime,
	},
	{
		Signature: "MAKE_TIMESTAMP(year BIGINT, month BIGINT, day BIGINT, hour BIGINT, minute BIGINT, second DOUBLE[, zone STRING]) TIMESTAMP",
		Aliases:   []string{"MAKE_TIMESTAMPTZ"}, Description: "A time from its parts.",
		Example: "MAKE_TIMESTAMP(2025, 3, 10, 10, 0, 5.5)", Result: `"2025-03-10T10:00:05.500Z"`, kernel: makeTime, check: literal(6, value.FindZone),
	},
	{
		Signature:   "ADD_MONTHS(time TIMESTAMP, months BIGINT[, zone STRING]) TIMESTAMP",
		Description: "The same day of another month, or its last if it is shorter. Also `time + INTERVAL 'n' MONTH`.",
		Example:     "TIMESTAMP '2025-01-31' + INTERVAL '1' MONTH", Result: `"2025-02-28T00:00:00.000Z"`, kernel: addMonths, check: literal(2, value.FindZone),
	},
}

var (
	errStride = errors.New("the stride must be above zero")
	errNoDate = errors.New("there is no such date or time")
)

func setTime(c *operands, row int, millis int64) error {
	if c.Out.SetInt(row, millis); millis < value.MinTime || millis > value.MaxTime {
		return value.ErrTimeRange
	}
	return nil
}

// zoned is for a function whose argument of that number, if it is given, is a time zone.
func zoned(argument int, compute func(c *operands, row int, zone *time.Location) error) expr.Kernel {
	zones := memo[*time.Location]{compile: value.FindZone}
	return func(c *operands, row int) (err error) {
		zone := time.UTC
		if argument < len(c.Args) {
			if zone, err = zones.get(c.Text(argument, row)); err != nil {
				return err
			}
		}
		return compute(c, row, zone)
	}
}

// localTime is the instant at which a zone's clocks show a day, and that many milliseconds of it.
func localTime(year int, month time.Month, day int, millis int64, zone *time.Location) int64 {
	return value.FromLocal(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMilli()+millis, zone)
}

func offsetMillis(t time.Time) int64 {
	_, seconds := t.Zone()
	return int64(seconds) * value.Second
}

// sinceLast is how long it is since the local clock showed a multiple of a length.
func sinceLast(t time.Time, length int64) int64 {
	wall := t.UnixMilli() + offsetMillis(t)
	return wall - value.FloorDiv(wall, length)*length
}

// unit is a number of milliseconds or of months.
type unit struct{ millis, months int64 }

func findUnit(name string) (unit, error) {
	if millis, ok := value.UnitMillis(name); ok {
		return unit{millis: millis}, nil
	}
	if months, ok := value.UnitMonths(name); ok {
		return unit{months: months}, nil
	}
	if strings.EqualFold(name, "decade") {
		return unit{months: 120}, nil
	}
	return unit{}, fmt.Errorf("%.60q is not a unit: millisecond, second, minute, hour, day, week, month, quarter, year or decade", name)
}

func truncate(*expr.Expr) expr.Kernel {
	units := memo[unit]{compile: findUnit}
	return zoned(2, func(c *operands, row int, zone *time.Location) error {
		u, err := units.get(c.Text(0, row))
		if err != nil {
			return err
		}
		t := time.UnixMilli(c.Int(1, row)).In(zone)
		if u.months == 0 && u.millis < value.Day {
			return setTime(c, row, t.UnixMilli()-sinceLast(t, u.millis))
		}
		year, month, day := t.Date()
		if u.months > 0 {
			months := value.FloorDiv(int64(year)*12+int64(month)-1, u.months) * u.months
			year, month, day = 0, time.Month(months+1), 1
		} else if u.millis > value.Day {
			day -= isoWeekday(t) - 1
		}
		return setTime(c, row, localTime(year, month, day, 0, zone))
	})
}

func isoWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func bin(c *operands, row int) error {
	stride, origin := c.Int(0, row), intOr(c, 2, row, 0)
	if stride <= 0 {
		return errStride
	}
	return setTime(c, row, origin+value.FloorDiv(c.Int(1, row)-origin, stride)*stride)
}

// fromNumber goes by the digits that a number is written with, so that 0.29 seconds is not 289 ms.
func fromNumber(u value.TimeUnit) maker {
	return func(*expr.Expr) expr.Kernel {
		reader := &value.TimeReader{Unit: u}
		var text []byte
		return func(c *operands, row int) error {
			text = c.Args[0].AppendText(text[:0], row)
			return c.Out.Parse(row, text, reader)
		}
	}
}

func daysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

func makeTime(*expr.Expr) expr.Kernel {
	return zoned(6, func(c *operands, row int, zone *time.Location) error {
		year, month, day, hour, minute, second := c.Int(0, row), c.Int(1, row), c.Int(2, row), intOr(c, 3, row, 0), intOr(c, 4, row, 0), 0.0
		if len(c.Args) > 5 {
			second = c.Float(5, row)
		}
		if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > int64(daysIn(int(year), time.Month(month))) ||
			hour < 0 || hour > 24 || minute < 0 || minute > 59 || math.IsNaN(second) || second < 0 || second > 60 {
			return errNoDate
		}
		millis := hour*value.Hour + minute*value.Minute + int64(math.Round(second*1e6))/1e3
		if millis > value.Day {
			return errNoDate
		}
		return setTime(c, row, localTime(int(year), time.Month(month), int(day), millis, zone))
	})
}

func addMonths(*expr.Expr) expr.Kernel {
	return zoned(2, func(c *operands, row int, zone *time.Location) error {
		const allMonths = 12 * 10001
		t := time.UnixMilli(c.Int(0, row)).In(zone)
		year, month, day := t.Date()
		month += time.Month(max(min(c.Int(1, row), allMonths), -allMonths))
		return setTime(c, row, localTime(year, month, min(day, daysIn(year, month)), sinceLast(t, value.Day), zone))
	})
}
