package aggregator

// Description is an aggregate as SQL names it.
type Description struct {
	Name        string
	Signature   string
	Description string
	// Example is a call over a stream orders (item STRING, price DOUBLE, paid BOOLEAN).
	Example string
	// Aliases are other names, from other dialects, that mean the same.
	Aliases []string
	Func    Func
}

// Catalog lists the aggregates by name. The caller must not change it.
func Catalog() []Description { return catalog }

var catalog = []Description{
	{"APPROX_COUNT_DISTINCT", "APPROX_COUNT_DISTINCT(x)", "How many different values, with a standard error under 1%, in bounded memory",
		"APPROX_COUNT_DISTINCT(item)", []string{"APPROX_DISTINCT"}, ApproxCountDistinct},
	{"APPROX_PERCENTILE", "APPROX_PERCENTILE(x, q)", "Within 1% of the value at rank floor(q * (n - 1)), in bounded memory",
		"APPROX_PERCENTILE(price, 0.99)", []string{"APPROX_QUANTILE", "PERCENTILE_APPROX"}, ApproxPercentile},
	{"ARRAY_AGG", "ARRAY_AGG([DISTINCT] x)", "The values, by event time, then partition, then offset",
		"ARRAY_AGG(item)", []string{"COLLECT_LIST"}, ArrayAgg},
	{"AVG", "AVG([DISTINCT] x)", "The mean", "AVG(price)", []string{"MEAN"}, Avg},
	{"BOOL_AND", "BOOL_AND(condition)", "Whether every value is true", "BOOL_AND(paid)", []string{"EVERY", "LOGICAL_AND"}, BoolAnd},
	{"BOOL_OR", "BOOL_OR(condition)", "Whether any value is true", "BOOL_OR(price > 100)", []string{"LOGICAL_OR"}, BoolOr},
	{"COUNT", "COUNT(* | [DISTINCT] x)", "How many rows, values or different values", "COUNT(DISTINCT item)", nil, Count},
	{"FIRST", "FIRST(x)", "The first value by event time, then partition, then offset", "FIRST(price)", []string{"ANY_VALUE"}, First},
	{"LAST", "LAST(x)", "The last value by event time, then partition, then offset", "LAST(price)", nil, Last},
	{"MAX", "MAX(x)", "The greatest number, string or timestamp", "MAX(price)", nil, Max},
	{"MAX_BY", "MAX_BY(x, by)", "x of the row with the greatest by; of several, the first", "MAX_BY(item, price)", []string{"ARG_MAX", "ARGMAX"}, MaxBy},
	{"MEDIAN", "MEDIAN(x)", "The middle value, or halfway between the middle two", "MEDIAN(price)", nil, Percentile},
	{"MIN", "MIN(x)", "The least number, string or timestamp", "MIN(price)", nil, Min},
	{"MIN_BY", "MIN_BY(x, by)", "x of the row with the least by; of several, the first", "MIN_BY(item, price)", []string{"ARG_MIN", "ARGMIN"}, MinBy},
	{"PERCENTILE", "PERCENTILE(x, q)", "The exact value at rank q * (n - 1), interpolated; q is from 0 to 1",
		"PERCENTILE(price, 0.9)", []string{"QUANTILE_CONT"}, Percentile},
	{"STDDEV", "STDDEV(x)", "The sample standard deviation", "STDDEV(price)", []string{"STDDEV_SAMP"}, StddevSamp},
	{"STDDEV_POP", "STDDEV_POP(x)", "The population standard deviation", "STDDEV_POP(price)", nil, StddevPop},
	{"SUM", "SUM([DISTINCT] x)", "The exact sum", "SUM(price) FILTER (WHERE paid)", nil, Sum},
	{"VARIANCE", "VARIANCE(x)", "The sample variance", "VARIANCE(price)", []string{"VAR_SAMP"}, VarSamp},
	{"VAR_POP", "VAR_POP(x)", "The population variance", "VAR_POP(price)", nil, VarPop},
}
