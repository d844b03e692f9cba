package weir.bench;

import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** The reference query in Flink SQL, on a mini-cluster inside this process. */
public final class FlinkPeer {
  private static final String SOURCE = """
      CREATE TABLE words (
        word STRING, num BIGINT, ts BIGINT,
        event_time AS TO_TIMESTAMP_LTZ(ts, 3),
        WATERMARK FOR event_time AS event_time - INTERVAL '2' SECOND
      ) WITH (
        'connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'topic' = '%s',
        'format' = 'json', 'scan.startup.mode' = 'earliest-offset',
        'properties.isolation.level' = 'read_committed', 'properties.max.poll.records' = '5000'
      )""";

  private static final String SINK = """
      CREATE TABLE stats (
        word STRING, window_end TIMESTAMP(3),
        n BIGINT, total BIGINT, mean DOUBLE, lo BIGINT, hi BIGINT
      ) WITH (
        'connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'topic' = '%2$s',
        'key.format' = 'raw', 'key.fields' = 'word',
        'value.format' = 'json', 'value.json.timestamp-format.standard' = 'ISO-8601',
        'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '%2$s',
        'properties.transaction.timeout.ms' = '600000', 'properties.compression.type' = 'snappy',
        'properties.batch.size' = '262144', 'properties.linger.ms' = '100'
      )""";

  // Flink's AVG of integers is an integer, so the mean is spelled out.
  private static final String QUERY = """
      INSERT INTO stats
      SELECT word, window_end, COUNT(*), SUM(num), CAST(SUM(num) AS DOUBLE) / COUNT(*),
        MIN(num), MAX(num)
      FROM TABLE(%s) GROUP BY word, window_start, window_end""";

  private FlinkPeer() {}

  /**
   * Runs until killed. The arguments are brokers, input topic, output topic, state directory,
   * window seconds, slide seconds, commit milliseconds and threads.
   */
  public static void main(String[] args) throws Exception {
    TableEnvironment tables = TableEnvironment.create(settings(args[3], args[6], args[7]));
    tables.executeSql(SOURCE.formatted(args[0], args[1]));
    tables.executeSql(SINK.formatted(args[0], args[2]));
    tables.executeSql(QUERY.formatted(windows(args[4], args[5]))).await();
  }

  private static String windows(String size, String slide) {
    String input = "TABLE words, DESCRIPTOR(event_time)";
    if (size.equals(slide)) {
      return "TUMBLE(%s, INTERVAL '%s' SECOND(4))".formatted(input, size);
    }
    return "HOP(%s, INTERVAL '%s' SECOND(4), INTERVAL '%s' SECOND(4))"
        .formatted(input, slide, size);
  }

  static Configuration settings(String stateDir, String commitMillis, String threads) {
    return Configuration.fromMap(Map.ofEntries(
        Map.entry("parallelism.default", threads),
        Map.entry("pipeline.object-reuse", "true"),
        Map.entry("state.backend.type", "hashmap"),
        Map.entry("execution.checkpointing.mode", "EXACTLY_ONCE"),
        Map.entry("execution.checkpointing.interval", commitMillis + " ms"),
        Map.entry("execution.checkpointing.dir", Path.of(stateDir).toUri().toString()),
        Map.entry("table.optimizer.agg-phase-strategy", "TWO_PHASE"),
        Map.entry("table.local-time-zone", "UTC"),
        // A failure must end the run, not be measured as slowness.
        Map.entry("restart-strategy.type", "none"),
        Map.entry("rest.bind-address", "127.0.0.1"),
        Map.entry("jobmanager.bind-host", "127.0.0.1"),
        Map.entry("taskmanager.bind-host", "127.0.0.1")));
  }
}
