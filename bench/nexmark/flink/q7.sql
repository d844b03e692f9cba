-- Highest bid: the bids with the highest price in each 10 seconds.
CREATE TABLE events (bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, extra STRING>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE VIEW windowed AS SELECT * FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(date_time), INTERVAL '10' SECOND));
CREATE TABLE results (
  auction BIGINT, bidder BIGINT, price BIGINT, date_time TIMESTAMP_LTZ(3), extra STRING
) LIKE sink;

INSERT INTO results
SELECT b.auction, b.bidder, b.price, b.date_time, b.extra
FROM windowed b
JOIN (SELECT MAX(price) AS highest, window_start, window_end FROM windowed GROUP BY window_start, window_end) m
ON b.window_start = m.window_start AND b.window_end = m.window_end AND b.price = m.highest;
