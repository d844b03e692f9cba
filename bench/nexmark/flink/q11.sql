-- User sessions: the bids of each bidder, until 10 seconds pass with none.
CREATE TABLE events (bid ROW<bidder BIGINT>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE TABLE results (
  bidder BIGINT, bid_count BIGINT, window_start TIMESTAMP(3), window_end TIMESTAMP(3)
) LIKE sink;

INSERT INTO results
SELECT bidder, COUNT(*), SESSION_START(date_time, INTERVAL '10' SECOND), SESSION_END(date_time, INTERVAL '10' SECOND)
FROM bids
GROUP BY bidder, SESSION(date_time, INTERVAL '10' SECOND);
