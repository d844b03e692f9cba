package weir.bench;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.WriteBufferManager;

/** Makes all stores share one cache, which is charged for write buffers, indexes and filters. */
public final class BoundedRocks implements RocksDBConfigSetter {
  static final String BYTES = "weir.bench.rocksdb.bytes";

  private static final int STORES = 4;
  // With the default of 64 shards, one large file's filter would not fit in a shard.
  private static final int SHARD_BITS = 1;
  private static final double INDEX_AND_FILTER_SHARE = 0.5;

  private static Cache cache;
  private static WriteBufferManager writeBuffers;

  private static synchronized void share(long bytes) {
    if (cache == null) {
      RocksDB.loadLibrary();
      cache = new LRUCache(bytes, SHARD_BITS, false, INDEX_AND_FILTER_SHARE);
      writeBuffers = new WriteBufferManager(bytes / 2, cache);
    }
  }

  @Override
  public void setConfig(String store, Options options, Map<String, Object> settings) {
    long bytes = Long.parseLong(settings.get(BYTES).toString());
    share(bytes);
    // The table's own settings are kept, because they have Kafka Streams' Bloom filter.
    BlockBasedTableConfig table = (BlockBasedTableConfig) options.tableFormatConfig();
    table.setBlockCache(cache);
    table.setCacheIndexAndFilterBlocks(true);
    table.setCacheIndexAndFilterBlocksWithHighPriority(true);
    options.setTableFormatConfig(table);
    options.setWriteBufferManager(writeBuffers);
    // Each store fills one buffer while another is flushed.
    options.setMaxWriteBufferNumber(2);
    options.setWriteBufferSize(bytes / 2 / STORES / 2);
  }

  @Override
  public void close(String store, Options options) {
    // The cache outlives each store.
  }
}
