package weir.bench;

import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.state.WindowStore;

/** A tumbling window on RocksDB, in bounded memory, for a bounded time. */
public final class StatePeer {
  private static final LongAdder PROCESSED = new LongAdder();
  // The record cache saves little when a key seldom comes twice between commits.
  private static final int RECORD_CACHE_DIVISOR = 16;
  private static final long POLL_MILLIS = 20;

  private StatePeer() {}

  /**
   * Takes the arguments of {@link StreamsPeer}, and then bytes of memory, records to warm up on,
   * records in all, and the most milliseconds to measure for. It commits, and prints the records,
   * CPU nanoseconds and wall nanoseconds that it measured.
   */
  public static void main(String[] args) throws InterruptedException {
    long memory = Long.parseLong(args[8]);
    long recordCache = memory / RECORD_CACHE_DIVISOR;
    Properties settings = StreamsPeer.settings(args);
    settings.put("statestore.cache.max.bytes", recordCache);
    settings.put("rocksdb.config.setter", BoundedRocks.class);
    settings.put(BoundedRocks.BYTES, memory - recordCache);
    // The changelog's records carry their event time, which is long past.
    settings.put("windowstore.changelog.additional.retention.ms",
        Duration.ofDays(36_500).toMillis());

    Duration size = Duration.ofSeconds(Long.parseLong(args[4]));
    final KafkaStreams streams = StreamsPeer.start(topology(args[1], args[2], size), settings);
    long warm = await(Long.parseLong(args[9]), Duration.ofDays(1));
    long cpuBefore = cpuNanos();
    long began = System.nanoTime();
    long done = await(Long.parseLong(args[10]), Duration.ofMillis(Long.parseLong(args[11])));
    System.out.printf("measured %d %d %d%n",
        done - warm, cpuNanos() - cpuBefore, System.nanoTime() - began);
    streams.close();
  }

  /** Unlike suppress, which holds every key in the heap, this emits from the store. */
  private static Topology topology(String input, String output, Duration size) {
    StreamsBuilder builder = new StreamsBuilder();
    StreamsPeer.write(StreamsPeer.read(builder, input)
        .peek((word, event) -> PROCESSED.increment())
        .groupByKey()
        .windowedBy(TimeWindows.ofSizeAndGrace(size, StreamsPeer.LATENESS))
        .emitStrategy(EmitStrategy.onWindowClose())
        .aggregate(() -> Stats.EMPTY, (word, event, stats) -> stats.add(event.num()),
            Materialized.<String, Stats, WindowStore<Bytes, byte[]>>as("stats")
                .withKeySerde(Serdes.String()).withValueSerde(Stats.SERDE))
        .toStream(), output);
    return builder.build();
  }

  private static long await(long records, Duration limit) throws InterruptedException {
    long began = System.nanoTime();
    while (PROCESSED.sum() < records && System.nanoTime() - began < limit.toNanos()) {
      Thread.sleep(POLL_MILLIS);
    }
    return PROCESSED.sum();
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }
}
