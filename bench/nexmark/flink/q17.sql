-- Auction statistics: running figures for each auction and day. The mean is rounded down.
SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '2 s';
SET 'table.exec.mini-batch.size' = '50000';

CREATE TABLE events (bid ROW<auction BIGINT, price BIGINT>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE TABLE results (
  auction BIGINT, bid_day STRING, bids BIGINT, low_bids BIGINT, middle_bids BIGINT, high_bids BIGINT, min_price BIGINT,
  max_price BIGINT, avg_price BIGINT, sum_price BIGINT, PRIMARY KEY (auction, bid_day) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka', 'key.format' = 'json', 'sink.buffer-flush.max-rows' = '100000', 'sink.buffer-flush.interval' = '2 s'
) LIKE sink;

INSERT INTO results
SELECT auction, DATE_FORMAT(date_time, 'yyyy-MM-dd') AS bid_day,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
  COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
  MIN(price) AS min_price, MAX(price) AS max_price, AVG(price) AS avg_price, SUM(price) AS sum_price
FROM bids
GROUP BY auction, DATE_FORMAT(date_time, 'yyyy-MM-dd');
