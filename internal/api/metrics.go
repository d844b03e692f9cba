package api

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	handler  http.Handler
	requests *prometheus.CounterVec
}

// newMetrics uses a registry of its own, so that a program that embeds weir keeps the default one.
func newMetrics(b Backend, streams slots, log *slog.Logger) *metrics {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "weir_http_requests_total", Help: "HTTP requests that have ended."}, []string{"route", "status"})
	open := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "weir_http_event_streams", Help: "Open streams of server-sent events."},
		func() float64 { return float64(len(streams.taken)) })
	registry := prometheus.NewRegistry()
	registry.MustRegister(requests, open, queryCollector{b}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	gauge := func(name, help string, value func(Scale) float64) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return value(b.Scale()) }))
	}
	gauge("weir_servers", "The servers that the cluster has.", func(s Scale) float64 { return float64(s.Servers) })
	gauge("weir_servers_wanted", "The servers that the cluster should have.", func(s Scale) float64 { return float64(s.Wanted) })
	gauge("weir_load_ratio", "The share of the last period that this server's busiest worker was busy.", func(s Scale) float64 { return s.Load })
	return &metrics{requests: requests, handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelError), ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
	})}
}

func (m *metrics) count(route string, status int) {
	m.requests.WithLabelValues(route, strconv.Itoa(cmp.Or(status, http.StatusOK))).Inc()
}

func queryMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("weir_"+name, help, append([]string{"query"}, labels...), nil)
}

var (
	stateMetric              = queryMetric("query_state", "1 for the state that the query is in, and 0 for the others.", "state")
	recordsMetric            = queryMetric("query_records_total", "Records read, by what became of them.", "outcome")
	partlyLateMetric         = queryMetric("query_partly_late_records_total", "Used records that missed some of their windows.")
	rowsMetric               = queryMetric("query_rows_total", "Result rows written.")
	failedRowsMetric         = queryMetric("query_failed_rows_total", "Results that became dead letters.")
	lagMetric                = queryMetric("query_lag_offsets", "Offsets left to read.")
	watermarkMetric          = queryMetric("query_watermark_timestamp_seconds", "The query's watermark, if it has one.")
	delayMetric              = queryMetric("query_delay_seconds", "How long the last batch's oldest record waited to be committed.")
	intervalMetric           = queryMetric("query_batch_interval_seconds", "The setting max_delay, or what 'auto' has chosen.")
	batchesMetric            = queryMetric("query_batches_total", "Batches since the query last started, by what closed them.", "trigger")
	stateBytesMetric         = queryMetric("query_state_bytes", "The size of the committed state, as it is stored.")
	diskBytesMetric          = queryMetric("query_state_disk_bytes", "The size of the state on disk.")
	memoryBytesMetric        = queryMetric("query_state_memory_bytes", "The size of the state in memory.")
	memoryLimitMetric        = queryMetric("query_state_memory_limit_bytes", "What the state in memory may take just now.")
	spilledBytesMetric       = queryMetric("query_state_spilled_bytes", "The size of the state that has left memory, as it is stored.")
	missesMetric             = queryMetric("query_state_cache_misses_total", "Keys that were looked for on disk, since the query last started.")
	hitRateMetric            = queryMetric("query_state_cache_hit_ratio", "The share of the latest records that needed no read from disk.")
	restoreMetric            = queryMetric("query_restore_ratio", "How much of its changelog the query has read, while it restores its state.")
	partialsMetric           = queryMetric("query_state_partials", "Partial results: one for each group in each pane.")
	restartsMetric           = queryMetric("query_restarts_total", "Recoveries since the server started.")
	lookupHitsMetric         = queryMetric("lookup_hits_total", "Lookups in a database's table that the cache answered.", "table")
	lookupMissesMetric       = queryMetric("lookup_misses_total", "Keys that the database was asked for.", "table")
	lookupQueriesMetric      = queryMetric("lookup_queries_total", "The batches that those keys went in.", "table")
	lookupCacheMetric        = queryMetric("lookup_cache_bytes", "The size of the table's cache.", "table")
	partitionLagMetric       = queryMetric("partition_lag_offsets", "Offsets left to read in one partition.", "topic", "partition")
	partitionWatermarkMetric = queryMetric("partition_watermark_timestamp_seconds", "One partition's watermark, if it has one.", "topic", "partition")
)

var states = []State{Starting, Running, Paused, Retrying, Failed, Finished, Dropping}

// queryCollector reads the queries at each scrape, so that a dropped query leaves no series behind.
type queryCollector struct{ backend Backend }

// Describe says nothing, which Prometheus's library allows of a collector whose series come and go.
func (queryCollector) Describe(chan<- *prometheus.Desc) {}

func (c queryCollector) Collect(out chan<- prometheus.Metric) {
	for _, q := range c.backend.Member().Queries() {
		querySeries{out, q.Name}.collect(q)
	}
}

type querySeries struct {
	out   chan<- prometheus.Metric
	query string
}

func (s querySeries) collect(q Query) {
	for _, state := range states {
		var is int64
		if q.State == state {
			is = 1
		}
		s.gauge(stateMetric, is, string(state))
	}
	r := q.Records
	for outcome, n := range map[string]int64{
		"used": r.Used, "filtered": r.Filtered, "late": r.Late, "malformed": r.Malformed, "future": r.Future, "error": r.Error, "tombstone": r.Tombstone,
	} {
		s.counter(recordsMetric, n, outcome)
	}
	s.counter(partlyLateMetric, r.PartlyLate)
	s.counter(rowsMetric, r.Rows)
	s.counter(failedRowsMetric, r.FailedRows)
	s.gauge(lagMetric, q.Lag)
	s.instant(watermarkMetric, q.Watermark)
	s.seconds(delayMetric, q.DelayMillis)
	s.seconds(intervalMetric, q.Batches.IntervalMillis)
	s.counter(batchesMetric, q.Batches.ClosedBy.BatchSize, "batch_size")
	s.counter(batchesMetric, q.Batches.ClosedBy.MaxDelay, "max_delay")
	s.counter(batchesMetric, q.Batches.ClosedBy.Limit, "limit")
	s.gauge(stateBytesMetric, q.StateSize.Bytes)
	s.gauge(diskBytesMetric, q.StateSize.DiskBytes)
	s.gauge(memoryBytesMetric, q.StateSize.MemoryBytes)
	s.gauge(memoryLimitMetric, q.StateSize.MemoryLimit)
	s.gauge(spilledBytesMetric, q.StateSize.SpilledBytes)
	s.counter(missesMetric, q.StateSize.Misses)
	if rate := q.StateSize.HitRate; rate != nil {
		s.send(hitRateMetric, prometheus.GaugeValue, *rate, nil)
	}
	if q.Restore != nil {
		s.send(restoreMetric, prometheus.GaugeValue, float64(q.Restore.Read)/float64(max(q.Restore.Total, 1)), nil)
	}
	s.gauge(partialsMetric, q.StateSize.Partials)
	s.counter(restartsMetric, q.Restarts)
	for _, l := range q.Lookups {
		s.counter(lookupHitsMetric, l.Hits, l.Table)
		s.counter(lookupMissesMetric, l.Misses, l.Table)
		s.counter(lookupQueriesMetric, l.Queries, l.Table)
		s.gauge(lookupCacheMetric, l.CacheBytes, l.Table)
	}
	for _, p := range q.Partitions {
		s.gauge(partitionLagMetric, p.Lag, p.Topic, strconv.Itoa(p.Partition))
		s.instant(partitionWatermarkMetric, p.Watermark, p.Topic, strconv.Itoa(p.Partition))
	}
}

func (s querySeries) counter(d *prometheus.Desc, n int64, labels ...string) {
	s.send(d, prometheus.CounterValue, float64(n), labels)
}

func (s querySeries) gauge(d *prometheus.Desc, n int64, labels ...string) {
	s.send(d, prometheus.GaugeValue, float64(n), labels)
}

func (s querySeries) seconds(d *prometheus.Desc, millis int64, labels ...string) {
	s.send(d, prometheus.GaugeValue, float64(millis)/1000, labels)
}

func (s querySeries) instant(d *prometheus.Desc, t Time, labels ...string) {
	if parsed, err := time.Parse(time.RFC3339, string(t)); err == nil {
		s.seconds(d, parsed.UnixMilli(), labels...)
	}
}

func (s querySeries) send(d *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	metric, err := prometheus.NewConstMetric(d, kind, value, append([]string{strings.ToValidUTF8(s.query, "\uFFFD")}, labels...)...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(d, err)
	}
	s.out <- metric
}
