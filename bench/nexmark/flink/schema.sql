-- Comes before each query. The benchmark fills in the names in braces.
-- A query declares only the fields that it uses, so that Flink's JSON reader skips the rest.
CREATE TABLE source (
  event_type INT,
  ts BIGINT,
  date_time AS TO_TIMESTAMP_LTZ(ts, 3),
  WATERMARK FOR date_time AS date_time - INTERVAL '4' SECOND
) WITH (
  'connector' = 'kafka', 'properties.bootstrap.servers' = '${brokers}', 'topic' = '${input}', 'format' = 'json',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
  'properties.isolation.level' = 'read_committed', 'properties.max.poll.records' = '5000'
);

CREATE TABLE sink WITH (
  'connector' = 'kafka', 'properties.bootstrap.servers' = '${brokers}', 'topic' = '${output}',
  'value.format' = 'json', 'value.json.timestamp-format.standard' = 'ISO-8601',
  'value.json.encode.decimal-as-plain-number' = 'true',
  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '${output}',
  'properties.transaction.timeout.ms' = '600000', 'properties.compression.type' = 'snappy',
  'properties.batch.size' = '262144', 'properties.linger.ms' = '100'
);
