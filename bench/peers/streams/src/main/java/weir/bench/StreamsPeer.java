package weir.bench;

import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Aggregator;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.state.WindowStore;

/** The reference query in the Kafka Streams DSL, over a topic keyed by word. */
public final class StreamsPeer {
  static final Duration LATENESS = Duration.ofSeconds(2);

  private StreamsPeer() {}

  /**
   * Runs until killed. The arguments are brokers, input topic, output topic, state directory,
   * window seconds, slide seconds, commit milliseconds and threads.
   */
  public static void main(String[] args) {
    Properties settings = settings(args);
    settings.put("statestore.cache.max.bytes", Runtime.getRuntime().maxMemory() / 8);
    Duration size = Duration.ofSeconds(Long.parseLong(args[4]));
    Duration slide = Duration.ofSeconds(Long.parseLong(args[5]));
    start(topology(args[1], args[2], size, slide), settings);
  }

  static Properties settings(String[] args) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("application.id", args[2]);
    settings.put("state.dir", args[3]);
    settings.put("commit.interval.ms", args[6]);
    settings.put("num.stream.threads", args[7]);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("consumer.max.poll.records", 5000);
    settings.put("producer.transaction.timeout.ms", 600_000);
    settings.put("producer.compression.type", "snappy");
    settings.put("producer.batch.size", 262_144);
    settings.put("producer.linger.ms", 100);
    return settings;
  }

  static KafkaStreams start(Topology topology, Properties settings) {
    KafkaStreams streams = new KafkaStreams(topology, settings);
    streams.setStateListener((now, before) -> {
      if (now == KafkaStreams.State.ERROR) {
        Runtime.getRuntime().halt(1);
      }
    });
    streams.start();
    return streams;
  }

  static KStream<String, Json.Event> read(StreamsBuilder builder, String input) {
    Serde<Json.Event> events = Serdes.serdeFrom(
        (topic, event) -> {
          throw new UnsupportedOperationException("events are only read");
        },
        (topic, bytes) -> Json.readEvent(bytes));
    return builder.stream(input, Consumed.with(Serdes.String(), events)
        .withTimestampExtractor((record, previous) -> ((Json.Event) record.value()).millis()));
  }

  static void write(KStream<Windowed<String>, Stats> rows, String output) {
    rows.map((key, stats) -> KeyValue.pair(key.key(), Json.writeRow(key, stats)))
        .to(output, Produced.with(Serdes.String(), Serdes.ByteArray()));
  }

  private static Topology topology(String input, String output, Duration size, Duration slide) {
    StreamsBuilder builder = new StreamsBuilder();
    KGroupedStream<String, Json.Event> words = read(builder, input).groupByKey();

    // A hopping window updates its store once for every window that a record is in. Summing
    // each slide first leaves that to be done per key and slide rather than per record.
    KStream<Windowed<String>, Stats> rows = finalResults(words,
        TimeWindows.ofSizeAndGrace(slide, LATENESS),
        (word, event, stats) -> stats.add(event.num()));
    if (!size.equals(slide)) {
      rows = finalResults(
          rows.groupBy((key, pane) -> key.key(), Grouped.with(Serdes.String(), Stats.SERDE)),
          TimeWindows.ofSizeWithNoGrace(size).advanceBy(slide),
          (word, pane, stats) -> stats.merge(pane));
    }
    write(rows, output);
    return builder.build();
  }

  private static <V> KStream<Windowed<String>, Stats> finalResults(
      KGroupedStream<String, V> input, TimeWindows windows, Aggregator<String, V, Stats> add) {
    Materialized<String, Stats, WindowStore<Bytes, byte[]>> store =
        Materialized.with(Serdes.String(), Stats.SERDE);
    store.withStoreType(Materialized.StoreType.IN_MEMORY);
    // The cache saves nothing when a key seldom comes twice between commits.
    if (Boolean.getBoolean("many.keys")) {
      store.withCachingDisabled();
    }
    return input.windowedBy(windows)
        .aggregate(() -> Stats.EMPTY, add, store)
        .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
        .toStream();
  }
}
