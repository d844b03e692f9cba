-- Hot items: the auctions with the most bids in the last 10 seconds, every 2 seconds.
CREATE TABLE events (bid ROW<auction BIGINT>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE VIEW counts AS
SELECT auction, COUNT(*) AS num, window_start, window_end
FROM TABLE(HOP(TABLE bids, DESCRIPTOR(date_time), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
GROUP BY auction, window_start, window_end;
CREATE TABLE results (
  auction BIGINT, num BIGINT, window_end TIMESTAMP(3)
) LIKE sink;

INSERT INTO results
SELECT c.auction, c.num, c.window_end
FROM counts c
JOIN (SELECT MAX(num) AS most, window_start, window_end FROM counts GROUP BY window_start, window_end) m
ON c.window_start = m.window_start AND c.window_end = m.window_end AND c.num = m.most;
