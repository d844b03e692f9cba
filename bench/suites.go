package main

import (
	"context"
	"strings"

	"github.com/weir/weir/bench/internal/workload"
)

type suite struct {
	name, about string
	quick       bool
	run         func(context.Context, *bench) error
}

var suites = []suite{
	{"peers", "weir, Flink SQL and Kafka Streams on 1,000 keys in a sliding window", false, suitePeers},
	{"keys", "the same on 1,000,000 keys in a tumbling window", false, suiteKeys},
	{"nexmark", "weir and Flink SQL on the Nexmark queries", false, suiteNexmark},
	{"consumer", "weir beside a consumer that only reads", true, suiteConsumer},
	{"file", "weir beside DuckDB on a JSON-lines file", false, suiteFile},
	{"cores", "two cores against one, on a file", true, suiteCores},
	{"window", "a WINDOW of 20 s against one of 3,600 s", true, suiteWindow},
	{"scale", "ten times the records, on Kafka and on a file", true, suiteScale},
	{"shapes", "COUNT DISTINCT, one hot key, and 1 KB records", true, suiteShapes},
	{"inferred", "the reference query with inferred columns against declared ones", true, suiteInferred},
	{"formats", "the reference query on Avro and Protobuf against JSON", false, suiteFormats},
	{"aggregates", "the cost of each aggregate as WINDOW over SLIDE grows", false, suiteAggregates},
	{"idle", "no input", true, suiteIdle},
	{"server", "100 small queries in one server, busy and idle", false, suiteServer},
	{"trigger", "max_delay = 'auto' against fixed intervals, under changing load", false, suiteTrigger},
	{"sweep", "delay and cost over batch_size and max_delay", false, suiteSweep},
	{"scaling", "CPU per server on 1, 2 and 4 servers; broadcast against shuffle; a model of 100", false, suiteScaling},
	{"costs", "the unit costs in the planner's model", false, suiteCosts},
	{"state-file", "20,000,000 keys in one window and 256 MB, on a file", false, suiteStateFile},
	{"state-kafka", "the same on Kafka, beside Kafka Streams on RocksDB", false, suiteStateKafka},
	{"state-plates", "a 24-hour join over 50,000,000 past sightings, a tenth of them, and a restart", false, suiteStatePlates},
	{"state-hot", "20,000,000 keys of which 1% are hot, against unlimited memory", false, suiteStateHot},
}

// group is the name that runs the suite with its like.
func (s suite) group() string {
	if strings.HasPrefix(s.name, "state-") {
		return "state"
	}
	return "all"
}

var reference = workload.Query{Window: 20, Slide: 1}

// stream returns the reference input, which suites vary.
func (b *bench) stream(records int) workload.Stream {
	return workload.Stream{Seed: b.seed, Records: records, Keys: 1000, Rate: 10_000}
}
