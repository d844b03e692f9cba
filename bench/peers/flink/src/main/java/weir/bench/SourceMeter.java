package weir.bench;

import java.util.List;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** Follows the count of records read that Flink keeps anyway, so it adds no work per record. */
public final class SourceMeter implements MetricReporterFactory, MetricReporter {
  private static final List<Counter> COUNTERS = new CopyOnWriteArrayList<>();
  private static final long POLL_NANOS = 20_000_000;

  /** Waits until the sources have read that many records, and returns how many they have. */
  static long await(long records) {
    while (true) {
      long read = COUNTERS.stream().mapToLong(Counter::getCount).sum();
      if (read >= records) {
        return read;
      }
      LockSupport.parkNanos(POLL_NANOS);
    }
  }

  @Override
  public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
    String operator = group.getAllVariables().getOrDefault("<operator_name>", "");
    if (name.equals("numRecordsIn") && operator.startsWith("Source:")) {
      COUNTERS.add((Counter) metric);
    }
  }

  @Override
  public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

  @Override
  public MetricReporter createMetricReporter(Properties properties) {
    return this;
  }

  @Override
  public void open(MetricConfig config) {}

  @Override
  public void close() {}
}
