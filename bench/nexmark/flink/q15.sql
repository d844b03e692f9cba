-- Bidding statistics: running counts for each day, by level of price.
SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '2 s';
SET 'table.exec.mini-batch.size' = '50000';

CREATE TABLE events (bid ROW<auction BIGINT, bidder BIGINT, price BIGINT>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE TABLE results (
  bid_day STRING, bids BIGINT, low_bids BIGINT, middle_bids BIGINT, high_bids BIGINT, bidders BIGINT,
  low_bidders BIGINT, middle_bidders BIGINT, high_bidders BIGINT, auctions BIGINT, low_auctions BIGINT,
  middle_auctions BIGINT, high_auctions BIGINT, PRIMARY KEY (bid_day) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka', 'key.format' = 'json', 'sink.buffer-flush.max-rows' = '100000', 'sink.buffer-flush.interval' = '2 s'
) LIKE sink;

INSERT INTO results
SELECT DATE_FORMAT(date_time, 'yyyy-MM-dd') AS bid_day,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
  COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
  COUNT(DISTINCT bidder) AS bidders,
  COUNT(DISTINCT bidder) FILTER (WHERE price < 10000) AS low_bidders,
  COUNT(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bidders,
  COUNT(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS high_bidders,
  COUNT(DISTINCT auction) AS auctions,
  COUNT(DISTINCT auction) FILTER (WHERE price < 10000) AS low_auctions,
  COUNT(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_auctions,
  COUNT(DISTINCT auction) FILTER (WHERE price >= 1000000) AS high_auctions
FROM bids
GROUP BY DATE_FORMAT(date_time, 'yyyy-MM-dd');
