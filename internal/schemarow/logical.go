package schemarow

// The names that Kafka Connect and Debezium give to logical types.
const (
	DecimalName        = "org.apache.kafka.connect.data.Decimal"
	TimestampName      = "org.apache.kafka.connect.data.Timestamp"
	ScaledDecimalName  = "io.debezium.data.VariableScaleDecimal"
	ZonedTimestampName = "io.debezium.time.ZonedTimestamp"
)

// IntervalName marks a long that holds an INTERVAL. Avro's own duration cannot be negative, and Connect reads it as bytes.
const IntervalName = "weir.Interval"

// TimeType is the meaning of an integer with one of Avro's logical types, or with a name that Connect gave it.
func TimeType(name string) (kind Kind, unit int64) {
	switch name {
	case "date", "org.apache.kafka.connect.data.Date", "io.debezium.time.Date":
		return Date, 0
	case "time-millis", "org.apache.kafka.connect.data.Time", "io.debezium.time.Time":
		return TimeOfDay, Millis
	case "time-micros", "io.debezium.time.MicroTime":
		return TimeOfDay, Micros
	case "io.debezium.time.NanoTime":
		return TimeOfDay, Nanos
	case "timestamp-millis", TimestampName:
		return Timestamp, Millis
	case "timestamp-micros":
		return Timestamp, Micros
	case "timestamp-nanos":
		return Timestamp, Nanos
	case "local-timestamp-millis", "io.debezium.time.Timestamp":
		return LocalTimestamp, Millis
	case "local-timestamp-micros", "io.debezium.time.MicroTimestamp":
		return LocalTimestamp, Micros
	case "local-timestamp-nanos", "io.debezium.time.NanoTimestamp":
		return LocalTimestamp, Nanos
	case IntervalName:
		return Duration, 0
	}
	return Integer, 0
}
