package weir.bench;

import java.nio.ByteBuffer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** A partial aggregate, stored as four longs. */
record Stats(long count, long total, long lo, long hi) {
  static final Stats EMPTY = new Stats(0, 0, Long.MAX_VALUE, Long.MIN_VALUE);
  static final Serde<Stats> SERDE = Serdes.serdeFrom(
      (topic, stats) -> stats == null ? null : stats.encode(),
      (topic, bytes) -> bytes == null ? null : decode(bytes));

  Stats add(long num) {
    return new Stats(count + 1, total + num, Math.min(lo, num), Math.max(hi, num));
  }

  Stats merge(Stats other) {
    return new Stats(
        count + other.count, total + other.total, Math.min(lo, other.lo), Math.max(hi, other.hi));
  }

  private byte[] encode() {
    return ByteBuffer.allocate(4 * Long.BYTES)
        .putLong(count).putLong(total).putLong(lo).putLong(hi).array();
  }

  private static Stats decode(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new Stats(in.getLong(), in.getLong(), in.getLong(), in.getLong());
  }
}
