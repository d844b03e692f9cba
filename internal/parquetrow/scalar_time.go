package parquetrow

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/weir/weir/internal/value"
)

const secondsInDay = 24 * 60 * 60

// timestampScalar writes no offset after a time that is not an instant, so that the stream's time_zone applies.
func timestampScalar(unit time.Duration, utc bool) scalar {
	perSecond := int64(time.Second / unit)
	return scalar{value.Timestamp, func(dst, b []byte) []byte {
		n := signed(b)
		seconds := value.FloorDiv(n, perSecond)
		if dst = appendClock(append(dst, '"'), seconds, (n-seconds*perSecond)*int64(unit)); utc {
			dst = append(dst, 'Z')
		}
		return append(dst, '"')
	}}
}

// appendInt96 takes nanoseconds and a Julian day as UTC, which is what Spark and Hive write.
func appendInt96(dst, b []byte) []byte {
	const julian1970 = 2440588
	nanos := signed(b[:8])
	seconds := value.FloorDiv(nanos, 1e9)
	return append(appendClock(append(dst, '"'), (signed(b[8:])-julian1970)*secondsInDay+seconds, nanos-seconds*1e9), 'Z', '"')
}

// appendClock writes a date and a time, with 3, 6 or 9 decimals.
func appendClock(dst []byte, seconds, nanos int64) []byte {
	dst = value.AppendTime(dst, seconds*1000+nanos/1e6)
	dst = dst[:len(dst)-len("Z")]
	for rest := nanos % 1e6; rest != 0; rest = rest % 1000 * 1000 {
		dst = append(dst, '0'+byte(rest/1e5), '0'+byte(rest/1e4%10), '0'+byte(rest/1e3%10))
	}
	return dst
}

func appendDate(dst, b []byte) []byte {
	dst = value.AppendTime(append(dst, '"'), signed(b)*secondsInDay*1000)
	return append(dst[:len(dst)-len("T00:00:00.000Z")], '"')
}

func timeOfDayScalar(unit time.Duration) scalar {
	perSecond := int64(time.Second / unit)
	return scalar{value.String, func(dst, b []byte) []byte {
		n := signed(b)
		seconds := value.FloorDiv(n, perSecond)
		hours := value.FloorDiv(seconds, 3600) // 24:00:00 is a time too
		var clock [32]byte
		rest := appendClock(clock[:0], seconds-hours*3600, (n-seconds*perSecond)*int64(unit))[len("1970-01-01T00"):]
		if dst = append(dst, '"'); hours >= 0 && hours < 10 {
			dst = append(dst, '0')
		}
		return append(append(value.AppendInt(dst, hours), rest...), '"')
	}}
}

func appendInterval(dst, b []byte) []byte {
	millis := binary.LittleEndian.Uint32(b[8:])
	return fmt.Appendf(dst, `"P%dM%dDT%d.%03dS"`, binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), millis/1000, millis%1000)
}
