package main

import (
	"context"

	"github.com/weir/weir/bench/internal/workload"
)

func suiteShapes(ctx context.Context, b *bench) error {
	plain, hot, wide := b.stream(b.records), b.stream(b.records), b.stream(b.records/10)
	hot.HotPercent, wide.Wide = 90, true
	_, err := b.compare(ctx, "Other queries and inputs", "Kafka to Kafka, 1,000 keys.",
		b.weirOnKafka("COUNT DISTINCT, 300 s by 3 s", job{plain, workload.Query{Window: 300, Slide: 3, Distinct: true}}),
		b.weirOnKafka("One key with 90% of the records", job{hot, reference}),
		b.weirOnKafka("1 KB records, three fields used", job{wide, reference}))
	return err
}
